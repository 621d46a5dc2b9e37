//! The layers that every model is made of.

mod attention;
mod block;
mod embedding;
mod linear;
mod norm;
mod transformer;

pub(crate) use attention::{Attention, Keys};
pub(crate) use block::{Block, BlockNames, BlockShape};
pub(crate) use embedding::Embedding;
pub use linear::Linear;
pub(crate) use norm::Norm;
pub use transformer::{Transformer, TransformerShape};
