//! A brief for each moment of some lessons. Those of public data are kept in the cache folder, under
//! the hash of the weights and the library that made them.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use hearken::internals::Shelf;
use hearken::internals::green::index::library;
use hearken::internals::green::{commonsense, res_id};
use hearken::internals::voice::brief::{Brief, FORM};
use hearken::internals::voice::plan::Planner;
use hearken::internals::{annotate, emp_rft};
use hearken_dialogue::Turn;
use hearken_files::{cache_dir, write_atomic};
use rayon::prelude::*;

use crate::progress::Bar;
use crate::train::digest;
use crate::written::Lesson;

/// Histories that are planned together, and between one saving and the next.
const TOGETHER: usize = 8;
const SAVED: usize = 256;

/// Briefs by their histories.
pub(super) struct Briefs(HashMap<String, Brief>);

fn key(history: &[Turn]) -> Result<String> {
    digest(
        &history
            .iter()
            .map(|turn| (turn.role, turn.strategy, &turn.text))
            .collect::<Vec<_>>(),
    )
}

impl Briefs {
    pub(super) fn make<'a>(
        lessons: impl Iterator<Item = &'a Lesson>,
        planner: &Planner,
        shelf: &mut Shelf,
        public: bool,
    ) -> Result<Self> {
        let stages = [
            res_id::STAGE,
            commonsense::STAGE,
            annotate::STAGE,
            emp_rft::STAGE,
        ];
        let weights = stages
            .iter()
            .map(|stage| {
                Ok(shelf
                    .take(stage)
                    .map(|stage| (stage.backbone.fingerprint(), stage.sha256))?)
            })
            .collect::<Result<Vec<_>>>()?;
        let rows: Vec<_> = library()?
            .into_iter()
            .map(|row| (row.seeker, row.reply))
            .collect();
        let name = format!("{:.32}.json", digest(&(FORM, weights, rows))?);
        let path = public
            .then(cache_dir)
            .transpose()?
            .map(|cache| cache.join("plans").join(name));
        let kept = path
            .iter()
            .find_map(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok());
        let mut known: HashMap<String, Brief> = kept.unwrap_or_default();

        let histories =
            lessons.flat_map(|lesson| lesson.replies.keys().map(|&count| &lesson.turns[..count]));
        let mut new = histories
            .map(|history| Ok((key(history)?, history)))
            .collect::<Result<BTreeMap<_, _>>>()?;
        new.retain(|key, _| !known.contains_key(key));
        let (keys, histories): (Vec<_>, Vec<_>) = new.into_iter().unzip();
        let (bar, mut keys) = (Bar::new("planning"), keys.into_iter());
        for part in histories.chunks(SAVED) {
            let plans = part
                .par_chunks(TOGETHER)
                .map(|histories| Ok(planner.plan(histories)?.0));
            let briefs = plans
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten()
                .map(|plan| plan.brief);
            known.extend(briefs.zip(keys.by_ref()).map(|(brief, key)| (key, brief)));
            if let Some(path) = &path {
                write_atomic(path, &serde_json::to_vec(&known)?)?;
            }
            bar.count(histories.len() - keys.len(), histories.len());
        }
        Ok(Self(known))
    }

    /// That of a history that it was made for.
    pub(super) fn of(&self, history: &[Turn]) -> Result<Brief> {
        Ok(self.0[&key(history)?].clone())
    }
}
