//! One conversation of a batch.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::guard::course::Wishes;
use crate::{Conversation, Country, ReplyOptions, Turn};

/// A conversation to reply to, with what it need not share with the rest of its batch.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    pub(crate) history: &'a [Turn],
    pub(crate) id: Option<&'a str>,
    pub(crate) country: Option<Country>,
    pub(crate) seed: Option<u64>,
    pub(crate) wishes: Wishes,
    /// Once it is set, the default model stops writing, and the reply is of no use.
    pub cancelled: Option<&'a AtomicBool>,
}

impl<'a> Ask<'a> {
    /// Takes the country and the seed of `options`.
    pub fn new(conversation: &'a Conversation, options: &ReplyOptions) -> Self {
        Self {
            history: &conversation.turns,
            id: conversation.id.as_deref(),
            country: options.country,
            seed: options.seed,
            wishes: Wishes::default(),
            cancelled: None,
        }
    }

    pub(crate) fn is_wanted(&self) -> bool {
        !self
            .cancelled
            .is_some_and(|cancelled| cancelled.load(Ordering::Relaxed))
    }
}

pub(crate) fn histories<'a>(asks: &[Ask<'a>]) -> Vec<&'a [Turn]> {
    asks.iter().map(|ask| ask.history).collect()
}
