//! `hearken rate`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use hearken_dialogue::ReadOptions;
use hearken_lab::rate::{Contexts, Shuffle, sheet, tally};

use crate::args::Data;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Write a blind, shuffled sheet of two systems' replies, for a rater to fill in
    Sheet {
        /// The replies of one system, from `eval --out` or `reply --json`
        a: PathBuf,
        /// Those of the other
        b: PathBuf,
        /// The sheet, which must not exist yet
        #[arg(long, value_name = "CSV")]
        out: PathBuf,
        /// The conversations that were replied to [default: the data sets' turns of the same ids]
        #[arg(long, value_name = "FILE")]
        contexts: Option<PathBuf>,
        /// Who looks for support in them [default: by role, or the first to speak in a transcript]
        #[arg(long, value_name = "NAME", requires = "contexts")]
        seeker: Option<String>,
        /// Take only this many pairs, evenly spaced
        #[arg(long, value_name = "N")]
        limit: Option<NonZeroUsize>,
        /// The seed of the order
        #[arg(long, value_name = "N", default_value_t = 0)]
        seed: u64,
        /// Reverse each pair of the sheet that this seed gives
        #[arg(long)]
        swap: bool,
    },
    /// Count filled sheets, one for each rater
    Tally {
        #[arg(value_name = "CSV", required = true)]
        sheets: Vec<PathBuf>,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
}

pub fn run(args: &Args, data: &Data) -> Result<()> {
    match args {
        Args::Tally { sheets, json } => output::report(&tally(sheets)?, *json),
        Args::Sheet {
            a,
            b,
            out,
            contexts,
            seeker,
            limit,
            seed,
            swap,
        } => {
            let is_in_use = out
                .metadata()
                .is_ok_and(|file| file.is_file() && file.len() > 0);
            ensure!(
                !is_in_use,
                "{}: it exists, and may hold someone's ratings; choose another name",
                out.display()
            );
            let (folder, mut options) = (data.folder(), ReadOptions::default());
            options.seeker.clone_from(seeker);
            let contexts = match contexts {
                Some(file) => Contexts::File(file, &options),
                None => Contexts::Data(&folder?),
            };
            let shuffle = Shuffle {
                limit: limit.map(NonZeroUsize::get),
                seed: *seed,
                swap: *swap,
            };
            let (bytes, pairs) = sheet([a, b], contexts, shuffle)?;
            hearken_files::write_private(out, &bytes)?;
            output::note(&format!("{pairs} pairs"));
            output::line(&out.display().to_string())
        }
    }
}
