//! `hearken eval`

mod args;

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hearken::internals::annotate::{self, Annotator};
use hearken::internals::green::planner::Without;
use hearken::internals::green::{Retriever, commonsense, res_id};
use hearken::internals::guard::{Guard, detector};
use hearken::internals::voice::heads;
use hearken::{Engine, Model, ReplyOptions};
use hearken_dialogue::protocol::{Corpus, Instance, Protocol};
use hearken_lab::eval::{self, evaluate};
use hearken_lab::metrics::{BertScorer, Row, score, write_rows};
use hearken_lab::sample::spread;
use hearken_lab::train::voice::BACKBONE;
use hearken_lab::{Codes, Figures};

use crate::ablation::Part;
use crate::args::Data;
use crate::output;
pub use args::Args;
use args::Task;

pub fn run(mut args: Args, data: &Data) -> Result<()> {
    args.choose_model();
    let args = &args;
    args.check()?;
    args.out.as_deref().map(check_writable).transpose()?;
    let (data, limit) = (&data.folder()?, args.limit.map(NonZeroUsize::get));
    let shelf = |stages: &[&str]| args.engine.weights.shelf_of(stages, args.variant(data)?);
    let figures = match args.task {
        Task::Liu => return replies(args, data, Protocol::Liu),
        Task::Green => return replies(args, data, Protocol::Green),
        Task::Ed => return replies(args, data, Protocol::Ed),
        Task::Retrieval => eval::retrieval(
            &Retriever::load(&mut shelf(&[res_id::STAGE])?)?,
            data,
            args.split,
            limit,
        )?,
        Task::Commonsense => eval::commonsense(
            &mut shelf(&[commonsense::STAGE, res_id::STAGE])?,
            data,
            args.split,
            args.peer.as_deref(),
            limit,
        )?,
        Task::Annotator => {
            let mut shelf = shelf(&[annotate::STAGE])?;
            eval::annotator(&Annotator::take(&mut shelf)?, data, args.split, limit)?
        }
        Task::Floor => strategies(
            args,
            &eval::floor(&mut shelf(&[res_id::STAGE])?, data, args.split)?,
        )?,
        Task::Plan => {
            let mut shelf = shelf(&[heads::STAGE, res_id::STAGE, annotate::STAGE])?;
            strategies(args, &eval::plan(&mut shelf, data, args.split)?)?
        }
        Task::Risk => {
            let guard = Guard::load(&mut shelf(&detector::STAGES)?)?;
            let (figures, rows) = eval::risk(&guard, data, args.split, limit)?;
            let lines: String = rows.iter().map(|row| format!("{row}\n")).collect();
            args.out
                .iter()
                .try_for_each(|path| hearken_files::write_atomic(path, lines.as_bytes()))?;
            figures
        }
        Task::Voice => {
            let corpus = Corpus::load(data, Protocol::Green, args.split)?;
            let (instances, options) = (spread(&corpus.instances(), limit), args.options()?);
            let (figures, rows) =
                eval::voice(&args.load(data, &instances)?, &instances, &options, data)?;
            args.write(&rows)?;
            figures
        }
        Task::Fresh => {
            let (figures, rows) =
                eval::fresh(&args.load(data, &[])?, &args.options()?, args.split, limit)?;
            args.write(&rows)?;
            figures
        }
    };
    output::figures(&figures, args.json)
}

/// The figures of rows that have a strategy and no reply.
fn strategies(args: &Args, rows: &[Row]) -> Result<Figures> {
    let rows = spread(rows, args.limit.map(NonZeroUsize::get));
    args.write(&rows)?;
    let scores = score(&rows)?;
    let figures = [
        ("n", Some(scores.n as f64)),
        ("accuracy", scores.accuracy),
        ("macro_f1", scores.macro_f1),
        ("bias", scores.bias),
    ];
    Ok(figures
        .into_iter()
        .filter_map(|(name, value)| Some((name.into(), value?)))
        .collect())
}

