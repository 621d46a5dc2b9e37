//! Llama (Touvron et al. 2023), the architecture of SmolLM2: a causal decoder with RMS norms before
//! each branch, rotary positions, grouped-query attention and a gated feed-forward layer.

mod gguf;

use candle_core::Tensor;
use serde::Deserialize;

use super::require;
use crate::generate::Decoder;
use crate::layers::{Attention, Embedding, Keys, Linear, Norm};
use crate::ops::{Dropout, Heads, Rotation, residual, swiglu};
use crate::{Batch, Cache, Result, Scope};

#[derive(Deserialize)]
struct Config {
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    rms_norm_eps: f32,
    hidden_act: String,
    #[serde(default)]
    tie_word_embeddings: bool,
    rope_theta: Option<f32>,
    #[serde(alias = "rope_scaling")]
    rope_parameters: Option<RopeParameters>,
}

#[derive(Deserialize)]
struct RopeParameters {
    #[serde(alias = "type")]
    rope_type: String,
    rope_theta: Option<f32>,
}

impl Config {
    fn read(scope: &Scope) -> Result<Self> {
        let config: Self = scope.backbone.config(&["llama"])?;
        require(scope, config.hidden_act == "silu", "hidden_act")?;
        let rope = config.rope_parameters.as_ref();
        require(
            scope,
            rope.is_none_or(|rope| rope.rope_type == "default"),
            "rope_type",
        )?;
        Ok(config)
    }

    fn heads(&self) -> Heads {
        let query = self.num_attention_heads;
        Heads {
            query,
            key: self.num_key_value_heads.unwrap_or(query),
            size: self
                .head_dim
                .or(self.hidden_size.checked_div(query))
                .unwrap_or(0),
        }
    }

    fn rope_theta(&self) -> f32 {
        let own = self
            .rope_parameters
            .as_ref()
            .and_then(|rope| rope.rope_theta);
        own.or(self.rope_theta).unwrap_or(1e4)
    }
}

struct Layer {
    input_layernorm: Norm,
    self_attn: Attention,
    post_attention_layernorm: Norm,
    gate_proj: Linear,
    up_proj: Linear,
    down_proj: Linear,
}

impl Layer {
    fn load(scope: &Scope, config: &Config, heads: Heads) -> Result<Self> {
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let norm = |name| Norm::rms(&scope.at(name), width, config.rms_norm_eps);
        let projections = ["q_proj", "k_proj", "v_proj", "o_proj"];
        Ok(Self {
            input_layernorm: norm("input_layernorm")?,
            self_attn: Attention::load(&scope.at("self_attn"), projections, width, heads, true)?,
            post_attention_layernorm: norm("post_attention_layernorm")?,
            gate_proj: Linear::load(&scope.at("mlp.gate_proj"), width, inner)?,
            up_proj: Linear::load(&scope.at("mlp.up_proj"), width, inner)?,
            down_proj: Linear::load(&scope.at("mlp.down_proj"), inner, width)?,
        })
    }

    fn forward(
        &self,
        x: &Tensor,
        batch: &Batch,
        keys: Keys,
        rotation: &Rotation,
        dropout: &Dropout,
    ) -> Result<Tensor> {
        let normed = self.input_layernorm.forward(x)?;
        let x = residual(
            x,
            &self
                .self_attn
                .forward(&normed, batch, keys, Some(rotation))?,
            dropout,
        )?;
        let normed = self.post_attention_layernorm.forward(&x)?;
        let gated = swiglu(
            &self.gate_proj.forward(&normed)?,
            &self.up_proj.forward(&normed)?,
        )?;
        Ok(residual(&x, &self.down_proj.forward(&gated)?, dropout)?)
    }
}

/// A decoder-only language model.
pub struct Llama {
    embed_tokens: Embedding,
    layers: Vec<Layer>,
    norm: Norm,
    lm_head: Linear,
    head_size: usize,
    rope_theta: f32,
    max_tokens: usize,
}

impl Llama {
    /// Loads every layer.
    pub fn load(scope: &Scope) -> Result<Self> {
        let config = Config::read(scope)?;
        let (vocabulary, width, heads) = (config.vocab_size, config.hidden_size, config.heads());
        let lm_head = if config.tie_word_embeddings {
            "embed_tokens"
        } else {
            "lm_head"
        };
        Ok(Self {
            embed_tokens: Embedding::words(&scope.at("embed_tokens"), vocabulary, width)?,
            layers: (scope.at("layers")).layers(config.num_hidden_layers, |at| {
                Layer::load(at, &config, heads)
            })?,
            norm: Norm::rms(&scope.at("norm"), width, config.rms_norm_eps)?,
            lm_head: Linear::without_adapter(&scope.at(lm_head), width, vocabulary, None)?,
            head_size: heads.size,
            rope_theta: config.rope_theta(),
            max_tokens: config.max_position_embeddings,
        })
    }

    fn embed(
        &self,
        batch: &Batch,
        before: impl IntoIterator<Item = usize>,
    ) -> Result<(Tensor, Rotation)> {
        let positions = batch.positions(before, self.max_tokens)?;
        let rotation = Rotation::new(&positions, self.head_size, self.rope_theta);
        Ok((self.embed_tokens.forward(batch.ids())?, rotation))
    }

    /// The final states of whole sequences, `[tokens, width]`.
    pub fn forward(&self, batch: &Batch, dropout: &Dropout) -> Result<Tensor> {
        let (mut x, rotation) = self.embed(batch, batch.stem_lengths())?;
        for layer in &self.layers {
            x = layer.forward(&x, batch, Keys::Own, &rotation, dropout)?;
        }
        self.norm.forward(&x)
    }

    /// The cache of a sequence that has not begun.
    pub fn start(&self) -> Cache {
        Cache::new(self.layers.len())
    }

    /// The final states of tokens that follow those in each sequence's cache.
    pub fn extend(&self, batch: &Batch, caches: &mut [Cache]) -> Result<Tensor> {
        let (mut x, rotation) = self.embed(batch, caches.iter().map(Cache::tokens))?;
        for (index, layer) in self.layers.iter().enumerate() {
            let pages = caches
                .iter_mut()
                .map(|cache| &mut cache.layers[index].own)
                .collect();
            x = layer.forward(&x, batch, Keys::Growing(pages), &rotation, &Dropout::off())?;
        }
        batch.count_into(caches);
        self.norm.forward(&x)
    }

    /// The output layer, from states to logits.
    pub fn lm_head(&self) -> &Linear {
        &self.lm_head
    }
}

impl Decoder for Llama {
    type State = Cache;

    fn next_logits(&self, batch: &Batch, caches: &mut [Cache]) -> Result<Vec<Vec<f32>>> {
        super::last_logits(&self.lm_head, batch, || self.extend(batch, caches))
    }
}
