//! The `emp-rft` model: "Emp-RFT: Empathetic Response Generation via Recognizing Feature Transitions
//! between Utterances" (Kim et al. 2022). `docs/emp-rft.md` maps each equation to its code.

// Only training and evaluation call some of it.
#![cfg_attr(not(feature = "internals"), allow(dead_code))]

pub mod appended;
pub mod discriminator;
pub mod generator;
mod graph;
pub mod input;
mod layers;
pub mod network;
pub mod next;
pub mod pairs;
mod share;
mod speak;
mod steer;
mod transitions;

use std::sync::Arc;

use hearken_dialogue::Turn;
use hearken_nn::{Dropout, Error, Result};
use serde::{Deserialize, Serialize};

use crate::annotate::{self, Annotation, Annotator};
use crate::recent::Recent;
use crate::shelf::{Shelf, Stage};
use appended::WordVectors;
use discriminator::Discriminator;
use input::{TURNS, Utterance};
use network::{Dialogue, Network, Understanding};
use pairs::Pairs;

/// The training stage that makes the network's weights.
pub const STAGE: &str = "emp-rft";
/// Every stage whose weights it loads.
pub const STAGES: &[&str] = &[STAGE, annotate::STAGE, discriminator::STAGE];

/// Which parts a network has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Form {
    /// The feature transition recognizer.
    pub ftr: bool,
    /// Next emotion and keywords detection.
    pub nekd: bool,
    /// Fusing the context with keywords.
    pub fck: bool,
    /// Whether the decoder attends to the tokens' states, beside the paper's vector for each utterance.
    pub token_states: bool,
}

/// What a recipe says about the network.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Design {
    /// Its parts.
    pub form: Form,
    /// The keyword pairs of its training dialogues.
    pub pairs: Pairs,
}

/// How to run it.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The parts to use, of those that the weights have.
    pub form: Form,
    /// Whether to use contrastive PPLM.
    pub cp: bool,
    /// The least probability for a keyword.
    pub threshold: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            form: Form {
                ftr: true,
                nekd: true,
                fck: true,
                token_states: true,
            },
            cp: true,
            threshold: next::THRESHOLD,
        }
    }
}

/// The annotator, the network and the discriminator.
pub struct EmpRft {
    /// Gives each turn its features.
    pub annotator: Arc<Annotator>,
    /// Understands and writes.
    pub network: Network,
    /// The least probability for a keyword.
    pub threshold: f32,
    discriminator: Option<Discriminator>,
}

/// The recent turns of a history.
pub struct Context {
    /// What the annotator found in each.
    pub annotations: Vec<Annotation>,
    /// What the network read.
    pub utterances: Vec<Utterance>,
}

/// Builds the network of `stage` with those of its parts that `allowed` has.
pub fn load_network(stage: &Stage, allowed: Form) -> Result<Network> {
    stage.build(|stage| {
        let mut design = (stage.recipe.emp_rft.clone())
            .ok_or_else(|| Error::Invalid("the recipe lacks emp_rft".into()))?;
        design.form.ftr &= allowed.ftr;
        design.form.nekd &= allowed.nekd;
        design.form.fck &= allowed.fck;
        design.form.token_states &= allowed.token_states;
        let words = Arc::new(WordVectors::load(&stage.backbone)?);
        let mut network = Network::load(
            (&stage.backbone, &stage.params, stage.recipe.tuning),
            &design,
            words,
            None,
        )?;
        network.recent = Some(Recent::default());
        Ok(network)
    })
}

impl EmpRft {
    pub(crate) fn load(shelf: &mut Shelf, settings: Settings) -> Result<Self> {
        let stage = shelf.take(STAGE)?;
        let network = load_network(&stage, settings.form)?;
        // A discriminator knows the states of one network only.
        let fits = |own: &Stage| own.recipe.built_on.as_ref() == Some(&stage.sha256);
        let discriminator = (settings.cp && settings.form.nekd)
            .then(|| shelf.take(discriminator::STAGE))
            .transpose()?
            .filter(fits);
        let build = |own: Stage| {
            own.build(|own| Discriminator::new(&own.params, network.bart.width(), None))
        };
        Ok(Self {
            annotator: shelf.shared(Annotator::take)?,
            discriminator: discriminator.map(build).transpose()?,
            threshold: settings.threshold,
            network,
        })
    }

    /// Whether it has a discriminator that was trained on its network, and may use it.
    pub fn steers(&self) -> bool {
        self.discriminator.is_some()
    }

    /// Reads each history, none of which is empty.
    pub fn understand(&self, histories: &[&[Turn]]) -> Result<(Vec<Context>, Understanding)> {
        let recent: Vec<_> = (histories.iter())
            .map(|history| &history[history.len().saturating_sub(TURNS)..])
            .collect();
        let texts = (recent.iter().copied().flatten())
            .map(|turn| self.network.layout.within_reach(&turn.text));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        let mut annotations = self.annotator.annotate(&texts)?.into_iter();
        let context = |turns: &&[Turn]| {
            let annotations: Vec<_> = annotations.by_ref().take(turns.len()).collect();
            Ok(Context {
                utterances: self.network.layout.utterances(turns, &annotations)?,
                annotations,
            })
        };
        let contexts = recent.iter().map(context).collect::<Result<Vec<_>>>()?;
        let counts: Vec<_> = recent.iter().map(|turns| [turns.len()]).collect();
        let dialogues: Vec<_> = (contexts.iter().zip(&counts))
            .map(|(context, count)| Dialogue {
                utterances: &context.utterances,
                contexts: count,
            })
            .collect();
        let understanding = self.network.understand(&dialogues, &Dropout::off())?;
        Ok((contexts, understanding))
    }
}
