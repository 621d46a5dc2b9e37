//! Checks against the real data sets, with `samples` and `peers` beside the data folder.

use std::path::PathBuf;

use hearken_dialogue::protocol::{Corpus, Protocol, Split};
use hearken_dialogue::{ReadOptions, Role, read_path, read_text};
use serde_json::Value;

fn data() -> PathBuf {
    std::env::var_os("HEARKEN_DATA")
        .expect("HEARKEN_DATA names the data folder")
        .into()
}

fn load(protocol: Protocol, split: Split) -> Corpus {
    Corpus::load(&data(), protocol, split).unwrap()
}

fn peer_ids(file: &str) -> Vec<String> {
    let rows = read_text(&data().join("../peers").join(file)).unwrap();
    let id = |row| {
        serde_json::from_str::<Value>(row).unwrap()["id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    rows.lines().map(id).collect()
}

#[test]
#[ignore = "needs HEARKEN_DATA"]
fn esconv_test_turns_are_the_published_ones() {
    let ids: Vec<_> = load(Protocol::Liu, Split::Test)
        .instances()
        .into_iter()
        .map(|i| i.id)
        .collect();
    assert_eq!(ids.len(), 2801);
    assert_eq!(ids, peer_ids("esconv/kemi.jsonl"));
    assert_eq!(load(Protocol::Green, Split::Test).instances().len(), 1498);
}

#[test]
#[ignore = "needs HEARKEN_DATA"]
fn ed_test_turns_are_the_published_ones() {
    let corpus = load(Protocol::Ed, Split::Test);
    let instances = corpus.instances();
    assert_eq!(instances.len(), 5259);
    assert_eq!(
        instances
            .iter()
            .filter(|instance| instance.is_multi_turn())
            .count(),
        2712
    );
    let mut ours = instances.iter();
    for id in peer_ids("empathetic_dialogues/moel.jsonl") {
        assert!(
            ours.any(|instance| instance.id == id),
            "{id} is missing or out of order"
        );
    }
    for (split, turns) in [(Split::Train, 40_254), (Split::Valid, 5738)] {
        let corpus = load(Protocol::Ed, split);
        assert_eq!(corpus.instances().len(), turns);
        assert!(
            corpus
                .dialogues()
                .iter()
                .all(|dialogue| dialogue.emotion().is_some())
        );
    }
}

#[test]
#[ignore = "needs HEARKEN_DATA"]
fn embedded_splits_equal_the_split_file() {
    let splits: Value =
        serde_json::from_str(&read_text(&data().join("esconv/splits.json")).unwrap()).unwrap();
    let listed = |protocol: &str, split: Split| -> Vec<_> {
        splits[protocol][split.name()]
            .as_array()
            .unwrap()
            .iter()
            .map(Value::to_string)
            .collect()
    };
    for (protocol, other) in [(Protocol::Liu, "green"), (Protocol::Green, "liu")] {
        for split in Split::ALL {
            let mut expected = listed(protocol.name(), split);
            if split == Split::Valid {
                let other = listed(other, split);
                expected.retain(|index| other.contains(index));
            }
            let corpus = load(protocol, split);
            let ours: Vec<_> = corpus
                .dialogues()
                .iter()
                .filter_map(|d| d.conversation.id.clone())
                .collect();
            assert_eq!(ours, expected, "{protocol} {split}");
        }
    }
}

#[test]
#[ignore = "needs HEARKEN_DATA"]
fn the_ordinary_readers_take_the_published_files() {
    for (file, conversations, turns) in [
        ("esconv/ESConv.json", 1300, 38_365),
        ("empathetic_dialogues/test.csv", 2547, 10_973),
        ("../samples/esconv_original.json", 4, 157),
        ("../samples/esconv_hub.txt", 4, 102),
        ("../samples/esconv_failed.json", 4, 115),
        ("../samples/ed_train_quirks.csv", 7, 30),
        ("../samples/ed_valid_candidates.csv", 1, 5),
    ] {
        let read = read_path(&data().join(file), &ReadOptions::default()).unwrap();
        let all: Vec<_> = read
            .iter()
            .flat_map(|conversation| &conversation.turns)
            .collect();
        assert_eq!((read.len(), all.len()), (conversations, turns), "{file}");
        let labelled = !file.ends_with(".csv");
        for turn in all {
            assert_eq!(
                turn.strategy.is_some(),
                labelled && turn.role == Role::Supporter,
                "{file}"
            );
            assert!(
                !turn.text.contains("_comma_") && turn.text == turn.text.trim(),
                "{file}"
            );
        }
    }
}
