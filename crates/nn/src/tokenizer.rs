//! Text to token ids and back.

use std::path::Path;
use std::sync::Arc;

use crate::{Error, Result};

/// A backbone's tokenizer. It never truncates or pads, and text that spells a special token, such
/// as `</s>`, stays text.
#[derive(Clone)]
pub struct Tokenizer(Arc<tokenizers::Tokenizer>);

fn failed(cause: tokenizers::Error) -> Error {
    Error::Invalid(format!("the tokenizer failed: {cause}"))
}

impl Tokenizer {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let mut inner = tokenizers::Tokenizer::from_file(path)
            .map_err(|cause| Error::in_file(path.display(), cause))?;
        inner
            .with_padding(None)
            .with_truncation(None)
            .map_err(failed)?;
        inner.set_encode_special_tokens(true);
        Ok(Self(Arc::new(inner)))
    }

    /// The ids of `text` alone.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self
            .0
            .encode_fast(text, false)
            .map_err(failed)?
            .get_ids()
            .to_vec())
    }

    /// The ids of `text` between the special tokens that the backbone expects around it.
    pub fn encode_framed(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self
            .0
            .encode_fast(text, true)
            .map_err(failed)?
            .get_ids()
            .to_vec())
    }

    /// The ids of `text`, framed or alone, each with the offset of the byte after its text. A special
    /// token has the offset 0.
    pub fn encode_with_ends(&self, text: &str, framed: bool) -> Result<(Vec<u32>, Vec<usize>)> {
        let encoding = self.0.encode(text, framed).map_err(failed)?;
        let ends = encoding.get_offsets().iter().map(|&(_, end)| end);
        Ok((encoding.get_ids().to_vec(), ends.collect()))
    }

    /// The id of a token, by its spelling.
    pub fn special(&self, token: &str) -> Result<u32> {
        (self.0.token_to_id(token))
            .ok_or_else(|| Error::Invalid(format!("the tokenizer has no token {token}")))
    }

    /// The content of `tokenizer.json`, in today's form.
    pub(crate) fn to_json(&self) -> Result<String> {
        self.0.to_string(false).map_err(failed)
    }

    /// The text of `ids`, without special tokens.
    pub fn decode(&self, ids: &[u32]) -> Result<String> {
        self.0.decode(ids, true).map_err(failed)
    }
}
