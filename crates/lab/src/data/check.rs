//! Comparing a data folder with the catalogue.

use std::io::ErrorKind;
use std::path::Path;

use super::catalogue::{File, SETS, Set};
use super::count::Unit;
use super::{Count, Report, SetReport, Status};

/// Counts every set in the data folder `dir` against its published size.
pub fn check(dir: &Path) -> Report {
    Report {
        dir: dir.display().to_string(),
        sets: SETS.iter().map(|set| check_set(dir, set)).collect(),
    }
}

pub(super) fn check_set(dir: &Path, set: &Set) -> SetReport {
    let files = set.files.iter();
    let counts: Vec<_> = files.flat_map(|file| check_file(dir, set, file)).collect();
    let status = counts
        .iter()
        .filter(|count| !(count.optional && count.status == Status::Missing))
        .map(|count| count.status)
        .max();
    SetReport {
        name: set.name,
        status: status.unwrap_or(Status::Ok),
        counts,
    }
}

pub(super) fn check_file(dir: &Path, set: &Set, file: &File) -> Vec<Count> {
    let path = dir.join(set.name).join(file.path);
    let absent = path
        .symlink_metadata()
        .is_err_and(|e| e.kind() == ErrorKind::NotFound);
    let mut worst = if absent { Status::Missing } else { Status::Ok };
    let mut counts = Vec::new();
    for &(unit, published) in file.counts {
        // A protocol is defined only on the published dialogues.
        let countable = match worst {
            Status::Ok => true,
            Status::Differs => !matches!(unit, Unit::TestTurns(_)),
            Status::Missing | Status::Unreadable => false,
        };
        let (status, found, cause) = match countable.then(|| unit.count(dir, &path)) {
            None => (worst, None, None),
            Some(Ok(found)) if published.admits(found) => (Status::Ok, Some(found), None),
            Some(Ok(found)) => (Status::Differs, Some(found), None),
            Some(Err(error)) => (Status::Unreadable, None, Some(cause(&error, &path))),
        };
        worst = worst.max(status);
        counts.push(Count {
            file: file.path,
            unit: unit.to_string(),
            found,
            published,
            optional: file.optional,
            status,
            cause,
        });
    }
    counts
}

/// The error without its file's name, which the count has already.
fn cause(error: &anyhow::Error, path: &Path) -> String {
    let message = format!("{error:#}");
    let rest = message.strip_prefix(&path.display().to_string());
    let rest = rest.map(|rest| rest.trim_start_matches([':', ',', ' ']));
    rest.unwrap_or(&message).to_owned()
}
