//! Whole models, against transformers and against themselves.

mod files;
mod model;
mod reference;
mod training;
