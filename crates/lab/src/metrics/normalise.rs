//! One spelling for a reply, whether it was saved as written or lower-cased and tokenised.

use std::sync::LazyLock;

use super::rewrite::Rewrite;

static RULES: LazyLock<Rewrite> = LazyLock::new(|| {
    Rewrite::new(&[
        // One character for each kind of mark.
        (r"[‘’ʼ]", "'"),
        (r"[“”„«»]|``|''", "\""),
        (r"…", "..."),
        (r"\s+", " "),
        // Words that tokenisers split.
        (r"\b ?' ?(s|m|d|t|ll|re|ve)\b", "'$1"),
        (r"\b(o|y|ma) ?' ?(clock|all|am)\b", "$1'$2"),
        (r"\b n't\b", "n't"),
        (
            r"\b(?:(can) (not)|(gon|wan) (na)|(got) (ta)|(gim|lem) (me))\b",
            "$1$2$3$4$5$6$7$8",
        ),
        (r"(\d) ([.,:]) (\d)", "$1$2$3"),
        // Quotations, then plural possessives.
        (r#" ?" ?([^"]*?) ?" ?"#, " \"$1\" "),
        (r"\B' ?\b(.+?) ?'\B", "'$1'"),
        (r"s '\B", "s'"),
        // No space inside brackets or before punctuation, and one after it.
        (r" +([.,!?;:%)\]])", "$1"),
        (r"([(\[$]) +", "$1"),
        (r"([.,!?;:])([\pL(])", "$1 $2"),
        (r"\b(\pL)\. (\pL)\.", "$1.$2."),
        (r"([:;]) ?(\)|\($)", " $1$2"),
        (r" {2,}", " "),
    ])
});

/// Lower-cases text and gives it ordinary spacing and straight quotes, undoing tokenisation.
///
/// BERTScore's encoder is sensitive to all three, and published replies differ in them.
///
/// ```
/// use hearken_lab::metrics::normalise;
///
/// assert_eq!(normalise("I don’t know."), "i don't know.");
/// assert_eq!(normalise("i do n't know ."), "i don't know.");
/// ```
pub fn normalise(text: &str) -> String {
    RULES.apply(text.trim().to_lowercase()).trim().to_owned()
}
