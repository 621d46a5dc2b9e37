//! Every stage in order, with a record of those that are done.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hearken::internals::weight_path;
use hearken::internals::{Codes, emp_rft::Settings};
use hearken_files::{sha256_hex, write_atomic};
use serde::{Deserialize, Serialize};

use super::{
    Options, annotator, baseline, commonsense, digest, discriminator, emp_rft, green, plan, res_id,
    risk, voice,
};
use crate::atomic;
use crate::labelled::labelled;
use crate::progress::note;
use hearken_dialogue::protocol::Split;

const RECORD: &str = "unfinished.json";
const FORMAT: u32 = 1;

/// A name, its share of a time limit, and what trains it.
type Stage<'a> = (&'a str, f64, &'a dyn Fn(&Options) -> Result<PathBuf>);

/// Each builds only on those before it.
const STAGES: [Stage; 11] = [
    ("baseline", 60.0, &baseline::train),
    ("res-id", 2.0, &|options| {
        res_id::train(options, Codes::default())
    }),
    ("commonsense", 13.0, &commonsense::train),
    ("green", 20.0, &green::train),
    ("annotator", 10.0, &annotator::train),
    ("emp-rft", 30.0, &|options| {
        emp_rft::train(options, Settings::default().form)
    }),
    ("discriminator", 1.0, &discriminator::train),
    ("risk", 9.0, &risk::train),
    ("second-opinion", 13.0, &risk::train_second),
    ("plan", 1.0, &|options| plan::train(options, true)),
    ("voice", 60.0, &voice::train),
];

/// It lies beside the weights until the last stage is done.
#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    /// The hash of the options that shape the result.
    options: String,
    minutes: Option<f64>,
    /// That of each finished stage's weights.
    done: Vec<String>,
}

/// What every format of the record has.
#[derive(Deserialize)]
struct Version {
    format: u32,
}

fn hash(path: &Path) -> Option<String> {
    std::fs::read(path).ok().map(|bytes| sha256_hex(&bytes))
}

fn start(path: &Path, options: &Options) -> Result<Record> {
    let (name, own) = (
        path.display(),
        digest(&(
            options.seed,
            options.precision,
            options.epochs,
            options.limit,
        ))?,
    );
    match (options.resume == Some(true), path.exists()) {
        (false, false) => Ok(Record {
            format: FORMAT,
            options: own,
            minutes: None,
            done: Vec::new(),
        }),
        (false, true) => {
            bail!(
                "{name}: this run was left unfinished; add --resume, or delete that file to start again"
            )
        }
        (true, false) => bail!("{name}: no run to resume; leave out --resume"),
        (true, true) => {
            let (bytes, damaged) = (std::fs::read(path)?, || format!("{name}: it is damaged"));
            let Version { format } = serde_json::from_slice(&bytes).with_context(damaged)?;
            ensure!(
                format <= FORMAT,
                "{name}: it has format {format} and this Hearken reads up to {FORMAT}; update Hearken"
            );
            let record: Record = serde_json::from_slice(&bytes).with_context(damaged)?;
            ensure!(
                record.options == own,
                "{name}: that run had another --seed, --f32, --epochs or --limit"
            );
            Ok(record)
        }
    }
}

/// Trains every stage, and returns the folder of their weights. A time limit is for all of them together.
pub fn train(options: &Options) -> Result<PathBuf> {
    // A set that is missing is better found out now than in three hours.
    let data = options.data()?;
    for split in [Split::Train, Split::Valid] {
        labelled(data, split)?;
    }
    atomic::read(data, "train")?;
    atomic::read(data, "dev")?;
    risk::check_data(data)?;
    ensure!(
        data.join("heal").is_dir(),
        "{}: no folder heal; `hearken data fetch heal` tells how to get it",
        data.display()
    );
    run(&STAGES, options)
}

