//! Differentiable operations on `[tokens, width]` tensors.
//!
//! Each has a fused CPU kernel with its own backward pass, and a plain version made of candle's
//! primitives. The plain version runs on GPUs, and is what the kernel is tested against. Use these
//! rather than candle's fused norms and softmax, which cut gradients without a word.

mod activation;
mod attention;
mod cross_entropy;
mod frozen;
mod fused;
mod linear;
mod norm;
mod paged;
mod residual;
mod rotary;
#[cfg(test)]
mod tests;

pub use activation::gelu;
pub(crate) use activation::swiglu;
pub use attention::{Heads, Span, attention, unscaled_attention};
pub(crate) use cross_entropy::frozen_cross_entropy;
pub use cross_entropy::{cross_entropy, log_softmax};
pub(crate) use frozen::Frozen;
pub use frozen::Precision;
pub(crate) use linear::{Lora, dense_linear, frozen_linear};
pub(crate) use norm::{NormKind, norm};
pub(crate) use paged::attention_to_pages;
pub use residual::{Dropout, residual};
pub(crate) use rotary::Rotation;
