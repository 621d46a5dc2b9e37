//! `hearken eval`

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hearken_dialogue::protocol::{Corpus, Protocol, Split};
use hearken_lab::eval::{evaluate, spread};
use hearken_lab::metrics::{BertScorer, write_rows};

use crate::args::{Data, EngineArgs};
use crate::output;

#[derive(clap::Args)]
pub struct Args {
    /// liu or green (ESConv), or ed (EmpatheticDialogues)
    task: Protocol,
    /// valid, to choose settings, or test, to report
    #[arg(long, default_value = "test")]
    split: Split,
    /// Score only this many turns, evenly spaced
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Score only turns that follow an earlier reply
    #[arg(long)]
    multi_turn: bool,
    /// Write the replies and references to this file, for `hearken score`
    #[arg(long, value_name = "ROWS")]
    out: Option<PathBuf>,
    /// Leave out perplexity, which takes most of the time
    #[arg(long)]
    no_perplexity: bool,
    /// Add BERTScore, which downloads roberta-base (499 MB) the first time
    #[arg(long)]
    bertscore: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

pub fn run(args: &Args, data: &Data) -> Result<()> {
    let options = args
        .engine
        .options(|options| options.seed = options.seed.or(Some(0)))?;
    let corpus = Corpus::load(&data.folder()?, args.task, args.split)?;
    let mut instances = corpus.instances();
    instances.retain(|instance| !args.multi_turn || instance.is_multi_turn());
    let instances = spread(&instances, args.limit.map(NonZeroUsize::get));
    args.out.as_deref().map(check_writable).transpose()?;
    let engine = args.engine.load()?;
    let scorer = args.bertscore.then(BertScorer::load).transpose()?;
    let (model, seed) = (args.engine.describe(), options.seed.unwrap_or_default());
    output::note(&format!(
        "{} {}, {} turns: {model}, seed {seed}",
        args.task,
        args.split,
        instances.len()
    ));

    let (rows, mut scores) = evaluate(&engine, &instances, &options, !args.no_perplexity)?;
    // What has been measured is given out, whichever of these fails.
    let written = args.out.as_ref().map(|path| write_rows(path, &rows));
    let bertscore = scorer
        .map(|scorer| scorer.score(&rows))
        .transpose()
        .map(|value| scores.bertscore = value);
    output::report(&scores, args.json)?;
    written.transpose().and(bertscore)
}

/// Fails before the run, rather than after it, if its rows could not be written.
fn check_writable(path: &Path) -> Result<()> {
    let name = || path.display().to_string();
    if path.exists() {
        return File::options()
            .append(true)
            .open(path)
            .map(drop)
            .with_context(name);
    }
    write_rows(path, &[])?;
    std::fs::remove_file(path).with_context(name)
}
