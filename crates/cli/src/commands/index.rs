//! `hearken index`

use std::num::NonZeroU8;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hearken::Turn;
use hearken::internals::green::Retriever;
use hearken::internals::green::index::{Encode, Entry, Index, MAX_BYTES, Passage, index_path};
use hearken_dialogue::{ReadOptions, Replies, read_replies};
use hearken_lab::progress::Bar;
use serde_json::{Value, json};

use crate::args::{IndexArg, WeightsArg};
use crate::{output, report};

/// Texts that are encoded between two updates of the progress bar.
const CHUNK: usize = 512;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Index a list of approved replies, or the supporter's turns of some conversations
    Build(Build),
    /// Find the replies that suit a message
    Search(Search),
}

#[derive(clap::Args)]
pub struct Build {
    /// CSV, TSV or JSON Lines with a "reply" and optionally "seeker", "strategy", "stressor" and "feeling"; or conversations
    file: PathBuf,
    /// The folder for the index, to pass to --index. An index that is there is replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Add to the index that is there instead. Its replies keep their identifiers
    #[arg(long)]
    add: bool,
    /// Include the embedded reply library
    #[arg(long)]
    with_library: bool,
    /// Who looks for support, in conversations [default: by role, or the first to speak in a transcript]
    #[arg(long, value_name = "NAME")]
    seeker: Option<String>,
    #[command(flatten)]
    weights: WeightsArg,
}

#[derive(clap::Args)]
pub struct Search {
    /// What the seeker says
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// How many replies to find, up to 255
    #[arg(short, value_name = "N", default_value = "5")]
    n: NonZeroU8,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    index: IndexArg,
    #[command(flatten)]
    weights: WeightsArg,
}

pub fn run(args: &Args) -> Result<()> {
    match args {
        Args::Build(args) => build(args),
        Args::Search(args) => search(args),
    }
}

fn build(args: &Build) -> Result<()> {
    let replies = read_replies(
        &args.file,
        &ReadOptions {
            seeker: args.seeker.clone(),
        },
    )?;
    std::fs::create_dir_all(&args.out)
        .with_context(|| format!("{}: cannot make this folder", args.out.display()))?;
    let retriever = Retriever::load(&mut args.weights.shelf()?)?;
    let earlier = args
        .add
        .then(|| Index::read(&args.out, &retriever))
        .transpose()?;
    let mut passages = passages(replies, &args.file, &retriever)?;
    ensure!(
        !passages.is_empty(),
        "{}: no supporter replies to anything in it",
        args.file.display()
    );
    let unlabelled = passages
        .iter()
        .filter(|passage| passage.strategy.is_none())
        .count();
    if unlabelled > 0 {
        output::note(&format!(
            "{unlabelled} replies have no strategy, and get an inferred one"
        ));
    }
    if args.with_library {
        passages.extend(retriever.library()?);
    }
    let (offered, before) = (
        passages.len(),
        earlier.as_ref().map_or(0, |index| index.entries().len()),
    );
    let index = match earlier {
        Some(index) => index.with(passages, &retriever.res_id)?,
        None => Index::new(passages, &retriever.res_id)?,
    };
    index.write(&args.out, &retriever)?;
    let count = index.entries().len();
    if args.add {
        output::note(&format!(
            "{} replies were added, and {} were there already",
            count - before,
            offered + before - count
        ));
    }
    output::line(&format!(
        "{}: {count} replies",
        index_path(&args.out).display()
    ))
}

fn passages(replies: Replies, file: &Path, retriever: &Retriever) -> Result<Vec<Passage>> {
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    let source = if name.eq_ignore_ascii_case("esconv") {
        "esconv"
    } else {
        &name
    };
    let encode: Encode = &|texts| {
        if texts.iter().map(|text| text.len()).sum::<usize>() > MAX_BYTES {
            let cause = format!(
                "{}: an index holds at most {} MB of text",
                file.display(),
                MAX_BYTES / 1_000_000
            );
            return Err(hearken_nn::Error::Invalid(cause));
        }
        let (bar, mut vectors) = (Bar::new("indexing"), Vec::new());
        for chunk in texts.chunks(CHUNK) {
            vectors.extend(retriever.sentences.encode(chunk)?);
            bar.count(vectors.len(), texts.len());
        }
        Ok(vectors)
    };
    Ok(match replies {
        Replies::List(list) => Passage::of_list(list, source, encode)?,
        Replies::Conversations(conversations) => {
            Passage::of_conversations(&conversations, source, encode)?
        }
    })
}

/// Its keys are named here, so that the stored form is free to change.
fn shown(entry: &Entry) -> Value {
    let (mut shown, record) = (json!(entry.exemplar()), &entry.record);
    for (key, value) in [
        ("seeker", &record.seeker),
        ("stressor", &record.stressor),
        ("feeling", &record.feeling),
    ] {
        shown[key] = json!(value);
    }
    shown
}

fn search(args: &Search) -> Result<()> {
    ensure!(
        !args.text.trim().is_empty(),
        "there is no text to search for"
    );
    let retriever = Retriever::load(&mut args.weights.shelf()?)?;
    let index = retriever.index(args.index.folder())?;
    let (query, _) = retriever.read(&[&[Turn::seeker(&args.text)]])?;
    let found = index.retrieve(&retriever.res_id, &query, args.n.get().into(), |_| false)?;
    if args.json {
        let exemplars: Vec<_> = found.iter().map(|entry| shown(entry)).collect();
        return output::json(
            &json!({"res_id": found.first().map(|entry| &entry.res_id), "exemplars": exemplars}),
        );
    }
    found
        .iter()
        .try_for_each(|entry| output::line(&report::reply::exemplar(&entry.exemplar())))
}
