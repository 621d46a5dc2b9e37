//! Training, evaluation protocols, metrics and benchmarks. This crate is internal to Hearken.

mod annotations;
mod atomic;
pub mod bench;
pub mod data;
pub mod eval;
mod inferences;
mod json_lines;
mod labelled;
pub mod metrics;
pub mod progress;
#[cfg(test)]
mod properties;
pub mod rate;
mod risk_sets;
pub mod sample;
pub mod train;
mod written;

pub use hearken::internals::Codes;
pub use hearken_nn::{Precision, Tuning};

/// Measurements by name.
pub type Figures = std::collections::BTreeMap<String, f64>;
