//! Transformers on candle: kernels, LoRA, BART, BERT, Llama and decoding.
//!
//! A model is built in a [`Scope`] from a frozen [`Backbone`] and the [`Params`] that we train. It
//! reads a [`Batch`] of sequences without padding, and its states are `[tokens, width]`.
//!
//! This crate is internal to Hearken and knows nothing of empathy.

mod backbone;
mod batch;
mod cache;
mod checkpoint;
mod error;
pub mod generate;
mod kernels;
mod layers;
mod models;
pub mod ops;
mod packed;
mod params;
mod scope;
mod tokenizer;
mod weight_file;

pub use backbone::Backbone;
pub use batch::Batch;
pub use cache::Cache;
pub use candle_core::{DType, Device, Tensor};
pub use error::{Error, Result};
pub use layers::{Linear, Transformer, TransformerShape};
pub use models::{Bart, BartEncoder, BartTokens, Bert, Llama};
pub use ops::{Dropout, Precision};
pub use params::{Init, Params, Tensors};
pub use scope::{Scope, Tuning};
pub use tokenizer::Tokenizer;
pub use weight_file::{Storage, WeightFile};

/// The first GPU if this build has the `cuda` or `metal` feature, and otherwise the CPU.
pub fn default_device() -> Result<Device> {
    if candle_core::utils::metal_is_available() {
        return Ok(Device::new_metal(0)?);
    }
    Ok(Device::cuda_if_available(0)?)
}

/// Runs `work` on the thread pool. A forward pass starts hundreds of short parallel loops, and
/// each would have to wake the pool if it were started from outside.
pub fn on_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    rayon::scope(|_| work())
}

/// The rows of `x` with these indices.
pub fn select_rows(x: &Tensor, rows: &[u32]) -> Result<Tensor> {
    Ok(x.index_select(&Tensor::new(rows, x.device())?, 0)?)
}

/// The gradient of the scalar `loss` at `x`.
pub fn gradient(x: &Tensor, loss: impl FnOnce(&Tensor) -> Result<Tensor>) -> Result<Tensor> {
    let x = candle_core::Var::from_tensor(&x.detach())?;
    let grad = loss(&x)?.backward()?.remove(&x);
    let grad = grad.ok_or_else(|| Error::Invalid("a loss does not depend on its input".into()))?;
    Ok(grad.detach())
}
