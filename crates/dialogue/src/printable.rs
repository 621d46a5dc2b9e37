//! Untrusted text on a terminal.

/// The most characters of a user's text that a message repeats.
const QUOTED_CHARS: usize = 40;

/// Makes text safe to print on a terminal.
///
/// Control characters (so every ANSI sequence) and bidirectional overrides become visible escapes.
/// Line feeds, tabs, emoji and every script are kept, and CRLF becomes a line feed.
///
/// ```
/// assert_eq!(hearken_dialogue::printable("\x1b[2Jhi 🙂"), r"\u{1b}[2Jhi 🙂");
/// ```
pub fn printable(text: &str) -> String {
    escape(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

/// Like [`printable`], but line feeds and tabs are escaped too.
pub(crate) fn one_line(text: &str) -> String {
    escape(text, &[])
}

/// The start of a user's text, on one line and in quotes, for a message.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("\"{}...\"", one_line(&text[..end])),
        None => format!("\"{}\"", one_line(text)),
    }
}

fn escape(text: &str, keep: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        // Line and paragraph separators, then the bidirectional embeddings, overrides and isolates.
        let rearranges = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() || rearranges) && !keep.contains(&c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}