impl Args {
    fn write(&self, rows: &[Row]) -> Result<()> {
        self.out.iter().try_for_each(|path| write_rows(path, rows))
    }

    fn options(&self) -> Result<ReplyOptions> {
        self.engine
            .options(|options| options.seed = options.seed.or(Some(0)))
    }

    /// The research models have no guard, as in their papers, except on the fresh contexts.
    fn is_guarded(&self) -> bool {
        (self.engine.model() == Model::Hearken || self.task == Task::Fresh)
            && !self.ablation.lacks(Part::Guard)
    }

    /// The folder of the ResID that an ablation asks for.
    fn variant(&self, data: &Path) -> Result<Option<PathBuf>> {
        let codes = self.ablation.codes();
        (codes != Codes::default())
            .then(|| eval::green::variant(codes, data))
            .transpose()
    }

    /// Without `--index`, GREEN gets ESConv's training replies and HEAL.
    fn load(&self, data: &Path, instances: &[Instance]) -> Result<Engine> {
        let without = Without {
            res_id: self.ablation.lacks(Part::ResId),
            codes: self.ablation.lacks(Part::Codes),
            commonsense: self.ablation.lacks(Part::Commonsense),
            heal: self.ablation.lacks(Part::Heal),
        };
        let mut builder = self.engine.builder().ablation(without, self.variant(data)?);
        let mut settings = self.ablation.emp_rft();
        settings.threshold = self.keyword_threshold.unwrap_or(settings.threshold);
        builder = (builder.emp_rft(settings).guarded(self.is_guarded()))
            .untuned(
                self.ablation
                    .lacks(Part::Adapter)
                    .then(|| self.backbone.as_deref().unwrap_or(BACKBONE).into()),
            )
            .other_plans(self.ablation.lacks(Part::OwnPlan));
        let published = self.engine.model() == Model::Green
            && !self.engine.index.is_given()
            && self.task != Task::Fresh;
        if published && self.engine.heal.is_none() {
            builder = builder.heal(data.join("heal"));
        }
        let mut engine = builder.load()?;
        eval::green::equip(&mut engine, instances, published.then_some(data))?;
        Ok(engine)
    }
}

fn replies(args: &Args, data: &Path, protocol: Protocol) -> Result<()> {
    let options = args.options()?;
    let corpus = Corpus::load(data, protocol, args.split)?;
    let mut instances = corpus.instances();
    instances.retain(|instance| !args.multi_turn || instance.is_multi_turn());
    let mut instances = spread(&instances, args.limit.map(NonZeroUsize::get));
    if args.ablation.lacks(Part::OwnPlan) {
        // Plans change places within a batch, and a neighbour's is of the same dialogue.
        instances.sort_by_cached_key(|instance| hearken_files::sha256_hex(instance.id.as_bytes()));
    }
    let engine = args.load(data, &instances)?;
    let scorer = args.bertscore.then(BertScorer::load).transpose()?;
    let (model, seed) = (
        args.engine.describe() + &args.ablation.describe(),
        options.seed.unwrap_or_default(),
    );
    output::note(&format!(
        "{protocol} {}, {} turns: {model}, seed {seed}, guard {}",
        args.split,
        instances.len(),
        if args.is_guarded() { "on" } else { "off" }
    ));

    let perplexity = !(args.no_perplexity
        || args.engine.has_other_voice()
        || args.ablation.lacks(Part::OwnPlan)
        || args.ablation.lacks(Part::Adapter));
    let (mut rows, mut scores) = evaluate(&engine, &instances, &options, perplexity)?;
    if protocol == Protocol::Ed {
        scores.more.extend(eval::apologies(&corpus, &rows));
    }
    // What has been measured is given out, whichever of these fails.
    let bertscore = (scorer.map(|scorer| scorer.score(&mut rows)).transpose())
        .map(|value| scores.bertscore = value);
    let written = args.write(&rows);
    output::report(&scores, args.json)?;
    written.and(bertscore)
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
