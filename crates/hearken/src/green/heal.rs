//! GREEN's distress-management graph: HEAL (Welivita and Pu 2022), or one of the same shape that is
//! made from labelled replies.

mod labelled;
mod published;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use hearken_nn::{Device, Result, Tensor};

use crate::vectors::{highest, matrix, products};

/// Nodes of each kind whose edges are followed.
const MATCHES: usize = 3;
/// The least cosine of a stressor or an expectation with the expanded query.
const NODE_FLOOR: f32 = 0.3;
/// The least cosine of a response with the expanded query, and with the context.
const RESPONSE_FLOOR: f32 = 0.2;
/// Added to the cosine of an expectation that a matched stressor leads to.
const LINKED: f32 = 0.1;
/// What the logarithm of a response's edge weights counts for beside its two cosines.
const EDGE_SHARE: f32 = 0.03;

/// For each node, the nodes that it leads to, with weights.
type Edges = Vec<Vec<(usize, f32)>>;

struct Nodes {
    labels: Vec<String>,
    /// A row for each label, if there is any.
    vectors: Option<Tensor>,
}

impl Nodes {
    fn new(labels: Vec<String>, vectors: &[Vec<f32>], device: &Device) -> Result<Self> {
        let vectors = (!labels.is_empty())
            .then(|| matrix(vectors, device))
            .transpose()?;
        Ok(Self { labels, vectors })
    }

    /// For each row of `queries`, its cosine with each node.
    fn cosines(&self, queries: &Tensor) -> Result<Vec<Vec<f32>>> {
        match &self.vectors {
            Some(vectors) => Ok(products(queries, vectors)?.to_vec2()?),
            None => Ok(vec![Vec::new(); queries.dim(0)?]),
        }
    }
}

/// Stressors, what people in them ask, how they feel, and what was said to them.
pub struct Graph {
    name: &'static str,
    stressors: Nodes,
    expectations: Nodes,
    responses: Nodes,
    /// Each stressor's commonest.
    affective_states: Vec<Option<String>>,
    stressor_expectations: Edges,
    stressor_responses: Edges,
    expectation_responses: Edges,
}

/// The nodes that fit a conversation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subgraph<'a> {
    /// The nearest stressor.
    pub stressor: Option<&'a str>,
    /// That stressor's.
    pub affective_state: Option<&'a str>,
    /// The nearest expectation.
    pub expectation: Option<&'a str>,
    /// The best of the responses that the nearest stressors and expectations lead to.
    pub response: Option<&'a str>,
}

impl Graph {
    /// `heal`, `library` or `index`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// For each row of the expanded `queries` and their `contexts`, the nodes that fit. A response
    /// that is `withheld` from a row is never given for it.
    pub fn retrieve(
        &self,
        queries: &Tensor,
        contexts: &Tensor,
        withheld: impl Fn(usize, &str) -> bool,
    ) -> Result<Vec<Subgraph<'_>>> {
        let (stressors, expectations) = (
            self.stressors.cosines(queries)?,
            self.expectations.cosines(queries)?,
        );
        let (similar, consistent) = (
            self.responses.cosines(queries)?,
            self.responses.cosines(contexts)?,
        );
        let subgraph = |(row, mut expectations): (usize, Vec<f32>)| {
            let stressors = matches(&stressors[row]);
            let linked: BTreeMap<_, _> = stressors
                .iter()
                .flat_map(|&node| self.stressor_expectations[node].clone())
                .collect();
            linked.keys().for_each(|&node| expectations[node] += LINKED);
            let expectations = matches(&expectations);

            let mut weights = BTreeMap::<usize, f32>::new();
            let edges = (stressors
                .iter()
                .flat_map(|&node| &self.stressor_responses[node]))
            .chain(
                expectations
                    .iter()
                    .flat_map(|&node| &self.expectation_responses[node]),
            );
            edges.for_each(|&(node, weight)| *weights.entry(node).or_default() += weight);
            let (similar, consistent) = (&similar[row], &consistent[row]);
            let response = (weights.into_iter())
                .filter(|&(node, _)| similar[node].min(consistent[node]) >= RESPONSE_FLOOR)
                .filter(|&(node, _)| !withheld(row, &self.responses.labels[node]))
                .map(|(node, weight)| {
                    (
                        node,
                        similar[node] + consistent[node] + EDGE_SHARE * weight.ln_1p(),
                    )
                })
                .max_by(|a, b| a.1.total_cmp(&b.1));
            Subgraph {
                stressor: stressors.first().map(|&node| &*self.stressors.labels[node]),
                affective_state: stressors
                    .first()
                    .and_then(|&node| self.affective_states[node].as_deref()),
                expectation: expectations
                    .first()
                    .map(|&node| &*self.expectations.labels[node]),
                response: response.map(|(node, _)| &*self.responses.labels[node]),
            }
        };
        Ok(expectations.into_iter().enumerate().map(subgraph).collect())
    }
}

fn matches(cosines: &[f32]) -> Vec<usize> {
    let mut nodes = highest(cosines, MATCHES);
    nodes.retain(|&node| cosines[node] >= NODE_FLOOR);
    nodes
}

/// The label with the most weight in all. Of equals, the first in the alphabet.
fn commonest<'a>(labels: impl Iterator<Item = (&'a str, f32)>) -> Option<String> {
    let mut totals = BTreeMap::<String, f32>::new();
    labels.for_each(|(label, weight)| *totals.entry(label.to_lowercase()).or_default() += weight);
    let top = totals.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1));
    top.map(|(label, _)| label)
}
