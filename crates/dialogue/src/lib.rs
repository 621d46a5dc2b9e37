//! Conversations, the readers of every format, and the evaluation protocols.

mod conversation;
mod emotion;
mod label;
mod printable;
pub mod protocol;
mod read;
mod strategy;

pub use conversation::{Conversation, Role, Turn};
pub use emotion::Emotion;
pub use label::UnknownName;
pub use printable::printable;
pub use read::{ReadError, read_text};
pub use strategy::Strategy;
