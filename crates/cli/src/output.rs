//! Results go to standard output and everything else to standard error, always as plain text.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use hearken_dialogue::printable;
pub use hearken_lab::progress::note;
use serde::Serialize;

/// Prints a result.
pub fn line(text: &str) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", printable(text))?)
}

/// Prints a result as one line of JSON.
pub fn json(value: &impl Serialize) -> Result<()> {
    // serde_json leaves some characters that a terminal acts on as they are.
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    line(
        &serde_json::to_string(value)?
            .chars()
            .map(escape)
            .collect::<String>(),
    )
}

/// Prints a result for a program or for a person.
pub fn report(value: &(impl Serialize + Display), as_json: bool) -> Result<()> {
    if as_json {
        json(value)
    } else {
        line(&value.to_string())
    }
}

/// Prints measurements for a program or for a person.
pub fn figures(figures: &hearken_lab::Figures, as_json: bool) -> Result<()> {
    if as_json {
        return json(figures);
    }
    let width = figures.keys().map(String::len).max().unwrap_or_default();
    figures
        .iter()
        .try_for_each(|(name, value)| line(&format!("{name:<width$}{value:>10.2}")))
}
