//! ATOMIC's events with their inferences (Sap et al. 2019), and our own of the same shape.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use hearken_dialogue::read_text;

/// ATOMIC's names for the relations that GREEN uses, in their order.
pub(crate) const RELATIONS: [&str; 4] = ["xIntent", "xNeed", "xEffect", "xWant"];

const CHAT_TRAIN: &str = include_str!("../data/commonsense-train.tsv");
const CHAT_TEST: &str = include_str!("../data/commonsense-test.tsv");

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Event {
    pub head: String,
    /// Each relation's inferences, [tidied](tidy).
    pub tails: [Vec<String>; 4],
}

/// The events of `atomic/SPLIT.tsv` that have an inference of our relations.
pub(crate) fn read(data: &Path, split: &str) -> Result<Vec<Event>> {
    let path = data.join("atomic").join(format!("{split}.tsv"));
    let text = read_text(&path)
        .context("ATOMIC is needed; `hearken data fetch atomic` tells how to get it")?;
    parse(&text).with_context(|| path.display().to_string())
}

fn parse(text: &str) -> Result<Vec<Event>> {
    let (mut events, mut places) = (Vec::new(), HashMap::new());
    for (line, number) in text
        .lines()
        .zip(1..)
        .filter(|(line, _)| !line.trim().is_empty())
    {
        let mut cells = line.splitn(3, '\t').map(str::trim);
        let (Some(head), Some(relation)) = (cells.next(), cells.next()) else {
            bail!("line {number}: expected a head, a relation and a tail, with tabs between");
        };
        let relation = RELATIONS
            .iter()
            .position(|name| name.eq_ignore_ascii_case(relation));
        let Some((relation, tail)) = relation.zip(cells.next().and_then(tidy)) else {
            continue;
        };
        let place = *places.entry(head).or_insert_with(|| {
            events.push(Event {
                head: head.into(),
                tails: Default::default(),
            });
            events.len() - 1
        });
        events[place].tails[relation].push(tail);
    }
    ensure!(
        !events.is_empty(),
        "no row has one of the relations {}",
        RELATIONS.join(", ")
    );
    Ok(events)
}

/// Model-written chat messages to train on.
pub(crate) fn chat_train() -> Vec<Event> {
    chat(CHAT_TRAIN)
}

/// Model-written chat messages that were written apart from those, and are never trained on.
pub(crate) fn chat_test() -> Vec<Event> {
    chat(CHAT_TEST)
}

fn chat(table: &str) -> Vec<Event> {
    let event = |line: &str| {
        let mut cells = line.split('\t');
        Event {
            head: cells.next().unwrap_or_default().into(),
            tails: [(); 4].map(|()| {
                cells
                    .next()
                    .unwrap_or_default()
                    .split('|')
                    .filter_map(tidy)
                    .collect()
            }),
        }
    };
    table.lines().skip(1).map(event).collect()
}

/// An inference in lower case, without its subject, punctuation or ATOMIC's names for people.
/// `None` where nothing applies.
pub(crate) fn tidy(tail: &str) -> Option<String> {
    let tail = tail
        .to_lowercase()
        .replace('’', "'")
        .replace("person x", "personx")
        .replace("person y", "persony");
    let words = tail.split(|c: char| !c.is_ascii_alphanumeric() && c != '\'');
    let words = words
        .filter(|word| !word.is_empty())
        .skip_while(|word| ["personx", "x", "he", "she"].contains(word));
    let words = words.map(|word| match word {
        "personx" | "persony" | "personz" | "x" | "y" => "them",
        "personx's" | "persony's" | "personz's" | "x's" | "y's" | "his" => "their",
        "himself" | "herself" => "themselves",
        word => word,
    });
    Some(words.collect::<Vec<_>>().join(" ")).filter(|tail| !tail.is_empty() && tail != "none")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_grouped_by_event_and_tidied() {
        let events = parse(
            "PersonX fires a kiln\txWant\tTo show Person Y's glaze.\nPersonX naps\txNeed\tnone\n\n\
             PersonX fires a kiln\txReact\twarm\nPersonX fires a kiln\txEffect\tPersonX singes his cuff\n",
        )
        .unwrap();
        assert_eq!(events.len(), 1);
        assert_eq!(
            events[0].tails,
            [
                vec![],
                vec![],
                vec!["singes their cuff"],
                vec!["to show their glaze"]
            ]
        );
        assert!(
            parse("a\txWant\tb\nc,xWant,d")
                .unwrap_err()
                .to_string()
                .starts_with("line 2: ")
        );
    }

    #[test]
    fn our_own_messages_are_whole_and_the_test_ones_unseen() {
        let (train, test) = (chat_train(), chat_test());
        assert!(train.len() >= 400 && test.len() >= 80);
        assert!(
            train
                .iter()
                .chain(&test)
                .all(|event| event.tails.iter().all(|tails| tails.len() >= 3))
        );
        assert!(
            test.iter()
                .all(|event| train.iter().all(|seen| seen.head != event.head))
        );
    }
}
