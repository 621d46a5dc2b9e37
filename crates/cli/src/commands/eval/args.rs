//! The tasks and options of `hearken eval`, and which go together.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use hearken::Model;
use hearken_dialogue::protocol::Split;

use crate::ablation::{Ablation, Part};
use crate::args::{EngineArgs, wrong_call};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Task {
    /// Replies on ESConv, as Liu et al. and KEMI score them
    Liu,
    /// Replies on ESConv, as GREEN scores them
    Green,
    /// Replies on EmpatheticDialogues
    Ed,
    /// ResID's codebooks, stability and retrieval, on the turns of liu
    Retrieval,
    /// GREEN's inferences, on ATOMIC and on chat messages
    Commonsense,
    /// Strategies by logistic regression, on the turns of liu
    Floor,
    /// Emotions, cause words and empathic words
    Annotator,
    /// The guard, on held-out cases and on ESConv's validation turns
    Risk,
    /// The default model's strategies, on the turns of liu
    Plan,
    /// Whether its replies follow a forced strategy, on the turns of green
    Voice,
    /// Replies to 100 model-written conversations as in a chat, for `rate sheet`
    Fresh,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to score
    #[arg(ignore_case = true)]
    pub(super) task: Task,
    /// valid, to choose settings, or test, to report
    #[arg(long, default_value = "test")]
    pub(super) split: Split,
    /// Score only this many turns, evenly spaced
    #[arg(long, value_name = "N")]
    pub(super) limit: Option<NonZeroUsize>,
    /// Score only turns that follow an earlier reply
    #[arg(long)]
    pub(super) multi_turn: bool,
    /// Write the replies and references to this file, for `hearken score`
    #[arg(long, value_name = "ROWS")]
    pub(super) out: Option<PathBuf>,
    /// Leave out perplexity, which takes most of the time
    #[arg(long)]
    pub(super) no_perplexity: bool,
    /// Add BERTScore, which downloads roberta-base (499 MB) the first time
    #[arg(long)]
    pub(super) bertscore: bool,
    /// For commonsense, score another model too: JSON Lines of {"head", "relation", "tails", "generations"}
    #[arg(long, value_name = "FILE")]
    pub(super) peer: Option<PathBuf>,
    /// For emp-rft, the least probability of a keyword [default: 0.8]
    #[arg(long, value_name = "P", value_parser = probability)]
    pub(super) keyword_threshold: Option<f32>,
    /// With --without adapter, the language model to prompt [default: the voice's]
    #[arg(long, value_name = "NAME")]
    pub(super) backbone: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    pub(super) json: bool,
    #[command(flatten)]
    pub(super) engine: EngineArgs,
    #[command(flatten)]
    pub(super) ablation: Ablation,
}

fn probability(text: &str) -> Result<f32, &'static str> {
    (text
        .parse()
        .ok()
        .filter(|number| (0.0..=1.0).contains(number)))
    .ok_or("it has to be from 0 to 1")
}

impl Args {
    /// Without `--model`, a paper's protocol scores that paper's model.
    pub(super) fn choose_model(&mut self) {
        self.engine.model = self.engine.model.or(match self.task {
            Task::Liu | Task::Green => Some(Model::Green),
            Task::Ed => Some(Model::EmpRft),
            _ => None,
        });
    }

    /// Refuses an option that the task would ignore.
    pub(super) fn check(&self) -> Result<()> {
        let replies = matches!(self.task, Task::Liu | Task::Green | Task::Ed);
        let speaks = replies || matches!(self.task, Task::Voice | Task::Fresh);
        let ignored = [
            (
                "--peer",
                self.peer.is_some() && self.task != Task::Commonsense,
            ),
            (
                "--out",
                self.out.is_some()
                    && matches!(
                        self.task,
                        Task::Retrieval | Task::Commonsense | Task::Annotator
                    ),
            ),
            (
                "--keyword-threshold",
                self.keyword_threshold.is_some()
                    && !(replies && self.engine.model() == Model::EmpRft),
            ),
            (
                "--backbone",
                self.backbone.is_some() && !self.ablation.lacks(Part::Adapter),
            ),
            (
                "--voice",
                self.engine.has_other_voice() && self.ablation.lacks(Part::Adapter),
            ),
            (
                "--heal",
                self.engine.heal.is_some() && self.ablation.lacks(Part::Heal),
            ),
            ("--no-perplexity", self.no_perplexity && !replies),
            (
                "--model",
                self.engine.model() != Model::Hearken
                    && matches!(self.task, Task::Voice | Task::Plan),
            ),
            ("--multi-turn", self.multi_turn && !replies),
            ("--bertscore", self.bertscore && !replies),
            (
                "--index",
                self.engine.index.is_on_the_command_line() && !speaks,
            ),
        ];
        if let Some((option, _)) = ignored.iter().find(|(_, ignored)| *ignored) {
            return Err(wrong_call(format!("{option} has no effect on this task")));
        }
        // These may come from the environment, so they are not refused.
        if !speaks && self.engine.shapes_replies() {
            crate::output::note(
                "note: this task writes no reply, so the options for replies have no effect",
            );
        }
        let retrieves =
            self.task == Task::Retrieval || (replies && self.engine.model() == Model::Green);
        if retrieves && self.split == Split::Train {
            return Err(wrong_call(
                "a training turn would retrieve its own reply; choose --split valid or test",
            ));
        }
        match self.task {
            Task::Retrieval => self.ablation.allow_only(&[Part::Sinkhorn], "this task"),
            _ if !speaks => self.ablation.allow_only(&[], "this task"),
            _ => self
                .ablation
                .allow_only(Part::of(self.engine.model()), "this model; see --model"),
        }
    }
}
