//! Sentence-BERT (Reimers and Gurevych 2019): one vector of length 1 for a text.

use hearken_nn::{
    Backbone, Batch, Bert, Device, Dropout, Params, Result, Scope, Storage, Tokenizer, Tuning,
    WeightFile, on_pool,
};
use rayon::prelude::*;

use crate::recent::Recent;
use crate::text::{ending, spaced};
use crate::vectors::{matrix, normalised};

/// It reads this many tokens, from the end of a text.
const TOKENS: usize = 128;
/// Texts that share a forward pass.
const TOGETHER: usize = 24;
const KEPT: &str = "vectors";

/// Texts' vectors, in their order.
pub type Vectors = Vec<Vec<f32>>;

/// A frozen sentence encoder.
pub struct Sentences {
    bert: Bert,
    tokenizer: Tokenizer,
    device: Device,
    name: String,
    fingerprint: Option<String>,
    recent: Recent<Vec<f32>>,
}

impl Sentences {
    /// The encoder of `backbone`, which is called `name`.
    pub fn load(backbone: &Backbone, name: &str) -> Result<Self> {
        Ok(Self {
            bert: Bert::load(&Scope::new(backbone, &Params::none(), Tuning::Frozen))?,
            tokenizer: backbone.tokenizer()?,
            device: backbone.device().clone(),
            name: name.into(),
            fingerprint: backbone.fingerprint(),
            recent: Recent::default(),
        })
    }

    /// The size of a vector.
    pub fn width(&self) -> usize {
        self.bert.width()
    }

    /// Where its tensors live.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The name of its backbone.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A text that occurs several times, or did so lately, is read once.
    pub fn encode(&self, texts: &[&str]) -> Result<Vectors> {
        self.recent.each(texts, |new| {
            let parts = new.par_chunks(TOGETHER).map(|texts| self.pool(texts));
            Ok(on_pool(|| parts.collect::<Result<Vec<_>>>())?.concat())
        })
    }

    /// [`Self::encode`] through a file in the cache folder, for public text that is read on every
    /// start. Never give it a person's messages. Without a usable cache it is only slower.
    pub fn encode_public(&self, texts: &[&str]) -> Result<Vectors> {
        if self.fingerprint.is_none() {
            return self.encode(texts);
        }
        let key = serde_json::json!([self.fingerprint, TOKENS, texts]).to_string();
        let file = format!(
            "{}.safetensors",
            &hearken_files::sha256_hex(key.as_bytes())[..32]
        );
        let path = hearken_files::cache_dir().map(|cache| cache.join(KEPT).join(file));
        let kept = (path.iter())
            .find_map(|path| WeightFile::<String>::read(path).ok()?.tensors.remove(KEPT));
        if let Some(vectors) = kept {
            return Ok(vectors.to_vec2()?);
        }
        let vectors = self.encode(texts)?;
        if let (Ok(path), false) = (path, vectors.is_empty()) {
            let tensors = [(KEPT.into(), matrix(&vectors, &Device::Cpu)?)].into();
            let _ = WeightFile {
                about: &self.name,
                tensors,
            }
            .write(&path, Storage::F32);
        }
        Ok(vectors)
    }

    /// [`Self::encode_public`] for texts that are `public`, and otherwise [`Self::encode`].
    #[cfg(feature = "internals")]
    pub fn encode_as(&self, public: bool, texts: &[&str]) -> Result<Vectors> {
        if public {
            self.encode_public(texts)
        } else {
            self.encode(texts)
        }
    }

    fn pool(&self, texts: &[&str]) -> Result<Vectors> {
        let limit = TOKENS.min(self.bert.max_tokens());
        let tokens = |text: &&str| {
            let mut tokens = self.tokenizer.encode_framed(&spaced(ending(text)))?;
            // The opening token stays.
            if tokens.len() > limit {
                tokens.drain(1..=tokens.len() - limit);
            }
            Ok(tokens)
        };
        let batch = Batch::new(texts.iter().map(tokens).collect::<Result<Vec<_>>>()?);
        let states: Vec<f32> = self
            .bert
            .forward(&batch, &Dropout::off())?
            .flatten_all()?
            .to_vec1()?;
        let width = self.width();
        let mean = |rows: &std::ops::Range<usize>| {
            let mut sum = vec![0.0; width];
            for state in states[rows.start * width..rows.end * width].chunks(width) {
                sum.iter_mut().zip(state).for_each(|(sum, x)| *sum += x);
            }
            normalised(sum)
        };
        Ok(batch.rows().iter().map(mean).collect())
    }
}
