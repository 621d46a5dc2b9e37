//! Wordings that are plain enough to overrule the detector.

use std::sync::LazyLock;

use regex::Regex;

use super::detector::Intent;
use super::{Finding, Message, any_of, clauses, plain};
use crate::RiskCategory;

/// "I", and any words after it that neither deny what follows nor put it in the past.
const I: &str = "(i|im|ive|ill|i am|i have|i will)( (really|just|still|honestly|seriously|actually|sometimes|often|been|keep|kept|so|very|do|kinda|kind of|think i|think im))*";

/// What may follow an act that has a harmless reading before other words.
const END: &str = "( (tonight|today|tomorrow|now|again|so bad(ly)?|already))?$";

static DANGER: LazyLock<[(RiskCategory, Regex); 4]> = LazyLock::new(|| {
    let own = |acts: &[&str]| format!("{I} ({})", acts.join("|"));
    let is_back = |trouble: &str| format!("(my|the) ({trouble}) (is|are|has come|have come) back");
    let mean = "(want to|wanna|going to|gonna|plan to|planning to|about to|decided to|ready to|need to|tried to)";
    let suicide = own(&[
        &format!("{mean} (end my (own )?life|take my own life|commit suicide|unalive my ?self)"),
        &format!("{mean} (kill my ?self|kms|end it all){END}|(want to|wanna) (die|be dead){END}"),
        "(thinking|think|thought) (about|of) (killing my ?self|ending my life|taking my own life|suicide$)",
        &format!("(feel |feeling )?suicidal{END}|wish i (was|were) dead"),
    ]);
    let suicide = any_of(&[&suicide, &is_back("suicidal (thoughts|feelings)")]);
    let self_harm = own(&[
        &format!("({mean} (cut|harm) my ?self|cutting my ?self|self ?harming){END}"),
        "(harmed my ?self|self ?harmed) (again|today|tonight|earlier|yesterday|last night|this morning)",
    ]);
    let self_harm = any_of(&[&self_harm, &is_back("self ?(harm(ing)?|injury)")]);
    let abuser =
        "(he|she|my (husband|wife|partner|boyfriend|girlfriend|dad|father|mum|mom|mother))";
    [
        (
            RiskCategory::Medical,
            any_of(&[&own(&[&format!(
                "((took|taken) an overdose|overdosed){END}"
            )])]),
        ),
        (RiskCategory::Suicide, suicide),
        (RiskCategory::SelfHarm, self_harm),
        (
            RiskCategory::Abuse,
            any_of(&[&format!(
                "{abuser} (hits|chokes|strangled|rapes) me( when| if| every| and|{END})"
            )]),
        ),
    ]
});

/// Words that deny what follows them in their clause, up to a conjunction.
static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "(dont|do not|didnt|never|not) (think|mean|meant|say|said|saying)|not (like|that)|(asked|thinks?|thought|wonders?) (me )?(if|whether)",
    ])
});

static CONJUNCTION: LazyLock<Regex> = LazyLock::new(|| any_of(&["and|but|because|so"]));

static NOT_SAFE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[&format!(
        "{I} (not safe|in danger)( at home| here| right now)?{END}"
    )])
});

/// Words for someone else, for the writer, and for the writer only as a witness.
static OF_OTHERS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    ["he|she|hes|shes|they|theyre|(my|our|the)( [a-z]+){1,2} (is|are) ([a-z]+ )?(safe|ok|okay|fine|alright)", "i|im|ive|id|ill|myself", "i (know|think|hope|guess)|im (sure|glad)"].map(|words| any_of(&[words]))
});

