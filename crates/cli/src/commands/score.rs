//! `hearken score`

use std::path::PathBuf;

use anyhow::{Context, Result};
use hearken_lab::metrics::{BertScorer, compare, read_rows, score};

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines of {"id", "reply", "reference"}; - reads standard input
    rows: PathBuf,
    /// Compare with another system's rows on the turns that both have, with bootstrap intervals
    #[arg(long, value_name = "ROWS", conflicts_with = "bertscore")]
    against: Option<PathBuf>,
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
    if let Some(path) = &args.against {
        return output::report(
            &compare(&rows, &read_rows(path)?).with_context(name)?,
            args.json,
        );
    }
    let mut scores = score(&rows).with_context(name)?;
    if args.bertscore {
        scores.bertscore = Some(BertScorer::load()?.score(&rows).with_context(name)?);
    }
    output::report(&scores, args.json)
}
