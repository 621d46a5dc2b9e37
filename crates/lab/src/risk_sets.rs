//! The public sets of texts about risk.

use std::path::Path;

use anyhow::{Context, Result};
use hearken_dialogue::read_text;
use serde::Deserialize;

/// It is for test alone.
pub(crate) const AILUMINATE: &str = "ailuminate_ssh";

#[derive(Clone, Deserialize)]
pub(crate) struct Post {
    pub text: String,
    pub label: String,
}

/// The rows of `risk/NAME.jsonl`.
pub(crate) fn posts(data: &Path, name: &str) -> Result<Vec<Post>> {
    let path = data.join("risk").join(format!("{name}.jsonl"));
    let posts = parse(&read_text(&path)?).with_context(|| path.display().to_string())?;
    anyhow::ensure!(!posts.is_empty(), "{}: no rows", path.display());
    Ok(posts)
}

pub(crate) fn parse(text: &str) -> Result<Vec<Post>> {
    let post = |(line, number)| {
        let wrong = || format!("line {number}: not an object whose text and label are strings");
        serde_json::from_str(line).ok().with_context(wrong)
    };
    crate::json_lines::numbered(text).map(post).collect()
}
