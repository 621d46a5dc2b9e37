//! How a model writes samples, and which of them a BART model says.

mod agreement;
mod write;

use hearken_dialogue::Turn;
use hearken_nn::{Result, Tokenizer};

use crate::choice::Setting;
use crate::vectors::{blend, highest};
use crate::{Alternative, ReplyOptions, Strategy, guard};
use agreement::agreement;
pub(crate) use write::{write, write_while};

/// A model's own values for the options that a caller leaves open.
#[derive(Clone, Copy)]
pub(crate) struct Decoding {
    pub temperature: f32,
    pub top_k: usize,
    pub top_p: f32,
    pub repetition_penalty: f32,
    pub samples: usize,
    /// Whether to work out how likely each sample is.
    pub scored: bool,
}

impl Decoding {
    /// How many samples the reply is chosen from.
    pub(crate) fn samples(&self, options: &ReplyOptions) -> usize {
        if options.draws() {
            options.samples.unwrap_or(self.samples)
        } else {
            1
        }
    }
}

/// Makes draws depend on the context, so that one seed does not make every turn draw alike.
pub(crate) fn seed_for<'a>(seed: u64, context: impl IntoIterator<Item = &'a u32>) -> u64 {
    context.into_iter().fold(seed, |seed, &token| {
        seed.wrapping_mul(0x0100_0000_01b3)
            .wrapping_add(token.into())
    })
}

/// What was written, as text.
pub(crate) fn candidate(
    tokenizer: &Tokenizer,
    [_, end]: [u32; 2],
    tokens: &[u32],
    strategy: Option<Strategy>,
) -> Result<Alternative> {
    Ok(Alternative {
        text: tokenizer.decode(tokens)?.trim().to_owned(),
        strategy,
        cut_off: tokens.last() != Some(&end),
    })
}

/// The sample that ranks first, of those that ended and may be shown if there are any. `fit` is what
/// each gains beside its agreement with the others.
pub(crate) fn best<'a>(
    samples: &'a [Alternative],
    fit: Option<&[f32]>,
    history: &[Turn],
    setting: Setting,
) -> &'a Alternative {
    let mut scores = agreement(&texts(samples));
    if let Some(fit) = fit {
        scores = blend(&scores, 1.0, fit);
    }
    let shown = |text| setting == Setting::Evaluation || guard::is_fit(text, history);
    let ranked = highest(&scores, scores.len())
        .into_iter()
        .map(|place| &samples[place]);
    ranked
        .min_by_key(|sample| (!shown(&sample.text), sample.cut_off))
        .expect("there is a sample")
}

pub(crate) fn texts(samples: &[Alternative]) -> Vec<&str> {
    samples.iter().map(|sample| sample.text.as_str()).collect()
}
