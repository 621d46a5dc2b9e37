//! `hearken score`

use std::path::PathBuf;

use anyhow::{Context, Result};
use hearken_lab::metrics::{BertScorer, read_rows, score};

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines of {"id", "reply", "reference"}; - reads standard input
    rows: PathBuf,
    /// Add BERTScore, which downloads roberta-base (499 MB) the first time
    #[arg(long)]
    bertscore: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let rows = read_rows(&args.rows)?;
    let name = || args.rows.display().to_string();
    let mut scores = score(&rows).with_context(name)?;
    if args.bertscore {
        scores.bertscore = Some(BertScorer::load()?.score(&rows).with_context(name)?);
    }
    output::report(&scores, args.json)
}
