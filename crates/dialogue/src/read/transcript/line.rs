//! Splits one line of a transcript into its label and its text.

use std::sync::LazyLock;

use regex::Regex;

use crate::label::fold;

/// A clock time with an optional date before it, in the forms that chat apps export.
const TIME: &str = r"(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4},?[\sT]\s*)?[0-9]{1,2}(?::[0-9]{2}){1,2}(?:[.,][0-9]+)?(?:\s*[AaPp]\.?[Mm]\b\.?|Z|[+-][0-9]{2}:?[0-9]{2})?";

/// What may stand before a name: a bullet or a number, then a timestamp.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let bracketed = r"\[[^\]]*[0-9][^\]]*\]|\([^)]*[0-9][^)]*\)";
    pattern(&format!(
        r"^\u{{200e}}?(?:[-*•>]\s+|[0-9]+[.)]\s+)?(?:(?:{bracketed}|{TIME})\s*[-–—|:]?\s*)?"
    ))
});

/// A name, perhaps in bold, then a remark or a timestamp, then the colon.
static LABEL: LazyLock<Regex> = LazyLock::new(|| {
    let name = r#"[^:："“”{}\[\]()\t;|=*]+?"#;
    let remark = format!(r"\s*\([^)]*\)|\s*\[[^\]]*\]|\s+(?:[-–—]\s+)?{TIME}");
    pattern(&format!(
        r"^(\*\*)?\[?({name})\]?(?:{remark})?(\*\*)?(?:{remark})?\s*[:：]"
    ))
});

/// A label ends within this many bytes of the start of its line.
const LABEL_BYTES: usize = 160;
const NAME_WORDS: usize = 6;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants that the tests compile")
}

/// The start of a `Name: text` line. Whether the name is a speaker's depends on the other lines.
pub(super) struct Label<'a> {
    pub(super) name: &'a str,
    /// The name as it is compared.
    pub(super) key: String,
    pub(super) text: &'a str,
}

impl<'a> Label<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim_start();
        let head = &line[..line.floor_char_boundary(LABEL_BYTES)];
        let start = PREFIX.find(head)?.end();
        let captures = LABEL.captures(&head[start..])?;
        let name = captures.get(2)?.as_str().trim();
        let mut text = &line[start + captures.get(0)?.end()..];
        if captures.get(1).is_some() && captures.get(3).is_none() {
            text = text.strip_prefix("**").unwrap_or(text);
        }

        let is_digit = |c: char| c.is_ascii_digit();
        let splits_a_time = name.ends_with(is_digit) && text.starts_with(is_digit);
        let is_link_or_smiley = text.starts_with(['/', '\\'])
            || matches!(text.trim_end(), ")" | "(" | "-)" | "-(" | "D" | "P" | "'(");
        let is_table_row = name.split(',').skip(1).any(|rest| !rest.starts_with(' '));
        let is_name = (name.contains(char::is_alphabetic) || name.starts_with('+'))
            && !name.starts_with(['#', '/']);
        let fits = is_name && name.split_whitespace().count() <= NAME_WORDS;
        (fits && !splits_a_time && !is_link_or_smiley && !is_table_row).then(|| Self {
            name,
            key: fold(name),
            text,
        })
    }

    /// Whether the label reads as the start of a sentence: `She said`, but not `Dr Okafor`.
    pub(super) fn is_phrase(&self) -> bool {
        self.name
            .split_whitespace()
            .skip(1)
            .any(|word| word.starts_with(char::is_lowercase))
    }
}

pub(super) fn is_timestamp(line: &str) -> bool {
    let line = line.trim();
    line.contains(':')
        && PREFIX
            .find(line)
            .is_some_and(|found| found.end() == line.len())
}
