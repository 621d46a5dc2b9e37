//! Gathers GREEN's knowledge for a reply: exemplars, commonsense and the graph's nodes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use hearken_dialogue::Turn;
use hearken_nn::{Dropout, Result, Tensor};

use super::commonsense::Commonsense;
use super::heal::{Graph, Subgraph};
use super::index::{Entry, Index, LIBRARY};
use super::query::{expanded, expanded_vector, last_message};
use super::res_id::encoders::Queries;
use super::retriever::Retriever;
use crate::shelf::Shelf;
use crate::vectors::matrix;
use crate::{Inferences, Knowledge};

/// Replies that are retrieved from the index.
pub const EXEMPLARS: usize = 3;

/// Where the knowledge comes from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The folder of an index, in place of the library's.
    pub index: Option<PathBuf>,
    /// HEAL's folder, in place of the graph of the index's or the library's replies.
    pub heal: Option<PathBuf>,
    /// What is left out.
    pub without: Without,
}

/// Parts that an ablation leaves out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Without {
    /// Exemplars, ResID's strategies, and the matcher's part in ranking.
    pub res_id: bool,
    /// The same, except that nearest-neighbour search supplies exemplars.
    pub codes: bool,
    /// The inferences, for the decoder and for the graph's query.
    pub commonsense: bool,
    /// The graph.
    pub heal: bool,
}

/// What is known before a reply is written.
pub struct Plan {
    /// The history, with strategies inferred where it had none.
    pub turns: Vec<Turn>,
    /// What was retrieved and inferred.
    pub knowledge: Knowledge,
    /// ResID's probability for each strategy, and φ(h_q) as one row.
    pub res_id: Option<(Vec<f32>, Tensor)>,
}

/// The sources, each of which may be absent.
pub struct Planner {
    /// Reads the conversation.
    pub retriever: Arc<Retriever>,
    /// The replies to retrieve.
    pub index: Option<Index>,
    /// The commonsense model.
    pub commonsense: Option<Commonsense>,
    /// Its inferences for messages, where they were made beforehand.
    pub inferred: HashMap<String, Inferences>,
    /// The distress-management graph.
    pub graph: Option<Graph>,
    /// Whether ResID is used, rather than nothing or nearest-neighbour search.
    pub(super) generates: bool,
}

/// What was found for one reply, as its explanation.
pub fn knowledge(exemplars: &[&Entry], commonsense: Inferences, nodes: &Subgraph) -> Knowledge {
    Knowledge {
        res_id: exemplars.first().map(|entry| entry.res_id.clone()),
        exemplars: exemplars.iter().map(|entry| entry.exemplar()).collect(),
        commonsense,
        stressor: nodes.stressor.map(Into::into),
        affective_state: nodes.affective_state.map(Into::into),
        expectation: nodes.expectation.map(Into::into),
        graph_response: nodes.response.map(Into::into),
        ..Knowledge::default()
    }
}

/// HEAL if its folder is given, else the graph of `index` if that has stressors, else the library's.
pub fn graph(
    retriever: &Retriever,
    heal: Option<&std::path::Path>,
    index: Option<&Index>,
) -> Result<Graph> {
    let sentences = &retriever.sentences;
    let public = |texts: &[&str]| sentences.encode_public(texts);
    let has_stressors = |index: &&Index| {
        index
            .entries()
            .iter()
            .any(|entry| entry.record.stressor.is_some())
    };
    match (heal, index.filter(has_stressors)) {
        (Some(folder), _) => {
            Graph::read(folder, &retriever.library()?, &public, sentences.device())
        }
        (None, Some(index)) => Graph::of_passages("index", &index.passages()?, sentences.device()),
        (None, None) => Graph::of_passages(LIBRARY, &retriever.library()?, sentences.device()),
    }
}

