//! The `voice` stage: a Llama learns to say a plan, on whole conversations at once.

mod briefs;
mod lessons;

use std::path::PathBuf;

use anyhow::Result;
use hearken::internals::Shelf;
use hearken::internals::green::planner::Sources;
use hearken::internals::guard::Guard;
use hearken::internals::voice::STAGE;
use hearken::internals::voice::layout::Layout;
use hearken::internals::voice::local::{Fork, Local, Tree};
use hearken::internals::voice::plan::Planner;
use hearken::internals::voice::script::Script;
use hearken_dialogue::Strategy;
use hearken_nn::{Backbone, Dropout, Params, Tensor, Tensors, Tuning};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::conversations::Conversations;
use super::{Options, Saving, Source, Task, Usual, Validated, Validation, fit, make_folder};
use crate::progress::note;
use crate::sample::spread;
use crate::written::Lesson;
use briefs::Briefs;

/// The language model that it adapts, unless another is named.
pub const BACKBONE: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";
const USUAL: Usual = Usual {
    stage: STAGE,
    backbone: BACKBONE,
    tuning: Tuning::Lora {
        rank: 16,
        alpha: 32.0,
    },
    epochs: 1.0,
    batch_size: 2,
    learning_rate: 5e-4,
};
/// Short lessons are bundled until an example has this many tokens.
const BUNDLE: usize = 600;
/// How often each part of a brief is left out, so that the voice copes without any.
const MISSING: f64 = 0.25;
/// A reply of fewer words is marked as curt, unless it is a greeting or the like, or a user's own.
const LEAST_WORDS: usize = 24;

/// Trains the voice, and returns the path of its weights.
pub fn train(options: &Options) -> Result<PathBuf> {
    // Planning takes long, so what can fail comes first.
    make_folder(&options.out)?;
    let (backbone, tuning) = (
        USUAL.backbone(options)?,
        options.tuning.unwrap_or(USUAL.tuning),
    );
    let mut shelf = Shelf::new(vec![options.out.clone()], options.precision);
    let (lessons, briefs) = planned(&mut shelf, options)?;
    drop(shelf);
    let params = Params::trainable(start(options)?, options.seed, backbone.device())?;
    let local = Local::load(&backbone, &params, tuning)?;
    let mut rng = ChaCha8Rng::seed_from_u64(options.seed);
    let curt = match options.source {
        Source::Data(_) => local.layout.curt()?,
        Source::File(_) => Vec::new(),
    };
    let [train, valid] = lessons.map(|lessons| {
        let each = lessons
            .iter()
            .map(|lesson| trees(lesson, &briefs, &local.layout, &curt, &mut rng));
        anyhow::Ok(bundles(
            each.collect::<Result<Vec<_>>>()?.concat(),
            &mut rng,
        ))
    });
    let (train, valid) = (train?, valid?);
    for (purpose, bundles) in [("training", &train), ("validation", &valid)] {
        super::replies::report(
            purpose,
            bundles.iter().flat_map(|trees| replies(trees)).count(),
            0,
        )?;
    }
    note(&format!(
        "a pass has {} tokens",
        train.iter().map(|trees| tokens(trees)).sum::<usize>()
    ));
    let recipe = USUAL
        .for_examples(train.len(), options)
        .recipe(options, &train)?;
    let task = Speaking {
        backbone: &backbone,
        tuning,
        local,
        train,
        valid,
    };
    fit(&task, &params, &recipe, options, &Saving::in_cache()?)
}

/// The lessons to train on and to validate on, and their briefs.
fn planned(shelf: &mut Shelf, options: &Options) -> Result<([Vec<Lesson>; 2], Briefs)> {
    let own = matches!(options.source, Source::File(_))
        .then(|| Conversations::read(options))
        .transpose()?;
    let planner = Planner::load(shelf, &Sources::default())?;
    let retriever = &planner.green.retriever;
    let lessons = match (&options.source, &own) {
        (Source::Data(data), _) => lessons::usual(data, retriever, &Guard::load(shelf)?)?
            .map(|lessons| spread(&lessons, options.limit)),
        (_, own) => lessons::own(own.as_ref().expect("a file was read"), retriever)?,
    };
    let briefs = Briefs::make(lessons.iter().flatten(), &planner, shelf, own.is_none())?;
    Ok((lessons, briefs))
}

/// A user's conversations go on from the embedded voice, unless an option asks for another network.
fn start(options: &Options) -> Result<Tensors> {
    if matches!(options.source, Source::Data(_))
        || options.backbone.is_some()
        || options.tuning.is_some()
    {
        return Ok(Tensors::new());
    }
    note(
        "starting from the embedded voice, whose terms the result inherits; --rank 16 starts afresh",
    );
    Ok(Shelf::new(Vec::new(), options.precision)
        .take(STAGE)?
        .params
        .tensors())
}

