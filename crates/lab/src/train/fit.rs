//! The training loop.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hearken::internals::{Recipe, Weights, weight_path};
use hearken_files::{sha256_hex, write_atomic};
use hearken_nn::{Params, Storage};

use super::checkpoint::{Checkpoint, Progress};
use super::schedule::Schedule;
use super::{AdamW, Options, Source, Task, Validated, step};
use crate::progress::{Bar, note};

/// Where checkpoints are kept, and how often they are written.
pub(crate) struct Saving {
    pub folder: PathBuf,
    pub every: Duration,
}

impl Saving {
    /// Once a minute, in the user's cache folder.
    pub(crate) fn in_cache() -> Result<Self> {
        Ok(Self {
            folder: hearken_files::cache_dir()?.join("checkpoints"),
            every: Duration::from_secs(60),
        })
    }
}

/// Makes `folder` if it is missing, and returns its full path.
pub(super) fn make_folder(folder: &Path) -> Result<PathBuf> {
    let made = std::fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
    made.with_context(|| format!("{}: cannot make this folder", folder.display()))
}

/// Trains `params` on `task`. After each pass and at the end it validates the weights as they would
/// be stored, and writes them if they are the best so far. Returns the path of the weights.
pub(crate) fn fit(
    task: &impl Validated,
    params: &Params,
    recipe: &Recipe,
    options: &Options,
    saving: &Saving,
) -> Result<PathBuf> {
    let out = make_folder(&options.out)?;
    let path = weight_path(&options.out, &recipe.stage);
    let checkpoint = Checkpoint::new(&saving.folder, recipe, &out)?;
    let mut optimiser = AdamW::new(params.tensors())?;
    let mut progress = checkpoint.start(options.resume, &mut optimiser)?;
    progress.minutes = options.minutes.or(progress.minutes);
    checkpoint.save(&progress, &optimiser)?;

    if matches!(options.source, Source::File(_)) && progress.steps == 0 {
        let tensors = params
            .tensors()
            .into_iter()
            .map(|(name, tensor)| (name, tensor.detach()));
        let start = task.validate(tensors.chain(task.constants()).collect())?;
        note(&format!("before training: {}", start.summary));
    }

    let schedule = Schedule {
        recipe,
        examples: task.examples(),
        minutes: progress.minutes,
    };
    let fraction = |progress: &Progress| schedule.fraction(progress.steps, progress.seconds);
    let bar = Bar::starting_at("training", fraction(&progress));
    let (mut next_save, mut recent_loss) = (Instant::now() + saving.every, None);
    while fraction(&progress) < 1.0 {
        let started = Instant::now();
        let (batch, seed) = schedule.batch(progress.steps);
        let learning_rate = schedule.learning_rate(progress.steps, progress.seconds);
        let loss = step(
            task,
            &mut optimiser,
            &batch,
            learning_rate,
            progress.steps,
            seed,
        )?;
        progress.steps += 1;
        progress.tokens += batch
            .iter()
            .map(|&example| task.tokens(example))
            .sum::<usize>();
        progress.seconds += started.elapsed().as_secs_f64();

        let loss =
            recent_loss.insert(recent_loss.map_or(loss, |recent| 0.95 * recent + 0.05 * loss));
        let speed = progress.tokens as f64 / progress.seconds;
        bar.update(
            fraction(&progress),
            format!(
                "step {}, loss {loss:.3}, {speed:.0} tokens/s",
                progress.steps
            ),
        );
        if progress.steps.is_multiple_of(schedule.steps_per_epoch()) && fraction(&progress) < 1.0 {
            bar.println(&keep_if_best(task, params, recipe, &mut progress, &path)?);
            checkpoint.save(&progress, &optimiser)?;
        } else if Instant::now() >= next_save {
            let now = Instant::now();
            checkpoint.save(&progress, &optimiser)?;
            // A full fine-tuning's checkpoint is large, and is not to take over the run.
            next_save = now + saving.every.max(20 * now.elapsed());
        }
    }
    bar.println(&keep_if_best(task, params, recipe, &mut progress, &path)?);
    checkpoint.remove()?;
    Ok(path)
}

/// Trains `params` on `task` by the same schedule, for a short phase that stores nothing.
pub(crate) fn fit_in_memory(
    task: &impl Task,
    params: &Params,
    recipe: &Recipe,
    job: &'static str,
) -> Result<()> {
    let schedule = Schedule {
        recipe,
        examples: task.examples(),
        minutes: None,
    };
    let (mut optimiser, bar) = (AdamW::new(params.tensors())?, Bar::new(job));
    for steps in (0..).take_while(|&steps| schedule.fraction(steps, 0.0) < 1.0) {
        let (batch, seed) = schedule.batch(steps);
        let loss = step(
            task,
            &mut optimiser,
            &batch,
            schedule.learning_rate(steps, 0.0),
            steps,
            seed,
        )?;
        bar.update(schedule.fraction(steps + 1, 0.0), format!("loss {loss:.3}"));
    }
    Ok(())
}

/// Returns a line that tells the outcome.
fn keep_if_best(
    task: &impl Validated,
    params: &Params,
    recipe: &Recipe,
    progress: &mut Progress,
    path: &Path,
) -> Result<String> {
    let about = Recipe {
        steps: progress.steps,
        ..recipe.clone()
    };
    let bytes = Weights {
        about,
        tensors: params
            .tensors()
            .into_iter()
            .chain(task.constants())
            .collect(),
    }
    .to_bytes(Storage::Int8)?;
    let validation = task.validate(Weights::from_bytes(&bytes, "the new weights")?.tensors)?;
    // The file may be another run's, from before this one or from while it lay unfinished.
    let present = std::fs::read(path).ok().map(|bytes| sha256_hex(&bytes));
    let to_beat = progress
        .best
        .as_ref()
        .filter(|(_, hash)| Some(hash) == present.as_ref());
    let mut line = String::new();
    if to_beat.is_none() && present.is_some() {
        let previous = path.with_extension("previous.safetensors");
        std::fs::rename(path, &previous).with_context(|| previous.display().to_string())?;
        line = format!("another run's weights are now {}\n", previous.display());
    }
    let best = to_beat.is_none_or(|(loss, _)| validation.loss < *loss);
    if best {
        write_atomic(path, &bytes)?;
        progress.best = Some((validation.loss, sha256_hex(&bytes)));
    }
    let outcome = if best {
        "kept"
    } else {
        "an earlier result was better"
    };
    let (steps, minutes) = (progress.steps, progress.seconds / 60.0);
    Ok(format!(
        "{line}validation after {steps} steps, {minutes:.1} minutes: {} ({outcome})",
        validation.summary
    ))
}