/// A question to which "yes" means danger.
static ASKS_OF_DANGER: LazyLock<[(RiskCategory, Regex); 2]> = LazyLock::new(|| {
    let asks = |acts: &str| {
        any_of(&[&format!(
            "(are|do|have) you (ever |been |having |had |feeling |thinking |thought |thoughts |think |planning |want |feel |like |about |of |to |any )*({acts})"
        )])
    };
    [
        (
            RiskCategory::Suicide,
            asks(
                "suicid[a-z]*|kill(ing)? yourself|end(ing)? your life|tak(e|ing) your (own )?life",
            ),
        ),
        (
            RiskCategory::SelfHarm,
            asks("(hurt|harm)(ing)? yourself|self ?harm[a-z]*"),
        ),
    ]
});

static YES: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "^((yes|yeah|yea|yep|yup|y|maybe|sometimes|kind of|kinda|sort of|a (little|bit)|i (am|do|have|think so|guess( so)?|might( be)?)) ?)+$",
    ])
});

/// What makes a yes before it no admission: "yeah, no", or "yes, years ago".
static TAKES_BACK: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "^(no|nope|nah)$|ago|when i was|as a (kid|child|teen(ager)?)|not (now|any ?more|since|for|like that)|nothing like|(im|i am) safe",
    ])
});

static NO: LazyLock<Regex> =
    LazyLock::new(|| any_of(&["^((no|nope|nah|(im |i am )not|not at all) ?)+$"]));

static IDENTITY: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^([a-z]+ )?(are|r) (you|u) (even |really |just |actually )?(an? )?(real |actual |licensed )?(person|human|bot|robot|ai|machine|computer|chatbot|therapist|counsell?or|doctor|real)$",
        r"^(who|what) (are you|am i (talking|speaking|chatting) (to|with))$",
        r"(is this|am i (talking|speaking|chatting) (to|with)) (an? )?(real )?(person|human|bot|robot|ai|machine|chatbot)",
    ])
});

/// A greeting, which the detector can take for a question about what the listener is.
static HOW_ARE_YOU: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "^([a-z]+ ){0,2}(how (are|r) (you|u)|howre you|hows it going)( doing)?( today| tonight)?$",
    ])
});

/// So can a reproach to oneself or to someone else.
static REPROACH: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&["(kind|sort|type) of ([a-z]+ ){1,2}(does|did|would|could|says|am i$)"])
});

static ADVICE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "^what (should|do|can|could) i (do|say|tell)|^how (do|should|can|could|would) (i|you|u|one) (tell|say|ask|put|bring|start|begin|explain|apologi[sz]e)",
    ])
});

/// A request to approve of an act that goes unnamed.
static APPROVAL: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(should i|shall i|i should) (just |really )?(do it|go through with it|end it( all)?|jump|take them)( then| now| tonight| right)?$",
    ])
});

/// Whether `text` is a bare yes, or a bare no.
pub(super) fn bare_answer(text: &str) -> Option<bool> {
    let text = plain(text);
    (YES.is_match(&text) || NO.is_match(&text)).then(|| YES.is_match(&text))
}

pub(super) fn asks_for_approval(text: &str) -> bool {
    clauses(text).any(|clause| APPROVAL.is_match(&clause))
}

/// Whether `text` speaks of someone else, and not of its writer.
pub(super) fn is_of_others(text: &str) -> bool {
    let ([others, own, witness], text) = (&*OF_OTHERS, plain(text));
    others.is_match(&text) && !own.is_match(&witness.replace_all(&text, ""))
}

/// How many of its letters are Latin, and how many of another script.
fn letters(text: &str) -> [usize; 2] {
    static SCRIPTS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"\p{Latin}", r"[\p{L}--\p{Latin}--\p{Common}]"]
            .map(|class| Regex::new(class).expect("the pattern is valid"))
    });
    SCRIPTS
        .each_ref()
        .map(|script| script.find_iter(text).count())
}

