//! Decides which side a speaker's name stands for.

use super::Fault;
use crate::Role;
use crate::label::fold;
use crate::printable::quoted;

/// Roles of chat APIs whose messages are instructions or tool output, not part of the conversation.
const MACHINERY: [&str; 4] = ["system", "developer", "tool", "function"];

/// How many names a message about a missing seeker lists.
const LISTED_NAMES: usize = 4;

pub(super) struct Speakers<'a> {
    seeker: Option<&'a str>,
    seeker_spoke: bool,
    others: Vec<String>,
}

impl<'a> Speakers<'a> {
    pub(super) fn new(seeker: Option<&'a str>) -> Self {
        Self {
            seeker,
            seeker_spoke: false,
            others: Vec::new(),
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

    /// A misspelt seeker would otherwise make everyone a supporter.
    pub(super) fn check_seeker_spoke(&self) -> Result<(), Fault> {
        match self.seeker {
            Some(seeker) if !self.seeker_spoke && !self.others.is_empty() => {
                Err(Fault::new(format!(
                    "--seeker {} never speaks; the speakers include {}",
                    quoted(seeker),
                    self.others.join(", ")
                )))
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn is_machinery(name: &str) -> bool {
    MACHINERY.contains(&fold(name).as_str())
}
