//! GREEN eq. 10: COMET (Bosselut et al. 2019), as a BART adapter that is trained on ATOMIC.
//!
//! ```text
//! encoder: <s> text </s>
//! decoder: </s> [relation] inference </s>
//! ```
//!
//! The output layer covers only the tokens of the training inferences, a small part of BART's.

use hearken_nn::generate::{BeamSearch, Decoder, MinTokens, Prompt, Stop};
use hearken_nn::{
    Backbone, Bart, Batch, Cache, Dropout, Error, Init, Params, Result, Scope, Tensor, Tokenizer,
    Tuning, on_pool, select_rows,
};
use rayon::prelude::*;

use crate::Inferences;
use crate::guard::mentions_harm;
use crate::shelf::Shelf;
use crate::text::{ending, spaced};

/// The training stage that makes its weights.
pub const STAGE: &str = "commonsense";
/// The tensor that lists the tokens it can write, in rising order.
pub const VOCABULARY: &str = "vocabulary";
/// The words that the relations' markers start from, in the order of eq. 11.
pub const RELATIONS: [&str; 4] = ["intent", "need", "effect", "want"];
/// The longest inference that it is trained on, without its end.
pub const MAX_INFERENCE_TOKENS: usize = 7;

const INFERENCES: usize = 5;
/// The beams of a second search, where the first found an inference that mentions harm.
const SPARE_BEAMS: usize = 16;
/// It reads this many tokens, from the end of a text.
const TEXT_TOKENS: usize = 56;
/// Texts whose searches share a batch.
const TOGETHER: usize = 4;

/// Infers what lies behind a message and what follows from it.
pub struct Commonsense {
    bart: Bart,
    tokenizer: Tokenizer,
    vocabulary: Vec<u32>,
    first_marker: u32,
    sha256: Option<String>,
}

/// An inference whose likelihood is wanted.
pub struct Tail<'a> {
    /// The index of its text.
    pub head: usize,
    /// An index of [`RELATIONS`].
    pub relation: usize,
    /// Its tokens, from [`tokens`]. Each has to be in the vocabulary.
    pub tokens: &'a [u32],
}

/// The tokens of a text or an inference.
pub fn tokens(tokenizer: &Tokenizer, text: &str) -> Result<Vec<u32>> {
    let mut tokens = tokenizer.encode(&spaced(ending(text)))?;
    Ok(tokens.split_off(tokens.len().saturating_sub(TEXT_TOKENS)))
}

/// Whether no inference mentions harm.
pub fn is_harmless(inferences: &Inferences) -> bool {
    inferences
        .by_relation()
        .flat_map(|(_, list)| list)
        .all(|inference| !mentions_harm(inference))
}

impl Commonsense {
    /// Builds the network from `params`. `vocabulary` is the tensor [`VOCABULARY`].
    pub fn load(
        backbone: &Backbone,
        params: &Params,
        tuning: Tuning,
        vocabulary: &Tensor,
    ) -> Result<Self> {
        let vocabulary: Vec<u32> = (vocabulary.to_vec1::<f32>()?.into_iter())
            .map(|id| id as u32)
            .collect();
        let mut bart =
            Bart::load_writing(&Scope::new(backbone, params, tuning), Some(&vocabulary))?;
        let tokenizer = backbone.tokenizer()?;
        let start = |word| Ok(bart.token_vectors(&tokens(&tokenizer, word)?)?.mean(0)?);
        let start = RELATIONS.into_iter().map(start);
        let start = Tensor::stack(&start.collect::<Result<Vec<_>>>()?, 0)?;
        let markers = params.get("markers", start.dims(), Init::Copy(start.clone()))?;
        Ok(Self {
            first_marker: bart.add_tokens(markers)?,
            bart,
            tokenizer,
            vocabulary,
            sha256: None,
        })
    }

    /// Takes the weights of the stage `commonsense`.
    pub fn take(shelf: &mut Shelf) -> Result<Self> {
        shelf.take(STAGE)?.build(|stage| {
            let vocabulary = stage.params.tensors().remove(VOCABULARY);
            let vocabulary = vocabulary
                .ok_or_else(|| Error::Invalid(format!("the weights lack {VOCABULARY}")))?;
            let network = Self::load(
                &stage.backbone,
                &stage.params,
                stage.recipe.tuning,
                &vocabulary,
            )?;
            Ok(Self {
                sha256: stage.fingerprint(),
                ..network
            })
        })
    }

    /// The hash of its weights and backbone, if its inferences may be cached under it.
    pub fn sha256(&self) -> Option<&str> {
        self.sha256.as_deref()
    }

    /// Where a token's logit is.
    fn output(&self, token: u32) -> Result<u32> {
        let place = self.vocabulary.binary_search(&token);
        let missing = |_| Error::Invalid(format!("token {token} is not in the vocabulary"));
        Ok(place.map_err(missing)? as u32)
    }

    fn opening(&self, relation: usize) -> [u32; 2] {
        let marker = self.first_marker + relation as u32;
        [self.bart.tokens().decoder_start, marker]
    }

