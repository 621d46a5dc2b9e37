//! One file for each command.

pub mod analyze;
pub mod bench;
pub mod chat;
pub mod completions;
pub mod data;
pub mod eval;
pub mod export;
pub mod index;
pub mod rate;
pub mod reply;
pub mod score;
pub mod serve;
pub mod suggest;
pub mod train;
