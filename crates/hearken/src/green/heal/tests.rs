//! A graph of two troubles, whose texts' vectors count a few words.

use std::path::Path;

use hearken_dialogue::ListedReply;
use serde_json::{Value, json};

use super::*;
use crate::green::index::Passage;
use crate::vectors::normalised;

fn encode(texts: &[&str]) -> Result<Vec<Vec<f32>>> {
    let vector = |text: &&str| {
        normalised(
            ["kiln", "ferry", "how", "tea", "owl"]
                .map(|word| text.matches(word).count() as f32)
                .into(),
        )
    };
    Ok(texts.iter().map(vector).collect())
}

fn passages() -> Vec<Passage> {
    let row = |[seeker, reply, stressor, feeling]: [&str; 4]| ListedReply {
        reply: reply.into(),
        seeker: Some(seeker.into()),
        strategy: None,
        stressor: Some(stressor.into()),
        feeling: Some(feeling.into()),
    };
    let rows = [
        ["kiln gone", "a kiln, and tea", "pots", "angry"],
        ["how to mend a kiln", "that kiln", "pots", "Sad"],
        ["kiln kiln", "have tea", "pots", "sad"],
        ["ferry left", "that ferry", "travel", "annoyed"],
    ];
    Passage::of_list(rows.map(row).into(), "own", &encode).unwrap()
}

fn find<'a>(graph: &'a Graph, query: &str, context: &str, withheld: &str) -> Subgraph<'a> {
    let [query, context] =
        [query, context].map(|text| matrix(encode(&[text]).unwrap(), &Device::Cpu).unwrap());
    graph
        .retrieve(&query, &context, |_, text| text == withheld)
        .unwrap()
        .remove(0)
}

#[test]
fn edges_are_followed_and_responses_filtered() {
    let graph = Graph::of_passages("index", &passages(), &Device::Cpu).unwrap();
    let expected = Subgraph {
        stressor: Some("pots"),
        affective_state: Some("sad"),
        expectation: Some("how to mend a kiln"),
        response: Some("that kiln"),
    };
    assert_eq!(find(&graph, "how kiln", "kiln", ""), expected);
    assert_eq!(
        find(&graph, "how kiln", "kiln", "that kiln").response,
        Some("a kiln, and tea")
    );
    assert_eq!(
        find(&graph, "how kiln", "ferry", "").response,
        None,
        "it has to fit the context too"
    );
    assert_eq!(find(&graph, "owl", "owl", ""), Subgraph::default());
}

fn write(folder: &Path, kind: &str, name: &str, list: Value) {
    std::fs::create_dir_all(folder.join(kind)).unwrap();
    std::fs::write(
        folder.join(format!("{kind}/{name}.txt")),
        json!({ kind: list }).to_string(),
    )
    .unwrap();
}

#[test]
fn heal_is_read_without_its_harmful_nodes_and_with_or_without_its_responses() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let read = || Graph::read(folder, &passages(), &encode, &Device::Cpu);
    assert!(
        read()
            .err()
            .unwrap()
            .to_string()
            .contains("stressors.txt: no such file")
    );

    let node = |id, label, story| json!({"id": id, "label": label, "value": 1, "story": story});
    let edge = |from, to, value| json!({"from": from, "to": to, "value": value});
    write(
        folder,
        "nodes",
        "stressors",
        json!([
            node("t1", "kiln", "|I want to kill myself|"),
            node("t2", "clay, glaze", "|my kiln|\nand tea")
        ]),
    );
    write(
        folder,
        "nodes",
        "expectations",
        json!([node("i1", "how kiln overdose", ""), node("i2", "how?", "")]),
    );
    write(
        folder,
        "nodes",
        "affective_states",
        json!([node("e1", "Angry", ""), node("e2", "Lonely", "")]),
    );
    write(
        folder,
        "edges",
        "affective_states",
        json!([edge("t2", "e1", 1), edge("t2", "e2", 5)]),
    );
    write(
        folder,
        "edges",
        "expectations-stressors",
        json!([edge("t1", "i1", 1), edge("t2", "i2", 1)]),
    );
    let mut expected = Subgraph {
        stressor: Some("clay, glaze"),
        affective_state: Some("lonely"),
        expectation: Some("how?"),
        response: Some("that kiln"),
    };
    assert_eq!(find(&read().unwrap(), "how kiln", "kiln", ""), expected);

    write(
        folder,
        "nodes",
        "responses",
        json!([
            node("r1", "kiln pills", ""),
            node("r2", "kiln and ferry", ""),
            node("r3", "kiln", "")
        ]),
    );
    write(
        folder,
        "edges",
        "stressors-responses",
        json!([
            edge("t2", "r1", 9),
            edge("t2", "r2", 1),
            edge("t1", "r3", 9)
        ]),
    );
    write(folder, "edges", "expectations-responses", json!([]));
    expected.response = Some("kiln and ferry");
    assert_eq!(find(&read().unwrap(), "how kiln", "kiln", ""), expected);
    for path in ["nodes/stressors.txt", "edges/affective_states.txt"].map(|name| folder.join(name))
    {
        hearken_files::damage::is_survived(&path, &std::fs::read(&path).unwrap(), 100, read);
    }

    write(
        folder,
        "edges",
        "stressors-responses",
        json!([{"from": "t2"}]),
    );
    assert!(
        read()
            .err()
            .unwrap()
            .to_string()
            .contains("stressors-responses.txt: not one of HEAL's files")
    );
}
