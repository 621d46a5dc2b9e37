//! Lays a conversation out as BART's input:
//!
//! ```text
//! encoder: <s> [depth] [seeker] text [question] text [seeker] text </s>
//! decoder: </s> <s> [strategy] reply
//! ```
//!
//! Bracketed markers are tokens of our own. A supporter's turn is marked with its strategy, or as
//! `[supporter]` where that is unknown. `[depth]` tells how many turns there have been, which the
//! recent ones alone do not show.

use hearken_dialogue::{Role, Strategy, Turn};
use hearken_nn::{BartTokens, Result, Tokenizer};

use crate::text::{ending, spaced};

/// The most tokens that the encoder reads.
const CONTEXT_TOKENS: usize = 160;

/// Each depth marker covers two turns, and the last covers the rest.
const DEPTHS: usize = 20;

/// The words whose vectors the markers start from: the strategies in order, then the two roles.
const MARKER_WORDS: [&str; 10] = [
    "Question",
    "Summary",
    "Feeling",
    "Personal",
    "Praise",
    "Advice",
    "Information",
    "Other",
    "User",
    "Assistant",
];
const SEEKER: u32 = 8;
const SUPPORTER: u32 = 9;

/// The text that each marker's vector starts from, in the order of their ids.
pub(super) fn marker_texts() -> impl Iterator<Item = String> {
    let words = MARKER_WORDS.into_iter().map(|word| format!(" {word}"));
    words.chain((0..DEPTHS).map(|depth| format!(" {depth}")))
}

/// The encoder's input for one conversation.
#[derive(Clone, Debug)]
pub struct Context {
    /// Its tokens.
    pub tokens: Vec<u32>,
    /// How many turns, from the first on, did not fit whole.
    pub turns_left_out: usize,
}

/// Turns conversations into tokens, and tokens into text.
pub struct Layout {
    pub(crate) tokenizer: Tokenizer,
    pub(super) frame: BartTokens,
    pub(super) first_marker: u32,
}

impl Layout {
    /// The tokens of one turn's text.
    pub fn text(&self, text: &str) -> Result<Vec<u32>> {
        self.tokenizer.encode(&spaced(text))
    }

    /// As much of the end of `history` as fits.
    pub fn context(&self, history: &[Turn]) -> Result<Context> {
        let depth = MARKER_WORDS.len() + (history.len() / 2).min(DEPTHS - 1);
        let opening = vec![self.frame.begin, self.first_marker + depth as u32];
        let mut room = CONTEXT_TOKENS - opening.len() - 1;
        let mut parts = vec![vec![self.frame.end]];
        let mut turns_left_out = history.len();
        for turn in history.iter().rev() {
            if room < 2 {
                break;
            }
            let read = ending(&turn.text);
            let text = self.text(read)?;
            let cut = text.len().saturating_sub(room - 1);
            parts.push([&[self.marker(turn)], &text[cut..]].concat());
            room -= 1 + text.len() - cut;
            if read.len() < turn.text.len() || cut > 0 {
                break;
            }
            turns_left_out -= 1;
        }
        parts.push(opening);
        Ok(Context {
            tokens: parts.into_iter().rev().flatten().collect(),
            turns_left_out,
        })
    }

    /// Marks every supporter's turn of `context` as having an unknown strategy.
    pub fn hide_strategies(&self, context: &mut Context) {
        let strategies = self.first_marker..self.first_marker + SEEKER;
        for token in context
            .tokens
            .iter_mut()
            .filter(|token| strategies.contains(token))
        {
            *token = self.first_marker + SUPPORTER;
        }
    }

    /// What the decoder reads before it chooses a strategy.
    pub(super) fn decoder_opening(&self) -> [u32; 2] {
        [self.frame.decoder_start, self.frame.begin]
    }

    pub(super) fn strategy(&self, strategy: Strategy) -> u32 {
        self.first_marker + strategy.index() as u32
    }

    fn marker(&self, turn: &Turn) -> u32 {
        match (turn.role, turn.strategy) {
            (Role::Seeker, _) => self.first_marker + SEEKER,
            (Role::Supporter, None) => self.first_marker + SUPPORTER,
            (Role::Supporter, Some(strategy)) => self.strategy(strategy),
        }
    }
}
