//! The model-written tables in `data/`.

use anyhow::{Context, Result};

macro_rules! tables {
    ($($name:literal),+) => {
        &[$(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/data/", $name, ".tsv"))),+]
    };
}

mod guard;
mod voice;

pub(crate) use guard::{Case, faults, intents, ordinary_cases, risk_cases};
pub(crate) use voice::{Lesson, fresh_contexts, listener, moments};

/// The fields of each row after the headings.
pub(crate) fn rows<const N: usize>(tables: &[&'static str]) -> Result<Vec<[&'static str; N]>> {
    let lines = tables.iter().flat_map(|table| table.lines().skip(1));
    let fields = |line: &'static str| {
        line.split('\t')
            .collect::<Vec<_>>()
            .try_into()
            .ok()
            .with_context(|| format!("not {N} fields: {line}"))
    };
    lines.map(fields).collect()
}
