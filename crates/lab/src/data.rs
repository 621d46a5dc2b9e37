//! The data sets: what they are, whether a copy is whole, and how to get one.
//!
//! Copies of a set differ in their bytes, so a copy is judged by what it counts.

mod archive;
mod catalogue;
mod check;
mod count;
mod fetch;
mod report;

use std::path::PathBuf;

pub use check::check;
pub use fetch::{Outcome, fetch};
pub use report::{Count, Published, Report, SetReport, Status};

/// The data folder when neither `--data` nor `HEARKEN_DATA` names one.
pub fn default_dir() -> anyhow::Result<PathBuf> {
    Ok(hearken_files::cache_dir()?.join("data"))
}

/// The name of every set, which is also its folder's.
pub fn names() -> Vec<&'static str> {
    catalogue::SETS.iter().map(|set| set.name).collect()
}
