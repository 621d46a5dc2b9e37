//! What each step of a run trains on, and at what learning rate.

use hearken::internals::Recipe;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The share of a run over which the learning rate rises. It then falls in a line to zero.
const WARM_UP: f64 = 0.04;

/// Everything follows from the seed and the step, so a resumed run needs no other state.
pub(super) struct Schedule<'a> {
    pub recipe: &'a Recipe,
    pub examples: usize,
    pub minutes: Option<f64>,
}

impl Schedule<'_> {
    pub(super) fn steps_per_epoch(&self) -> usize {
        self.examples.div_ceil(self.recipe.batch_size)
    }

    fn total_steps(&self) -> f64 {
        (self.recipe.epochs * self.steps_per_epoch() as f64).ceil()
    }

    /// How much of the run is over, by steps or by time, whichever is further. It ends at 1.
    pub(super) fn fraction(&self, steps: usize, seconds: f64) -> f64 {
        let by_time = self
            .minutes
            .map_or(0.0, |minutes| seconds / (60.0 * minutes));
        by_time.max(steps as f64 / self.total_steps())
    }

    pub(super) fn learning_rate(&self, steps: usize, seconds: f64) -> f64 {
        let rising = self.fraction(steps + 1, seconds) / WARM_UP;
        let falling = (1.0 - self.fraction(steps, seconds)) / (1.0 - WARM_UP);
        self.recipe.learning_rate * rising.min(falling).min(1.0)
    }

    /// The examples of the step after `steps`, and a seed for its dropout.
    pub(super) fn batch(&self, steps: usize) -> (Vec<usize>, u64) {
        let mut rng = ChaCha8Rng::seed_from_u64(self.recipe.seed);
        rng.set_stream((steps / self.steps_per_epoch()) as u64);
        let mut order: Vec<usize> = (0..self.examples).collect();
        order.shuffle(&mut rng);
        let within = steps % self.steps_per_epoch();
        let batch = order
            .into_iter()
            .skip(within * self.recipe.batch_size)
            .take(self.recipe.batch_size);
        (
            batch.collect(),
            rng.random::<u64>().wrapping_add((within as u64) << 32),
        )
    }
}
