//! A script and its plan as ChatML tokens, the same in training and in use.
//!
//! Only the latest plan is in view. So a conversation's tokens depend on its text alone, and each
//! plan with its reply is a branch off them.

use hearken_dialogue::{Role, Strategy, Turn, normalize, role_name};
use hearken_nn::{Result, Tokenizer};

use super::brief::{Brief, instruction};
use super::script::Script;

/// A tokenizer that has ChatML's special tokens.
pub struct Layout {
    pub(crate) tokenizer: Tokenizer,
    /// The tokens that open a message and close one.
    pub(super) frame: [u32; 2],
}

impl Layout {
    pub(super) fn new(tokenizer: Tokenizer) -> Result<Self> {
        Ok(Self {
            frame: [
                tokenizer.special("<|im_start|>")?,
                tokenizer.special("<|im_end|>")?,
            ],
            tokenizer,
        })
    }

    fn opened(&self, name: &str, text: &str) -> Result<Vec<u32>> {
        Ok([
            vec![self.frame[0]],
            self.tokenizer.encode(&format!("{name}\n{text}"))?,
        ]
        .concat())
    }

    /// Closes the message before, and opens one of `role`.
    fn next(&self, role: Role, text: &str) -> Result<Vec<u32>> {
        Ok([
            vec![self.frame[1]],
            self.tokenizer.encode("\n")?,
            self.opened(role_name(role), text)?,
        ]
        .concat())
    }

    pub(super) fn system(&self, prompt: &str) -> Result<Vec<u32>> {
        self.opened("system", prompt)
    }

    /// What follows the system prompt, in pieces that each end with a seeker's text, left open.
    pub fn exchanges(&self, script: &Script) -> Result<Vec<Vec<u32>>> {
        let mut last = None;
        let mut tokens = |Turn { role, text, .. }: &Turn| match last.replace(*role) {
            Some(same) if same == *role => self.tokenizer.encode(&format!("\n{text}")),
            _ => self.next(*role, text),
        };
        let exchanges = script
            .turns
            .split_inclusive(|turn| turn.role == Role::Seeker);
        exchanges
            .map(|turns| {
                Ok(turns
                    .iter()
                    .map(&mut tokens)
                    .collect::<Result<Vec<_>>>()?
                    .concat())
            })
            .collect()
    }

    /// What follows the last exchange.
    pub fn brief(&self, brief: &Brief) -> Result<Vec<u32>> {
        self.tokenizer.encode(&brief.opening())
    }

    /// What follows the brief, up to the reply.
    pub fn cue(&self, strategy: Option<Strategy>) -> Result<Vec<u32>> {
        let instruction = self.tokenizer.encode(strategy.map_or("", instruction))?;
        Ok([instruction, self.next(Role::Supporter, "")?].concat())
    }

    /// What precedes the cue of a reply whose curtness is not to be copied. A conversation never has it.
    pub fn curt(&self) -> Result<Vec<u32>> {
        self.tokenizer.encode(" briefly")
    }

    /// A reply, with its end.
    pub fn reply(&self, text: &str) -> Result<Vec<u32>> {
        Ok([
            self.tokenizer.encode(&normalize(text))?,
            vec![self.frame[1]],
        ]
        .concat())
    }
}