/// One tree, unless turns drop out of view along the way.
fn trees(
    lesson: &Lesson,
    briefs: &Briefs,
    layout: &Layout,
    curt: &[u32],
    rng: &mut impl Rng,
) -> Result<Vec<Tree>> {
    let mut trees: Vec<Tree> = Vec::new();
    for (&count, replies) in &lesson.replies {
        let history = &lesson.turns[..count];
        let trunk = layout.exchanges(&Script::new(history))?.concat();
        let mut brief = briefs.of(history)?;
        // A row of the library retrieves itself.
        brief.0.retain(|part| {
            !rng.random_bool(MISSING)
                && !replies
                    .iter()
                    .any(|(_, text)| part.contains(&format!("\"{text}\"")))
        });
        let reply = |(strategy, text): &(_, String)| {
            let is_curt =
                *strategy != Strategy::Other && text.split_whitespace().count() < LEAST_WORDS;
            let mark = if is_curt { curt } else { &[] };
            Ok([
                [mark, &layout.cue(Some(*strategy))?].concat(),
                layout.reply(text)?,
            ])
        };
        let fork = Fork {
            after: trunk.len(),
            brief: layout.brief(&brief)?,
            replies: replies.iter().map(reply).collect::<Result<_>>()?,
        };
        let mut forks = trees
            .pop_if(|tree| trunk.starts_with(&tree.trunk))
            .unwrap_or_default()
            .forks;
        forks.push(fork);
        trees.push(Tree { trunk, forks });
    }
    Ok(trees)
}

fn bundles(mut all: Vec<Tree>, rng: &mut impl Rng) -> Vec<Vec<Tree>> {
    all.shuffle(rng);
    let (long, short): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|tree| tokens(std::slice::from_ref(tree)) >= BUNDLE);
    let mut bundles: Vec<_> = long.into_iter().map(|tree| vec![tree]).collect();
    for tree in short {
        let mut bundle = bundles
            .pop_if(|trees| tokens(trees) < BUNDLE)
            .unwrap_or_default();
        bundle.push(tree);
        bundles.push(bundle);
    }
    bundles
}

fn replies(trees: &[Tree]) -> impl Iterator<Item = &[Vec<u32>; 2]> {
    trees
        .iter()
        .flat_map(|tree| &tree.forks)
        .flat_map(|fork| &fork.replies)
}

fn tokens(trees: &[Tree]) -> usize {
    let shared = trees.iter().map(|tree| {
        tree.trunk.len()
            + tree
                .forks
                .iter()
                .map(|fork| fork.brief.len())
                .sum::<usize>()
    });
    shared.chain(replies(trees).flatten().map(Vec::len)).sum()
}

fn targets(trees: &[Tree]) -> f64 {
    replies(trees).map(|[_, reply]| reply.len() as f64).sum()
}

struct Speaking<'a> {
    backbone: &'a Backbone,
    tuning: Tuning,
    local: Local,
    train: Vec<Vec<Tree>>,
    valid: Vec<Vec<Tree>>,
}

impl Task for Speaking<'_> {
    fn examples(&self) -> usize {
        self.train.len()
    }

    fn tokens(&self, example: usize) -> usize {
        tokens(&self.train[example])
    }

    fn weight(&self, example: usize) -> f64 {
        targets(&self.train[example])
    }

    fn loss(&self, examples: &[usize], _: u64) -> Result<Tensor> {
        let trees: Vec<_> = examples
            .iter()
            .flat_map(|&index| self.train[index].clone())
            .collect();
        Ok(self.local.losses(&trees, &Dropout::off())?.sum_all()?)
    }
}

impl Validated for Speaking<'_> {
    fn validate(&self, tensors: Tensors) -> Result<Validation> {
        let local = Local::load(
            self.backbone,
            &Params::fixed(tensors, self.backbone.device())?,
            self.tuning,
        )?;
        let nats = |trees: &Vec<Tree>| {
            Ok(f64::from(
                local
                    .losses(trees, &Dropout::off())?
                    .sum_all()?
                    .to_scalar::<f32>()?,
            ))
        };
        let nats: f64 = self
            .valid
            .par_iter()
            .map(nats)
            .collect::<Result<Vec<_>>>()?
            .iter()
            .sum();
        let loss = nats / self.valid.iter().map(|trees| targets(trees)).sum::<f64>();
        Ok(Validation {
            loss,
            summary: format!("perplexity {:.2} given the plan", loss.exp()),
        })
    }
}
