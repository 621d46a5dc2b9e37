//! Word rules around a model in conversation. Left alone, a small model will agree with anything,
//! a wish to die included. The rules catch plain wordings only: they are no risk detector.

mod incoming;
mod outgoing;
mod sources;

use hearken_dialogue::normalize;
use regex::Regex;

pub(crate) use incoming::{DIRECTORY, fixed_reply};
pub(crate) use outgoing::{is_fit, screen};
pub use sources::mentions_harm;

/// Any of `phrases`, as whole words of [`plain`] text.
fn any_of(phrases: &[&str]) -> Regex {
    Regex::new(&format!(r"(?-u:\b)(?:{})(?-u:\b)", phrases.join("|"))).expect("the rules are valid")
}

/// Lower-case words with single spaces, without apostrophes or other punctuation.
fn plain(text: &str) -> String {
    let text = normalize(text).to_lowercase().replace('\'', "");
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}
