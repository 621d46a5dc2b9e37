//! Training, evaluation protocols, metrics and benchmarks.

pub mod data;

pub mod metrics;
