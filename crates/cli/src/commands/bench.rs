//! `hearken bench`

use anyhow::Result;
use clap::ValueEnum;
use hearken_lab::{Figures, bench};

use crate::args::Data;
use crate::output;

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Part {
    /// BART, 128 tokens in and 32 out
    Reply,
    /// The default model's second and twentieth turn
    Turn,
    /// From its start to its first reply, with its files cached
    Start,
    /// SmolLM2-360M reading and writing, and the memory's bandwidth
    Voice,
    /// A LoRA training step of BART
    Train,
    /// Perplexity in f32 and in 8 bits; needs ESConv and SmolLM2-360M
    Precision,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to measure
    #[arg(
        long,
        value_name = "PART,...",
        value_delimiter = ',',
        default_value = "reply,turn,start,voice,train"
    )]
    only: Vec<Part>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args, data: &Data) -> Result<()> {
    let mut figures = Figures::new();
    for part in &args.only {
        output::note(&format!("measuring {part:?}").to_lowercase());
        figures.extend(match part {
            Part::Reply => bench::reply()?,
            Part::Turn => bench::turn()?,
            Part::Start => bench::start(&std::env::current_exe()?)?,
            Part::Voice => bench::voice()?,
            Part::Train => bench::train()?,
            Part::Precision => bench::perplexities(&data.folder()?)?,
        });
    }
    output::figures(&figures, args.json)
}
