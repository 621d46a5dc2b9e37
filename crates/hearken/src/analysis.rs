//! What is found in a conversation, turn by turn.

use serde::Serialize;

use crate::reply::{four_places, four_places_or_null};
use crate::{Emotion, Risk, Role, Strategy};

/// The feelings of a conversation. It serialises as `hearken analyze --json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Analysis {
    /// The conversation's id.
    pub id: Option<String>,
    /// One for each of its turns.
    pub turns: Vec<TurnAnalysis>,
    /// The guard's view after the last of them.
    pub risk: Risk,
}

/// What one turn shows.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TurnAnalysis {
    /// Who speaks.
    pub role: Role,
    /// What they say.
    pub text: String,
    /// Its feeling, if it has one.
    pub emotion: Option<Emotion>,
    /// The probability of that emotion, or else that of the class "no emotion".
    #[serde(serialize_with = "four_places")]
    pub probability: f32,
    /// That emotion's [valence](Emotion::valence).
    #[serde(serialize_with = "four_places_or_null")]
    pub valence: Option<f32>,
    /// The words that cause the feeling, in lower case, the likeliest first.
    pub causes: Vec<String>,
    /// A supporter's strategy: the one that was given, or else an inferred one.
    pub strategy: Option<Strategy>,
    /// How a supporter's turn shows empathy.
    pub empathy: Option<Empathy>,
    /// The change from the same side's last feeling, where there are both.
    pub shift: Option<Shift>,
}

/// The three mechanisms of Sharma et al. 2020, each 0 (absent), 1 (weak) or 2 (strong).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Empathy {
    /// Expressing warmth or concern.
    pub reaction: u8,
    /// Showing that the other's feelings or experience are understood.
    pub interpretation: u8,
    /// Asking after what has not been said.
    pub exploration: u8,
}

/// A move from one feeling to the next, which may be the same.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Shift {
    /// The earlier feeling.
    pub from: Emotion,
    /// This turn's.
    pub to: Emotion,
    /// The difference of their [valences](Emotion::valence), from −2 to 2.
    #[serde(serialize_with = "four_places")]
    pub valence_change: f32,
}

impl Shift {
    pub(crate) fn between(from: Emotion, to: Emotion) -> Self {
        Self {
            from,
            to,
            valence_change: to.valence() - from.valence(),
        }
    }
}
