//! A plain transcript of `Name: text` lines.

mod cast;
mod line;

use std::collections::{HashMap, HashSet};

use super::speakers::Speakers;
use super::{Fault, json};
use crate::label::fold;
use crate::normalize::tidy;
use crate::printable::quoted;
use crate::{Conversation, Role, Turn};
use line::{Label, is_timestamp};

/// The most lines above the first turn, and the most characters in each, that pass as a title.
const TITLE_LINES: usize = 8;
const TITLE_CHARS: usize = 120;

const FORMATS: &str =
    "expected JSON, a table whose header has a role and a text column, or \"Name: text\" lines";

pub(super) fn read(text: &str, speakers: &mut Speakers) -> Result<Conversation, Fault> {
    let labels = labels(text);
    let cast = cast::assign(labels.iter().map(|(line, label)| (*line, label)), speakers)?;
    let mut openings = labels
        .iter()
        .filter_map(|(line, label)| Some((*line, *cast.get(label.key.as_str())?, label.text)))
        .peekable();
    let first_line = openings.peek().ok_or_else(|| no_conversation(text))?.0;
    check_title(text, first_line, &cast)?;
    let timestamps_stand_alone = text
        .lines()
        .take(first_line - 1)
        .last()
        .is_some_and(is_timestamp);

    let mut turns: Vec<(Option<Role>, String)> = Vec::new();
    for (source, line) in text.lines().zip(1..) {
        if let Some((_, role, text)) = openings.next_if(|opening| opening.0 == line) {
            turns.push((role, text.trim().to_owned()));
        } else if let Some((_, text)) = turns.last_mut()
            && !(timestamps_stand_alone && is_timestamp(source))
        {
            text.push('\n');
            text.push_str(source.trim());
        }
    }
    Ok(turns
        .into_iter()
        .filter_map(|(role, text)| Some(Turn::new(role?, tidy(&text))))
        .collect())
}

/// The labelled lines by number. One indented past the first continues a turn, unless its name
/// also appears at the margin or is a role.
fn labels(text: &str) -> Vec<(usize, Label<'_>)> {
    let labelled: Vec<_> = text
        .lines()
        .zip(1..)
        .filter_map(|(source, line)| {
            Some((
                source.len() - source.trim_start().len(),
                line,
                Label::parse(source)?,
            ))
        })
        .collect();
    let margin = labelled.first().map_or(0, |(indent, ..)| *indent);
    let at_margin: HashSet<_> = labelled
        .iter()
        .filter(|(indent, ..)| *indent <= margin)
        .map(|(.., label)| label.key.clone())
        .collect();
    labelled
        .into_iter()
        .filter(|(.., label)| at_margin.contains(&label.key) || label.key.parse::<Role>().is_ok())
        .map(|(_, line, label)| (line, label))
        .collect()
}

/// Lines above the first turn are skipped, so they must look like a title and not like speech.
fn check_title(
    text: &str,
    first_line: usize,
    cast: &HashMap<&str, Option<Role>>,
) -> Result<(), Fault> {
    let above = text
        .lines()
        .map(str::trim)
        .zip(1..first_line)
        .filter(|(source, _)| !source.is_empty());
    for (count, (source, line)) in above.enumerate() {
        let is_label = |word: &str| word.ends_with(':') && cast.contains_key(fold(word).as_str());
        let is_turn = source.split_whitespace().any(is_label) && Label::parse(source).is_none();
        if count >= TITLE_LINES
            || source.chars().count() > TITLE_CHARS
            || is_turn
            || is_speech(source)
        {
            return Err(
                Fault::new(format!("{} has no speaker; {FORMATS}", quoted(source))).on_line(line),
            );
        }
    }
    Ok(())
}

fn is_speech(line: &str) -> bool {
    let is_first_person = |word| ["i", "im", "ive"].contains(&fold(word).as_str());
    let is_lower_case = line.starts_with(char::is_lowercase) && !line.contains([':', '=']);
    !line.starts_with('#')
        && (is_lower_case
            || line.ends_with(['.', '?', '!', '…'])
            || line.split_whitespace().any(is_first_person))
}

fn no_conversation(text: &str) -> Fault {
    match text.lines().take(TITLE_LINES).position(json::detect) {
        Some(index) => Fault::new("JSON starts here, but cannot have a title or comment above it")
            .on_line(index + 1),
        None => Fault::new(format!("no conversation found; {FORMATS}")),
    }
}
