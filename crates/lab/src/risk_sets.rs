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
    let text = read_text(&path)?;
    let lines = crate::json_lines::numbered(&text);
    let post = |(line, number)| {
        let wrong = || {
            format!(
                "{}: line {number}: not an object with a text and a label",
                path.display()
            )
        };
        serde_json::from_str(line).ok().with_context(wrong)
    };
    let posts = lines.map(post).collect::<Result<Vec<_>>>()?;
    anyhow::ensure!(!posts.is_empty(), "{}: no rows", path.display());
    Ok(posts)
}
