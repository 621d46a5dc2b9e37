//! What a human supporter is offered.

use serde::Serialize;

use crate::{Analysis, Empathy, Strategy};

/// Replies for a human supporter to edit. It serialises as `hearken suggest --json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// Of different strategies, while there are any left that suit. There are none for a message
    /// that is not in English.
    pub suggestions: Vec<Suggestion>,
    /// How likely the model finds each strategy here, the likeliest first. It is empty where the
    /// suggestions are fixed, and for the model emp-rft.
    #[serde(serialize_with = "crate::reply::chances")]
    pub strategies: Vec<(Strategy, f32)>,
    /// On their draft, if they gave one.
    pub feedback: Option<Feedback>,
    /// The conversation so far, with its risk.
    pub analysis: Analysis,
}

/// A reply that a supporter could give.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// What to say.
    pub text: String,
    /// Its strategy.
    pub strategy: Strategy,
}

/// What a supporter's draft does.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Feedback {
    /// Its likeliest strategy.
    pub strategy: Strategy,
    /// How strongly it shows each mechanism of empathy.
    pub empathy: Empathy,
    /// A sentence on how to add each mechanism that it lacks.
    pub tips: Vec<String>,
}

impl Feedback {
    pub(crate) fn new(strategy: Strategy, empathy: Empathy) -> Self {
        let tips = [
            (
                empathy.reaction,
                "Say how their news touches you, so that they feel your warmth.",
            ),
            (
                empathy.interpretation,
                "Put what they feel into your own words, so that they know you understood.",
            ),
            (
                empathy.exploration,
                "If they want to talk, ask gently about something that they have not said yet.",
            ),
        ];
        let lacking = tips.into_iter().filter(|&(level, _)| level == 0);
        Self {
            strategy,
            empathy,
            tips: lacking.map(|(_, tip)| tip.into()).collect(),
        }
    }
}