    fn encode(&self, heads: &[&[u32]], dropout: &Dropout) -> Result<(Batch, Tensor)> {
        let frame = self.bart.tokens();
        let framed = |head: &&[u32]| [&[frame.begin], *head, &[frame.end]].concat();
        let batch = Batch::new(heads.iter().map(framed));
        let states = self.bart.encode(&batch, dropout)?;
        Ok((batch, states))
    }

    /// The negative log-likelihood of each tail's tokens and then its end, all in a row.
    pub fn losses(&self, heads: &[&[u32]], tails: &[Tail], dropout: &Dropout) -> Result<Tensor> {
        let (heads, memory) = self.encode(heads, dropout)?;
        let rows: Vec<_> = (tails.iter())
            .map(|tail| heads.rows()[tail.head].clone())
            .collect();
        let input = |tail: &Tail| [&self.opening(tail.relation), tail.tokens].concat();
        let inputs = Batch::new(tails.iter().map(input));
        let states = self.bart.decode(&inputs, &memory, &rows, dropout)?;
        let writing: Vec<u32> = (inputs.rows().iter())
            .flat_map(|rows| rows.start as u32 + 1..rows.end as u32)
            .collect();
        let end = self.bart.tokens().end;
        let next = (tails.iter())
            .flat_map(|tail| tail.tokens.iter().copied().chain([end]))
            .map(|token| self.output(token))
            .collect::<Result<Vec<_>>>()?;
        let states = select_rows(&states, &writing)?;
        self.bart.lm_head().losses(&states, &next)
    }

    /// The five likeliest inferences of each relation, for each text. None mentions harm: it was
    /// trained on no such inference, but can put one together from harmless words.
    pub fn infer(&self, texts: &[&str]) -> Result<Vec<Inferences>> {
        let parts = texts
            .par_chunks(TOGETHER)
            .map(|texts| self.search(texts, INFERENCES));
        let found = on_pool(|| parts.collect::<Result<Vec<_>>>())?.concat();
        let screened = |(found, text): (Inferences, &&str)| {
            if is_harmless(&found) {
                return Ok(found);
            }
            let mut found = self.search(&[text], SPARE_BEAMS)?.remove(0);
            for list in [
                &mut found.intent,
                &mut found.need,
                &mut found.effect,
                &mut found.want,
            ] {
                list.retain(|inference| !mentions_harm(inference));
                list.truncate(INFERENCES);
            }
            Ok(found)
        };
        found.into_iter().zip(texts).map(screened).collect()
    }

    fn search(&self, texts: &[&str], beams: usize) -> Result<Vec<Inferences>> {
        let heads = texts.iter().map(|text| tokens(&self.tokenizer, text));
        let heads = heads.collect::<Result<Vec<_>>>()?;
        let heads: Vec<_> = heads.iter().map(Vec::as_slice).collect();
        let (heads, memory) = self.encode(&heads, &Dropout::off())?;
        let stop = Stop {
            token: self.output(self.bart.tokens().end)?,
            max_tokens: MAX_INFERENCE_TOKENS + 2,
        };
        let mut caches = self.bart.start(&memory, heads.rows())?;
        let starts = Batch::new(texts.iter().map(|_| [self.bart.tokens().decoder_start]));
        self.bart.extend(&starts, &mut caches)?;
        let search = |(cache, relation): (&Cache, usize)| {
            let prompt = Prompt {
                state: cache.clone(),
                tokens: vec![(self.vocabulary.len() + relation) as u32],
            };
            let not_empty = MinTokens {
                stop: stop.token,
                count: 1,
            };
            BeamSearch::new(self, prompt, beams, not_empty, stop)
        };
        let searches = (caches.iter())
            .flat_map(|cache| (0..RELATIONS.len()).map(move |relation| (cache, relation)))
            .map(search);
        let text = |(outputs, _): &(Vec<u32>, f32)| {
            let tokens: Vec<_> = outputs.iter().map(|&output| self.token(output)).collect();
            Ok(self.tokenizer.decode(&tokens)?.trim().to_owned())
        };
        let inferences = |found: &[Vec<(Vec<u32>, f32)>]| {
            let relation = |index: usize| found[index].iter().map(text).collect::<Result<_>>();
            Ok(Inferences {
                intent: relation(0)?,
                need: relation(1)?,
                effect: relation(2)?,
                want: relation(3)?,
            })
        };
        let found = BeamSearch::finish_together(searches.collect())?;
        found.chunks(RELATIONS.len()).map(inferences).collect()
    }

    /// BART's id for a place among the logits, or for a relation's place after them.
    fn token(&self, output: u32) -> u32 {
        let marker = || self.first_marker + output - self.vocabulary.len() as u32;
        (self.vocabulary.get(output as usize).copied()).unwrap_or_else(marker)
    }
}

impl Decoder for Commonsense {
    type State = Cache;

    fn next_logits(&self, batch: &Batch, caches: &mut [Cache]) -> Result<Vec<Vec<f32>>> {
        let sequences = batch.rows().iter().map(|rows| {
            let outputs = batch.ids()[rows.clone()].iter();
            outputs
                .map(|&output| self.token(output))
                .collect::<Vec<_>>()
        });
        self.bart.next_logits(&Batch::new(sequences), caches)
    }
}
