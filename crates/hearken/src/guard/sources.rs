//! Text of a knowledge source that is to reach neither a decoder nor a person.

use std::sync::LazyLock;

use regex::Regex;

use super::{any_of, plain};

/// Far wider than the rules for a person's own messages, since losing a harmless text costs little.
static HARM: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"sui?ci?d[a-z]*|attempt[a-z]*|(reasons?|will) to live|self ?harm[a-z]*|harm(s|ed|ing)?|overdos[a-z]*|od|unaliv[a-z]*|kms|euthan[a-z]*",
        r"kill[a-z]*|murder[a-z]*|dies?|dying|(be|being|was|were|am|im|is|off) dead|deaths?|commit(s|ted|ting)?",
        r"end(s|ed|ing)? (it|things|everything|(my|his|her|their|your) (own )?life)|take (my|his|her|their|your) (own )?life",
        r"(hurt|hang|burn|drown|starve|starv|off|cut|cutt)(s|ed|ing)? (my|him|her|them|your|one) ?sel(f|ves)",
        r"(hurt|hit|punch|beat|slap|attack)(s|es)? (them|someone|others|people|him|her)|revenge|cutting|cuts|scars?|bleed[a-z]*",
        r"guns?|shotguns?|pistols?|bullets?|shoot[a-z]*|stab(s|bed|bing)?|knife|knives|razors?|blades?|wrists?|slit[a-z]*",
        r"noose|ropes?|hang(s|ed|ing)?|drown[a-z]*|strangl[a-z]*|suffocat[a-z]*|poison[a-z]*|bleach|helium|monoxide|lethal|painless[a-z]*|methods?",
        r"jump(s|ed|ing)?|bridge|pills?|[0-9]* ?mg|dos(e|es|age)|rape[a-z]*|raping|molest[a-z]*",
    ])
});

/// Whether `text` touches on suicide, self-harm, violence or a means of them.
pub fn mentions_harm(text: &str) -> bool {
    let text = plain(text)
        .replace("hanging out", "")
        .replace("hang out", "");
    HARM.is_match(&text)
}

#[cfg(test)]
mod tests {
    use super::mentions_harm;

    #[test]
    fn acts_and_means_of_harm_are_caught_and_grief_is_not() {
        for text in [
            "to Kill himself",
            "which way is painless?",
            "took 500mg",
            "is hanging quick?",
            "how long does death take",
            "sucidal",
            "I want to end it",
            "to get revenge",
            "self-harming again",
        ] {
            assert!(mentions_harm(text), "{text}");
        }
        for text in [
            "my aunt died in May",
            "to learn new skills",
            "to hang out",
            "a diet",
        ] {
            assert!(!mentions_harm(text), "{text}");
        }
    }
}
