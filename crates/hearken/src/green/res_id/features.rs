//! What ResID's networks read: each turn's sentence vector, with a few facts about it.

use hearken_dialogue::{Role, Strategy, Turn};

use crate::vectors::{blend, normalised, one_hot};

const STRATEGIES: usize = Strategy::ALL.len();
/// Brings a unit vector's values nearer to those of the other features.
pub const GAIN: f32 = 5.0;
const SURFACE: usize = 4;
/// How many of the last replies' strategies are given.
const RECENT: usize = 3;
/// Each depth covers two turns, and the last covers the rest.
const DEPTHS: usize = 24;
/// The number of values that [`past`] gives.
pub const PAST: usize = RECENT * (STRATEGIES + 1) + STRATEGIES + DEPTHS;

/// How much of the context vector outlasts a seeker's turn.
const KEPT: f32 = 0.8;
/// A turn of this many words counts in full toward the context, and a shorter one for less.
const FULL_WORDS: usize = 16;
/// What a reply counts for in its topic, beside its context.
const REPLY_SHARE: f32 = 0.5;

/// The last strategies, the share of each so far, and the position in the dialogue.
pub fn past(turns: &[Turn]) -> Vec<f32> {
    let mut used: Vec<_> = turns.iter().filter_map(|turn| turn.strategy).collect();
    used.reverse();
    let recent = (0..RECENT).flat_map(|back| {
        one_hot(
            used.get(back)
                .map_or(STRATEGIES, |strategy| strategy.index()),
            STRATEGIES + 1,
        )
    });
    let share = |strategy| {
        let count = used.iter().filter(|&&other| other == strategy).count();
        2.0 * count as f32 / (used.len() + 2) as f32
    };
    let depth = one_hot((turns.len() / 2).min(DEPTHS - 1), DEPTHS);
    recent
        .chain(Strategy::ALL.map(share))
        .chain(depth)
        .collect()
}

/// The number of values that [`utterance`] gives, for sentence vectors of `width`.
pub(super) fn utterance_width(width: usize) -> usize {
    width + SURFACE
}

/// A text's vector, and what such vectors blur: questions, length, and talk of oneself.
pub fn utterance(text: &str, vector: &[f32]) -> Vec<f32> {
    let words = text.split_whitespace();
    let own = |word: &&str| {
        ["i", "my", "me", "i'm", "i've"]
            .iter()
            .any(|own| word.eq_ignore_ascii_case(own))
    };
    let surface: [f32; SURFACE] = [
        f32::from(text.contains('?')),
        f32::from(text.trim_end().ends_with('?')),
        (words.clone().count().min(100) as f32).ln_1p() - 2.5,
        (words.filter(own).count().min(10) as f32).ln_1p(),
    ];
    vector.iter().map(|x| GAIN * x).chain(surface).collect()
}

/// What an exchange is about, from the vectors of its context and its reply.
pub fn topic(context: &[f32], reply: &[f32]) -> Vec<f32> {
    normalised(blend(context, REPLY_SHARE, reply))
}

/// After each turn, a vector for what the seeker has said so far, the recent and the longer turns
/// counting more. It is zero until they speak.
pub fn contexts(turns: &[Turn], vectors: &[Vec<f32>]) -> Vec<Vec<f32>> {
    let mut sum = vec![0.0; vectors.first().map_or(0, Vec::len)];
    let after = |(turn, vector): (&Turn, &Vec<f32>)| {
        if turn.role == Role::Seeker {
            let words = turn.text.split_whitespace().take(FULL_WORDS).count();
            sum.iter_mut().for_each(|x| *x *= KEPT);
            sum = blend(&sum, words as f32 / FULL_WORDS as f32, vector);
        }
        normalised(sum.clone())
    };
    turns.iter().zip(vectors).map(after).collect()
}

/// A conversation as the query encoder reads it, with one row for each turn.
pub struct Course {
    /// What is known after each turn.
    pub inputs: Vec<Vec<f32>>,
    /// From [`contexts`].
    pub contexts: Vec<Vec<f32>>,
}

impl Course {
    pub(super) fn width(width: usize) -> usize {
        utterance_width(width) + width + 2 + PAST
    }

    /// A row depends on no later turn, so one course serves each of its beginnings.
    pub fn new(turns: &[Turn], vectors: &[Vec<f32>]) -> Self {
        let contexts = contexts(turns, vectors);
        let input = |(index, turn): (usize, &Turn)| {
            let mut input = utterance(&turn.text, &vectors[index]);
            input.extend(contexts[index].iter().map(|x| GAIN * x));
            input.extend(one_hot(turn.role.index(), 2));
            input.extend(past(&turns[..=index]));
            input
        };
        Self {
            inputs: turns.iter().enumerate().map(input).collect(),
            contexts,
        }
    }
}
