//! `hearken data`

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use hearken_lab::data;

use crate::args::Data;
use crate::output;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Download data sets from their makers, and tell how to get the rest
    Fetch {
        /// One set [default: all]
        #[arg(value_parser = PossibleValuesParser::new(data::names()))]
        name: Option<String>,
        /// Download from this server instead
        #[arg(long, env = "HEARKEN_MIRROR", value_name = "URL")]
        mirror: Option<String>,
    },
    /// Count what the data folder holds, beside the published counts
    Check {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
}

pub fn run(args: &Args, data: &Data) -> Result<()> {
    let folder = data.folder()?;
    match args {
        Args::Fetch { name, mirror } => {
            data::fetch(&folder, name.as_deref(), mirror.as_deref()).map(drop)
        }
        Args::Check { json } => {
            let report = data::check(&folder);
            output::report(&report, *json)?;
            ensure!(
                !report.has_faults(),
                "{}: a file is unreadable, or differs from its published count",
                folder.display()
            );
            Ok(())
        }
    }
}
