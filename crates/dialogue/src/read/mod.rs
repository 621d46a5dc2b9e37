//! Readers of every conversation format.

pub(crate) mod empathetic;
mod encoding;
mod error;
mod limits;
mod text;

pub(crate) use error::Fault;
pub use error::ReadError;
pub use text::read_text;
