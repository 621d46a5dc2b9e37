//! Removes what clings to text that was copied from a terminal or a Markdown page.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

static COLOUR_CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b\[[0-9;]*m").expect("the pattern is a constant that the tests compile")
});

/// The text without colour codes or a code fence around all of it. Lines keep their numbers.
pub(super) fn unwrap(text: &str) -> Cow<'_, str> {
    let text = inside_fence(text).unwrap_or(text);
    if text.contains('\x1b') {
        COLOUR_CODE.replace_all(text, "")
    } else {
        text.into()
    }
}

fn inside_fence(text: &str) -> Option<&str> {
    let inside = text.strip_prefix("```")?.trim_end().strip_suffix("```")?;
    inside
        .find('\n')
        .map(|end_of_language| &inside[end_of_language..])
}
