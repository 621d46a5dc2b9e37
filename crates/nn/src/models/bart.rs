//! BART (Lewis et al. 2020): a bidirectional encoder, and a causal decoder that attends to it.

mod stack;

use std::iter::repeat;
use std::ops::Range;

use candle_core::Tensor;
use serde::Deserialize;

use super::require;
use crate::generate::Decoder;
use crate::layers::{Block, Embedding, Keys, Linear};
use crate::ops::Dropout;
use crate::{Batch, Cache, Result, Scope, select_rows};
pub use stack::BartEncoder;
use stack::Stack;

#[derive(Deserialize)]
struct Config {
    vocab_size: usize,
    d_model: usize,
    max_position_embeddings: usize,
    encoder_layers: usize,
    encoder_ffn_dim: usize,
    encoder_attention_heads: usize,
    decoder_layers: usize,
    decoder_ffn_dim: usize,
    decoder_attention_heads: usize,
    activation_function: String,
    #[serde(default)]
    scale_embedding: bool,
    #[serde(flatten)]
    tokens: BartTokens,
}

/// The ids that frame BART's sequences.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct BartTokens {
    /// Opens a text.
    #[serde(rename = "bos_token_id")]
    pub begin: u32,
    /// Closes a text.
    #[serde(rename = "eos_token_id")]
    pub end: u32,
    /// The decoder's first input.
    #[serde(rename = "decoder_start_token_id")]
    pub decoder_start: u32,
}

impl Config {
    fn read(scope: &Scope) -> Result<Self> {
        let config: Self = scope.backbone.config(&["bart"])?;
        require(
            scope,
            config.activation_function == "gelu",
            "activation_function",
        )?;
        require(scope, !config.scale_embedding, "scale_embedding")?;
        Ok(config)
    }
}

/// An encoder-decoder language model.
pub struct Bart {
    shared: Embedding,
    encoder: Stack,
    decoder: Stack,
    lm_head: Linear,
    config: Config,
}

impl Bart {
    /// Loads the encoder and the decoder.
    pub fn load(scope: &Scope) -> Result<Self> {
        Self::load_writing(scope, None)
    }

    /// Like [`Self::load`]. Given `outputs`, there is a logit for each of those tokens alone, in
    /// their order, and the output layer does not train.
    pub fn load_writing(scope: &Scope, outputs: Option<&[u32]>) -> Result<Self> {
        let config = Config::read(scope)?;
        let (vocabulary, width) = (config.vocab_size, config.d_model);
        // A checkpoint keeps one of the tied copies of the embedding.
        let shared = (["shared", "decoder.embed_tokens"].into_iter())
            .find(|name| scope.backbone.contains(&format!("{name}.weight")))
            .unwrap_or("shared");
        let bias = (scope.backbone.contains("final_logits_bias"))
            .then(|| -> Result<_> {
                Ok(scope
                    .tensor("final_logits_bias", &[1, vocabulary])?
                    .squeeze(0)?)
            })
            .transpose()?;
        let words = Embedding::words(&scope.at(shared), vocabulary, width)?;
        let lm_head = match outputs {
            None => Linear::without_adapter(&scope.at(shared), width, vocabulary, bias)?,
            Some(ids) => {
                let bias = bias.map(|bias| select_rows(&bias, ids)).transpose()?;
                Linear::constant(scope.backbone, words.forward(ids)?, bias)?
            }
        };
        Ok(Self {
            shared: words,
            encoder: Stack::encoder(scope, &config)?,
            decoder: Stack::decoder(scope, &config)?,
            lm_head,
            config,
        })
    }

    /// Its special token ids.
    pub fn tokens(&self) -> BartTokens {
        self.config.tokens
    }

    /// The size of a state.
    pub fn width(&self) -> usize {
        self.config.d_model
    }

    /// The input vectors of `ids`, `[ids, width]`.
    pub fn token_vectors(&self, ids: &[u32]) -> Result<Tensor> {
        self.shared.forward(ids)
    }

    /// Adds tokens that the model can read but not write, with `vectors: [tokens, width]`.
    /// Returns the id of the first.
    pub fn add_tokens(&mut self, vectors: Tensor) -> Result<u32> {
        self.shared.add(vectors)
    }