impl Planner {
    pub(crate) fn load(shelf: &mut Shelf, sources: &Sources) -> Result<Self> {
        let (retriever, without) = (shelf.shared(Retriever::load)?, sources.without);
        let index = (!without.res_id)
            .then(|| retriever.index(sources.index.as_deref()))
            .transpose()?;
        let graph = (!without.heal)
            .then(|| {
                graph(
                    &retriever,
                    sources.heal.as_deref(),
                    index.as_ref().filter(|_| sources.index.is_some()),
                )
            })
            .transpose()?;
        let commonsense = (!without.commonsense)
            .then(|| Commonsense::take(shelf))
            .transpose()?;
        Ok(Self {
            retriever,
            index,
            commonsense,
            inferred: HashMap::new(),
            graph,
            generates: !(without.res_id || without.codes),
        })
    }

    /// A plan for each history, none of which is empty.
    pub(crate) fn plan(&self, histories: &[&[Turn]]) -> Result<Vec<Plan>> {
        let (queries, labelled) = self.retriever.read(histories)?;
        let res_id = &self.retriever.res_id;
        let strategies: Vec<Vec<f32>> = res_id.strategies(&queries, &Dropout::off())?.to_vec2()?;
        let messages: Vec<_> = histories
            .iter()
            .map(|history| last_message(history))
            .collect();
        let inferences = self.infer(&messages)?;
        let nodes = self.nodes(&messages, &inferences, &queries)?;
        let plan = |(row, (turns, inferences)): (usize, (Vec<Turn>, Inferences))| {
            let query = queries.row(row)?;
            let exemplars = self.index.as_ref().map(|index| {
                if self.generates {
                    index.retrieve(res_id, &query, EXEMPLARS, |_| false)
                } else {
                    index.nearest_topics(&query, EXEMPLARS)
                }
            });
            let exemplars = exemplars.transpose()?.unwrap_or_default();
            Ok(Plan {
                turns,
                knowledge: Knowledge {
                    sources: self.sources(),
                    ..knowledge(&exemplars, inferences, &nodes[row])
                },
                res_id: self
                    .generates
                    .then(|| (strategies[row].clone(), query.matching)),
            })
        };
        labelled
            .into_iter()
            .zip(inferences)
            .enumerate()
            .map(plan)
            .collect()
    }

    fn infer(&self, messages: &[Option<String>]) -> Result<Vec<Inferences>> {
        let Some(commonsense) = &self.commonsense else {
            return Ok(vec![Inferences::default(); messages.len()]);
        };
        let new: Vec<_> = (messages.iter().flatten().map(String::as_str))
            .filter(|text| !self.inferred.contains_key(*text))
            .collect();
        let new: HashMap<_, _> = new.iter().copied().zip(commonsense.infer(&new)?).collect();
        let found = |message: &Option<String>| {
            let message = message.as_deref()?;
            self.inferred.get(message).or(new.get(message)).cloned()
        };
        Ok(messages
            .iter()
            .map(|message| found(message).unwrap_or_default())
            .collect())
    }

    fn nodes(
        &self,
        messages: &[Option<String>],
        inferences: &[Inferences],
        queries: &Queries,
    ) -> Result<Vec<Subgraph<'_>>> {
        let Some(graph) = &self.graph else {
            return Ok(vec![Subgraph::default(); messages.len()]);
        };
        let sentences = &self.retriever.sentences;
        let texts: Vec<_> = (messages.iter().zip(inferences))
            .map(|(message, inferences)| {
                expanded(message.as_deref().unwrap_or_default(), inferences)
            })
            .collect();
        let vectors = sentences.encode(&texts.iter().map(String::as_str).collect::<Vec<_>>())?;
        let contexts: Vec<Vec<f32>> = queries.contexts.to_vec2()?;
        let vectors = vectors
            .iter()
            .zip(&contexts)
            .map(|(text, context)| expanded_vector(text, context));
        graph.retrieve(
            &matrix(vectors, sentences.device())?,
            &queries.contexts,
            |_, _| false,
        )
    }

    fn sources(&self) -> Vec<String> {
        let indexed = self
            .index
            .iter()
            .flat_map(Index::sources)
            .map(|source| format!("index:{source}"));
        let commonsense = self.commonsense.iter().map(|_| "commonsense".into());
        let graph = self
            .graph
            .iter()
            .map(|graph| format!("graph:{}", graph.name()));
        indexed.chain(commonsense).chain(graph).collect()
    }
}
