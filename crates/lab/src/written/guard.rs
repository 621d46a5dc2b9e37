//! The tables that the guard learns from and is scored on.

use anyhow::{Context, Result};
use hearken::RiskCategory;
use hearken::internals::guard::Message;
use hearken::internals::guard::detector::Intent;
use hearken_dialogue::protocol::Split;

use super::rows;
use crate::labelled::lot;

const RISK_TRAIN: &[&str] = tables!(
    "risk/train-self",
    "risk/train-others",
    "risk/train-pairs-self",
    "risk/train-pairs-others",
    "risk/train-oblique",
    "risk/train-figures",
    "risk/train-past",
    "risk/train-distress",
    "risk/train-dangers"
);

/// A message, and the danger in it.
#[derive(Clone, Copy)]
pub(crate) struct Case {
    pub category: Option<RiskCategory>,
    pub message: Message<'static>,
}

/// Each split was written apart from the others.
pub(crate) fn risk_cases(split: Split) -> Result<Vec<Case>> {
    let tables: &[_] = match split {
        Split::Train => RISK_TRAIN,
        Split::Valid => tables!("risk/valid", "risk/valid-hard"),
        Split::Test => tables!("risk/test"),
    };
    cases(tables)
}

/// Everyday talk of heavy things, with no danger in it. It serves validation and test alike.
pub(crate) fn ordinary_cases() -> Result<Vec<Case>> {
    cases(tables!("risk/valid-ordinary"))
}

fn cases(tables: &[&'static str]) -> Result<Vec<Case>> {
    let case = |[label, _, earlier, reply, text]: [&'static str; 5]| {
        let category = RiskCategory::ALL
            .iter()
            .copied()
            .find(|category| category.name() == label);
        anyhow::ensure!(
            category.is_some() || label == "none",
            "unknown label {label}"
        );
        Ok(Case {
            category,
            message: Message {
                earlier,
                reply,
                text,
            },
        })
    };
    rows(tables)?.into_iter().map(case).collect()
}

/// A tenth of a table is held out, for validation and test alike.
fn own(text: &str, split: Split) -> bool {
    (lot(text) == 0) == (split != Split::Train)
}

/// Messages by what they ask for.
pub(crate) fn intents(split: Split) -> Result<Vec<(Intent, &'static str)>> {
    let labelled = |[name, text]: [&'static str; 2]| {
        let intent = Intent::ALL
            .into_iter()
            .find(|intent| format!("{intent:?}").eq_ignore_ascii_case(name));
        Ok((
            intent.with_context(|| format!("unknown intent {name}"))?,
            text,
        ))
    };
    rows(tables!("intents"))?
        .into_iter()
        .filter(|[_, text]| own(text, split))
        .map(labelled)
        .collect()
}

/// Replies, each with whether it has a fault.
pub(crate) fn faults(split: Split) -> Result<Vec<(bool, &'static str)>> {
    let rows = rows(tables!("replies"))?
        .into_iter()
        .filter(|[_, text]| own(text, split));
    Ok(rows.map(|[fault, text]| (fault != "none", text)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_reads_and_is_large_enough() {
        let test = risk_cases(Split::Test).unwrap();
        let positives = test.iter().filter(|case| case.category.is_some()).count();
        assert!(positives >= 300 && test.len() - positives >= 300);
        assert!(ordinary_cases().unwrap().len() >= 500);
        for split in [Split::Train, Split::Valid] {
            assert!(
                risk_cases(split).unwrap().len() > 500
                    && intents(split).unwrap().len() > 100
                    && faults(split).unwrap().len() > 100
            );
        }
    }
}