    fn embed(&self, batch: &Batch) -> Result<Tensor> {
        let vectors = self.shared.forward(batch.ids())?;
        Ok(match batch.added() {
            Some(added) => (vectors + added)?,
            None => vectors,
        })
    }

    /// The encoder's states, `[tokens, width]`.
    pub fn encode(&self, batch: &Batch, dropout: &Dropout) -> Result<Tensor> {
        self.encoder.forward(&self.embed(batch)?, batch, dropout)
    }

    /// The decoder's states when it has no encoder to attend to.
    pub fn decode_alone(&self, batch: &Batch) -> Result<Tensor> {
        self.decoder
            .forward(&self.embed(batch)?, batch, &Dropout::off())
    }

    /// The decoder's states for whole sequences, `[tokens, width]`. Each sequence attends to its
    /// range of `rows` of `memory`.
    pub fn decode(
        &self,
        batch: &Batch,
        memory: &Tensor,
        rows: &[Range<usize>],
        dropout: &Dropout,
    ) -> Result<Tensor> {
        let x = self.decoder.embed(&self.embed(batch)?, batch, repeat(0))?;
        self.decoder.layers.iter().try_fold(x, |x, layer| {
            layer.forward(
                &x,
                batch,
                Keys::Own,
                Some(Keys::Memory(memory, rows)),
                dropout,
            )
        })
    }

    /// A cache for each range of `rows` of `memory`, from which decoding can start.
    pub fn start(&self, memory: &Tensor, rows: &[Range<usize>]) -> Result<Vec<Cache>> {
        let mut caches = vec![Cache::new(self.decoder.layers.len()); rows.len()];
        for (index, cross) in self
            .decoder
            .layers
            .iter()
            .filter_map(Block::cross_attention)
            .enumerate()
        {
            let mut pages: Vec<_> = caches
                .iter_mut()
                .map(|cache| &mut cache.layers[index].memory)
                .collect();
            cross.remember(memory, rows, &mut pages, None)?;
        }
        Ok(caches)
    }

    /// The decoder's states for tokens that follow those in each sequence's cache.
    pub fn extend(&self, batch: &Batch, caches: &mut [Cache]) -> Result<Tensor> {
        Ok(self.extend_showing(batch, caches, 0)?.1)
    }

    /// Like [`Self::extend`], and first gives the states that entered the `top` layers.
    pub fn extend_showing(
        &self,
        batch: &Batch,
        caches: &mut [Cache],
        top: usize,
    ) -> Result<(Tensor, Tensor)> {
        let before = caches.iter().map(Cache::tokens);
        let x = self.decoder.embed(&self.embed(batch)?, batch, before)?;
        let top = self.top(top);
        let entering = self.through(0..top.start, x, batch, caches)?;
        let states = self.through(top, entering.clone(), batch, caches)?;
        batch.count_into(caches);
        Ok((entering, states))
    }

    /// The states that the `top` layers would give if one more row of `entering` followed each cache.
    pub fn try_top(&self, entering: &Tensor, caches: &[Cache], top: usize) -> Result<Tensor> {
        let batch = Batch::of_lengths(caches.iter().map(|_| 1));
        self.through(
            self.top(top),
            entering.clone(),
            &batch,
            &mut caches.to_vec(),
        )
    }

    fn top(&self, count: usize) -> Range<usize> {
        let layers = self.decoder.layers.len();
        layers.saturating_sub(count)..layers
    }

    fn through(
        &self,
        layers: Range<usize>,
        mut x: Tensor,
        batch: &Batch,
        caches: &mut [Cache],
    ) -> Result<Tensor> {
        for index in layers {
            let layers = caches.iter_mut().map(|cache| &mut cache.layers[index]);
            let (own, memory) = layers
                .map(|cache| (&mut cache.own, &mut cache.memory))
                .unzip();
            x = self.decoder.layers[index].forward(
                &x,
                batch,
                Keys::Growing(own),
                Some(Keys::Remembered(memory)),
                &Dropout::off(),
            )?;
        }
        Ok(x)
    }

    /// The output layer, from states to logits.
    pub fn lm_head(&self) -> &Linear {
        &self.lm_head
    }
}

impl Decoder for Bart {
    type State = Cache;

    fn next_logits(&self, batch: &Batch, caches: &mut [Cache]) -> Result<Vec<Vec<f32>>> {
        super::last_logits(&self.lm_head, batch, || self.extend(batch, caches))
    }
}
