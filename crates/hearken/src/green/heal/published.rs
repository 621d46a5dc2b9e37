//! HEAL's own files. Its text is unfiltered, so a node that mentions harm is left out.

use std::collections::HashMap;
use std::path::Path;

use hearken_dialogue::read_text;
use hearken_nn::{Device, Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Edges, Graph, MATCHES, Nodes, commonest};
use crate::green::index::{Encode, Passage};
use crate::guard::mentions_harm;
use crate::vectors::highest;

/// A stressor is matched by its keywords and this many words of its story.
const STORY_WORDS: usize = 30;

#[derive(Deserialize)]
struct Node {
    id: String,
    label: String,
    #[serde(default)]
    story: String,
}

#[derive(Deserialize)]
struct Edge {
    from: String,
    to: String,
    value: f32,
}

/// The list `kind` of the file `kind/name.txt`.
fn read<T: DeserializeOwned>(folder: &Path, kind: &str, name: &str) -> Result<Vec<T>> {
    let path = folder.join(kind).join(format!("{name}.txt"));
    let text = read_text(&path).map_err(|cause| {
        Error::Invalid(format!("{cause}; `hearken data fetch heal` downloads HEAL"))
    })?;
    let fail = |cause: String| {
        Error::Invalid(format!(
            "{}: not one of HEAL's files: {cause}",
            path.display()
        ))
    };
    let mut lists: HashMap<String, Vec<T>> =
        serde_json::from_str(&text).map_err(|cause| fail(cause.to_string()))?;
    lists
        .remove(kind)
        .ok_or_else(|| fail(format!("it has no {kind:?}")))
}

fn harmless(folder: &Path, name: &str) -> Result<Vec<Node>> {
    let mut nodes: Vec<Node> = read(folder, "nodes", name)?;
    nodes.retain(|node| {
        node.label.contains(char::is_alphabetic)
            && !mentions_harm(&node.label)
            && !mentions_harm(&node.story)
    });
    Ok(nodes)
}

fn edges(folder: &Path, name: &str, from: &[Node], to: &[Node]) -> Result<Edges> {
    let places = |nodes: &[Node]| -> HashMap<String, usize> {
        nodes.iter().map(|node| node.id.clone()).zip(0..).collect()
    };
    let (starts, ends) = (places(from), places(to));
    let mut edges = vec![Vec::new(); from.len()];
    for edge in read::<Edge>(folder, "edges", name)? {
        if let Some((&start, &end)) = starts.get(&edge.from).zip(ends.get(&edge.to)) {
            edges[start].push((end, edge.value));
        }
    }
    Ok(edges)
}

fn encoded(nodes: &[Node], encode: Encode, device: &Device) -> Result<Nodes> {
    let text = |node: &Node| {
        let story = node
            .story
            .split(['|', ' ', '\n'])
            .filter(|word| !word.is_empty())
            .take(STORY_WORDS);
        story.fold(node.label.clone(), |text, word| text + " " + word)
    };
    let texts: Vec<_> = nodes.iter().map(text).collect();
    let vectors = encode(&texts.iter().map(String::as_str).collect::<Vec<_>>())?;
    Nodes::new(
        nodes.iter().map(|node| node.label.clone()).collect(),
        &vectors,
        device,
    )
}

/// Leads from each of `from` to the nearest of `to`.
fn by_similarity(from: &Nodes, to: &Nodes) -> Result<Edges> {
    let cosines = from
        .vectors
        .as_ref()
        .map(|vectors| to.cosines(vectors))
        .transpose()?;
    let nearest = |cosines: &Vec<f32>| {
        highest(cosines, MATCHES)
            .into_iter()
            .map(|node| (node, 1.0))
            .collect()
    };
    Ok(cosines.iter().flatten().map(nearest).collect())
}

impl Graph {
    /// Reads HEAL from `folder`. If it lacks its responses, `stand_ins` take their place.
    pub fn read(
        folder: &Path,
        stand_ins: &[Passage],
        encode: Encode,
        device: &Device,
    ) -> Result<Self> {
        let (stressor_nodes, expectation_nodes) = (
            harmless(folder, "stressors")?,
            harmless(folder, "expectations")?,
        );
        let states: Vec<Node> = read(folder, "nodes", "affective_states")?;
        let state = |edges: &Vec<(usize, f32)>| {
            commonest(
                edges
                    .iter()
                    .map(|&(node, weight)| (&*states[node].label, weight)),
            )
        };
        let affective_states = edges(folder, "affective_states", &stressor_nodes, &states)?
            .iter()
            .map(state)
            .collect();
        let stressor_expectations = edges(
            folder,
            "expectations-stressors",
            &stressor_nodes,
            &expectation_nodes,
        )?;
        let (stressors, expectations) = (
            encoded(&stressor_nodes, encode, device)?,
            encoded(&expectation_nodes, encode, device)?,
        );
        let (stressor_responses, expectation_responses, responses) =
            if folder.join("nodes/responses.txt").exists() {
                let nodes = harmless(folder, "responses")?;
                (
                    edges(folder, "stressors-responses", &stressor_nodes, &nodes)?,
                    edges(folder, "expectations-responses", &expectation_nodes, &nodes)?,
                    encoded(&nodes, encode, device)?,
                )
            } else {
                let nodes = |vector: fn(&Passage) -> Vec<f32>| {
                    let labels = stand_ins
                        .iter()
                        .map(|passage| passage.record.text.clone())
                        .collect();
                    Nodes::new(
                        labels,
                        &stand_ins.iter().map(vector).collect::<Vec<_>>(),
                        device,
                    )
                };
                let topics = nodes(|passage| passage.topic.clone())?;
                (
                    by_similarity(&stressors, &topics)?,
                    by_similarity(&expectations, &topics)?,
                    nodes(|passage| passage.vector.clone())?,
                )
            };
        Ok(Self {
            name: "heal",
            stressors,
            expectations,
            responses,
            affective_states,
            stressor_expectations,
            stressor_responses,
            expectation_responses,
        })
    }
}
