//! Emp-RFT eq. 1, 10 and 13–15: from utterances to the decoder's memory, and to what comes next.

use std::ops::Range;
use std::sync::Arc;

use hearken_dialogue::{Emotion, Role};
use hearken_nn::{
    Backbone, Bart, BartEncoder, Batch, Dropout, Init, Params, Result, Scope, Tensor, Tuning,
    select_rows,
};

use super::appended::{CENTRE, WordVectors};
use super::graph::{Graph, GraphAttention};
use super::input::{Layout, TURNS, Utterance};
use super::layers::Dense;
use super::next::Detector;
use super::transitions::{KeywordTransitions, UtteranceTransitions};
use super::{Design, Form};
use crate::recent::Recent;
use crate::vectors::{products, sums};

/// Brings the role and emotion embeddings down to the size of BART's own.
const EMBEDDING_SCALE: f64 = 0.3;

/// Some utterances of one conversation, and the contexts among them.
#[derive(Clone, Copy)]
pub struct Dialogue<'a> {
    /// At most [`TURNS`].
    pub utterances: &'a [Utterance],
    /// For each context, how many of them it has: at least one.
    pub contexts: &'a [usize],
}

/// What the network makes of some contexts.
pub struct Understanding {
    /// H, with the token states if the form has them.
    pub memory: Tensor,
    /// Each context's rows of that.
    pub rows: Vec<Range<usize>>,
    /// Unless the form lacks NEKD.
    pub next: Option<super::next::Next>,
}

/// The network of the stage `emp-rft`.
pub struct Network {
    /// The word-level encoder and the response generator.
    pub bart: Bart,
    /// How it lays out its input.
    pub layout: Layout,
    utterance_encoder: BartEncoder,
    roles: Tensor,
    /// M_e
    emotions: Tensor,
    global_positions: Tensor,
    utterance_transitions: Option<UtteranceTransitions>,
    keyword_transitions: Option<KeywordTransitions>,
    graph: Option<GraphAttention>,
    fuse: Option<Dense>,
    detector: Option<Detector>,
    words: Arc<WordVectors>,
    centre: Tensor,
    token_states: bool,
    /// The word-level states of recent utterances, unless it is being trained.
    pub(super) recent: Option<Recent<Tensor, 64>>,
}

/// An utterance's tokens, its role and its emotion.
type Said<'a> = (&'a [u32], (Role, Option<Emotion>));

/// The word-level encoder's states. Utterance 0 is the padded one, and each dialogue's follow.
struct Words<'a> {
    states: Tensor,
    rows: Vec<Range<usize>>,
    /// For each utterance, the two before it.
    earlier: Vec<[u32; 2]>,
    /// Each context's utterances, and their numbers.
    contexts: Vec<(&'a [Utterance], Range<usize>)>,
    /// The rows of all keywords, and each utterance's places among those.
    keywords: (Vec<u32>, Vec<Range<usize>>),
}

fn indices(numbers: impl IntoIterator<Item = usize>) -> Vec<u32> {
    numbers.into_iter().map(|number| number as u32).collect()
}

/// Ranges of these lengths, end to end.
fn end_to_end(lengths: impl IntoIterator<Item = usize>) -> Vec<Range<usize>> {
    let next = |end: &mut usize, length| Some(std::mem::replace(end, *end + length)..*end);
    lengths.into_iter().scan(0, next).collect()
}

impl Network {
    /// Builds the network from `params`, which for training lack the tensor [`CENTRE`].
    pub fn load(
        scope: (&Backbone, &Params, Tuning),
        design: &Design,
        words: Arc<WordVectors>,
        centre: Option<&Tensor>,
    ) -> Result<Self> {
        let ((backbone, params, tuning), form) = (scope, design.form);
        let scope = Scope::new(backbone, params, tuning);
        let mut bart = Bart::load(&scope)?;
        let (width, frame) = (bart.width(), bart.tokens());
        let begin = bart.token_vectors(&[frame.begin])?;
        let sentence = bart.add_tokens(params.get("sen", &[1, width], Init::Copy(begin))?)?;
        let table = |name, rows| params.get(name, &[rows, width], Init::Uniform(0.05));
        let Form {
            ftr,
            nekd,
            fck,
            token_states,
        } = form;
        let has_graph = nekd || fck;
        Ok(Self {
            layout: Layout {
                tokenizer: words.tokenizer.clone(),
                frame,
                sentence,
                pairs: design.pairs.clone(),
            },
            utterance_encoder: BartEncoder::load(&scope.owned_by("utterances."))?,
            roles: table("roles", Role::ALL.len())?,
            emotions: table("emotions", Emotion::ALL.len())?,
            global_positions: table("global_positions", TURNS + 1)?,
            utterance_transitions: ftr
                .then(|| UtteranceTransitions::new(params, width, Emotion::ALL.len()))
                .transpose()?,
            keyword_transitions: (ftr && has_graph)
                .then(|| KeywordTransitions::new(params, width))
                .transpose()?,
            graph: has_graph
                .then(|| GraphAttention::new(params, width))
                .transpose()?,
            fuse: fck
                .then(|| Dense::new(params, "fc_fuse", 2 * width, width))
                .transpose()?,
            detector: nekd.then(|| Detector::new(params, width)).transpose()?,
            centre: centre
                .cloned()
                .map_or_else(|| params.get(CENTRE, &[width], Init::Zeros), Ok)?,
            bart,
            words,
            token_states,
            recent: None,
        })
    }

