//! `hearken score`

use std::path::PathBuf;

use anyhow::{Context, Result};
use hearken_lab::metrics::{BertScorer, Row, compare, read_rows, score, write_rows};

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines of {"id", "reply", "reference"}; - reads standard input
    rows: PathBuf,
    /// Compare with another system's rows on the turns that both have, with bootstrap intervals
    #[arg(long, value_name = "ROWS")]
    against: Option<PathBuf>,
    /// Add BERTScore, which downloads roberta-base (499 MB) the first time
    #[arg(long)]
    bertscore: bool,
    /// Score only EmpatheticDialogues' turns that follow an earlier reply
    #[arg(long)]
    multi_turn: bool,
    /// Write the rows that were scored, with any BERTScore, so that a comparison need not measure it again
    #[arg(long, value_name = "ROWS", conflicts_with = "against")]
    out: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let mut rows = read_rows(&args.rows)?;
    let turn = |row: &Row| row.id.rsplit_once(':')?.1.parse::<usize>().ok();
    rows.retain(|row| !args.multi_turn || turn(row) > Some(2));
    let scorer = || args.bertscore.then(BertScorer::load).transpose();
    let name = || args.rows.display().to_string();
    if let Some(path) = &args.against {
        let mut against = read_rows(path)?;
        if let Some(scorer) = scorer()? {
            let unscored =
                |rows: &&mut Vec<Row>| rows.iter().any(|row| row.measures.bertscore.is_none());
            for rows in [&mut rows, &mut against].into_iter().filter(unscored) {
                scorer.score(rows)?;
            }
        }
        return output::report(&compare(&rows, &against).with_context(name)?, args.json);
    }
    let mut scores = score(&rows).with_context(name)?;
    if let Some(scorer) = scorer()? {
        scores.bertscore = Some(scorer.score(&mut rows).with_context(name)?);
    }
    args.out
        .iter()
        .try_for_each(|path| write_rows(path, &rows))?;
    output::report(&scores, args.json)
}
