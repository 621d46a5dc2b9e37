//! `hearken export`

use std::path::PathBuf;

use anyhow::Result;
use hearken::internals::voice::{STAGE, local};
use hearken_files::PendingFile;

use crate::args::WeightsArg;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Write the voice, with its adapter merged in, for llama.cpp and Ollama. It has no planner and no guard
    Gguf {
        /// The file to write
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        weights: WeightsArg,
    },
}

pub fn run(Args::Gguf { out, weights }: &Args) -> Result<()> {
    // A place that cannot be written to is better found out first.
    PendingFile::new(out)?;
    hearken_files::write_atomic(out, &local::gguf(&mut weights.shelf_of(&[STAGE], None)?)?)?;
    output::line(&out.display().to_string())
}
