//! Replies by their ResIDs, and generative retrieval among them.

mod file;
mod passage;
#[cfg(test)]
mod tests;
mod trie;

use std::collections::HashSet;

use hearken_dialogue::Strategy;
use hearken_nn::{Error, Result, Tensor, select_rows};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::res_id::ResId;
use super::res_id::encoders::Queries;
use crate::Exemplar;
use crate::vectors::{highest, matrix, products};
pub use file::{MAX_BYTES, index_path};
pub use passage::{Encode, LIBRARY, Passage, Record, library, turn_vectors};
use trie::{InIndex, Trie};

/// Identifiers that the beam search keeps.
const BEAMS: usize = 64;
/// What the cosine of two topics counts for in ranking, beside eq. 5's similarity.
const TOPIC_WEIGHT: f64 = 2.0;
/// Replies that are identified together.
const TOGETHER: usize = 512;

/// An indexed reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The reply.
    #[serde(flatten)]
    pub record: Record,
    /// Its strategy, given or inferred.
    pub strategy: Strategy,
    /// Its identifier, which other replies may share.
    pub res_id: Vec<u32>,
}

impl Entry {
    /// The entry as a reply's explanation shows it.
    pub fn exemplar(&self) -> Exemplar {
        Exemplar {
            text: self.record.text.clone(),
            strategy: self.strategy,
            source: self.record.source.clone(),
            res_id: self.res_id.clone(),
        }
    }
}

/// At least one reply. The tensors have a row for each entry.
pub struct Index {
    entries: Vec<Entry>,
    vectors: Tensor,
    topics: Tensor,
    matching: Tensor,
    trie: Trie,
}

impl Index {
    /// Gives each passage its identifier, and a strategy if it lacks one.
    pub fn new(passages: Vec<Passage>, res_id: &ResId) -> Result<Self> {
        Self::assemble(
            passages
                .into_iter()
                .map(|passage| (passage, None))
                .collect(),
            res_id,
        )
    }

    /// The index with those of `passages` that it lacks. Its own replies keep their identifiers.
    pub fn with(self, passages: Vec<Passage>, res_id: &ResId) -> Result<Self> {
        let known: HashSet<_> = self
            .entries
            .iter()
            .map(|entry| (&entry.record.text, &entry.record.seeker))
            .collect();
        let is_new =
            |passage: &Passage| !known.contains(&(&passage.record.text, &passage.record.seeker));
        let added = passages
            .into_iter()
            .filter(is_new)
            .map(|passage| (passage, None));
        let ids = self.entries.iter().map(|entry| Some(entry.res_id.clone()));
        Self::assemble(
            self.passages()?.into_iter().zip(ids).chain(added).collect(),
            res_id,
        )
    }

    fn assemble(passages: Vec<(Passage, Option<Vec<u32>>)>, res_id: &ResId) -> Result<Self> {
        if passages.is_empty() {
            return Err(Error::Invalid(
                "there is no supporter's reply to index".into(),
            ));
        }
        let identify =
            |part: &[(Passage, Option<Vec<u32>>)]| -> Result<(Vec<Entry>, Tensor)> {
                let replies: Vec<_> = part
                    .iter()
                    .map(|(passage, _)| (&*passage.record.text, &*passage.vector))
                    .collect();
                let inferred = part.iter().zip(res_id.classify(&replies)?);
                let strategies: Vec<_> = inferred
                    .map(|((passage, _), inferred)| passage.strategy.unwrap_or(inferred))
                    .collect();
                let matching = res_id.matching(&replies, &strategies)?;
                let topics = matrix(
                    part.iter().map(|(passage, _)| &passage.topic),
                    res_id.device(),
                )?;
                let ids = res_id.identify(&topics, &matching)?;
                let entries = part.iter().zip(strategies).zip(ids).map(
                    |(((passage, kept), strategy), id)| Entry {
                        record: passage.record.clone(),
                        strategy,
                        res_id: kept.clone().unwrap_or(id),
                    },
                );
                Ok((entries.collect(), matching))
            };
        let parts = passages
            .par_chunks(TOGETHER)
            .map(identify)
            .collect::<Result<Vec<_>>>()?;
        let (entries, matching): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        let entries = entries.concat();
        Ok(Self {
            vectors: matrix(
                passages.iter().map(|(passage, _)| &passage.vector),
                res_id.device(),
            )?,
            topics: matrix(
                passages.iter().map(|(passage, _)| &passage.topic),
                res_id.device(),
            )?,
            matching: Tensor::cat(&matching, 0)?,
            trie: Trie::new(entries.iter().map(|entry| entry.res_id.clone())),
            entries,
        })
    }

