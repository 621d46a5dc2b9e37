//! A conversation and its turns.

use crate::Strategy;
use crate::label::label_enum;

label_enum! {
    /// Which side of a conversation speaks.
    pub enum Role ("role", 2) {
        /// The person who looks for support: also `user`, `speaker`, `usr` or `client`.
        Seeker = "seeker" | "user" | "speaker" | "usr" | "client",
        /// The one who gives it: also `assistant`, `listener`, `sys` or `counselor`.
        Supporter = "supporter" | "assistant" | "listener" | "sys" | "counselor" | "counsellor",
    }
}

/// ChatML's and OpenAI's name for a side.
pub fn role_name(role: Role) -> &'static str {
    match role {
        Role::Seeker => "user",
        Role::Supporter => "assistant",
    }
}

/// One utterance.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Turn {
    /// Who speaks.
    pub role: Role,
    /// What they say.
    pub text: String,
    /// The strategy of a supporter's turn, where it is known.
    pub strategy: Option<Strategy>,
}

impl Turn {
    /// A turn of either side, with no strategy.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self {
            role,
            text: text.into(),
            strategy: None,
        }
    }

    /// A turn of the person who looks for support.
    pub fn seeker(text: impl Into<String>) -> Self {
        Self::new(Role::Seeker, text)
    }

    /// A turn of the one who gives support.
    pub fn supporter(text: impl Into<String>) -> Self {
        Self::new(Role::Supporter, text)
    }

    /// The same turn, labelled with a strategy.
    #[must_use]
    pub fn with_strategy(mut self, strategy: Strategy) -> Self {
        self.strategy = Some(strategy);
        self
    }
}

/// The turns of a seeker and a supporter, oldest first. Either side may speak several times in a row.
///
/// ```
/// # use hearken_dialogue as hearken;
/// use hearken::{Conversation, Strategy, Turn};
///
/// let mut conversation = Conversation::new();
/// conversation.push(Turn::seeker("My allotment flooded again."));
/// conversation.push(Turn::supporter("How much did you lose?").with_strategy(Strategy::Question));
/// assert_eq!(conversation.turns.len(), 2);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Conversation {
    /// The name that its source gave it, if any.
    pub id: Option<String>,
    /// The turns, oldest first.
    pub turns: Vec<Turn>,
}

impl Conversation {
    /// A conversation with no id and no turns.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a turn at the end.
    pub fn push(&mut self, turn: Turn) {
        self.turns.push(turn);
    }

    /// Whether any turn holds more than white space.
    pub fn has_text(&self) -> bool {
        self.turns.iter().any(|turn| !turn.text.trim().is_empty())
    }
}

impl FromIterator<Turn> for Conversation {
    fn from_iter<I: IntoIterator<Item = Turn>>(turns: I) -> Self {
        Self {
            id: None,
            turns: turns.into_iter().collect(),
        }
    }
}
