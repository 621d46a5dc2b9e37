//! Training, evaluation protocols, metrics and benchmarks.
