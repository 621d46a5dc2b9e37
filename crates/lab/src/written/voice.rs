//! The tables that the voice learns from and is judged on.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use hearken_dialogue::protocol::Split;
use hearken_dialogue::{Conversation, ReadOptions, Role, Strategy, Turn, read_from};

use super::rows;
use crate::labelled::lot;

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

/// A conversation, and the replies to learn along it.
#[derive(Clone, Default)]
pub(crate) struct Lesson {
    pub turns: Vec<Turn>,
    /// By how many turns precede them. The one that was given comes first.
    pub replies: BTreeMap<usize, Vec<(Strategy, String)>>,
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

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use hearken::internals::guard::plain;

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
    }

    #[test]
    fn no_test_context_ends_in_a_sentence_that_is_trained_on() {
        let lessons = [listener().unwrap().concat(), moments().unwrap()].concat();
        let known: HashSet<_> = lessons
            .iter()
            .flat_map(|lesson| &lesson.turns)
            .map(|turn| plain(&turn.text))
            .collect();
        for context in fresh_contexts(Split::Test).unwrap() {
            let last = plain(&context.turns.last().unwrap().text);
            assert!(
                last.split(' ').count() < 6 || !known.contains(&last),
                "{last}"
            );
        }
    }
}
