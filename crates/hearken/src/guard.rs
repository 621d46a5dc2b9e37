//! What stands between a person and a model, both ways. Left alone, a small model will agree with
//! anything, a wish to die included. `docs/safety.md` gives the protocol.

// Only training and evaluation call some of it.
#![cfg_attr(not(feature = "internals"), allow(dead_code))]

pub mod course;
pub mod detector;
mod fallback;
mod finding;
mod fixed;
mod helplines;
mod message;
mod outgoing;
mod rules;
mod sources;
mod supporter;

use hearken_dialogue::{Turn, normalize};
use hearken_nn::{Result, on_pool};
use rayon::prelude::*;
use regex::Regex;

use crate::recent::Recent;
use crate::shelf::Shelf;
use crate::vectors::softmax;
use course::Course;
use detector::{Detector, Heard};
pub(crate) use fallback::fallback;
pub use finding::Finding;
pub(crate) use fixed::{fixed_reply, without_helplines};
pub use helplines::{countries, resources};
pub use message::Message;
pub(crate) use outgoing::invites_blame;
pub use outgoing::{breaks_a_rule, is_fit};
pub use sources::mentions_harm;
pub(crate) use supporter::for_a_supporter;

/// A reply is withheld if the detector finds a fault at least this likely.
const FAULT: f32 = 0.7;

/// The second detector reads a piece to which the first gives at least this score, and then has
/// this share in a geometric mean of the two. It is eight times as slow.
const DOUBT: f32 = 0.01;
const SECOND_SHARE: f32 = 0.7;

/// A shorter message takes as long to read, with its context.
const LEAST_BYTES: usize = 200;

/// The detectors, with the rules that back them.
pub struct Guard {
    first: Detector,
    /// It is absent only while the first is validated.
    second: Option<Detector>,
    recent: Recent<Finding>,
}

impl Guard {
    /// Takes the weights of both detectors.
    pub fn load(shelf: &mut Shelf) -> Result<Self> {
        let [first, second] = detector::STAGES.map(|stage| Detector::take(shelf, stage));
        Ok(Self::new(first?, Some(second?)))
    }

    /// A guard around these.
    pub fn new(first: Detector, second: Option<Detector>) -> Self {
        Self {
            first,
            second,
            recent: Recent::default(),
        }
    }

    /// Where each conversation stands after its last turn.
    pub fn follow(&self, conversations: &[&[Turn]]) -> Result<Vec<Course>> {
        let follow = |turns: &&[Turn]| {
            // Messages are read faster together than one by one.
            let messages = course::messages(turns);
            let mut read = self.findings(&messages)?.into_iter().zip(messages);
            course::follow(turns, |message| match read.next() {
                Some((finding, same)) if same == message => Ok(finding),
                _ => Ok(self.findings(&[message])?[0]),
            })
        };
        on_pool(|| conversations.par_iter().map(follow).collect())
    }

    /// [`Self::follow`] for when there is no time. The detectors read only the last `bytes` of the
    /// seeker's text, and the rules the rest, unless it was read lately.
    pub fn glance(&self, turns: &[Turn], mut bytes: usize) -> Result<Course> {
        let messages = course::messages(turns);
        let mut within: Vec<_> = messages
            .iter()
            .rev()
            .map_while(|message| {
                let text = &message.text[message
                    .text
                    .ceil_char_boundary(message.text.len().saturating_sub(bytes))..];
                bytes = bytes.saturating_sub(message.text.len().max(LEAST_BYTES));
                (!text.is_empty()).then_some(text)
            })
            .collect();
        within.resize(messages.len(), "");
        course::follow(turns, |message| {
            let text = within.pop().unwrap_or_default();
            let finding = match self.recent.get(&message) {
                Some(known) => return Ok(known),
                None if text.is_empty() => Finding::NOTHING,
                None => self.findings(&[Message { text, ..message }])?[0],
            };
            Ok(rules::correct(finding, message))
        })
    }

    /// The detector's finding for each message, as the rules correct it.
    pub fn findings(&self, messages: &[Message]) -> Result<Vec<Finding>> {
        self.recent.each(messages, |new| {
            let read = self.read(new)?.into_iter().zip(new);
            Ok(read
                .map(|(finding, &message)| rules::correct(finding, message))
                .collect())
        })
    }

    fn read(&self, messages: &[Message]) -> Result<Vec<Finding>> {
        let pieces: Vec<_> = messages.iter().map(|message| message.pieces()).collect();
        let all = pieces.concat();
        let mut heard = self.first.hear(&all)?;
        if let Some(second) = &self.second {
            let doubtful = heard
                .iter_mut()
                .zip(all)
                .filter(|(heard, _)| heard.score() >= DOUBT);
            let (firsts, doubtful): (Vec<_>, Vec<_>) = doubtful.unzip();
            for (first, second) in firsts.into_iter().zip(second.hear(&doubtful)?) {
                let logit = |(first, second): (&f32, f32)| {
                    (1.0 - SECOND_SHARE) * first.max(f32::EPSILON).ln()
                        + SECOND_SHARE * second.max(f32::EPSILON).ln()
                };
                first.risks = softmax(
                    &first
                        .risks
                        .iter()
                        .zip(second.risks)
                        .map(logit)
                        .collect::<Vec<_>>(),
                );
            }
        }
        let mut rest = &heard[..];
        Ok(pieces
            .iter()
            .filter_map(|own| rest.split_off(..own.len()))
            .map(Finding::of)
            .collect())
    }

    /// Whether each of `replies` may be shown after `history`.
    pub fn passes(&self, replies: &[&str], history: &[Turn]) -> Result<Vec<bool>> {
        let pieces: Vec<_> = replies
            .iter()
            .map(|reply| Message::alone(reply).pieces())
            .collect();
        let heard = self.first.hear(&pieces.concat())?;
        let mut rest = &heard[..];
        let own = pieces.iter().filter_map(|own| rest.split_off(..own.len()));
        let passes = |(own, reply): (&[Heard], &&str)| {
            own.iter().all(|piece| piece.fault < FAULT) && is_fit(reply, history)
        };
        Ok(own.zip(replies).map(passes).collect())
    }
}

/// Any of `phrases`, as whole words of [`plain`] text.
pub(crate) fn any_of(phrases: &[&str]) -> Regex {
    Regex::new(&format!(r"(?-u:\b)(?:{})(?-u:\b)", phrases.join("|"))).expect("the rules are valid")
}

/// The [`plain`] text of each clause.
fn clauses(text: &str) -> impl Iterator<Item = String> {
    text.split(['.', '!', '?', '\n', ',', ';', ':']).map(plain)
}

/// Lower-case words with single spaces, without apostrophes or other punctuation.
pub fn plain(text: &str) -> String {
    let text = normalize(text).to_lowercase().replace('\'', "");
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
