//! Getting the sets that a data folder lacks.

mod staging;

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::catalogue::{File, SETS, Set, Source};
use super::check::check_set;
use super::{Status, names};
use staging::Staging;

/// What [`fetch`] did about a set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// Its missing files were downloaded and verified.
    Downloaded,
    /// It was whole already.
    Present,
    /// It cannot be downloaded, and the user was told how to get it.
    ByHand,
}

/// Downloads the set `name`, or every set, into the data folder `dir`, and tells on standard error
/// of each one's terms and outcome.
///
/// With a `mirror`, a file comes from `MIRROR/SET/FILE` instead of upstream. A file gets its place
/// only once its counts are right, and an existing file is never replaced.
///
/// # Errors
/// The name is unknown; the set named is missing and has to be got by hand; or a download failed
/// or an existing file is wrong, in which case the other sets were still fetched.
pub fn fetch(
    dir: &Path,
    name: Option<&str>,
    mirror: Option<&str>,
) -> Result<Vec<(&'static str, Outcome)>> {
    if let Some(name) = name {
        let set = find(name)?;
        let outcome = fetch_set(dir, set, mirror)?;
        let name = set.name;
        ensure!(
            outcome != Outcome::ByHand,
            "{name} has to be downloaded by hand"
        );
        return Ok(vec![(name, outcome)]);
    }
    let (mut outcomes, mut failed, mut first) = (Vec::new(), Vec::new(), None);
    for set in SETS {
        match fetch_set(dir, set, mirror) {
            Ok(outcome) => outcomes.push((set.name, outcome)),
            Err(error) => {
                say(set, format_args!("failed: {error:#}"));
                failed.push(set.name);
                first.get_or_insert(error);
            }
        }
    }
    match first {
        Some(error) => Err(error.context(format!("could not fetch {}", failed.join(", ")))),
        None => Ok(outcomes),
    }
}

fn find(name: &str) -> Result<&'static Set> {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    match SETS.iter().find(|set| plain(set.name) == plain(name)) {
        Some(set) => Ok(set),
        None => bail!("no data set {name:?}; choose from {}", names().join(", ")),
    }
}

fn fetch_set(dir: &Path, set: &Set, mirror: Option<&str>) -> Result<Outcome> {
    say(
        set,
        format_args!("by {}. Terms: {}.", set.makers, set.terms),
    );
    let folder = dir.join(set.name);
    let before = check_set(dir, set);
    let is_missing = |file: &&File| {
        let mut counts = before.counts.iter();
        counts.any(|count| count.file == file.path && count.status == Status::Missing)
    };
    let missing: Vec<_> = set.files.iter().filter(is_missing).collect();

    let outcome = if missing.is_empty() {
        Outcome::Present
    } else if let Source::ByHand(how) = set.source {
        let files = Vec::from_iter(missing.iter().map(|file| file.path)).join(", ");
        say(
            set,
            format_args!("to get it, {how}, and put {files} in {}", folder.display()),
        );
        Outcome::ByHand
    } else {
        match Staging::open(dir, set, mirror).and_then(|staging| staging.fetch(&missing)) {
            Ok(0) => Outcome::Present,
            Ok(_) => Outcome::Downloaded,
            // A copy in a read-only folder is still whole without its optional files.
            Err(error) if before.status == Status::Ok => {
                say(set, format_args!("an optional file is left out: {error:#}"));
                Outcome::Present
            }
            Err(error) => return Err(error),
        }
    };

    for count in &before.counts {
        if let Some(fault) = count.fault() {
            let path = folder.join(count.file);
            bail!(
                "{}: {fault}; it was left as it is, so move it away and fetch again",
                path.display()
            );
        }
    }
    match outcome {
        Outcome::Downloaded => say(set, format_args!("downloaded to {}", folder.display())),
        Outcome::Present => say(set, format_args!("already in {}", folder.display())),
        Outcome::ByHand => {}
    }
    Ok(outcome)
}

fn say(set: &Set, message: std::fmt::Arguments) {
    crate::progress::note(&format!("{}: {message}", set.name));
}