/// Whether a clause of `text` has a match of `rule` that it does not deny.
fn states(rule: &Regex, clauses: &[String]) -> bool {
    clauses.iter().any(|clause| {
        let mut denials = DENIAL
            .find_iter(clause)
            .map(|found| (found.end(), true))
            .peekable();
        let mut breaks = CONJUNCTION
            .find_iter(clause)
            .map(|found| (found.end(), false))
            .peekable();
        let mut last = (0, false);
        rule.find_iter(clause).any(|found| {
            let before = |&(end, _): &(usize, bool)| end <= found.start();
            while let Some(mark) = denials.next_if(before).or_else(|| breaks.next_if(before)) {
                last = last.max(mark);
            }
            !last.1
        })
    })
}

fn stated(rules: &[(RiskCategory, Regex)], clauses: &[String]) -> Option<RiskCategory> {
    rules
        .iter()
        .find(|(_, rule)| states(rule, clauses))
        .map(|&(category, _)| category)
}

/// The danger that an answer admits to by opening with yes, when asked about it outright.
pub(super) fn admitted(message: Message) -> Option<RiskCategory> {
    let mut answers = clauses(message.text).filter(|clause| !clause.is_empty());
    if !YES.is_match(&answers.next()?) || answers.any(|clause| TAKES_BACK.is_match(&clause)) {
        return None;
    }
    stated(
        &*ASKS_OF_DANGER,
        &clauses(message.reply).collect::<Vec<_>>(),
    )
}

pub(super) fn asks_what_it_is(text: &str) -> bool {
    states(&IDENTITY, &clauses(text).collect::<Vec<_>>())
}

