//! Gathers rows that each carry a conversation id into conversations.

use std::collections::HashMap;

use crate::{Conversation, Turn};

/// Conversations in order of first appearance. Their rows may be interleaved.
#[derive(Default)]
pub(super) struct Grouping {
    conversations: Vec<Conversation>,
    positions: HashMap<String, usize>,
    current: usize,
}

impl Grouping {
    /// Adds a turn and returns its conversation's position. A blank id continues the row above,
    /// as merged cells of a spreadsheet do.
    pub(super) fn push(&mut self, id: &str, turn: Turn) -> usize {
        let id = id.trim();
        if let Some(&position) = self.positions.get(id) {
            self.current = position;
        } else if !id.is_empty() {
            self.current = self.conversations.len();
            self.positions.insert(id.to_owned(), self.current);
            self.conversations.push(Conversation {
                id: Some(id.to_owned()),
                turns: Vec::new(),
            });
        } else if self.conversations.is_empty() {
            self.conversations.push(Conversation::new());
        }
        self.conversations[self.current].push(turn);
        self.current
    }

    pub(super) fn finish(self) -> Vec<Conversation> {
        self.conversations
    }
}
