//! The result of a check, as JSON or as a table.

use std::fmt;

use serde::Serialize;

/// The state of a data folder.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    /// The folder.
    pub dir: String,
    /// Every set, present or not.
    pub sets: Vec<SetReport>,
}

/// The state of one set.
#[derive(Debug, Clone, Serialize)]
pub struct SetReport {
    /// Its name and folder.
    pub name: &'static str,
    /// The worst status of its counts, leaving out optional files that are missing.
    pub status: Status,
    /// One or more for each file.
    pub counts: Vec<Count>,
}

/// How many of something a file holds, against how many it should.
#[derive(Debug, Clone, Serialize)]
pub struct Count {
    /// The file, within its set's folder.
    pub file: &'static str,
    /// What is counted, such as `dialogues`.
    pub unit: String,
    /// How many there are, if they could be counted.
    pub found: Option<usize>,
    /// How many there should be.
    #[serde(flatten)]
    pub published: Published,
    /// Whether the set is whole without this file.
    pub optional: bool,
    /// The verdict.
    pub status: Status,
    /// Why the file is unreadable.
    pub cause: Option<String>,
}

/// A published size, and how closely a copy must match it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "match", content = "published", rename_all = "snake_case")]
pub enum Published {
    /// This many.
    Exactly(usize),
    /// This many or more.
    AtLeast(usize),
    /// Within a tenth of this many.
    About(usize),
}

/// A verdict, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// As published.
    Ok,
    /// A file is not there.
    Missing,
    /// A count is not the published one.
    Differs,
    /// A file cannot be read or parsed.
    Unreadable,
}

impl Report {
    /// Whether a file that is present differs or is unreadable. A missing one is no fault.
    pub fn has_faults(&self) -> bool {
        self.sets.iter().any(|set| set.status > Status::Missing)
    }
}

impl Count {
    /// What is wrong with the file, where this count shows it.
    pub(super) fn fault(&self) -> Option<String> {
        let differing = self.found.filter(|_| self.status == Status::Differs);
        let describe = |found| format!("{found} {} instead of {}", self.unit, self.published);
        self.cause.clone().or(differing.map(describe))
    }
}

impl Published {
    pub(super) fn admits(self, found: usize) -> bool {
        match self {
            Self::Exactly(count) => found == count,
            Self::AtLeast(count) => found >= count,
            Self::About(count) => found.abs_diff(count) <= count / 10,
        }
    }
}

impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exactly(count) => write!(f, "{count}"),
            Self::AtLeast(count) => write!(f, "at least {count}"),
            Self::About(count) => write!(f, "about {count}"),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Ok => "ok",
            Self::Missing => "missing",
            Self::Differs => "differs",
            Self::Unreadable => "unreadable",
        })
    }
}

/// The folder and an aligned table, with no final line break.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut rows = vec![["file", "count of", "found", "published", "status"].map(String::from)];
        for set in &self.sets {
            rows.extend(set.counts.iter().map(|count| row(set.name, count)));
        }
        let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        let [a, b, c, d] = std::array::from_fn(width);
        write!(f, "Data in {}", self.dir)?;
        for [file, unit, found, published, status] in &rows {
            write!(
                f,
                "\n{file:a$}  {unit:b$}  {found:>c$}  {published:>d$}  {status}"
            )?;
        }
        Ok(())
    }
}

fn row(set: &str, count: &Count) -> [String; 5] {
    [
        format!("{set}/{}", count.file),
        count.unit.clone(),
        count.found.map_or("-".into(), |found| found.to_string()),
        count.published.to_string(),
        match (&count.cause, count.status) {
            (Some(cause), status) => format!("{status}: {cause}"),
            (None, Status::Missing) if count.optional => "missing (optional)".into(),
            (None, status) => status.to_string(),
        },
    ]
}
