//! Decides which side a speaker's name stands for.

use super::Fault;
use crate::label::fold;
use crate::printable::quoted;
use crate::{Conversation, Role};

/// Roles of chat APIs whose messages are instructions or tool output, not part of the conversation.
const MACHINERY: [&str; 4] = ["system", "developer", "tool", "function"];

/// How many names a message about a missing seeker lists.
const LISTED_NAMES: usize = 4;

pub(super) struct Speakers<'a> {
    seeker: Option<&'a str>,
    seeker_spoke: bool,
    others: Vec<String>,
    /// The number of the first conversation in which only others speak.
    without_seeker: Option<usize>,
}

impl<'a> Speakers<'a> {
    pub(super) fn new(seeker: Option<&'a str>) -> Self {
        Self {
            seeker,
            seeker_spoke: false,
            others: Vec::new(),
            without_seeker: None,
        }
    }

    /// Whether the caller named the seeker.
    pub(super) fn seeker_is_named(&self) -> bool {
        self.seeker.is_some()
    }

    pub(super) fn is_seeker(&self, name: &str) -> bool {
        self.seeker.is_some_and(|seeker| fold(seeker) == fold(name))
    }

    /// The side of a speaker, or `None` for one whose messages are skipped.
    pub(super) fn role(&mut self, name: &str) -> Result<Option<Role>, Fault> {
        if name.trim().is_empty() {
            return Err(Fault::new("the role is empty"));
        }
        if self.is_seeker(name) {
            self.seeker_spoke = true;
            return Ok(Some(Role::Seeker));
        }
        if is_machinery(name) {
            return Ok(None);
        }
        if self.seeker.is_some() {
            let name = quoted(name);
            if self.others.len() < LISTED_NAMES && !self.others.contains(&name) {
                self.others.push(name);
            }
            return Ok(Some(Role::Supporter));
        }
        name.parse().map(Some).map_err(|_| {
            Fault::new(format!(
                "unknown role {}; use user or assistant (seeker or supporter), or name the seeker with --seeker",
                quoted(name)
            ))
        })
    }

    /// Takes in `conversations`, which come after so many `earlier` ones.
    pub(super) fn note(&mut self, conversations: &[Conversation], earlier: usize) {
        let lacks_seeker = |one: &Conversation| {
            !one.turns.is_empty() && one.turns.iter().all(|turn| turn.role == Role::Supporter)
        };
        let first = conversations.iter().position(lacks_seeker);
        self.without_seeker = self
            .without_seeker
            .or(first.map(|place| earlier + place + 1));
    }

    /// A misspelt or absent seeker would otherwise make everyone a supporter, whom the guard does not read.
    pub(super) fn check_seeker_spoke(&self) -> Result<(), Fault> {
        match (self.seeker, self.without_seeker) {
            (Some(seeker), _) if !self.seeker_spoke && !self.others.is_empty() => {
                Err(Fault::new(format!(
                    "--seeker {} never speaks; the speakers include {}",
                    quoted(seeker),
                    self.others.join(", ")
                )))
            }
            (Some(seeker), Some(number)) => Err(Fault::new(format!(
                "conversation {number}: --seeker {} does not speak in it",
                quoted(seeker)
            ))),
            _ => Ok(()),
        }
    }
}

pub(super) fn is_machinery(name: &str) -> bool {
    MACHINERY.contains(&fold(name).as_str())
}
