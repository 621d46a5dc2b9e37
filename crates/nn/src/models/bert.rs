//! BERT (Devlin et al. 2019) and RoBERTa (Liu et al. 2019), which differ only in where their
//! positions start. MiniLM is a small BERT.

use std::iter::repeat;

use candle_core::Tensor;
use serde::Deserialize;

use super::require;
use crate::layers::{Block, BlockNames, BlockShape, Embedding, Norm};
use crate::ops::Dropout;
use crate::{Batch, Result, Scope};

const NAMES: BlockNames = BlockNames {
    projections: ["self.query", "self.key", "self.value", "output.dense"],
    attention: ["attention", "attention.output.LayerNorm"],
    cross: None,
    feed_forward: ["intermediate.dense", "output.dense", "output.LayerNorm"],
};

#[derive(Deserialize)]
struct Config {
    model_type: String,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    type_vocab_size: usize,
    layer_norm_eps: f32,
    hidden_act: String,
    pad_token_id: u32,
    position_embedding_type: Option<String>,
}

/// A bidirectional encoder.
pub struct Bert {
    word_embeddings: Embedding,
    position_embeddings: Embedding,
    token_type_embeddings: Embedding,
    layer_norm: Norm,
    layers: Vec<Block>,
    first_position: u32,
    max_tokens: usize,
    width: usize,
}

impl Bert {
    /// Loads every layer.
    pub fn load(scope: &Scope) -> Result<Self> {
        Self::load_lower(scope, usize::MAX)
    }

    /// Loads no more than the lowest `layers`.
    pub fn load_lower(scope: &Scope, layers: usize) -> Result<Self> {
        let config: Config = scope.backbone.config(&["bert", "roberta"])?;
        require(scope, config.hidden_act == "gelu", "hidden_act")?;
        let absolute = config
            .position_embedding_type
            .is_none_or(|kind| kind == "absolute");
        require(scope, absolute, "position_embedding_type")?;
        let shape = BlockShape {
            width: config.hidden_size,
            inner: config.intermediate_size,
            heads: config.num_attention_heads,
            eps: config.layer_norm_eps,
        };
        let embeddings = scope.at("embeddings");
        let table = |name, rows| Embedding::load(&embeddings.at(name), rows, shape.width);
        let first_position = if config.model_type == "roberta" {
            config.pad_token_id + 1
        } else {
            0
        };
        let layers = layers.min(config.num_hidden_layers);
        Ok(Self {
            word_embeddings: Embedding::words(
                &embeddings.at("word_embeddings"),
                config.vocab_size,
                shape.width,
            )?,
            position_embeddings: table("position_embeddings", config.max_position_embeddings)?,
            token_type_embeddings: table("token_type_embeddings", config.type_vocab_size)?,
            layer_norm: Norm::layer(&embeddings.at("LayerNorm"), shape.width, shape.eps)?,
            layers: scope
                .at("encoder.layer")
                .layers(layers, |at| Block::load(at, &NAMES, shape))?,
            first_position,
            width: shape.width,
            max_tokens: config
                .max_position_embeddings
                .saturating_sub(first_position as usize),
        })
    }

    /// The size of a state.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The longest sequence that it reads.
    pub fn max_tokens(&self) -> usize {
        self.max_tokens
    }

    /// The top layer's states, `[tokens, width]`.
    pub fn forward(&self, batch: &Batch, dropout: &Dropout) -> Result<Tensor> {
        let mut positions = batch.positions(repeat(0), self.max_tokens)?;
        positions
            .iter_mut()
            .for_each(|position| *position += self.first_position);
        let x = (self.word_embeddings.forward(batch.ids())?)
            .broadcast_add(&self.token_type_embeddings.forward(&[0])?)?
            .add(&self.position_embeddings.forward(&positions)?)?;
        let x = self.layer_norm.forward(&x)?;
        Block::forward_all(&self.layers, x, batch, dropout)
    }
}
