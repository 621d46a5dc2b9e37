//! ResID's first phase: the two encoders learn to match dialogues with their replies, and the
//! classifier to tell a reply's strategy.

use anyhow::Result;
use hearken::internals::Recipe;
use hearken::internals::green::res_id::encoders::{Classifier, QueryEncoder, ReplyEncoder};
use hearken_nn::ops::cross_entropy;
use hearken_nn::{Device, Dropout, Params, Tensor, Tensors};

use super::examples::{Example, Items, queries};
use super::losses::contrastive;
use super::{DROPOUT, Task, fit_in_memory};

struct Matching<'a> {
    examples: &'a [Example],
    query: QueryEncoder,
    reply: ReplyEncoder,
    classifier: Classifier,
    device: &'a Device,
}

/// The reply encoder's and the classifier's tensors. The query encoder is trained anew later.
pub(super) fn train(examples: &[Example], recipe: &Recipe, device: &Device) -> Result<Tensors> {
    let params = Params::trainable(Tensors::new(), recipe.seed, device)?;
    let width = examples[0].items[0].vector.len();
    let task = Matching {
        examples,
        query: QueryEncoder::new(&params, width)?,
        reply: ReplyEncoder::new(&params, width)?,
        classifier: Classifier::new(&params, width)?,
        device,
    };
    fit_in_memory(&task, &params, recipe, "matching")?;
    let mut tensors = params.tensors();
    tensors.retain(|name, _| !name.starts_with("query."));
    Ok(tensors)
}

impl Task for Matching<'_> {
    fn examples(&self) -> usize {
        self.examples.len()
    }

    fn tokens(&self, example: usize) -> usize {
        self.examples[example].turns()
    }

    fn weight(&self, example: usize) -> f64 {
        self.examples[example].items.len() as f64
    }

    fn loss(&self, examples: &[usize], seed: u64) -> Result<Tensor> {
        let examples: Vec<_> = examples
            .iter()
            .map(|&index| &self.examples[index])
            .collect();
        let (items, dropout) = (
            Items::of(examples.iter().copied()),
            Dropout::new(DROPOUT, seed),
        );
        let utterances = items.utterances(self.device)?;
        let queries = queries(&self.query, &examples, &dropout)?;
        let replies = self
            .reply
            .forward(&utterances, &items.strategies(), &dropout)?;
        let named = cross_entropy(
            &self.classifier.logits(&utterances, &dropout)?,
            &items.strategy_indices(),
        )?;
        Ok(
            (contrastive(&queries.matching, &replies, &items.vectors(self.device)?)?
                + named.sum_all()?)?,
        )
    }
}
