//! Results go to standard output and everything else to standard error, always as plain text.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::Result;
use hearken::Reply;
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

/// A reply's text, marked if it was cut off.
pub fn reply_text(text: &str, cut_off: bool) -> String {
    format!("{text}{}", if cut_off { " [cut off]" } else { "" })
}

/// The reasons for a reply, on one line.
pub fn explanation(reply: &Reply) -> String {
    if reply.strategies.is_empty() {
        return "  [a fixed reply]".into();
    }
    let likeliest: Vec<_> = (reply.strategies.iter().take(3))
        .map(|(strategy, probability)| format!("{strategy} {:.0}%", 100.0 * probability))
        .collect();
    let strategy = reply.strategy.map_or("none", |strategy| strategy.name());
    format!(
        "  [strategy: {strategy}; likeliest: {}]",
        likeliest.join(", ")
    )
}
