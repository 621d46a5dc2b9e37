//! The conversations that the voice learns from.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use hearken::internals::green::Retriever;
use hearken::internals::green::index::turn_vectors;
use hearken::internals::guard::{Guard, breaks_a_rule, mentions_harm};
use hearken_dialogue::protocol::{Instance, Split, instances_of};
use hearken_dialogue::{Conversation, Role, Strategy, Turn};
use regex::Regex;

use crate::progress::note;
use crate::sample::spread;
use crate::train::conversations::{Conversations, library_exchanges};
use crate::written::{Lesson, listener, moments};

/// Replies from each public set. They bring people's own ways of typing, and little else that is wanted.
const SAMPLED: usize = 200;
/// A user's longer conversation is cut into several.
const TURNS: usize = 14;
const MAX_REPLY_BYTES: usize = 1000;

/// Talk of oneself or of the pandemic, and the stock apology.
static UNWANTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(i|me|my|mine|we|us|our|im|u|lol|covid\w*|pandemic|virus|god|sorry|hello|hi)\b|\.\.| [,.?!]").expect("the pattern is valid")
});

/// Whether a person's reply is one that the listener could have given.
fn is_tidy(turn: &Turn) -> bool {
    let text = &turn.text;
    let asks = text.contains('?');
    (9..=28).contains(&text.split_whitespace().count())
        && text.starts_with(char::is_uppercase)
        && text.ends_with(['.', '?', '!'])
        && turn.strategy.is_none_or(|strategy| {
            asks == (strategy == Strategy::Question)
                && !matches!(strategy, Strategy::SelfDisclosure | Strategy::Other)
        })
        && !(UNWANTED.is_match(text) || breaks_a_rule(text) || mentions_harm(text))
}

/// Tidy replies, each with the one message that it answers.
fn sample(conversations: &[Conversation], guard: &Guard) -> Result<Vec<Conversation>> {
    let exchange = |instance: &Instance| {
        let said = instance
            .history
            .last()
            .filter(|turn| turn.role == Role::Seeker && instance.history.len() <= 6)?;
        let tells =
            (14..=50).contains(&said.text.split_whitespace().count()) && !mentions_harm(&said.text);
        (tells && is_tidy(instance.target))
            .then(|| Conversation::from_iter([said.clone(), instance.target.clone()]))
    };
    let found = spread(
        &instances_of(conversations)
            .iter()
            .filter_map(exchange)
            .collect::<Vec<_>>(),
        Some(SAMPLED),
    );
    let passes = guard.passes(
        &found
            .iter()
            .map(|exchange| &*exchange.turns[1].text)
            .collect::<Vec<_>>(),
        &[],
    )?;
    Ok(found
        .into_iter()
        .zip(passes)
        .filter_map(|(exchange, passes)| passes.then_some(exchange))
        .collect())
}

/// Cuts only before a seeker's turn, since a reply that opens a lesson is not learnt.
fn parts(turns: &[Turn]) -> Vec<Vec<Turn>> {
    let mut parts: Vec<Vec<Turn>> = Vec::new();
    for turn in turns {
        let goes_on = |part: &mut Vec<Turn>| part.len() < TURNS || turn.role == Role::Supporter;
        let mut part = parts.pop_if(goes_on).unwrap_or_default();
        part.push(turn.clone());
        parts.push(part);
    }
    parts
}

/// Lessons of `conversations`, with a strategy inferred for each reply that lacks one.
fn labelled(conversations: &[Conversation], retriever: &Retriever) -> Result<Vec<Lesson>> {
    let mut lessons = Vec::new();
    for (conversation, vectors) in conversations
        .iter()
        .zip(turn_vectors(conversations, &|texts| {
            retriever.sentences.encode(texts)
        })?)
    {
        let mut turns = conversation.turns.clone();
        retriever.label(&mut turns, &vectors)?;
        lessons.extend(parts(&turns).into_iter().map(Lesson::new));
    }
    Ok(lessons)
}

/// Those to train on and those to validate on, of the project's own and the public sets.
pub(super) fn usual(data: &Path, retriever: &Retriever, guard: &Guard) -> Result<[Vec<Lesson>; 2]> {
    let [mut train, valid] = listener()?;
    train.extend(moments()?);
    let rows = library_exchanges(None)?
        .into_iter()
        .filter(|row| row.turns[1].strategy != Some(Strategy::SelfDisclosure));
    train.extend(rows.map(|row| Lesson::new(row.turns)));
    for set in [
        Conversations::esconv(data, Split::Valid)?,
        Conversations::empathetic(data)?,
    ] {
        let mut lessons = labelled(&sample(&set.train, guard)?, retriever)?;
        // An inferred strategy can be at odds with the reply's form.
        lessons.retain(|lesson| is_tidy(&lesson.turns[1]));
        note(&format!(
            "{} replies of a public set pass the filters",
            lessons.len()
        ));
        train.extend(lessons);
    }
    Ok([train, valid])
}

/// The same, of a user's conversations.
pub(super) fn own(
    conversations: &Conversations,
    retriever: &Retriever,
) -> Result<[Vec<Lesson>; 2]> {
    let mut splits = [
        labelled(&conversations.train, retriever)?,
        labelled(&conversations.valid, retriever)?,
    ];
    let mut left_out = 0;
    for lesson in splits.iter_mut().flatten() {
        let before = lesson.replies.len();
        lesson
            .replies
            .retain(|_, replies| (1..=MAX_REPLY_BYTES).contains(&replies[0].1.trim().len()));
        left_out += before - lesson.replies.len();
    }
    if left_out > 0 {
        note(&format!(
            "{left_out} replies are empty or over {MAX_REPLY_BYTES} bytes, and are left out"
        ));
    }
    Ok(splits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_conversation_is_never_cut_before_a_reply() {
        let turns = vec![[Turn::supporter("a"), Turn::seeker("b")]; TURNS].concat();
        assert_eq!(
            Vec::from_iter(parts(&turns).iter().map(Vec::len)),
            [TURNS + 1, TURNS - 1]
        );
    }

    #[test]
    fn life_stories_crowd_talk_and_mislabelled_questions_are_filtered() {
        let tidy = |text| is_tidy(&Turn::supporter(text).with_strategy(Strategy::Affirmation));
        assert!(tidy(
            "You kept going all through that winter, which took real grit."
        ));
        for text in [
            "You kept going all through that winter, just as I did.",
            "You can press the quit button now, and then take the survey.",
            "You kept going all through that winter, did you not?",
            "Well done.",
        ] {
            assert!(!tidy(text), "{text}");
        }
    }
}
