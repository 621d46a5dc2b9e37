//! The trainer on a task small enough to know the answer to.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use hearken::internals::{Recipe, Weights};
use hearken_nn::{Device, Init, Params, Precision, Tensor, Tensors, Tuning};

use super::schedule::Schedule;
use super::*;

/// Pulls one vector towards the points 0 to 9, each jittered by the step's seed.
struct Centre {
    params: Params,
    /// Losses that can be computed before the task fails, as if it were killed.
    lives: AtomicUsize,
    /// Validation losses to report, last first; then the distance from the true centre.
    scripted: Mutex<Vec<f64>>,
}

impl Centre {
    fn new(lives: usize) -> Self {
        let params = Params::trainable(Tensors::new(), 0, &Device::Cpu).unwrap();
        params.get("centre", &[2], Init::Uniform(1.0)).unwrap();
        Self {
            params,
            lives: lives.into(),
            scripted: Mutex::default(),
        }
    }

    fn fit(&self, folder: &Path, resume: bool, minutes: Option<f64>) -> Result<Weights> {
        let options = Options {
            minutes,
            resume: Some(resume),
            precision: Precision::F32,
            ..Options::new(Source::Data(folder.into()), folder.join("out"))
        };
        let saving = Saving {
            folder: folder.join("checkpoints"),
            every: Duration::ZERO,
        };
        Ok(Weights::read(&fit(
            self,
            &self.params,
            &recipe(),
            &options,
            &saving,
        )?)?)
    }
}

impl Task for Centre {
    fn examples(&self) -> usize {
        10
    }

    fn tokens(&self, example: usize) -> usize {
        300 + example
    }

    fn weight(&self, _: usize) -> f64 {
        1.0
    }

    fn loss(&self, examples: &[usize], seed: u64) -> Result<Tensor> {
        let alive = self
            .lives
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |lives| {
                lives.checked_sub(1)
            });
        ensure!(alive.is_ok(), "killed");
        let jitter = (seed % 101) as f32 / 1000.0;
        let points = Tensor::from_iter(
            examples.iter().map(|&point| point as f32 + jitter),
            &Device::Cpu,
        )?;
        let centre = self.params.get("centre", &[2], Init::Zeros)?;
        Ok((points
            .unsqueeze(1)?
            .broadcast_sub(&centre)?
            .sqr()?
            .sum_all()?
            * 0.01)?)
    }
}

impl Validated for Centre {
    fn validate(&self, tensors: Tensors) -> Result<Validation> {
        let distance = f64::from((values(&tensors)[0] - 4.55).abs());
        Ok(Validation {
            loss: self.scripted.lock().unwrap().pop().unwrap_or(distance),
            summary: String::new(),
        })
    }
}

fn recipe() -> Recipe {
    Recipe {
        stage: "centre".into(),
        backbone: "none".into(),
        tuning: Tuning::Frozen,
        precision: Precision::F32,
        data_sha256: String::new(),
        seed: 3,
        epochs: 20.0,
        batch_size: 4,
        learning_rate: 0.8,
        steps: 0,
        res_id: None,
        sentences: None,
        emp_rft: None,
        built_on: None,
    }
}

fn values(tensors: &Tensors) -> Vec<f32> {
    tensors["centre"].flatten_all().unwrap().to_vec1().unwrap()
}