    /// The sum of the role and emotion embeddings, for each of `features`.
    pub(super) fn embed(&self, features: &[(Role, Option<Emotion>)]) -> Result<Tensor> {
        let rows = |&(role, emotion): &(Role, Option<Emotion>)| {
            std::iter::once(role.index())
                .chain(emotion.map(|emotion| Role::ALL.len() + emotion.index()))
        };
        let table = Tensor::cat(&[&self.roles, &self.emotions], 0)?;
        Ok((sums(&table, features.iter().map(rows))? * EMBEDDING_SCALE)?)
    }

    /// Eq. 1: a row for each token.
    fn encode(&self, said: &[Said], dropout: &Dropout) -> Result<Tensor> {
        let (tokens, features): (Vec<_>, Vec<_>) = said.iter().copied().unzip();
        let owners = tokens
            .iter()
            .zip(0..)
            .flat_map(|(tokens, index)| vec![index; tokens.len()]);
        let added = select_rows(&self.embed(&features)?, &owners.collect::<Vec<_>>())?;
        self.bart.encode(&Batch::new(tokens).adding(added), dropout)
    }

    /// The same, of which only the new utterances are worked out.
    fn recall(&self, said: &[Said], dropout: &Dropout) -> Result<Tensor> {
        let Some(recent) = &self.recent else {
            return self.encode(said, dropout);
        };
        let each = recent.each(said, |new| {
            let states = self.encode(new, dropout)?;
            let rows = end_to_end(new.iter().map(|(tokens, _)| tokens.len()));
            // A copy, since a view would keep the whole batch alive.
            rows.into_iter()
                .map(|rows| select_rows(&states, &indices(rows)))
                .collect()
        })?;
        Ok(Tensor::cat(&each, 0)?)
    }

