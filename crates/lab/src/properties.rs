//! No damage to a file that is read here causes a panic, or an error that does not say where.

use std::path::Path;

use hearken_dialogue::protocol::Split;
use hearken_files::damage::is_survived;

use crate::labelled::{emocause, epitome};
use crate::metrics::{read_rows, score};
use crate::rate::{Contexts, Shuffle, sheet, tally};

const CASES: u32 = 200;
const ROWS: &str = r#"{"id": "a", "reply": "so sad", "reference": "sad", "strategy": "question", "reference_strategy": "other"}
{"id": "b", "reply": "", "reference": "well done", "strategy": "other", "reference_strategy": "other"}"#;

fn survives<T>(name: &str, valid: &str, read: impl Fn(&Path, &Path) -> anyhow::Result<T>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    is_survived(&path, valid.as_bytes(), CASES, || {
        read(folder.path(), &path)
    });
}

#[test]
fn data_sets() {
    survives(
        "atomic/dev.tsv",
        "PersonX bakes\txWant\tto eat\nPersonX naps\txNeed\tnone\n",
        |data, _| crate::atomic::read(data, "dev"),
    );
    survives(
        "risk/a.jsonl",
        r#"{"text": "a long week", "label": "none"}"#,
        |data, _| crate::risk_sets::posts(data, "a"),
    );
    let situation =
        r#"[{"original_situation": "My kiln's door broke", "conv_id": "a", "labels": ["kiln"]}]"#;
    survives("emocause/test.json", situation, |data, _| {
        emocause::read(data, Split::Test)
    });
    let pairs = "sp_id,rp_id,response_post,level,rationales\na,b,\"Oh, how sad\",1,how sad|\n";
    survives("interpretations-reddit.csv", pairs, |folder, _| {
        for name in ["emotional-reactions", "explorations"] {
            std::fs::write(folder.join(format!("{name}-reddit.csv")), pairs)?;
        }
        epitome::read(folder, Split::Train)
    });
}

#[test]
fn rows() {
    survives("rows.jsonl", ROWS, |_, path| {
        Ok(score(&read_rows(path)?).ok())
    });
}

#[test]
fn sheets() {
    let folder = tempfile::tempdir().unwrap();
    let [rows, contexts] = ["rows.jsonl", "contexts.csv"].map(|name| folder.path().join(name));
    std::fs::write(
        &contexts,
        "conversation_id,role,text\na,user,It rained\nb,user,I won\n",
    )
    .unwrap();
    let blank = || {
        sheet(
            [&rows, &rows],
            Contexts::File(&contexts, &Default::default()),
            Shuffle {
                limit: None,
                seed: 0,
                swap: false,
            },
        )
    };
    is_survived(&rows, ROWS.as_bytes(), CASES, blank);
    let blank = String::from_utf8(blank().unwrap().0).unwrap();
    let item = blank
        .lines()
        .find(|line| line.starts_with('p'))
        .unwrap()
        .split(',')
        .next()
        .unwrap();
    survives(
        "filled.csv",
        &format!(
            "item,\"better overall (1, 2 or tie)\",empathy of reply 1 (1 to 5)\n{item},tie,4\n"
        ),
        |_, path| tally(&[path.into()]),
    );
}
