//! BART (Lewis et al. 2020): a bidirectional encoder, and a causal decoder that attends to it.

use std::iter::repeat;
use std::ops::Range;

use candle_core::Tensor;
use serde::Deserialize;

use super::require;
use crate::generate::Decoder;
use crate::layers::{Block, BlockNames, BlockShape, Embedding, Keys, Linear, Norm};
use crate::ops::Dropout;
use crate::{Batch, Cache, Result, Scope, select_rows};

const ENCODER: BlockNames = BlockNames {
    projections: ["q_proj", "k_proj", "v_proj", "out_proj"],
    attention: ["self_attn", "self_attn_layer_norm"],
    cross: None,
    feed_forward: ["fc1", "fc2", "final_layer_norm"],
};
const DECODER: BlockNames = BlockNames {
    cross: Some(["encoder_attn", "encoder_attn_layer_norm"]),
    ..ENCODER
};

/// Unused rows at the top of a position table.
const POSITION_OFFSET: usize = 2;
const EPS: f32 = 1e-5;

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

/// The encoder or the decoder.
struct Stack {
    embed_positions: Embedding,
    layernorm_embedding: Norm,
    layers: Vec<Block>,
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
        let config: Config = scope.backbone.config(&["bart"])?;
        require(
            scope,
            config.activation_function == "gelu",
            "activation_function",
        )?;
        require(scope, !config.scale_embedding, "scale_embedding")?;
        let (vocabulary, width) = (config.vocab_size, config.d_model);
        let stack = |name, names, layers, inner, heads| -> Result<Stack> {
            let (scope, shape) = (
                scope.at(name),
                BlockShape {
                    width,
                    inner,
                    heads,
                    eps: EPS,
                },
            );
            let positions = config.max_position_embeddings + POSITION_OFFSET;
            Ok(Stack {
                embed_positions: Embedding::load(&scope.at("embed_positions"), positions, width)?,
                layernorm_embedding: Norm::layer(&scope.at("layernorm_embedding"), width, EPS)?,
                layers: scope
                    .at("layers")
                    .layers(layers, |at| Block::load(at, names, shape))?,
            })
        };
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
        let lm_head = match outputs {
            None => Linear::without_adapter(&scope.at(shared), width, vocabulary, bias)?,
            Some(ids) => {
                let table = scope
                    .backbone
                    .tensor(&format!("{shared}.weight"), &[vocabulary, width])?;
                let bias = bias.map(|bias| select_rows(&bias, ids)).transpose()?;
                Linear::constant(scope.backbone, select_rows(&table, ids)?, bias)?
            }
        };
        Ok(Self {
            shared: Embedding::load(&scope.at(shared), vocabulary, width)?,
            encoder: stack(
                "encoder",
                &ENCODER,
                config.encoder_layers,
                config.encoder_ffn_dim,
                config.encoder_attention_heads,
            )?,
            decoder: stack(
                "decoder",
                &DECODER,
                config.decoder_layers,
                config.decoder_ffn_dim,
                config.decoder_attention_heads,
            )?,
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

    fn embed(
        &self,
        stack: &Stack,
        batch: &Batch,
        before: impl IntoIterator<Item = usize>,
    ) -> Result<Tensor> {
        let mut positions = batch.positions(before, self.config.max_position_embeddings)?;
        positions
            .iter_mut()
            .for_each(|position| *position += POSITION_OFFSET as u32);
        let x = (self.shared.forward(batch.ids())? + stack.embed_positions.forward(&positions)?)?;
        stack.layernorm_embedding.forward(&x)
    }

    /// The encoder's states, `[tokens, width]`.
    pub fn encode(&self, batch: &Batch, dropout: &Dropout) -> Result<Tensor> {
        let x = self.embed(&self.encoder, batch, repeat(0))?;
        (self.encoder.layers.iter()).try_fold(x, |x, layer| {
            layer.forward(&x, batch, Keys::Own, None, dropout)
        })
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
        let x = self.embed(&self.decoder, batch, repeat(0))?;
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
        let mut x = self.embed(&self.decoder, batch, caches.iter().map(Cache::tokens))?;
        for (index, layer) in self.decoder.layers.iter().enumerate() {
            let layers = caches.iter_mut().map(|cache| &mut cache.layers[index]);
            let (own, memory) = layers
                .map(|cache| (&mut cache.own, &mut cache.memory))
                .unzip();
            x = layer.forward(
                &x,
                batch,
                Keys::Growing(own),
                Some(Keys::Remembered(memory)),
                &Dropout::off(),
            )?;
        }
        batch.count_into(caches);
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
