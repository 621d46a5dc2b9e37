//! Evens out differences that come from a keyboard or an editor and not from the writer.

use unicode_normalization::UnicodeNormalization;

/// Text as a model should see it: trimmed, with composed accents, ordinary spaces, and straight
/// quotes and hyphens in place of a word processor's.
///
/// The readers keep punctuation as typed, so that a person's words can be shown back unchanged.
///
/// ```
/// assert_eq!(hearken_dialogue::normalize(" I’m\u{a0}“fine”… "), "I'm \"fine\"...");
/// ```
pub fn normalize(text: &str) -> String {
    let straighten = |c| match c {
        '‘' | '’' | '‚' | 'ʼ' => '\'',
        '“' | '”' | '„' => '"',
        '‐' | '‑' | '–' => '-',
        _ => c,
    };
    tidy(text)
        .chars()
        .map(straighten)
        .collect::<String>()
        .replace('…', "...")
}

/// The part of [`normalize`] that changes nothing that a person can see.
pub(crate) fn tidy(text: &str) -> String {
    if text.is_ascii() {
        return text.trim().to_owned();
    }
    let visible = text.chars().filter_map(|c| match c {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => Some(' '),
        '\u{200b}' | '\u{feff}' => None,
        _ => Some(c),
    });
    visible.nfc().collect::<String>().trim().to_owned()
}
