//! ResID's networks are too sure of the conversations that they were trained on. So those are
//! planned by copies of its query side, each of which was trained without a third of them.

use anyhow::{Context, Result};
use hearken::internals::Stage;
use hearken::internals::green::res_id::ResId;
use hearken_nn::{Params, Tensors};

use crate::train::fit_in_memory;
use crate::train::res_id::examples::{Read, examples};
use crate::train::res_id::generator::Generating;

const FOLDS: usize = 3;

/// The conversation at `place` is unseen by the copy at `place % FOLDS`.
pub(super) fn train(stage: &Stage, conversations: &[&Read]) -> Result<Vec<ResId>> {
    let codes = stage.recipe.res_id.context("the recipe lacks res_id")?;
    let fold = |fold: usize| {
        let seen = conversations
            .iter()
            .enumerate()
            .filter(|(place, _)| place % FOLDS != fold);
        let examples = examples(seen.map(|(_, read)| *read));
        let asking = Params::trainable(Tensors::new(), stage.recipe.seed, stage.params.device())?;
        let task = Generating::new(&asking, &stage.params, codes, &examples, &[])?;
        fit_in_memory(&task, &asking, &stage.recipe, "training a fold")?;
        let trained = Params::fixed(asking.tensors(), stage.params.device())?;
        Ok(ResId::load(
            &trained,
            &stage.params,
            conversations[0].vectors[0].len(),
            codes,
        )?)
    };
    (0..FOLDS).map(fold).collect()
}
