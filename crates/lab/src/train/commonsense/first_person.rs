//! Retells one of ATOMIC's events as its subject would in a chat.

use rand::Rng;
use rand::seq::IndexedRandom;

const OTHERS: [&str; 10] = [
    "my friend",
    "my boss",
    "my mom",
    "my partner",
    "my sister",
    "my ex",
    "my son",
    "my coworker",
    "my dad",
    "someone",
];
const OPENINGS: [&str; 8] = [
    "",
    "",
    "",
    "Well, ",
    "Yeah. ",
    "honestly ",
    "Hi, so ",
    "The thing is, ",
];
const ENDINGS: [&str; 8] = [
    "",
    "",
    ".",
    ".",
    "...",
    " these days.",
    " today",
    " and that is where things are.",
];
/// Words that may stand between the subject and its verb, beside those in -ly.
const ADVERBS: [&str; 9] = [
    "always",
    "never",
    "sometimes",
    "often",
    "also",
    "just",
    "still",
    "almost",
    "soon",
];

pub(crate) fn retell(event: &str, rng: &mut impl Rng) -> String {
    let mut pick = |choices: &[&'static str]| *choices.choose(rng).expect("there are choices");
    let (opening, other, ending) = (pick(&OPENINGS), pick(&OTHERS), pick(&ENDINGS));
    format!("{opening}{}{ending}", first_person(event, other))
}

fn first_person(event: &str, other: &str) -> String {
    let mut verb_is_next = false;
    let word = |(index, word): (usize, &str)| match word {
        "PersonX" if index == 0 => {
            verb_is_next = true;
            "I".into()
        }
        "PersonX" => "me".into(),
        "PersonX's" | "his" => "my".into(),
        "himself" | "herself" => "myself".into(),
        "___" => "something".into(),
        _ if ADVERBS.contains(&word) || word.ends_with("ly") => word.into(),
        _ if std::mem::take(&mut verb_is_next) => plain_verb(word),
        _ => word.replace("PersonY", other).replace("PersonZ", "someone"),
    };
    let words: Vec<String> = event.split_whitespace().enumerate().map(word).collect();
    words.join(" ")
}

/// The form after "I" of a verb in the third person.
fn plain_verb(verb: &str) -> String {
    let ends = |endings: &[&str]| endings.iter().any(|ending| verb.ends_with(ending));
    match verb {
        "is" => "am".into(),
        "has" => "have".into(),
        "doesn't" => "don't".into(),
        "was" => verb.into(),
        _ if verb.len() > 4 && ends(&["ies"]) => format!("{}y", &verb[..verb.len() - 3]),
        _ if ends(&["sses", "shes", "ches", "xes", "goes", "does"]) => {
            verb[..verb.len() - 2].into()
        }
        _ if ends(&["s"]) && !ends(&["ss"]) => verb[..verb.len() - 1].into(),
        _ => verb.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::first_person;

    #[test]
    fn the_subject_its_verb_and_other_people_change() {
        for (event, retold) in [
            (
                "PersonX always misses PersonX's ferry",
                "I always miss my ferry",
            ),
            (
                "PersonX carries ___ to PersonY's kiln",
                "I carry something to my ex's kiln",
            ),
            ("PersonX is proud of himself", "I am proud of myself"),
            (
                "PersonX ties PersonY up in talks",
                "I tie my ex up in talks",
            ),
        ] {
            assert_eq!(first_person(event, "my ex"), retold);
        }
    }
}