fn run(stages: &[Stage], options: &Options) -> Result<PathBuf> {
    let path = options.out.join(RECORD);
    let mut record = start(&path, options)?;
    record.minutes = options.minutes.or(record.minutes);
    let intact = stages
        .iter()
        .zip(&record.done)
        .take_while(|((name, ..), sum)| {
            hash(&weight_path(&options.out, name)).as_ref() == Some(sum)
        });
    record.done.truncate(intact.count());
    let total: f64 = stages.iter().map(|(_, share, _)| share).sum();
    for (index, (name, share, train)) in stages.iter().enumerate().skip(record.done.len()) {
        write_atomic(&path, &serde_json::to_vec(&record)?)?;
        note(&format!("stage {} of {}: {name}", index + 1, stages.len()));
        let own = Options {
            minutes: record.minutes.map(|minutes| minutes * share / total),
            resume: options.resume.filter(|resume| !resume),
            ..options.clone()
        };
        let weights = train(&own).with_context(|| format!("stage {name}"))?;
        record.done.extend(hash(&weights));
    }
    std::fs::remove_file(&path).with_context(|| path.display().to_string())?;
    Ok(options.out.clone())
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::train::Source;

    #[test]
    fn a_record_of_format_1_resumes_and_a_newer_one_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let options = Options {
            resume: Some(true),
            ..Options::new(Source::Data("".into()), folder.path().into())
        };
        let read = |text: &str| {
            std::fs::write(folder.path().join(RECORD), text).unwrap();
            start(&folder.path().join(RECORD), &options)
        };
        let record = read(r#"{"format":1,"options":"f93664bd228e9348ed6c7541da82455f47d9d27bf0be769a121f11ec339320e6","minutes":8.0,"done":["ab"]}"#).unwrap();
        assert_eq!(
            (record.minutes, record.done),
            (Some(8.0), vec!["ab".into()])
        );
        let error = read(r#"{"format":2}"#).err().unwrap().to_string();
        assert!(error.ends_with("update Hearken"), "{error}");
    }

    #[test]
    fn a_resumed_run_skips_what_is_done_and_intact() {
        let (folder, log) = (tempfile::tempdir().unwrap(), RefCell::new(String::new()));
        let options = |resume, seed| Options {
            resume: Some(resume),
            seed,
            minutes: Some(8.0),
            ..Options::new(Source::Data("".into()), folder.path().into())
        };
        let attempt = |options: Options, fails: &str| {
            let resumes = options.resume == Some(true);
            let stage = |name: &'static str| {
                let log = &log;
                move |own: &Options| {
                    *log.borrow_mut() += &format!("{name}{} ", own.minutes.unwrap());
                    assert_eq!(own.resume.is_none(), resumes);
                    ensure!(name != fails, "killed");
                    std::fs::write(weight_path(&own.out, name), name)?;
                    Ok(weight_path(&own.out, name))
                }
            };
            let outcome = run(
                &[
                    ("a", 1.0, &stage("a")),
                    ("b", 1.0, &stage("b")),
                    ("c", 2.0, &stage("c")),
                ],
                &options,
            );
            log.take()
                + &outcome
                    .err()
                    .map(|error| format!("{error:#}"))
                    .unwrap_or_default()
        };
        assert!(attempt(options(true, 0), "").contains("no run to resume"));
        assert_eq!(attempt(options(false, 0), "c"), "a2 b2 c4 stage c: killed");
        assert!(attempt(options(false, 0), "").contains("add --resume"));
        assert!(attempt(options(true, 1), "").contains("another --seed"));
        assert_eq!(attempt(options(true, 0), "c"), "c4 stage c: killed");
        let path = folder.path().join(RECORD);
        hearken_files::damage::is_survived(&path, &std::fs::read(&path).unwrap(), 64, || {
            start(&path, &options(true, 0))
        });
        std::fs::write(weight_path(folder.path(), "b"), "changed").unwrap();
        assert_eq!(attempt(options(true, 0), ""), "b2 c4 ");
        assert!(!path.exists());
    }
}
