//! Counts filled sheets.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hearken_dialogue::read_text;
use serde::Serialize;

use super::statistics::{fleiss_kappa, sign_test};
use super::{CHOICES, RATINGS, choice_column, item, rating_column};

/// Of the system A against B, in one criterion.
#[derive(Serialize)]
struct Choice {
    votes: usize,
    /// Percentages of the votes.
    win: f64,
    lose: f64,
    tie: f64,
    /// The pairs in which each got more votes than the other. The sign test is of these, since
    /// several votes on one pair are not independent.
    pairs_won: usize,
    pairs_lost: usize,
    p: f64,
    kappa: Option<f64>,
}

/// Mean ratings, in one criterion.
#[derive(Serialize)]
struct Rating {
    a: Option<f64>,
    b: Option<f64>,
    kappa: Option<f64>,
}

/// What `hearken rate tally` prints. A criterion that nobody filled in is absent.
#[derive(Serialize)]
pub struct Tally {
    sheets: usize,
    choices: BTreeMap<&'static str, Choice>,
    ratings: BTreeMap<&'static str, Rating>,
}

/// One pair's votes: wins, losses and ties, and each system's count of each rating.
#[derive(Default)]
struct Votes {
    choices: [[usize; 3]; CHOICES.len()],
    ratings: [[[usize; 5]; 2]; RATINGS.len()],
}

fn count(path: &Path, pairs: &mut BTreeMap<String, Votes>) -> Result<()> {
    let text = read_text(path)?;
    // Spreadsheets save with the separator of their locale.
    let separator = text
        .bytes()
        .find(|byte| b",;\t".contains(byte))
        .unwrap_or(b',');
    let mut sheet = csv::ReaderBuilder::new()
        .delimiter(separator)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let (name, mut seen) = (path.display(), HashSet::new());
    let headings = sheet.headers().with_context(|| name.to_string())?.clone();
    let column = |wanted: &str| {
        headings
            .iter()
            .position(|heading| heading.eq_ignore_ascii_case(wanted))
    };
    ensure!(
        column("item").is_some(),
        "{name}: no column \"item\"; this is not a sheet of `rate sheet`"
    );
    for (record, row) in sheet.records().zip(2_usize..) {
        let record = record.with_context(|| name.to_string())?;
        let cell = |heading: &str| {
            let text = column(heading)
                .and_then(|place| record.get(place))
                .unwrap_or_default();
            // A column with a blank comes back from pandas as floats.
            text.strip_suffix(".0").unwrap_or(text).to_lowercase()
        };
        if record.iter().all(str::is_empty) {
            continue;
        }
        let code = cell("item");
        let (pair, swapped) = item::open(&code)
            .with_context(|| format!("{name}: row {row}: the item's code has been changed"))?;
        ensure!(
            seen.insert(code.clone()),
            "{name}: row {row}: an earlier row has the same item"
        );
        let (votes, swapped) = (pairs.entry(pair.into()).or_default(), usize::from(swapped));
        for (heading, votes) in CHOICES.map(choice_column).iter().zip(&mut votes.choices) {
            match &*cell(heading) {
                "" => {}
                "1" => votes[swapped] += 1,
                "2" => votes[1 - swapped] += 1,
                "tie" => votes[2] += 1,
                _ => bail!("{name}: row {row}: {heading:?} has something else"),
            }
        }
        for (criterion, votes) in RATINGS.iter().zip(&mut votes.ratings) {
            for place in [0, 1] {
                let heading = rating_column(criterion, place);
                match *cell(&heading).as_bytes() {
                    [] => {}
                    [digit @ b'1'..=b'5'] => votes[place ^ swapped][usize::from(digit - b'1')] += 1,
                    _ => bail!("{name}: row {row}: {heading:?} has something else"),
                }
            }
        }
    }
    Ok(())
}

fn choice(pairs: &[[usize; 3]]) -> Option<Choice> {
    let totals = [0, 1, 2].map(|kind| pairs.iter().map(|votes| votes[kind]).sum::<usize>());
    let votes = Some(totals.iter().sum()).filter(|&votes| votes > 0)?;
    let [win, lose, tie] = totals.map(|total| 100.0 * total as f64 / votes as f64);
    let [pairs_won, pairs_lost] = [0, 1].map(|side| {
        pairs
            .iter()
            .filter(|votes| votes[side] > votes[1 - side])
            .count()
    });
    Some(Choice {
        votes,
        win,
        lose,
        tie,
        pairs_won,
        pairs_lost,
        p: sign_test(pairs_won, pairs_lost),
        kappa: fleiss_kappa(pairs.iter().copied()),
    })
}

fn rating(pairs: &[[[usize; 5]; 2]]) -> Option<Rating> {
    let [a, b] = [0, 1].map(|system| {
        let counts = || {
            pairs
                .iter()
                .flat_map(|votes| votes[system].into_iter().zip(1..))
        };
        let total: usize = counts().map(|(count, rating)| count * rating).sum();
        (total > 0).then(|| total as f64 / counts().map(|(count, _)| count).sum::<usize>() as f64)
    });
    a.or(b).map(|_| Rating {
        a,
        b,
        kappa: fleiss_kappa(pairs.iter().flatten().copied()),
    })
}

/// Counts one filled sheet of each rater.
pub fn tally(sheets: &[PathBuf]) -> Result<Tally> {
    let mut pairs = BTreeMap::new();
    for (place, path) in sheets.iter().enumerate() {
        ensure!(
            !sheets[..place].contains(path),
            "{}: named twice",
            path.display()
        );
        count(path, &mut pairs)?;
    }
    let choices = CHOICES.into_iter().enumerate().filter_map(|(place, name)| {
        Some((
            name,
            choice(
                &pairs
                    .values()
                    .map(|votes| votes.choices[place])
                    .collect::<Vec<_>>(),
            )?,
        ))
    });
    let ratings = RATINGS.into_iter().enumerate().filter_map(|(place, name)| {
        Some((
            name,
            rating(
                &pairs
                    .values()
                    .map(|votes| votes.ratings[place])
                    .collect::<Vec<_>>(),
            )?,
        ))
    });
    let tally = Tally {
        sheets: sheets.len(),
        choices: choices.collect(),
        ratings: ratings.collect(),
    };
    ensure!(
        tally.choices.len() + tally.ratings.len() > 0,
        "{}: no sheet has a choice or a rating filled in",
        sheets
            .iter()
            .map(|path| path.display().to_string())
            .collect::<Vec<_>>()
            .join(", ")
    );
    Ok(tally)
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.2}"));
        let mut lines = Vec::new();
        if !self.choices.is_empty() {
            lines.push(
                "A against B   votes   win  lose   tie  pairs won, lost        p  kappa".into(),
            );
        }
        for (
            name,
            Choice {
                votes,
                win,
                lose,
                tie,
                pairs_won,
                pairs_lost,
                p,
                kappa,
            },
        ) in &self.choices
        {
            lines.push(format!("{name:<12}{votes:>7}{win:>6.1}{lose:>6.1}{tie:>6.1}{pairs_won:>11}{pairs_lost:>6}{p:>9.4}{:>7}", shown(*kappa)));
        }
        if !self.ratings.is_empty() {
            lines.push("ratings           A     B  kappa".into());
        }
        for (name, Rating { a, b, kappa }) in &self.ratings {
            lines.push(format!(
                "{name:<12}{:>7}{:>6}{:>7}",
                shown(*a),
                shown(*b),
                shown(*kappa)
            ));
        }
        f.write_str(&lines.join("\n"))
    }
}
