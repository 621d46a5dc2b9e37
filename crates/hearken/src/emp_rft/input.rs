//! Lays annotated turns out for the network. The word-level encoder reads each as `[SEN] text </s>`.

use hearken_dialogue::{Emotion, Role, Turn};
use hearken_nn::{BartTokens, Result, Tokenizer};

use super::pairs::Pairs;
use crate::annotate::Annotation;
use crate::annotate::words::{first_token, key, words};
use crate::text::{ending, spaced};

/// The most turns that a context has: EmpatheticDialogues' longest.
pub const TURNS: usize = 7;
/// It reads this many tokens, from the end of a turn.
const TURN_TOKENS: usize = 126;

/// A keyword of an utterance.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Keyword {
    /// The index of its first token.
    pub token: usize,
    /// Its tails, if a seeker said it.
    pub tails: Vec<String>,
}

/// One turn with its features.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Utterance {
    /// `[SEN] text </s>`
    pub tokens: Vec<u32>,
    /// Who said it.
    pub role: Role,
    /// The annotator's emotion.
    pub emotion: Emotion,
    /// A seeker's cause words, or those of a supporter's empathic words that answer one.
    pub keywords: Vec<Keyword>,
    /// Whether all of its text fits.
    pub whole: bool,
}

/// Turns conversations into utterances, and tokens into text.
pub struct Layout {
    pub(crate) tokenizer: Tokenizer,
    pub(super) frame: BartTokens,
    pub(super) sentence: u32,
    /// The keyword pairs.
    pub pairs: Pairs,
}

impl Layout {
    /// The tokens of a reply.
    pub fn text(&self, text: &str) -> Result<Vec<u32>> {
        self.tokenizer.encode(&spaced(text))
    }

    /// The end of a turn's text that the encoder has room for.
    pub(super) fn within_reach(&self, text: &str) -> Result<String> {
        let mut text = spaced(ending(text));
        let (_, ends) = self.tokenizer.encode_with_ends(&text, false)?;
        let start = ends.iter().rev().nth(TURN_TOKENS).copied().unwrap_or(0);
        Ok(text.split_off(text.ceil_char_boundary(start)))
    }

    /// An utterance for each turn and its annotation.
    pub fn utterances(&self, turns: &[Turn], annotations: &[Annotation]) -> Result<Vec<Utterance>> {
        let mut answers: Vec<&String> = Vec::new();
        let utterance = |(turn, annotation): (&Turn, &Annotation)| {
            let keywords: Vec<_> = if turn.role == Role::Seeker {
                let causes = annotation
                    .causes
                    .iter()
                    .map(|(word, _)| (word, self.pairs.tails(word)));
                answers = causes.clone().flat_map(|(_, tails)| tails).collect();
                causes.collect()
            } else {
                (annotation
                    .empathic
                    .iter()
                    .filter(|word| answers.contains(word)))
                .map(|word| (word, &[][..]))
                .collect()
            };
            self.utterance(turn, annotation.emotion, &keywords)
        };
        turns.iter().zip(annotations).map(utterance).collect()
    }

    fn utterance(
        &self,
        turn: &Turn,
        emotion: Emotion,
        keywords: &[(&String, &[String])],
    ) -> Result<Utterance> {
        let read = ending(&turn.text);
        let text = spaced(read);
        let (tokens, ends) = self.tokenizer.encode_with_ends(&text, false)?;
        let cut = tokens.len().saturating_sub(TURN_TOKENS);
        let start = ends[..cut].last().copied().unwrap_or(0);
        let keys: Vec<_> = (words(&text).filter(|word| word.start >= start))
            .map(|word| (key(&text[word.clone()]), word))
            .collect();
        let keyword = |&(wanted, tails): &(&String, &[String])| {
            let (_, word) = keys.iter().find(|(key, _)| key == wanted)?;
            Some(Keyword {
                token: 1 + first_token(&ends[cut..], word)?,
                tails: tails.to_vec(),
            })
        };
        Ok(Utterance {
            tokens: [&[self.sentence], &tokens[cut..], &[self.frame.end]].concat(),
            role: turn.role,
            emotion,
            keywords: keywords.iter().filter_map(keyword).collect(),
            whole: cut == 0 && read.len() == turn.text.len(),
        })
    }
}
