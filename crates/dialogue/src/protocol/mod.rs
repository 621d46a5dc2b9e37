//! The evaluation protocols: which dialogues each split holds, and which of their turns are scored.
//!
//! | protocol | dialogues (train / valid / test) | a scored turn | test turns |
//! |---|---|---|---|
//! | `liu` | ESConv, 910 / 130 / 195 | a supporter's that does not open its dialogue | 2,801 |
//! | `green` | ESConv, 910 / 130 / 130 | a supporter's right after a seeker's | 1,498 |
//! | `ed` | EmpatheticDialogues, 19,533 / 2,770 / 2,547 | a listener's | 5,259 |

mod corpus;
mod esconv;
mod instance;

pub use corpus::{Corpus, CorpusError, Dialogue};
pub use instance::{Instance, instances_of};

use crate::label::label_enum;

label_enum! {
    /// A data set, its splits, and the rule for which turns are scored.
    pub enum Protocol ("protocol", 3) {
        /// ESConv as Liu et al. 2021 and KEMI use it.
        Liu = "liu",
        /// ESConv as PAL, D²RCU and GREEN use it.
        Green = "green",
        /// EmpatheticDialogues with its official splits.
        Ed = "ed",
    }
}

label_enum! {
    /// A part of a data set.
    pub enum Split ("split", 3) {
        /// For training. Both ESConv protocols share it.
        Train = "train",
        /// For choosing checkpoints and settings. For ESConv it is the 130 dialogues in both
        /// protocols' validation sets, since the rest of each lies in the other's test set.
        Valid = "valid" | "validation" | "dev",
        /// For reported figures.
        Test = "test",
    }
}
