//! The graph of replies that are labelled with stressors.

use std::collections::BTreeMap;

use hearken_nn::{Device, Result};

use super::{Graph, Nodes, commonest};
use crate::green::index::Passage;
use crate::vectors::{blend, normalised};

impl Graph {
    /// Each passage that has a stressor gives a response, and its seeker's line an expectation. An
    /// expectation's vector is its passage's topic, and a stressor's the mean of those.
    pub fn of_passages(name: &'static str, passages: &[Passage], device: &Device) -> Result<Self> {
        let passages: Vec<_> = passages
            .iter()
            .filter(|passage| passage.record.stressor.is_some())
            .collect();
        let records: Vec<_> = passages.iter().map(|passage| &passage.record).collect();
        let mut members = BTreeMap::<&str, Vec<usize>>::new();
        let mut lines = Vec::new();
        for (node, record) in records.iter().enumerate() {
            let stressor = record.stressor.as_deref().unwrap_or_default();
            members.entry(stressor).or_default().push(node);
            lines.push(record.seeker.as_deref().unwrap_or(stressor));
        }
        let line_vectors: Vec<_> = passages
            .iter()
            .map(|passage| passage.topic.clone())
            .collect();
        let mean = |nodes: &Vec<usize>| {
            let zero = vec![0.0; line_vectors[0].len()];
            normalised(
                nodes
                    .iter()
                    .fold(zero, |sum, &node| blend(&sum, 1.0, &line_vectors[node])),
            )
        };
        let feeling = |nodes: &Vec<usize>| {
            commonest(
                nodes
                    .iter()
                    .filter_map(|&node| Some((records[node].feeling.as_deref()?, 1.0))),
            )
        };
        let edges: Vec<Vec<_>> = members
            .values()
            .map(|nodes| nodes.iter().map(|&node| (node, 1.0)).collect())
            .collect();
        let stressor_vectors: Vec<_> = members.values().map(mean).collect();
        let reply_vectors: Vec<_> = passages
            .iter()
            .map(|passage| passage.vector.clone())
            .collect();
        Ok(Self {
            name,
            stressors: Nodes::new(
                members.keys().map(|&label| label.into()).collect(),
                &stressor_vectors,
                device,
            )?,
            expectations: Nodes::new(
                lines.iter().map(|&line| line.into()).collect(),
                &line_vectors,
                device,
            )?,
            responses: Nodes::new(
                records.iter().map(|record| record.text.clone()).collect(),
                &reply_vectors,
                device,
            )?,
            affective_states: members.values().map(feeling).collect(),
            stressor_expectations: edges.clone(),
            stressor_responses: edges,
            expectation_responses: (0..records.len()).map(|node| vec![(node, 1.0)]).collect(),
        })
    }
}