    /// Each utterance is encoded once, however many contexts have it.
    fn read<'a>(&self, dialogues: &[Dialogue<'a>], dropout: &Dropout) -> Result<Words<'a>> {
        let padded = [self.layout.sentence, self.layout.frame.end];
        let mut said: Vec<Said> = vec![(&padded, (Role::Supporter, None))];
        let (mut earlier, mut contexts, mut keywords) = (vec![[0, 0]], Vec::new(), vec![&[][..]]);
        for dialogue in dialogues {
            let first = said.len();
            for (place, utterance) in dialogue.utterances.iter().enumerate() {
                said.push((&utterance.tokens, (utterance.role, Some(utterance.emotion))));
                keywords.push(&utterance.keywords);
                earlier.push([1, 2].map(|back| {
                    place
                        .checked_sub(back)
                        .map_or(0, |place| (first + place) as u32)
                }));
            }
            contexts.extend(
                (dialogue.contexts.iter())
                    .map(|&count| (&dialogue.utterances[..count], first..first + count)),
            );
        }
        let rows = end_to_end(said.iter().map(|(tokens, _)| tokens.len()));
        // The padded utterance's first state stands in where there is no keyword.
        let keyword_rows = keywords.iter().zip(&rows).flat_map(|(keywords, rows)| {
            (keywords.iter().map(|keyword| rows.start + keyword.token))
                .chain(keywords.is_empty().then_some(0))
        });
        Ok(Words {
            states: self.recall(&said, dropout)?,
            keywords: (
                indices(keyword_rows),
                end_to_end(keywords.iter().map(|keywords| keywords.len().max(1))),
            ),
            rows,
            earlier,
            contexts,
        })
    }

    /// The rows of `x` that `placed` names, each with the global position that it names.
    fn positioned(
        &self,
        x: &Tensor,
        placed: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<Tensor> {
        let (rows, positions): (Vec<_>, Vec<_>) = placed.into_iter().unzip();
        Ok((select_rows(x, &indices(rows))?
            + select_rows(&self.global_positions, &indices(positions))?)?)
    }

    /// Eq. 2–5 and 10: a row for each utterance of each context.
    fn contexts(&self, words: &Words, dropout: &Dropout) -> Result<Tensor> {
        let mut meanings = select_rows(
            &words.states,
            &indices(words.rows.iter().map(|rows| rows.start)),
        )?;
        if let Some(transitions) = &self.utterance_transitions {
            meanings = transitions.forward(
                &meanings,
                &products(&meanings, &self.emotions)?,
                &words.earlier,
            )?;
        }
        let numbers = || words.contexts.iter().map(|(_, numbers)| numbers.clone());
        let x = self.positioned(&meanings, numbers().flat_map(|numbers| numbers.zip(0..)))?;
        self.utterance_encoder
            .forward(&x, numbers().map(|numbers| numbers.len()), dropout)
    }

    /// Eq. 6–9 and 11–12: the nodes of each context's graph, end to end.
    fn nodes(
        &self,
        attention: &GraphAttention,
        words: &Words,
        graphs: &[(Graph, Range<usize>)],
    ) -> Result<Tensor> {
        let (rows, places) = &words.keywords;
        let mut vectors = select_rows(&words.states, rows)?;
        if let Some(transitions) = &self.keyword_transitions {
            vectors = transitions.forward(&vectors, places, &words.earlier)?;
        }
        let (mut placed, mut appended) = (Vec::new(), Vec::new());
        for ((_, numbers), (graph, _)) in words.contexts.iter().zip(graphs) {
            for (position, number) in numbers.clone().enumerate() {
                placed.extend(places[number].clone().map(|place| (place, position)));
            }
            let first = rows.len() + appended.len();
            placed
                .extend((first..first + graph.appended.len()).map(|place| (place, numbers.len())));
            appended.extend(&graph.appended);
        }
        if !appended.is_empty() {
            vectors = Tensor::cat(&[vectors, self.words.vectors(&appended, &self.centre)?], 0)?;
        }
        let edges = (graphs.iter()).flat_map(|(graph, rows)| {
            graph
                .edges
                .iter()
                .map(|edge| edge.map(|node| rows.start + node))
        });
        attention.forward(&self.positioned(&vectors, placed)?, edges)
    }

    /// Reads every context of `dialogues`.
    pub fn understand(&self, dialogues: &[Dialogue], dropout: &Dropout) -> Result<Understanding> {
        let words = self.read(dialogues, dropout)?;
        let mut memory = self.contexts(&words, dropout)?;
        let mut rows = end_to_end(words.contexts.iter().map(|(context, _)| context.len()));
        let mut next = None;
        if let Some(attention) = &self.graph {
            let graphs: Vec<_> = (words.contexts.iter())
                .map(|(context, _)| Graph::new(context, self.detector.is_some()))
                .collect();
            let places = end_to_end(graphs.iter().map(Graph::len));
            let graphs: Vec<_> = graphs.into_iter().zip(places).collect();
            let nodes = self.nodes(attention, &words, &graphs)?;
            if let Some(layer) = &self.fuse {
                memory = fuse(layer, &memory, &nodes, &graphs)?;
            }
            next = (self.detector.as_ref())
                .map(|detector| detector.forward((&memory, &rows), &self.emotions, nodes, &graphs))
                .transpose()?;
        }
        if self.token_states {
            (memory, rows) = self.with_token_states(&memory, &rows, &words)?;
        }
        Ok(Understanding { memory, rows, next })
    }

    /// Each context's rows of `fused`, followed by its tokens' states.
    fn with_token_states(
        &self,
        fused: &Tensor,
        rows: &[Range<usize>],
        words: &Words,
    ) -> Result<(Tensor, Vec<Range<usize>>)> {
        let (mut placed, mut order) = (Vec::new(), Vec::new());
        for ((_, numbers), own) in words.contexts.iter().zip(rows) {
            let first = fused.dim(0)? + placed.len();
            for (position, number) in numbers.clone().enumerate() {
                placed.extend(words.rows[number].clone().map(|row| (row, position)));
            }
            order.push(indices(
                own.clone().chain(first..fused.dim(0)? + placed.len()),
            ));
        }
        let all = Tensor::cat(&[fused, &self.positioned(&words.states, placed)?], 0)?;
        Ok((
            select_rows(&all, &order.concat())?,
            end_to_end(order.iter().map(Vec::len)),
        ))
    }
}

/// Eq. 13. Each graph has some rows of `nodes`.
fn fuse(
    layer: &Dense,
    contexts: &Tensor,
    nodes: &Tensor,
    graphs: &[(Graph, Range<usize>)],
) -> Result<Tensor> {
    let keywords = graphs.iter().flat_map(|(graph, rows)| {
        (graph.utterances.iter()).map(|own| rows.start + own.start..rows.start + own.end)
    });
    layer.enhance(&[contexts, &sums(nodes, keywords)?])
}

#[cfg(test)]
mod tests {
    use super::super::layers::testing::{assert_near, dense, rows};
    use super::*;

    #[test]
    fn equation_13_adds_each_utterances_own_keywords() {
        let graph = |utterances: &[Range<usize>]| Graph {
            utterances: utterances.to_vec(),
            appended: vec!["vet"],
            edges: Vec::new(),
        };
        let graphs = [(graph(&[0..2, 2..3]), 0..4), (graph(&[0..1, 1..2]), 4..7)];
        let layer = Dense::new(&dense(&[("fc", rows(&[[1.0, 0.1]]))]), "fc", 2, 1).unwrap();
        let nodes = rows(&[[1.0], [2.0], [4.0], [99.0], [5.0], [6.0], [99.0]]);
        let found = fuse(
            &layer,
            &rows(&[[1.0], [2.0], [3.0], [4.0]]),
            &nodes,
            &graphs,
        );
        assert_near(&found.unwrap(), &[2.3, 4.4, 6.5, 8.6]);
    }
}
