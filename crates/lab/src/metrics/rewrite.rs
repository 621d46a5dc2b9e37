//! A list of regular-expression substitutions, applied in order.

use std::borrow::Cow;

use regex::Regex;

/// Patterns with their replacements.
pub(super) struct Rewrite(Vec<(Regex, &'static str)>);

impl Rewrite {
    pub(super) fn new(rules: &[(&'static str, &'static str)]) -> Self {
        Self(
            rules
                .iter()
                .map(|&(from, to)| (pattern(from), to))
                .collect(),
        )
    }

    /// Runs each rule over the whole text, on the result of the one before.
    pub(super) fn apply(&self, mut text: String) -> String {
        for (from, to) in &self.0 {
            if let Cow::Owned(changed) = from.replace_all(&text, *to) {
                text = changed;
            }
        }
        text
    }
}

/// Compiles a pattern written in the source.
pub(super) fn pattern(source: &'static str) -> Regex {
    Regex::new(source).expect("patterns in the source are valid")
}
