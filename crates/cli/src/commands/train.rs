//! `hearken train`

use std::path::PathBuf;

use anyhow::Result;
use hearken_lab::train::{
    Options, Source, all, annotator, baseline, commonsense, discriminator, emp_rft, green, plan,
    res_id, risk, voice,
};
use hearken_lab::{Precision, Tuning};

use crate::ablation::{Ablation, Part};
use crate::args::{Data, wrong_call};
use crate::output;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Stage {
    /// BART that chooses a strategy and then replies, on ESConv
    Baseline,
    /// GREEN's commonsense model, on ATOMIC
    Commonsense,
    /// GREEN's encoders, codebooks and identifier decoder, on ESConv and the reply library
    ResId,
    /// GREEN's fusion decoder, from the three stages above as they are in --out or else embedded
    Green,
    /// The encoder that finds emotions, cause words and empathic words
    Annotator,
    /// Emp-RFT's network, on EmpatheticDialogues, with the annotator in --out or else the embedded one
    EmpRft,
    /// The discriminator of contrastive PPLM, for the emp-rft in --out or else the embedded one
    Discriminator,
    /// The guard's detector
    Risk,
    /// The larger detector behind it, for the messages that the one in --out or else the embedded one doubts
    SecondOpinion,
    /// The default model's strategy heads, on ESConv and model-written conversations
    Plan,
    /// The default model's voice, on plans from the stages above as they are in --out or else embedded
    Voice,
    /// Every stage in order, which takes about six hours on two cores
    All,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to train
    stage: Stage,
    /// Train on your own conversations, in any format that `reply` reads [default: the stage's data set]
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// Who looks for support there [default: by role, or the first to speak in a transcript]
    #[arg(long, value_name = "NAME", requires = "from")]
    seeker: Option<String>,
    /// Fit the whole schedule into this much training time [default: no limit]
    #[arg(long, value_name = "N", value_parser = positive, allow_negative_numbers = true)]
    minutes: Option<f64>,
    /// For a trial, take only this many conversations of each set, or ten times as many short ones. It needs --out [default: all]
    #[arg(long, value_name = "N", requires = "out", value_parser = clap::value_parser!(u32).range(16..))]
    limit: Option<u32>,
    /// Continue an unfinished run that had the same options
    #[arg(long)]
    resume: bool,
    /// The folder for the weights, to pass to --weights
    #[arg(long, value_name = "DIR", default_value = "trained")]
    out: PathBuf,
    /// Passes over the data [default: the stage's]
    #[arg(long, value_name = "N", value_parser = positive, allow_negative_numbers = true)]
    epochs: Option<f64>,
    /// The peak learning rate [default: the stage's]
    #[arg(long, value_name = "R", value_parser = positive, allow_negative_numbers = true)]
    learning_rate: Option<f64>,
    /// The rank of the LoRA adapter [default: the stage's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=512))]
    rank: Option<u16>,
    /// Fine-tune every weight instead of an adapter; slow without a GPU
    #[arg(long, conflicts_with = "rank")]
    full: bool,
    /// Another backbone of the same family: a hub name or a folder [default: the stage's]
    #[arg(long, value_name = "NAME")]
    backbone: Option<String>,
    /// Hold the frozen backbone in f32 instead of 8 bits
    #[arg(long)]
    f32: bool,
    /// The seed of initialisation, order and dropout
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    ablation: Ablation,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number > 0.0)
        .ok_or("it has to be a number above 0")
}

impl Args {
    /// Refuses an option that the stage cannot follow.
    fn check(&self) -> Result<()> {
        use Stage::*;
        let (is, adapts) = (
            |stages: &[Stage]| stages.contains(&self.stage),
            self.rank.is_some() || self.full,
        );
        let cause = if self.from.is_some()
            && is(&[Commonsense, Annotator, Risk, SecondOpinion, All])
        {
            "this stage learns from labelled data sets, not from conversations; leave out --from"
        } else if (adapts || self.backbone.is_some()) && is(&[Green, Discriminator, Plan, All]) {
            "this stage has no backbone of its own; give --backbone, --rank and --full to the one that it builds on, with the same --out"
        } else if adapts && is(&[ResId]) {
            "res-id keeps its backbone frozen; leave out --rank and --full"
        } else if self.learning_rate.is_some() && is(&[All]) {
            "no one --learning-rate suits every stage; train them one by one"
        } else {
            return Ok(());
        };
        Err(wrong_call(cause))
    }
}

pub fn run(args: Args, data: &Data) -> Result<()> {
    let parts: &[_] = match args.stage {
        Stage::ResId => &[Part::Sinkhorn],
        Stage::EmpRft => &[Part::Ftr, Part::Nekd, Part::Fck, Part::TokenStates],
        Stage::Plan => &[Part::Ftr],
        _ => &[],
    };
    args.ablation.allow_only(parts, "this stage")?;
    args.check()?;
    let lora = args.rank.map(|rank| Tuning::Lora {
        rank: rank.into(),
        alpha: 2.0 * f32::from(rank),
    });
    let options = Options {
        source: match args.from {
            Some(file) => Source::File(file),
            None => Source::Data(data.folder()?),
        },
        seeker: args.seeker,
        out: args.out,
        minutes: args.minutes,
        resume: Some(args.resume),
        limit: args.limit.map(|limit| limit as usize),
        seed: args.seed,
        precision: if args.f32 {
            Precision::F32
        } else {
            Precision::Int8
        },
        backbone: args.backbone,
        tuning: args.full.then_some(Tuning::Full).or(lora),
        epochs: args.epochs,
        learning_rate: args.learning_rate,
    };
    let path = match args.stage {
        Stage::Baseline => baseline::train(&options)?,
        Stage::ResId => res_id::train(&options, args.ablation.codes())?,
        Stage::Green => green::train(&options)?,
        Stage::Annotator => annotator::train(&options)?,
        Stage::EmpRft => emp_rft::train(&options, args.ablation.emp_rft().form)?,
        Stage::Discriminator => discriminator::train(&options)?,
        Stage::Risk => risk::train(&options)?,
        Stage::SecondOpinion => risk::train_second(&options)?,
        Stage::Plan => plan::train(&options, !args.ablation.lacks(Part::Ftr))?,
        Stage::All => all::train(&options)?,
        Stage::Voice => voice::train(&options)?,
        Stage::Commonsense => commonsense::train(&options)?,
    };
    output::line(&path.display().to_string())
}
