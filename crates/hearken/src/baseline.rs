//! The `baseline` model: BART chooses a strategy and then writes the reply, with no outside
//! knowledge. This is the recipe of BlenderBot-Joint (Liu et al. 2021).

// Only training and evaluation ask for likelihoods.
#![cfg_attr(not(feature = "internals"), allow(dead_code, unused_imports))]

mod input;
mod network;
mod speak;

pub use input::{Context, Layout};
pub use network::{Likelihood, Network, Target};
pub(crate) use speak::speak;

/// The training stage that makes its weights.
pub const STAGE: &str = "baseline";