#[test]
fn a_killed_run_resumes_to_exactly_the_same_weights() {
    let (whole_folder, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let whole = Centre::new(usize::MAX);
    let expected = whole.fit(whole_folder.path(), false, None).unwrap();
    assert!((values(&expected.tensors)[0] - 4.55).abs() < 0.1);

    let error = |result: Result<Weights>| result.err().unwrap().to_string();
    assert!(
        error(Centre::new(0).fit(folder.path(), true, None)).contains("no checkpoint to resume")
    );
    assert_eq!(
        error(Centre::new(21).fit(folder.path(), false, None)),
        "killed"
    );
    assert!(error(Centre::new(0).fit(folder.path(), false, None)).contains("add --resume"));
    // Too few lives to start again from the beginning: 60 steps take 120. The checkpoint is
    // of step 10, or of step 9, which ended a pass, if saving was slow.
    let resumed = Centre::new(102);
    let found = resumed.fit(folder.path(), true, None).unwrap();
    assert_eq!(
        values(&resumed.params.tensors()),
        values(&whole.params.tensors())
    );
    assert_eq!(
        (values(&found.tensors), found.about),
        (values(&expected.tensors), expected.about)
    );
    assert_eq!(
        std::fs::read_dir(folder.path().join("checkpoints"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn a_checkpoint_of_format_1_is_found_and_resumes() {
    let folder = tempfile::tempdir().unwrap();
    let saved = include_bytes!("../../tests/fixtures/checkpoint_v1.safetensors");
    let checkpoints = folder.path().join("checkpoints");
    let path = |out: &Path| {
        super::checkpoint::Checkpoint::new(&checkpoints, &recipe(), out)
            .unwrap()
            .path
    };
    assert!(path(Path::new("out")).ends_with("centre-9d3f4d6db5e30bbd.safetensors"));
    hearken_files::write_atomic(&path(&folder.path().join("out")), saved).unwrap();
    // Too few lives to start again.
    let resumed = Centre::new(102).fit(folder.path(), true, None).unwrap();
    assert!((values(&resumed.tensors)[0] - 4.55).abs() < 0.1);
}

#[test]
fn the_weights_that_validate_best_are_kept() {
    let task = Centre::new(usize::MAX);
    *task.scripted.lock().unwrap() = vec![-1.0, -3.0, -2.0];
    let weights = task
        .fit(tempfile::tempdir().unwrap().path(), false, None)
        .unwrap();
    assert_eq!(weights.about.steps, 6);
}

#[test]
fn another_runs_weights_are_neither_lost_nor_taken_for_ours() {
    let folder = tempfile::tempdir().unwrap();
    let killed = Centre::new(21);
    *killed.scripted.lock().unwrap() = vec![-1.0];
    assert!(killed.fit(folder.path(), false, None).is_err());
    std::fs::write(folder.path().join("out/centre.safetensors"), "theirs").unwrap();
    assert!(
        Centre::new(usize::MAX)
            .fit(folder.path(), true, None)
            .unwrap()
            .about
            .steps
            > 9
    );
    assert_eq!(
        std::fs::read(folder.path().join("out/centre.previous.safetensors")).unwrap(),
        b"theirs"
    );
}

#[test]
fn a_time_limit_ends_the_run_with_weights() {
    let weights = Centre::new(2)
        .fit(tempfile::tempdir().unwrap().path(), false, Some(1e-12))
        .unwrap();
    assert_eq!(weights.about.steps, 1);
}

#[test]
fn the_rate_warms_up_and_falls_by_steps_or_by_time() {
    let recipe = Recipe {
        epochs: 100.0,
        learning_rate: 1.0,
        ..recipe()
    };
    let schedule = Schedule {
        recipe: &recipe,
        examples: 4,
        minutes: Some(1.0),
    };
    for (steps, seconds, rate) in [
        (0, 0.0, 0.25),
        (3, 0.0, 1.0),
        (52, 0.0, 0.5),
        (10, 31.2, 0.5),
        (76, 31.2, 0.25),
    ] {
        assert!(
            (schedule.learning_rate(steps, seconds) - rate).abs() < 1e-9,
            "step {steps}"
        );
    }
}

#[test]
fn each_pass_sees_every_example_once_in_a_new_order() {
    let recipe = recipe();
    let schedule = Schedule {
        recipe: &recipe,
        examples: 10,
        minutes: None,
    };
    let pass = |first: usize| {
        (first..first + 3)
            .flat_map(|step| schedule.batch(step).0)
            .collect::<Vec<_>>()
    };
    assert_ne!(pass(0), pass(3));
    for mut order in [pass(0), pass(3)] {
        order.sort_unstable();
        assert_eq!(order, (0..10).collect::<Vec<_>>());
    }
}

#[test]
fn adamw_clips_decays_and_corrects_its_bias() {
    let params = Params::trainable(Tensors::new(), 0, &Device::Cpu).unwrap();
    let matrix = |values: [f32; 2]| Tensor::new(&[values], &Device::Cpu).unwrap();
    params
        .get("centre", &[1, 2], Init::Copy(matrix([1.0, -2.0])))
        .unwrap();
    let mut optimiser = AdamW::new(params.tensors()).unwrap();
    optimiser
        .update(vec![matrix([30.0, -40.0])], 0.1, 0)
        .unwrap();
    optimiser
        .update(vec![matrix([-0.1, -0.2])], 0.1, 1)
        .unwrap();
    // From torch.optim.AdamW(lr=0.1, betas=(0.9, 0.99), weight_decay=0.01) after clip_grad_norm_(1).
    for (found, expected) in values(&params.tensors())
        .into_iter()
        .zip([0.84413, -1.81288])
    {
        assert!((found - expected).abs() < 1e-5, "{found} for {expected}");
    }
    let error = optimiser
        .update(vec![matrix([f32::NAN, 0.0])], 0.1, 2)
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "training diverged at step 3; lower --learning-rate"
    );
}

#[test]
fn a_damaged_or_newer_checkpoint_is_named() {
    let folder = tempfile::tempdir().unwrap();
    assert!(Centre::new(21).fit(folder.path(), false, None).is_err());
    let path = std::fs::read_dir(folder.path().join("checkpoints"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let (whole, resume) = (std::fs::read(&path).unwrap(), || {
        Centre::new(usize::MAX).fit(folder.path(), true, None)
    });
    let mut newer = whole.clone();
    let at = whole
        .windows(10)
        .position(|bytes| bytes == br#"format\":1"#)
        .unwrap();
    newer[at + 9] = b'2';
    std::fs::write(&path, newer).unwrap();
    assert!(
        resume()
            .err()
            .unwrap()
            .to_string()
            .ends_with("update Hearken")
    );
    hearken_files::damage::is_survived(&path, &whole, 64, resume);
}
