//! Counting what a data file holds.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hearken_dialogue::protocol::{Corpus, Protocol, Split};
use hearken_dialogue::{ReadOptions, read_path, read_text};
use serde_json::Value;

/// A kind of thing to count, which implies the file's format.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Dialogues,
    Utterances,
    TestTurns(Protocol),
    Situations,
    Pairs,
    Nodes,
    Edges,
    Triples,
    Texts,
    Countries,
}

impl Unit {
    /// How many there are in the file at `path`, which lies within the data folder `dir`.
    pub(super) fn count(self, dir: &Path, path: &Path) -> Result<usize> {
        let conversations = || read_path(path, &ReadOptions::default());
        let parse: fn(&str) -> Result<usize> = match self {
            Self::Dialogues => return Ok(conversations()?.len()),
            Self::Utterances => return Ok(conversations()?.iter().map(|c| c.turns.len()).sum()),
            Self::TestTurns(protocol) => {
                return Ok(Corpus::load(dir, protocol, Split::Test)?.instances().len());
            }
            Self::Situations => |text| json_list(text, None, &["original_situation", "annotation"]),
            Self::Nodes => |text| json_list(text, Some("nodes"), &["id", "label"]),
            Self::Edges => |text| json_list(text, Some("edges"), &["from", "to"]),
            Self::Countries => |text| json_list(text, Some("data"), &[]),
            Self::Pairs => pairs,
            Self::Triples => triples,
            Self::Texts => texts,
        };
        parse(&read_text(path)?)
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::TestTurns(protocol) => return write!(f, "{protocol} test turns"),
            Self::Dialogues => "dialogues",
            Self::Utterances => "utterances",
            Self::Situations => "situations",
            Self::Pairs => "pairs",
            Self::Nodes => "nodes",
            Self::Edges => "edges",
            Self::Triples => "triples",
            Self::Texts => "texts",
            Self::Countries => "countries",
        })
    }
}

/// The length of a JSON list, at the top or under `key`, whose items all have `fields`.
fn json_list(text: &str, key: Option<&str>, fields: &[&str]) -> Result<usize> {
    let json: Value = serde_json::from_str(text).context("not valid JSON")?;
    let items = match key {
        Some(key) => json[key]
            .as_array()
            .with_context(|| format!("no list \"{key}\""))?,
        None => json.as_array().context("not a JSON list")?,
    };
    for (index, item) in items.iter().enumerate() {
        require(item, fields).with_context(|| format!("item {}", index + 1))?;
    }
    Ok(items.len())
}

fn require(item: &Value, fields: &[&str]) -> Result<()> {
    match fields.iter().find(|field| item.get(field).is_none()) {
        Some(field) => bail!("no \"{field}\""),
        None => Ok(()),
    }
}

fn pairs(text: &str) -> Result<usize> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    for column in ["seeker_post", "response_post", "level", "rationales"] {
        let present = reader.headers()?.iter().any(|name| name == column);
        ensure!(present, "no column \"{column}\"");
    }
    reader
        .records()
        .try_fold(0, |count, record| Ok(record.map(|_| count + 1)?))
}

fn triples(text: &str) -> Result<usize> {
    let count = text
        .lines()
        .filter(|line| line.split('\t').count() >= 3)
        .count();
    ensure!(
        count > 0,
        "no line has a head, a relation and a tail between tabs"
    );
    Ok(count)
}

fn texts(text: &str) -> Result<usize> {
    Ok(crate::risk_sets::parse(text)?.len())
}
