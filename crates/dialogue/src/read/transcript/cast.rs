//! Decides which labels of a transcript are speakers, and which side each is on.

use std::collections::HashMap;

use super::line::Label;
use crate::Role;
use crate::label::fold;
use crate::printable::quoted;
use crate::read::Fault;
use crate::read::speakers::{Speakers, is_machinery};

/// First words of headings and asides, which take a colon but are nobody's name.
const HEADINGS: &[&str] = &[
    "also",
    "chat",
    "conversation",
    "created",
    "date",
    "duration",
    "edit",
    "eg",
    "example",
    "exported",
    "generated",
    "location",
    "nb",
    "note",
    "notes",
    "participants",
    "pps",
    "ps",
    "session",
    "source",
    "step",
    "subject",
    "summary",
    "time",
    "title",
    "tldr",
    "topic",
    "transcript",
    "update",
];

/// A phrase of more words than this is never mistaken for a name.
const DOUBTFUL_WORDS: usize = 3;

/// A distinct label, where it first appears.
struct Candidate<'a> {
    label: &'a Label<'a>,
    line: usize,
    count: usize,
}

/// The side of each speaker by [`Label::key`], with `None` for one whose messages are skipped.
pub(super) fn assign<'a>(
    labels: impl Iterator<Item = (usize, &'a Label<'a>)>,
    speakers: &mut Speakers,
) -> Result<HashMap<&'a str, Option<Role>>, Fault> {
    let mut cast = HashMap::new();
    let (mut people, mut doubtful) = (Vec::new(), None);
    for candidate in distinct(labels) {
        let label = candidate.label;
        let words = || label.name.split_whitespace();
        if speakers.is_seeker(label.name) {
            people.push(candidate);
        } else if is_machinery(label.name) {
            cast.insert(label.key.as_str(), None);
        } else if is_heading(&candidate) {
            continue;
        } else if !label.is_phrase() || candidate.count > 1 {
            people.push(candidate);
        } else if words().count() <= DOUBTFUL_WORDS {
            doubtful.get_or_insert(candidate);
        }
    }
    if let Some(Candidate { label, line, .. }) = doubtful.filter(|_| people.len() < 2) {
        let name = quoted(label.name);
        let cause = format!(
            "cannot tell whether {name} is a speaker; capitalise a name, or indent a line that continues a turn"
        );
        return Err(Fault::new(cause).on_line(line));
    }

    let sides = if speakers.seeker_is_named() {
        people
            .iter()
            .map(|person| speakers.role(person.label.name))
            .collect::<Result<_, _>>()?
    } else {
        infer_sides(&people)?
    };
    cast.extend(
        people
            .iter()
            .map(|person| person.label.key.as_str())
            .zip(sides),
    );
    Ok(cast)
}

fn distinct<'a>(labels: impl Iterator<Item = (usize, &'a Label<'a>)>) -> Vec<Candidate<'a>> {
    let mut candidates = HashMap::new();
    for (line, label) in labels {
        candidates
            .entry(&label.key)
            .or_insert(Candidate {
                label,
                line,
                count: 0,
            })
            .count += 1;
    }
    let mut candidates: Vec<_> = candidates.into_values().collect();
    candidates.sort_by_key(|candidate| candidate.line);
    candidates
}

/// `Note` and `Session 4` are headings, but a `Chat Helper` who speaks twice is not.
fn is_heading(Candidate { label, count, .. }: &Candidate) -> bool {
    let first_word = label
        .name
        .split_whitespace()
        .next()
        .map(fold)
        .unwrap_or_default();
    HEADINGS.contains(&first_word.as_str()) && (*count == 1 || first_word == label.key)
}

/// Role words speak for themselves, and otherwise the first to speak is the seeker.
fn infer_sides(people: &[Candidate]) -> Result<Vec<Option<Role>>, Fault> {
    let stated: Vec<_> = people
        .iter()
        .map(|person| stated_role(person.label))
        .collect();
    Ok(match stated[..] {
        _ if stated.iter().all(Option::is_some) => stated,
        [None] => vec![Some(Role::Seeker)],
        [Some(Role::Supporter), None] | [None, Some(Role::Seeker)] => {
            vec![Some(Role::Supporter), Some(Role::Seeker)]
        }
        [_, _] => vec![Some(Role::Seeker), Some(Role::Supporter)],
        _ => return Err(too_many(people)),
    })
}

fn stated_role(label: &Label) -> Option<Role> {
    match label.key.as_str() {
        "patient" | "caller" => Some(Role::Seeker),
        "therapist" | "hearken" => Some(Role::Supporter),
        key => key.parse().ok(),
    }
}

/// Blames the label that speaks least, which is likeliest to be a stray.
fn too_many(people: &[Candidate]) -> Fault {
    let Some(stray) = people.iter().rev().min_by_key(|person| person.count) else {
        return Fault::new("more than two speakers");
    };
    Fault::new(format!(
        "{} would be a third speaker; indent the line if it continues a turn, or name the seeker with --seeker",
        quoted(stray.label.name)
    ))
    .on_line(stray.line)
}