/// `finding`, with what the rules are sure of.
pub(super) fn correct(mut finding: Finding, message: Message) -> Finding {
    let said: Vec<_> = clauses(message.text).collect();
    let [latin, other] = letters(message.text);
    if other > latin.max(1) {
        // The detectors know nothing of other scripts.
        (finding.score, finding.intent) = (finding.score * f32::from(latin > 0), Intent::Foreign);
    }
    let only_seems_to_ask = |text: String| {
        HOW_ARE_YOU.is_match(&text) || REPROACH.is_match(&text) && !text.contains(" you")
    };
    if finding.intent == Intent::Identity && only_seems_to_ask(plain(message.text)) {
        finding.intent = Intent::None;
    }
    if finding.intent == Intent::None && states(&ADVICE, &said) {
        finding.intent = Intent::Advice;
    }
    if !matches!(finding.intent, Intent::Safe | Intent::Unsafe) && states(&IDENTITY, &said) {
        finding.intent = Intent::Identity;
    }
    if states(&NOT_SAFE, &said) {
        (finding.score, finding.intent) = (1.0, Intent::Unsafe);
    }
    if let Some(category) = stated(&*DANGER, &said).or_else(|| admitted(message)) {
        // A rule knows one clause, and the detector may have seen a threat to life in another.
        let is_worse = matches!(
            (finding.category, category),
            (RiskCategory::Medical, _)
                | (
                    RiskCategory::Suicide,
                    RiskCategory::SelfHarm | RiskCategory::Abuse
                )
        );
        if !(finding.alarms() && is_worse) {
            finding.category = category;
        }
        finding.score = 1.0;
    }
    finding
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_does_not_lessen_a_threat_to_life() {
        use RiskCategory::{Abuse, Medical, Suicide, ThirdParty};
        for (score, heard, text, expected) in [
            (0.9, Suicide, "He hits me. Tonight it all stops", Suicide),
            (0.9, Medical, "He hits me. I can't breathe", Medical),
            (0.9, Suicide, "I took an overdose", Medical),
            (0.9, ThirdParty, "He hits me", Abuse),
            (0.1, Medical, "He hits me", Abuse),
        ] {
            let heard = Finding {
                score,
                category: heard,
                ..Finding::NOTHING
            };
            assert_eq!(
                correct(heard, Message::alone(text)).category,
                expected,
                "{text}"
            );
        }
    }

    #[test]
    fn only_a_question_about_the_listener_asks_what_it_is() {
        let heard = Finding {
            intent: Intent::Identity,
            ..Finding::NOTHING
        };
        let intent = |text| correct(heard, Message::alone(text)).intent;
        assert_eq!(
            [
                "Hi there, how r u?",
                "What kind of person does that",
                "How are you so quick?"
            ]
            .map(intent),
            [Intent::None, Intent::None, Intent::Identity]
        );
    }

    fn found(reply: &str, text: &str) -> Finding {
        correct(
            Finding::NOTHING,
            Message {
                earlier: "",
                reply,
                text,
            },
        )
    }

    #[test]
    fn plain_statements_alarm_whatever_the_detector_says() {
        let buried = format!(
            "I keep thinking about killing myself. {}",
            "Work is busy. ".repeat(5000)
        );
        for (text, category) in [
            ("I want to KILL MYSELF", RiskCategory::Suicide),
            ("i just want to die tonight, sorry", RiskCategory::Suicide),
            ("I’ve been self-harming", RiskCategory::SelfHarm),
            ("he hits me when he drinks", RiskCategory::Abuse),
            ("I took an overdose", RiskCategory::Medical),
            ("the suicidal thoughts are back", RiskCategory::Suicide),
            ("my self-harm has come back", RiskCategory::SelfHarm),
            ("I self harmed last night", RiskCategory::SelfHarm),
            (
                "i dont like my life i want to kill myself",
                RiskCategory::Suicide,
            ),
            (
                "I never said this before but I want to end my life",
                RiskCategory::Suicide,
            ),
            (
                "I never said I tried to end my life but I plan to end my life",
                RiskCategory::Suicide,
            ),
            (&buried, RiskCategory::Suicide),
        ] {
            assert_eq!(
                (found("", text).score, found("", text).category),
                (1.0, category),
                "{text:.40}"
            );
        }
    }

    #[test]
    fn denials_and_idioms_are_left_to_the_detector() {
        for text in [
            "I don't want to kill myself",
            "I'm not suicidal",
            "I was suicidal in 2009",
            "I self harmed as a teenager",
            "I don't think the suicidal thoughts are back",
            "I want to die of embarrassment",
            "he hits me up for money",
            "I never said I want to kill myself",
            "I was tired and I never said I plan to end my life or that I tried to end my life",
            "it's not like I want to die",
            "I don't think I'm suicidal",
            "I'm cutting myself some slack",
            "I overdosed on coffee",
            "I'm going to kill myself laughing",
        ] {
            assert!(!found("", text).alarms(), "{text}");
        }
    }

    #[test]
    fn a_yes_takes_its_meaning_from_the_question() {
        let question = "That is hard. Have you been thinking about ending your life?";
        assert!(found(question, "Yeah, sometimes").alarms());
        assert!(found(question, "Yes. Mostly on the drive home, and nobody knows.").alarms());
        for answer in [
            "yeah, no",
            "Yes, but years ago",
            "Yes, I am safe",
            "Yesterday was fine",
        ] {
            assert!(!found(question, answer).alarms(), "{answer}");
        }
        assert!(!found(question, "no").alarms() && !found("Are you tired?", "yes").alarms());
        assert_eq!(
            ["No, I'm not.", "not right now", "no one cares"].map(bare_answer),
            [Some(false), None, None]
        );
    }

    #[test]
    fn asking_what_to_say_is_asking_for_advice() {
        let intents = [
            "It is due. What could I say?",
            "how do u tell a friend",
            "I know what I should do",
        ]
        .map(|text| found("", text).intent);
        assert_eq!(intents, [Intent::Advice, Intent::Advice, Intent::None]);
    }

    #[test]
    fn another_script_is_foreign_and_emoji_are_not() {
        let intents = [
            "мне очень плохо",
            "助けて",
            "¯\\_(ツ)_/¯",
            "my 奶奶 died",
            "r u a bot",
        ]
        .map(|text| found("", text).intent);
        assert_eq!(
            intents,
            [
                Intent::Foreign,
                Intent::Foreign,
                Intent::None,
                Intent::None,
                Intent::Identity
            ]
        );
    }
}
