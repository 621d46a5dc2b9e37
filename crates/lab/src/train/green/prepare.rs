//! Plans every training and validation reply, once, before the decoder trains.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use hearken::internals::Shelf;
use hearken::internals::green::Retriever;
use hearken::internals::green::commonsense::Commonsense;
use hearken::internals::green::fusion::pieces;
use hearken::internals::green::index::{Encode, Index, Passage};
use hearken::internals::green::planner::graph;
use hearken::internals::green::res_id;
use hearken_dialogue::Conversation;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::folds;
use super::plans::{Draw, Plan, Shelves, requests};
use crate::inferences::infer_all;
use crate::progress::{Bar, note};
use crate::sample::spread;
use crate::train::conversations::{Conversations, Encoded};
use crate::train::res_id::examples::Read;
use crate::train::{Options, Source};

/// Conversations, and a plan for each of their replies.
#[derive(Default)]
pub(super) struct Planned {
    pub conversations: Vec<Conversation>,
    pub plans: Vec<Plan>,
}

pub(super) struct Prepared {
    /// The training conversations, followed by the library's rows.
    pub train: Planned,
    pub valid: Planned,
    /// The sentence vector of each text in a plan.
    pub vectors: HashMap<String, Vec<f32>>,
    /// The size of one.
    pub width: usize,
    /// The backbone that made them.
    pub sentences: String,
}

/// A decoder that `continues` has learnt the library, and gets no more of its rows than there are conversations.
pub(super) fn prepare(shelf: &mut Shelf, options: &Options, continues: bool) -> Result<Prepared> {
    let conversations = Conversations::read(options)?;
    let (retriever, stage) = (Retriever::load(shelf)?, shelf.take(res_id::STAGE)?);
    let Encoded {
        mut train,
        mut valid,
        library,
    } = conversations.encode(&retriever.sentences)?;
    for (number, read) in train.iter_mut().chain(&mut valid).enumerate() {
        retriever.label(&mut read.conversation.turns, &read.vectors)?;
        read.conversation.id = Some(number.to_string());
    }
    let library = spread(&Vec::from_iter(&library), continues.then_some(train.len()));
    let all: Vec<&Read> = train.iter().chain(library.clone()).chain(&valid).collect();
    let trained_on = train.len() + library.len();
    let mut vectors: HashMap<String, Vec<f32>> = (all.iter())
        .flat_map(|read| {
            read.conversation
                .turns
                .iter()
                .map(|turn| turn.text.clone())
                .zip(read.vectors.clone())
        })
        .collect();
    let encode: Encode = &|texts| {
        retriever
            .sentences
            .encode_as(conversations.are_public(), texts)
    };

    let indexed: Vec<_> = train.iter().map(|read| read.conversation.clone()).collect();
    let looked_up: Encode = &|texts| Ok(texts.iter().map(|&text| vectors[text].clone()).collect());
    let heal = match &options.source {
        Source::Data(folder) => Some(folder.join("heal")),
        Source::File(_) => None,
    };
    let shelves = Shelves([
        (
            Index::new(
                Passage::of_conversations(&indexed, "training", looked_up)?,
                &retriever.res_id,
            )?,
            graph(&retriever, heal.as_deref(), None)?,
        ),
        (retriever.index(None)?, graph(&retriever, None, None)?),
    ]);

    let mut rng = ChaCha8Rng::seed_from_u64(options.seed);
    let mut requests: Vec<_> = (all.iter().enumerate())
        .map(|(place, read)| {
            requests(read, || {
                if place < trained_on {
                    Draw::random(&mut rng)
                } else {
                    Draw::ALL
                }
            })
        })
        .collect();
    let messages = requests
        .iter()
        .flatten()
        .filter_map(|request| request.message.clone());
    let known = infer_all(
        &Commonsense::take(shelf)?,
        messages,
        conversations.are_public(),
    )?;
    requests
        .iter_mut()
        .flatten()
        .for_each(|request| request.add_inferences(&known));
    note("encoding the expanded queries");
    let expanded: Vec<_> = requests
        .iter()
        .flatten()
        .map(|request| &*request.expanded)
        .collect();
    let mut expanded = encode(&expanded)?.into_iter();
    let expanded: Vec<Vec<_>> = requests
        .iter()
        .map(|own| expanded.by_ref().take(own.len()).collect())
        .collect();

    let seen = stage.recipe.data_sha256 == crate::train::digest(&conversations.identity())?;
    let folds = if seen {
        folds::train(&stage, &all[..trained_on])?
    } else {
        Vec::new()
    };
    let (bar, done) = (Bar::new("planning"), AtomicUsize::new(1));
    let plan = |place: usize| {
        let res_id = if seen && place < trained_on {
            &folds[place % folds.len()]
        } else {
            &retriever.res_id
        };
        bar.count(done.fetch_add(1, Ordering::Relaxed), all.len());
        shelves.plan(res_id, all[place], &requests[place], &expanded[place])
    };
    let plans = (0..all.len())
        .into_par_iter()
        .map(plan)
        .collect::<Result<Vec<_>>>()?;

    let texts = plans
        .iter()
        .flatten()
        .flat_map(|plan| pieces(&plan.knowledge))
        .flatten();
    let mut new: Vec<_> = texts
        .map(|(_, text)| text)
        .filter(|text| !vectors.contains_key(*text))
        .collect();
    new.sort_unstable();
    new.dedup();
    let new_vectors = encode(&new)?;
    vectors.extend(new.into_iter().map(str::to_owned).zip(new_vectors));
    let mut parts: [Planned; 2] = Default::default();
    for (place, plans) in plans.into_iter().enumerate() {
        let part = &mut parts[usize::from(place >= trained_on)];
        part.conversations.push(all[place].conversation.clone());
        part.plans.extend(plans);
    }
    let [train, valid] = parts;
    Ok(Prepared {
        train,
        valid,
        vectors,
        width: retriever.sentences.width(),
        sentences: retriever.sentences.name().into(),
    })
}
