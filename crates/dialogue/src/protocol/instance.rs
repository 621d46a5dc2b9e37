//! A reply to predict, and what came before it.

use super::Protocol;
use crate::{Conversation, Role, Turn};

/// One supporter turn with its history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Instance<'a> {
    /// `dialogue index:turn index` from 0 for ESConv, `conv_id:utterance_idx` for EmpatheticDialogues.
    pub id: String,
    /// Every earlier turn, with its strategy. Never empty.
    pub history: &'a [Turn],
    /// The turn to predict.
    pub target: &'a Turn,
}

impl Instance<'_> {
    /// Whether more than one turn comes before the target: EmpatheticDialogues' multi-turn subset.
    pub fn is_multi_turn(&self) -> bool {
        self.history.len() > 1
    }
}

/// Each supporter turn that does not open its conversation: the `liu` rule, for any conversations.
///
/// An id is `conversation:turn index`, where a conversation without an id goes by its index.
pub fn instances_of(conversations: &[Conversation]) -> Vec<Instance<'_>> {
    select(conversations.iter(), Protocol::Liu)
}

pub(super) fn select<'a>(
    conversations: impl Iterator<Item = &'a Conversation>,
    protocol: Protocol,
) -> Vec<Instance<'a>> {
    let first_number = usize::from(protocol == Protocol::Ed);
    let mut instances = Vec::new();
    for (position, Conversation { id, turns }) in conversations.enumerate() {
        let name = id.clone().unwrap_or_else(|| position.to_string());
        for (index, target) in turns.iter().enumerate().skip(1) {
            let answers_seeker = turns[index - 1].role == Role::Seeker;
            if target.role == Role::Supporter && (answers_seeker || protocol != Protocol::Green) {
                let id = format!("{name}:{}", index + first_number);
                instances.push(Instance {
                    id,
                    history: &turns[..index],
                    target,
                });
            }
        }
    }
    instances
}
