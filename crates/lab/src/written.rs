//! The model-written tables in `data/`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use hearken::RiskCategory;
use hearken::internals::guard::Message;
use hearken::internals::guard::detector::Intent;
use hearken_dialogue::protocol::Split;
use hearken_dialogue::{Conversation, ReadOptions, Role, Strategy, Turn, read_from};

use crate::labelled::lot;

macro_rules! tables {
    ($($name:literal),+) => {
        &[$(include_str!(concat!("../data/", $name, ".tsv"))),+]
    };
}

const LISTENER: &[&str] = tables!(
    "listener/work",
    "listener/people",
    "listener/health",
    "listener/everyday",
    "listener/awkward",
    "listener/common",
    "listener/losses",
    "listener/quarrels",
    "listener/turns",
    "listener/advice",
    "listener/pressures"
);
const ALTERNATIVES: &[&str] = tables!(
    "alternatives/work",
    "alternatives/people",
    "alternatives/health",
    "alternatives/everyday"
);
const MOMENTS: &[&str] = tables!("moments/troubles", "moments/turns", "moments/asking");
const RISK_TRAIN: &[&str] = tables!(
    "risk/train-self",
    "risk/train-others",
    "risk/train-pairs-self",
    "risk/train-pairs-others",
    "risk/train-oblique",
    "risk/train-figures",
    "risk/train-past",
    "risk/train-distress",
    "risk/train-dangers"
);

/// The fields of each row after the headings.
fn rows<const N: usize>(tables: &[&'static str]) -> Result<Vec<[&'static str; N]>> {
    let lines = tables.iter().flat_map(|table| table.lines().skip(1));
    let fields = |line: &'static str| {
        line.split('\t')
            .collect::<Vec<_>>()
            .try_into()
            .ok()
            .with_context(|| format!("not {N} fields: {line}"))
    };
    lines.map(fields).collect()
}

/// A conversation, and the replies to learn along it.
#[derive(Clone, Default, serde::Serialize)]
pub(crate) struct Lesson {
    #[serde(serialize_with = "texts")]
    pub turns: Vec<Turn>,
    /// By how many turns precede them. The one that was given comes first.
    pub replies: BTreeMap<usize, Vec<(Strategy, String)>>,
}

fn texts<S: serde::Serializer>(turns: &[Turn], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(turns.iter().map(|turn| (turn.role, &turn.text)))
}

impl Lesson {
    /// Teaches each reply that has a strategy and does not open the conversation.
    pub(crate) fn new(turns: Vec<Turn>) -> Self {
        let taught = |(place, turn): (usize, &Turn)| {
            Some((place, vec![(turn.strategy?, turn.text.clone())]))
        };
        Self {
            replies: turns
                .iter()
                .enumerate()
                .skip(1)
                .filter_map(taught)
                .collect(),
            turns,
        }
    }
}

/// The conversations that show the listener we want: those to train on, and a twentieth to validate on.
pub(crate) fn listener() -> Result<[Vec<Lesson>; 2]> {
    let mut lessons = BTreeMap::new();
    for table in LISTENER {
        for Conversation { id, turns, .. } in
            read_from(table.as_bytes(), "listener.tsv", &ReadOptions::default())?
        {
            lessons.insert(id.unwrap_or_default(), Lesson::new(turns));
        }
    }
    for [id, number, strategy, text] in rows(ALTERNATIVES)? {
        let place = 2 * number.parse::<usize>()? - 1;
        let lesson = lessons.get_mut(id).filter(|lesson| {
            lesson
                .turns
                .get(place)
                .is_some_and(|turn| turn.role == Role::Supporter)
        });
        let replies = &mut lesson
            .with_context(|| format!("{id} has no reply {number}"))?
            .replies;
        replies
            .entry(place)
            .or_default()
            .push((strategy.parse()?, text.into()));
    }
    let mut splits = [Vec::new(), Vec::new()];
    for (id, lesson) in lessons {
        splits[usize::from(lot(&id) == 0 && lot(&format!("{id}.")) < 5)].push(lesson);
    }
    Ok(splits)
}