    /// Its replies, in the order in which they were added.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Its replies with their vectors.
    pub fn passages(&self) -> Result<Vec<Passage>> {
        let vectors = self
            .vectors
            .to_vec2()?
            .into_iter()
            .zip(self.topics.to_vec2()?);
        let passage = |(entry, (vector, topic)): (&Entry, _)| Passage {
            record: entry.record.clone(),
            strategy: Some(entry.strategy),
            vector,
            topic,
        };
        Ok(self.entries.iter().zip(vectors).map(passage).collect())
    }

    /// The sources of its replies, each once.
    pub fn sources(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        let sources = self
            .entries
            .iter()
            .map(|entry| entry.record.source.as_str());
        sources.filter(|source| seen.insert(*source)).collect()
    }

    /// Up to `count` entries for one query, the best first, with no text twice. It generates
    /// identifiers of entries that are not `withheld`, and ranks those entries by how they match.
    pub fn retrieve(
        &self,
        res_id: &ResId,
        query: &Queries,
        count: usize,
        withheld: impl Fn(&Record) -> bool,
    ) -> Result<Vec<&Entry>> {
        let retrievable = |entry: usize| !withheld(&self.entries[entry].record);
        if !(0..self.entries.len()).any(retrievable) {
            return Ok(Vec::new());
        }
        let allowed = InIndex {
            trie: &self.trie,
            retrievable,
        };
        let ids = res_id.generate(query, BEAMS.max(count), allowed)?;
        let found = ids
            .iter()
            .flat_map(|id| self.trie.entries(id))
            .filter(|&entry| retrievable(entry));
        let found: Vec<u32> = found.map(|entry| entry as u32).collect();
        let scores = scores(
            query,
            &select_rows(&self.matching, &found)?,
            &select_rows(&self.topics, &found)?,
        )?;
        let ranked = highest(&scores, scores.len())
            .into_iter()
            .map(|place| &self.entries[found[place] as usize]);
        let mut seen = HashSet::new();
        Ok(ranked
            .filter(|entry| seen.insert(&entry.record.text))
            .take(count)
            .collect())
    }

    /// What [`Self::retrieve`] is compared with: the entry that matches best, of them all.
    pub fn best_match(&self, query: &Queries) -> Result<&Entry> {
        Ok(&self.entries[highest(&scores(query, &self.matching, &self.topics)?, 1)[0]])
    }

    /// The `count` entries whose topics are nearest to the query's context, by sentence vectors alone.
    pub fn nearest_topics(&self, query: &Queries, count: usize) -> Result<Vec<&Entry>> {
        let scores: Vec<f32> = products(&self.topics, &query.contexts)?
            .squeeze(1)?
            .to_vec1()?;
        Ok(highest(&scores, count)
            .into_iter()
            .map(|entry| &self.entries[entry])
            .collect())
    }
}

/// Eq. 5's similarity of one query with each reply, plus that of their topics.
fn scores(query: &Queries, matching: &Tensor, topics: &Tensor) -> Result<Vec<f32>> {
    let sum = (products(matching, &query.matching)?
        + (products(topics, &query.contexts)? * TOPIC_WEIGHT)?)?;
    Ok(sum.squeeze(1)?.to_vec1()?)
}
