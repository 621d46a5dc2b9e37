//! An emotional-support listener that runs on your own machine.
//!
//! Load an [`Engine`] once, share it between threads, and ask it to reply to a [`Conversation`], to
//! suggest replies to a human supporter, or to analyse one.
//!
//! ```ignore (it downloads the backbones, so CI runs it with the ignored tests)
//! use hearken::{Conversation, Engine, ReplyOptions, Turn};
//!
//! let engine = Engine::builder().load()?;
//! let conversation = Conversation::from_iter([Turn::seeker("I failed my driving test again.")]);
//! let reply = engine.reply(&conversation, &ReplyOptions::default())?;
//! println!("{}", reply.text);
//! # Ok::<(), hearken::Error>(())
//! ```
//!
//! Hearken is no substitute for professional help, and its guard will miss some crises. Show
//! [`NOTICE`], or words of your own to the same effect, to anyone who talks to it, and again after
//! each [`NOTICE_INTERVAL`].

mod advice;
mod analysis;
mod analyzer;
mod annotate;
mod ask;
mod baseline;
mod choice;
mod country;
mod decoding;
mod emp_rft;
mod engine;
mod error;
mod explanation;
mod green;
mod guard;
mod model;
mod options;
mod recent;
mod recipe;
mod reply;
mod risk;
mod sentences;
mod shelf;
mod speaker;
mod text;
mod vectors;
mod voice;

pub use advice::{Advice, Feedback, Suggestion};
pub use analysis::{Analysis, Empathy, Shift, TurnAnalysis};
pub use country::Country;
pub use engine::{Engine, EngineBuilder};
pub use error::Error;
pub use explanation::{Exemplar, Inferences, Knowledge};
pub use hearken_dialogue::{Conversation, Emotion, Role, Strategy, Turn, UnknownName};
pub use model::Model;
pub use options::ReplyOptions;
pub use reply::{Alternative, Reply};
pub use risk::{Resource, Risk, RiskCategory};

/// What a person should be told before they talk to Hearken.
pub const NOTICE: &str = "Hearken is an AI, not a person or a therapist, and is no substitute for help. \
It can say wrong or made-up things, and it may not notice when you are in danger. If you might hurt \
yourself or someone else, call your local emergency number, or find a helpline at https://findahelpline.com.";

/// How long a conversation may go on before [`NOTICE`] is shown again.
pub const NOTICE_INTERVAL: std::time::Duration = std::time::Duration::from_hours(3);

/// What training and evaluation share with the engine. It is no part of the API, and changes
/// without notice.
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals {
    pub use crate::analyzer::Analyzer;
    pub use crate::ask::Ask;
    pub use crate::choice::Setting;
    pub use crate::recipe::{Codes, Recipe, Weights, weight_path};
    pub use crate::sentences::{Sentences, Vectors};
    pub use crate::shelf::{Shelf, Stage};
    pub use crate::speaker::Speaker;
    pub use crate::text::spaced;

    pub mod annotate {
        pub use crate::annotate::*;
    }

    pub mod emp_rft {
        pub use crate::emp_rft::*;
    }

    pub mod green {
        pub use crate::green::*;
    }

    pub mod guard {
        pub use crate::guard::*;
    }

    pub mod voice {
        pub use crate::voice::*;
    }

    pub mod vectors {
        pub use crate::vectors::*;
    }

    pub mod baseline {
        pub use crate::baseline::{
            Context, Layout, Likelihood, Memory, Network, Prepared, STAGE, Target,
        };
    }
}
