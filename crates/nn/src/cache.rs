//! The keys and values of the tokens that one sequence has seen.

use candle_core::{Result, Tensor};

/// A page grows by copying until it has this many rows; then another is started.
const PAGE_ROWS: usize = 32;

/// The keys and values `[rows, width]` of one attention layer, in pages that never change.
#[derive(Clone, Default)]
pub(crate) struct Pages(pub(crate) Vec<(Tensor, Tensor)>);

impl Pages {
    pub(crate) fn push(&mut self, keys: &Tensor, values: &Tensor) -> Result<()> {
        match self.0.last_mut() {
            Some((k, v)) if k.dim(0)? < PAGE_ROWS => {
                *k = Tensor::cat(&[k, keys], 0)?;
                *v = Tensor::cat(&[v, values], 0)?;
            }
            _ => self.0.push((keys.clone(), values.clone())),
        }
        Ok(())
    }
}

#[derive(Clone, Default)]
pub(crate) struct LayerCache {
    /// Of the sequence's own tokens.
    pub(crate) own: Pages,
    /// Of the encoder's states, in a decoder that has an encoder.
    pub(crate) memory: Pages,
}

/// What a decoder remembers of one sequence. It belongs to a conversation, not to the model.
///
/// A clone shares every page with the original, so beams and candidate replies branch cheaply.
#[derive(Clone)]
pub struct Cache {
    pub(crate) layers: Vec<LayerCache>,
    pub(crate) tokens: usize,
}

impl Cache {
    pub(crate) fn new(layers: usize) -> Self {
        Self {
            layers: vec![LayerCache::default(); layers],
            tokens: 0,
        }
    }

    /// How many tokens it has seen.
    pub fn tokens(&self) -> usize {
        self.tokens
    }
}
