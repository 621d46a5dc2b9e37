//! The layers that every model is made of.

mod attention;
mod block;
mod embedding;
mod linear;
mod norm;

pub(crate) use attention::{Attention, Keys};
pub(crate) use block::{Block, BlockNames, BlockShape};
pub(crate) use embedding::Embedding;
pub use linear::Linear;
pub(crate) use norm::Norm;
