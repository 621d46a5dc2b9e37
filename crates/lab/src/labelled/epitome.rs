//! EPITOME (Sharma et al. 2020): three mechanisms of empathy in replies on Reddit.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use hearken::internals::annotate::network::LEVELS;
use hearken::internals::spaced;
use hearken_dialogue::protocol::Split;
use hearken_dialogue::read_text;
use serde::Deserialize;

use super::{Label, Labelled, lot};

const FILES: [&str; 3] = ["emotional-reactions", "interpretations", "explorations"];

#[derive(Deserialize)]
struct Pair {
    sp_id: String,
    rp_id: String,
    response_post: String,
    level: u8,
    rationales: String,
}

fn pairs(path: &Path) -> Result<Vec<Pair>> {
    let text = read_text(path)?;
    let pairs = csv::Reader::from_reader(text.as_bytes())
        .deserialize()
        .collect::<Result<Vec<Pair>, _>>();
    let pairs = pairs.with_context(|| path.display().to_string())?;
    ensure!(!pairs.is_empty(), "{}: no rows", path.display());
    let wrong = pairs
        .iter()
        .position(|pair| usize::from(pair.level) >= LEVELS);
    ensure!(
        wrong.is_none(),
        "{}: row {}: the level is not 0, 1 or 2",
        path.display(),
        wrong.unwrap_or_default() + 1
    );
    Ok(pairs)
}

/// It has no splits. A tenth of the seekers' posts go to validation, and a tenth to test.
pub(crate) fn read(folder: &Path, split: Split) -> Result<Vec<Labelled>> {
    let [first, second, third] =
        FILES.map(|name| pairs(&folder.join(format!("{name}-reddit.csv"))));
    let tables = [first?, second?, third?];
    let same = |table: &Vec<Pair>| {
        table
            .iter()
            .map(|pair| &pair.rp_id)
            .eq(tables[0].iter().map(|pair| &pair.rp_id))
    };
    ensure!(
        tables.iter().all(same),
        "{}: the three files do not list the same replies",
        folder.display()
    );
    let own = |&row: &usize| match lot(&tables[0][row].sp_id) {
        0 => split == Split::Valid,
        1 => split == Split::Test,
        _ => split == Split::Train,
    };
    let labelled = |row: usize| {
        let text = spaced(&tables[0][row].response_post);
        let find = |rationale: &str| {
            let rationale = spaced(rationale);
            let start = text.find(rationale.trim())?;
            Some(start..start + rationale.trim().len()).filter(|bytes| !bytes.is_empty())
        };
        let mechanisms = (tables.each_ref()).map(|table| {
            (
                table[row].level,
                table[row].rationales.split('|').filter_map(find).collect(),
            )
        });
        Labelled {
            text,
            label: Label::Mechanisms(mechanisms),
        }
    };
    Ok((0..tables[0].len()).filter(own).map(labelled).collect())
}
