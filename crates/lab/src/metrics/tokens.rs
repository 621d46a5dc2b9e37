//! The words that BLEU, ROUGE-L and Dist-n count: NLTK's `word_tokenize` on lower-cased text.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::rewrite::{Rewrite, pattern};

/// Everyday words whose period ends no sentence in NLTK's English Punkt model.
const ABBREVIATIONS: &[&str] = &[
    "mr", "mrs", "ms", "dr", "prof", "jr", "sr", "ph.d", "ok", "vs", "a.m", "p.m", "yr", "ft",
    "mg", "st", "ave", "inc", "ltd", "corp", "u.s", "u.s.a", "u.k", "d.c", "l.a", "n.y", "calif",
    "fla", "ga", "ky", "pa", "va", "jan", "feb", "aug", "sep", "sept", "oct", "nov", "dec", "tues",
    "fri",
];

/// What may follow an apostrophe that opens no quotation.
const CLITICS: &[&str] = &["re", "ve", "ll", "m", "t", "s", "d", "n"];

static INITIAL_OR_NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\pL|\d[\d,.-]*)$"));

static LEADING_APOSTROPHE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\B'(\w+)"));

static OPENING_QUOTES: LazyLock<Rewrite> = LazyLock::new(|| {
    Rewrite::new(&[
        (r"[«„]|`+", " $0 "),
        (r#"^""#, "``"),
        (r"``", " $0 "),
        (r#"([ (\[{<])("|'')"#, "$1 `` "),
    ])
});

static WORD_RULES: LazyLock<Rewrite> = LazyLock::new(|| {
    Rewrite::new(&[
        // Punctuation. A lone period is split off only where it ends the sentence.
        (r#"([^.])\.([\])}>"'» ]*)$"#, "$1 . $2 "),
        (r"([:,])(\D)", " $1 $2"),
        (r"[:,]$", " $0 "),
        (r"\.{2,}|[;@#$%&?!\u{2012}-\u{2015}]", " $0 "),
        (r"([^'])' ", "$1 ' "),
        (r"[*\[\](){}<>]|--", " $0 "),
        // Closing quotes.
        (r"»", " $0 "),
        (r#"''|""#, " '' "),
        // Clitics and contractions.
        (r"$", " "),
        (r"([^' ])('s|'m|'d|') ", "$1 $2 "),
        (r"([^' ])('ll|'re|'ve|n't) ", "$1 $2 "),
        (r"\bcannot\b", " can not "),
        (r"\bd'ye\b", " d 'ye "),
        (r"\b(gim|lem)me\b", " $1 me "),
        (r"\bgonna\b", " gon na "),
        (r"\bgotta\b", " got ta "),
        (r"\bmore'n\b", " more 'n "),
        (r"\bwanna ", " wan na "),
    ])
});

/// Splits text into lower-case words and punctuation, by the Penn Treebank's conventions.
///
/// Unlike NLTK it reads curly quotes as straight ones, so that typography changes no score.
///
/// ```
/// let tokens = hearken_lab::metrics::tokenise("I don't know. Do you?");
/// assert_eq!(tokens, ["i", "do", "n't", "know", ".", "do", "you", "?"]);
/// ```
pub fn tokenise(text: &str) -> Vec<String> {
    let text = text
        .to_lowercase()
        .replace(['‘', '’'], "'")
        .replace(['“', '”'], "\"");
    let words: Vec<&str> = text.split_whitespace().collect();
    let mut tokens = Vec::new();
    for sentence in words.chunk_by(|word, next| !ends_sentence(word, next)) {
        let spaced = separate(sentence.join(" "));
        tokens.extend(spaced.split_whitespace().map(str::to_owned));
    }
    tokens
}

fn ends_sentence(word: &str, next: &str) -> bool {
    match word.strip_suffix('.') {
        Some(stem) if ABBREVIATIONS.contains(&stem) => false,
        Some(stem) if INITIAL_OR_NUMBER.is_match(stem) => !next.starts_with(char::is_lowercase),
        Some(_) => true,
        None => word.ends_with(['!', '?']),
    }
}

/// Puts spaces between the tokens of one sentence.
fn separate(sentence: String) -> String {
    let sentence = OPENING_QUOTES.apply(sentence);
    let sentence = LEADING_APOSTROPHE.replace_all(&sentence, |found: &Captures| {
        let word = &found[1];
        let gap = if CLITICS.contains(&word) { "" } else { " " };
        format!("'{gap}{word}")
    });
    WORD_RULES.apply(sentence.into_owned())
}