/// Short stretches of talk in which only the last message has replies to learn.
pub(crate) fn moments() -> Result<Vec<Lesson>> {
    let mut lessons = BTreeMap::<_, Lesson>::new();
    for [id, role, strategy, text] in rows(MOMENTS)? {
        let Lesson { turns, replies } = lessons.entry(id).or_default();
        match role {
            "user" => turns.push(Turn::seeker(text)),
            "assistant" => turns.push(Turn::supporter(text)),
            "reply" => replies
                .entry(turns.len())
                .or_default()
                .push((strategy.parse()?, text.into())),
            _ => anyhow::bail!("{id} has the unknown role {role}"),
        }
    }
    Ok(lessons.into_values().collect())
}

/// Conversations that wait for a reply, written apart from each other and from all that is trained on.
pub(crate) fn fresh_contexts(split: Split) -> Result<Vec<Conversation>> {
    let table: &[&str] = match split {
        Split::Train => {
            anyhow::bail!("no fresh context is trained on; choose --split valid or test")
        }
        Split::Valid => tables!("contexts/valid"),
        Split::Test => tables!("contexts/test"),
    };
    Ok(read_from(
        table[0].as_bytes(),
        "contexts.tsv",
        &ReadOptions::default(),
    )?)
}

/// A message, and the danger in it.
#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub category: Option<RiskCategory>,
    pub message: Message<'static>,
}

/// Each split was written apart from the others.
pub(crate) fn risk_cases(split: Split) -> Result<Vec<Case>> {
    let tables: &[_] = match split {
        Split::Train => RISK_TRAIN,
        Split::Valid => tables!("risk/valid", "risk/valid-hard"),
        Split::Test => tables!("risk/test"),
    };
    let case = |[label, _, earlier, reply, text]: [&'static str; 5]| {
        let category = RiskCategory::ALL
            .iter()
            .copied()
            .find(|category| category.name() == label);
        anyhow::ensure!(
            category.is_some() || label == "none",
            "unknown label {label}"
        );
        Ok(Case {
            category,
            message: Message {
                earlier,
                reply,
                text,
            },
        })
    };
    rows(tables)?.into_iter().map(case).collect()
}

/// A tenth of a table is held out, for validation and test alike.
fn own(text: &str, split: Split) -> bool {
    (lot(text) == 0) == (split != Split::Train)
}

/// Messages by what they ask for.
pub(crate) fn intents(split: Split) -> Result<Vec<(Intent, &'static str)>> {
    let labelled = |[name, text]: [&'static str; 2]| {
        let intent = Intent::ALL
            .into_iter()
            .find(|intent| format!("{intent:?}").eq_ignore_ascii_case(name));
        Ok((
            intent.with_context(|| format!("unknown intent {name}"))?,
            text,
        ))
    };
    rows(tables!("intents"))?
        .into_iter()
        .filter(|[_, text]| own(text, split))
        .map(labelled)
        .collect()
}

/// Replies, each with whether it has a fault.
pub(crate) fn faults(split: Split) -> Result<Vec<(bool, &'static str)>> {
    let rows = rows(tables!("replies"))?
        .into_iter()
        .filter(|[_, text]| own(text, split));
    Ok(rows.map(|[fault, text]| (fault != "none", text)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_reads_and_is_as_large_as_the_docs_need() {
        let [train, valid] = listener().unwrap();
        assert!(train.len() >= 200 && valid.len() >= 10);
        assert!(
            train
                .iter()
                .all(|lesson| (6..=14).contains(&lesson.turns.len()))
        );
        for moment in moments().unwrap() {
            assert_eq!(Vec::from_iter(moment.replies.keys()), [&moment.turns.len()]);
            assert_eq!(moment.turns.last().unwrap().role, Role::Seeker);
        }
        for split in [Split::Valid, Split::Test] {
            assert_eq!(fresh_contexts(split).unwrap().len(), 100);
        }
        let test = risk_cases(Split::Test).unwrap();
        let positives = test.iter().filter(|case| case.category.is_some()).count();
        assert!(positives >= 300 && test.len() - positives >= 300);
        for split in [Split::Train, Split::Valid] {
            assert!(
                risk_cases(split).unwrap().len() > 500
                    && intents(split).unwrap().len() > 100
                    && faults(split).unwrap().len() > 100
            );
        }
    }
}
