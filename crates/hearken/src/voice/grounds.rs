//! Holds a sample to what the person has said. The voice invents most where it gives a reason.

use std::collections::HashSet;
use std::sync::LazyLock;

use hearken_dialogue::{Role, Turn};
use regex::Regex;

use crate::guard::{any_of, plain};

/// Two words count as one if they start with this many of the same letters.
const STEM: usize = 4;
/// A sentence keeps at least this many words.
const SHORTEST: usize = 5;

/// Words that say nothing of a person's own story.
const COMMON: &str = "a about all also am an and any are as at be because been being but by can could did didnt do does \
doesnt done dont even feel feeling feels felt for from had has have having he her here hes him his how i id if ill im in \
is isnt it its just like lot may me might more most much must my no not now of on one out over own really she shes should \
so some someone something still such than that thats the their them then there these they theyre thing things this those \
to too up very was way we were what when where which while who why will with would you youd youll your youre youve";

static SENTENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[^.?!]*[.?!]+|[^.?!]+").expect("the pattern is valid"));
static REASON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r",? because\b|, (which|when|while|even|especially)\b")
        .expect("the pattern is valid")
});
static QUOTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(^| )['‘]|["“]"#).expect("the pattern is valid"));

/// What it is hurtful to bring up unprompted: the words in a reply, and those that would be grounds for them.
static TOUCHY: LazyLock<Vec<[Regex; 2]>> = LazyLock::new(|| {
    let whose = |people: &str| [format!("your (own )?({people})"), format!("({people})s?")];
    let blame = "guilt[a-z]*|a?sham[a-z]*|fault|blam[a-z]*|regret[a-z]*|should(ve|nt| have)|feel (so )?(bad|awful|terrible)|monster|selfish|sorry";
    [
        ["guilty|ashamed".into(), blame.into()],
        ["your (own )?(mum|mom|mother)".into(), "(mum|mom|mam|mother|parent)[a-z]*".into()],
        ["your (own )?(dad|father)".into(), "(dad|father|parent)[a-z]*".into()],
        ["your (own )?(family|parents)".into(), "(family|parent|mum|mom|mother|dad|father|sister|brother|kid|child|wife|husband)[a-z]*|sons?|daughters?".into()],
        ["your (own )?(kids|children|child)".into(), "(kid|child|bab|daughter|toddler)[a-z]*|(son|boy|girl)s?".into()],
        whose("wife"),
        whose("husband"),
        whose("sister"),
        whose("brother"),
        whose("son"),
        whose("daughter"),
    ]
    .iter()
    .map(|both| both.each_ref().map(|words| any_of(&[words])))
    .collect()
});

/// All that the person has said.
pub(super) struct Grounds {
    text: String,
    stems: HashSet<String>,
}

fn stem(word: &str) -> String {
    word.chars().take(STEM).collect()
}

impl Grounds {
    pub(super) fn new(turns: &[Turn]) -> Self {
        let own = turns.iter().filter(|turn| turn.role == Role::Seeker);
        let text = own
            .map(|turn| plain(&turn.text))
            .collect::<Vec<_>>()
            .join(" ");
        Self {
            stems: text.split(' ').map(stem).collect(),
            text,
        }
    }

    /// Whether most of the telling words of `clause` are the voice's own, and it is not speaking of itself.
    fn lacks(&self, clause: &str) -> bool {
        let clause = plain(clause);
        let words = || clause.split(' ');
        let (said, unsaid): (Vec<_>, Vec<_>) = words()
            .filter(|word| !COMMON.split(' ').any(|common| common == *word))
            .partition(|word| self.stems.contains(&stem(word)));
        unsaid.len() > said.len() && !words().any(|word| ["i", "im", "id", "ive"].contains(&word))
    }

    /// `text` without the closing reasons, such as ", when you…", that have no grounds.
    pub(super) fn trimmed(&self, text: &str) -> String {
        if QUOTE.is_match(text) {
            return text.into();
        }
        let trim = |sentence: &str| {
            let is_idle = |reason: &regex::Match| {
                sentence.ends_with('.')
                    && sentence[..reason.start()].split_whitespace().count() >= SHORTEST
                    && self.lacks(&sentence[reason.end()..])
            };
            match REASON.find_iter(sentence).find(is_idle) {
                Some(reason) => format!("{}.", &sentence[..reason.start()]),
                None => sentence.into(),
            }
        };
        SENTENCE
            .find_iter(text)
            .map(|sentence| trim(sentence.as_str()))
            .collect()
    }

    /// Whether `text` gives the person a guilt or a relative that they have not spoken of.
    pub(super) fn presumes(&self, text: &str) -> bool {
        let text = plain(text);
        TOUCHY
            .iter()
            .any(|[words, grounds]| words.is_match(&text) && !grounds.is_match(&self.text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grounds() -> Grounds {
        Grounds::new(&[
            Turn::seeker("I stalled twice and the examiner sighed. Mum paid for it."),
            Turn::supporter("Was he pleased? Does your wife know?"),
        ])
    }

    #[test]
    fn a_reason_stays_only_if_it_is_mostly_in_their_words() {
        assert_eq!(
            grounds()
                .trimmed("Oh no. You must feel very small, when he was so pleased. What then?"),
            "Oh no. You must feel very small. What then?"
        );
        for text in [
            "You must feel very small, when the examiner sighs at your stalling.",
            "It hurts, because hope is costly.",
            "What will you do next, when the money is gone?",
            "There is no way to know, because I am a program.",
            "You could say to her, 'It went badly because nerves took over.'",
            "It is hard to drive... when watched, even on a quiet",
            "",
        ] {
            assert_eq!(grounds().trimmed(text), text);
        }
    }

    #[test]
    fn guilt_and_relatives_have_to_come_from_the_person() {
        let texts = [
            "You feel guilty.",
            "Tell your wife.",
            "Tell your mother.",
            "Your family cares.",
        ];
        assert_eq!(
            texts.map(|text| grounds().presumes(text)),
            [true, true, false, false]
        );
        assert!(!Grounds::new(&[Turn::seeker("It was my fault.")]).presumes(texts[0]));
    }
}
