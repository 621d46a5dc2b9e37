//! Turns read conversations into replies: chooses strategies, draws samples and ranks them.

use hearken_dialogue::{Strategy, Turn};
use hearken_nn::Result;
use hearken_nn::generate::Prompt;

use super::agreement::agreement;
use super::write::{Decoding, write};
use super::{Network, Prepared};
use crate::choice::{Setting, allowed};
use crate::vectors::{blend, highest};
use crate::{Alternative, Knowledge, Model, Reply, ReplyOptions, guard};

/// What some samples of one strategy gain in rank, for the conversation of that index.
pub(crate) type Fit<'a> = &'a (dyn Fn(usize, Strategy, &[&str]) -> Result<Vec<f32>> + Sync);

/// How one model speaks on one occasion.
pub(crate) struct Speech<'a> {
    pub model: Model,
    pub network: &'a Network,
    pub decoding: Decoding,
    pub fit: Option<Fit<'a>>,
    pub options: &'a ReplyOptions,
    pub setting: Setting,
}

impl Speech<'_> {
    /// A reply to each history: the best of its samples. Further candidates take the next likeliest
    /// strategies, and have one sample each.
    pub(crate) fn replies(&self, histories: &[&[Turn]], prepared: &Prepared) -> Result<Vec<Reply>> {
        let (layout, options) = (&self.network.layout, self.options);
        let readings = self.network.read(&prepared.memory)?;
        let draws = options.beams.is_none() && options.temperature != Some(0.0);
        let samples = if draws {
            options.samples.unwrap_or(self.decoding.samples)
        } else {
            1
        };
        let others = options.candidates.unwrap_or(1) - 1;
        let seed = options.seed.unwrap_or_else(rand::random);

        let (mut strategies, mut prompts) = (Vec::new(), Vec::new());
        for ((history, context), reading) in histories.iter().zip(&prepared.contexts).zip(&readings)
        {
            let choices = match options.strategy {
                Some(strategy) => vec![strategy],
                None => allowed(&reading.strategies, history, self.setting),
            };
            // Draws depend on the context, so one seed does not make every turn draw alike.
            let seed = context.tokens.iter().fold(seed, |seed, &token| {
                seed.wrapping_mul(0x0100_0000_01b3)
                    .wrapping_add(token.into())
            });
            let first = std::iter::repeat_n(choices[0], samples);
            let further = choices.into_iter().cycle().skip(1).take(others);
            for (strategy, index) in first.chain(further).zip(0..) {
                let prompt = Prompt {
                    state: reading.cache.clone(),
                    tokens: vec![layout.strategy(strategy)],
                };
                prompts.push((prompt, seed.wrapping_add(index)));
                strategies.push(strategy);
            }
        }

        let candidate = |(tokens, &strategy): (Vec<u32>, &Strategy)| {
            Ok(Alternative {
                text: layout.tokenizer.decode(&tokens)?.trim().to_owned(),
                strategy: Some(strategy),
                cut_off: tokens.last() != Some(&layout.frame.end),
            })
        };
        let written = write(self.network, prompts, options, self.decoding)?
            .into_iter()
            .zip(&strategies);
        let written = written.map(candidate).collect::<Result<Vec<_>>>()?;
        let reply = |(index, written): (usize, &[Alternative])| {
            let (drawn, further) = written.split_at(samples);
            let best = self.best(
                index,
                histories[index],
                strategies[index * written.len()],
                drawn,
            )?;
            let is_new =
                |&at: &usize| further[at] != *best && !further[..at].contains(&further[at]);
            Ok(Reply {
                id: None,
                model: self.model,
                text: best.text.clone(),
                strategy: best.strategy,
                strategies: readings[index].strategies.clone(),
                alternatives: (0..others)
                    .filter(is_new)
                    .map(|at| further[at].clone())
                    .collect(),
                knowledge: Knowledge::default(),
                turns_left_out: prepared.contexts[index].turns_left_out,
                cut_off: best.cut_off,
                refers: false,
            })
        };
        written
            .chunks(samples + others)
            .enumerate()
            .map(reply)
            .collect()
    }

    /// The sample that ranks first, of those that ended and may be shown if there are any.
    fn best<'s>(
        &self,
        index: usize,
        history: &[Turn],
        strategy: Strategy,
        samples: &'s [Alternative],
    ) -> Result<&'s Alternative> {
        let texts: Vec<_> = samples.iter().map(|sample| sample.text.as_str()).collect();
        let mut scores = agreement(&texts);
        if let Some(fit) = self.fit.filter(|_| samples.len() > 1) {
            scores = blend(&scores, 1.0, &fit(index, strategy, &texts)?);
        }
        let shown = |text| self.setting == Setting::Evaluation || guard::is_fit(text, history);
        let ranked = highest(&scores, scores.len())
            .into_iter()
            .map(|place| &samples[place]);
        Ok(ranked
            .min_by_key(|sample| (!shown(&sample.text), sample.cut_off))
            .expect("there is a sample"))
    }
}
