//! The first vectors of appended nodes, which come from BART's frozen decoder.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use hearken_nn::{
    Backbone, Bart, Batch, Params, Result, Scope, Tensor, Tokenizer, Tuning, select_rows,
};

use crate::vectors::{matrix, unit_rows};

/// The tensor of the mean vector of all tails.
pub const CENTRE: &str = "appended_centre";

/// The size of a typical value in the encoder's states.
const SPREAD: f64 = 0.2;
const TOGETHER: usize = 256;

/// Gives words their vectors, and remembers them. It is only ever asked for tails.
pub struct WordVectors {
    bart: Bart,
    pub(super) tokenizer: Tokenizer,
    known: Mutex<HashMap<String, Vec<f32>>>,
    device: hearken_nn::Device,
}

impl WordVectors {
    /// Shares `backbone`'s weights.
    pub fn load(backbone: &Backbone) -> Result<Self> {
        Ok(Self {
            bart: Bart::load(&Scope::new(backbone, &Params::none(), Tuning::Frozen))?,
            tokenizer: backbone.tokenizer()?,
            known: Mutex::default(),
            device: backbone.device().clone(),
        })
    }

    fn known(&self) -> MutexGuard<'_, HashMap<String, Vec<f32>>> {
        self.known.lock().expect("nothing panics under this lock")
    }

    /// The decoder's state at the end of each word, of which there is at least one.
    fn states(&self, words: &[&str]) -> Result<Tensor> {
        let new: Vec<_> = words
            .iter()
            .filter(|&&word| !self.known().contains_key(word))
            .collect();
        for words in new.chunks(TOGETHER) {
            let tokens = |word| {
                Ok([
                    vec![self.bart.tokens().decoder_start],
                    self.tokenizer.encode(&format!(" {word}"))?,
                ]
                .concat())
            };
            let batch = Batch::new(words.iter().map(tokens).collect::<Result<Vec<_>>>()?);
            let states =
                select_rows(&self.bart.decode_alone(&batch)?, &batch.last_rows())?.to_vec2()?;
            self.known()
                .extend(words.iter().map(|word| word.to_string()).zip(states));
        }
        let known = self.known();
        matrix(words.iter().map(|&word| &known[word]), &self.device)
    }

    /// The tensor [`CENTRE`] for a `vocabulary`.
    pub fn centre(&self, vocabulary: &[&str]) -> Result<Tensor> {
        Ok(self
            .states(if vocabulary.is_empty() {
                &[""]
            } else {
                vocabulary
            })?
            .mean(0)?)
    }

    /// The decoder's states share most of their length, and are longer than the encoder's. These are
    /// what is left of them around `centre`, at the encoder's scale.
    pub(super) fn vectors(&self, words: &[&str], centre: &Tensor) -> Result<Tensor> {
        let length = SPREAD * (self.bart.width() as f64).sqrt();
        Ok((unit_rows(&self.states(words)?.broadcast_sub(centre)?)? * length)?)
    }
}
