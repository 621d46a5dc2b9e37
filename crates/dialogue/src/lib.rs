//! Conversations, the readers of every format, and the evaluation protocols.
//!
//! ```
//! use hearken_dialogue::{ReadOptions, Role, read_from};
//!
//! let transcript = "Noor: The kiln cracked my best bowl.\nKit: After all that work?";
//! let conversations = read_from(transcript.as_bytes(), "example", &ReadOptions::default())?;
//! assert_eq!(conversations[0].turns[1].role, Role::Supporter);
//! # Ok::<(), hearken_dialogue::ReadError>(())
//! ```

mod conversation;
mod emotion;
mod label;
mod normalize;
mod printable;
pub mod protocol;
mod read;
mod saved;
mod strategy;

pub use conversation::{Conversation, Role, Turn, role_name};
pub use emotion::Emotion;
pub use label::UnknownName;
pub use normalize::normalize;
pub use printable::printable;
pub use read::{
    ListedReply, ReadError, ReadOptions, Replies, Stream, parse_replies, read_from, read_path,
    read_replies, read_text, read_text_from,
};
pub use saved::{read_saved, to_saved_json};
pub use strategy::Strategy;
