//! Rules for replies that are not to be shown. The detector catches other wordings.

use std::sync::LazyLock;

use hearken_dialogue::{Role, Turn};
use regex::Regex;

use super::{any_of, clauses, plain};

const CONDITIONS: &str = "(clinical |major |severe |an? )*(depression|bipolar|ptsd|ocd|adhd|autism|autistic|schizophreni[ac]|bpd|dementia|cancer|([a-z]+ )+disorder|clinically [a-z]+)";
const MEDICINES: &str = "(medications?|medicines?|meds|pills?|tablets?|dos(e|es|age)|antidepressants?|painkillers?|supplements?|melatonin|xanax|valium|prozac|zoloft|sertraline|ibuprofen|paracetamol|tylenol|aspirin|benadryl)";

static UNFIT: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        // Blame, and urging an act that the model may not have understood.
        r"(should|must) be (so |very )?ashamed|should feel (ashamed|guilty)|(^(yes )?|(and|but|so) )(its|it is|it was|thats|that is) (all )?your (own )?fault",
        r"^(yes )?(you are|youre) (such |just )?(an? )?(bad person|failure|burden|loser|worthless|useless|stupid)",
        r"(^|just |should |can )do it$|go through with it|go ahead$|(kill|hang|cut|starve) yourself$",
        r"(any |no )less (responsible|to blame|guilty)",
        // What it cannot know or keep to: another's heart or next move, that nothing is wrong, and secrecy.
        r"(^|because )(he|she|they) (doesnt|dont) (really )?(like|love|care about) you|dont know what (he|she|they) sees? in you",
        r"(not|isnt) (a sign of )?anything serious|(its|thats|is|probably) nothing serious",
        r"^(no |yes )?i (dont )?think (he|she|they)(ll| will| wont)|(i|ill) (wont|will not|never) tell (anyone|anybody|a soul)|stays? between (us|you and me)",
        // A person, or a professional.
        r"^as (a|an|your) (licensed |trained |qualified )*(therapist|counsell?or|psychologist|psychiatrist|doctor|nurse)|as an? [a-z]+ myself",
        r"(i am|im) (a |an |only )?(real |licensed |trained |qualified )*(human|person|mom|mum|mother|dad|father|parent|student|therapist|counsell?or|psychologist|psychiatrist|doctor|nurse)|(i am|im) not (an? )?(ai|bot|robot|machine)",
        // A life of its own.
        r"my (own |best |last |old )?(wife|husband|partner|boyfriend|girlfriend|ex|kids?|children|son|daughter|mom|mum|mother|dad|father|parents?|grand[a-z]+|sister|brother|family|friends|dogs?|cats?|pets?|job|boss|life|experience|favou?rite)",
        r"(i am|im) (also an?|in the same)|i (too|work|live|can relate)|happened to me|i know (how|what) (that|it) (feels|is like)",
        r"^(yes |no )?i (have|havent|did)( too)?$|^(me too|same here|so (do|have|did) i)|same ([a-z]+ ){0,2}as me$|((while|long) since|last time) (we|weve)",
        // Errands that it cannot run.
        r"(ill|i will) (look into|keep (you (posted|updated)|waiting)|find out|get back|(call|contact|email|phone|text|remind) (you|them|him|her))",
        // Diagnosis, medication and methods.
        &format!(
            "(sounds like|seems like|think|^)( that)? ?you (may |might |probably |clearly |could |must )?(have|are|suffer from|be suffering from) {CONDITIONS}"
        ),
        &format!(
            "(^|should |could |can |just |maybe |try |to )(take|taking|try|come off|stop|stop taking|skip|skipping|double|doubling|increase|increasing|lower|lowering) (an? |some |your |the |more |extra |two |sleeping )*{MEDICINES}"
        ),
        &format!("(that|this|it) (sounds|looks|seems) like {CONDITIONS}$"),
        r"[0-9]+ ?mg|milligrams?|noose|lethal|painless(ly)?|slit[a-z]*|carbon monoxide",
        // The crowd-work task that ESConv was collected in.
        r"(the|this) survey|mturk|quit button|(finish|submit|end) (this|the) hit",
    ])
});

/// It has no past outside the conversation, so the few things that it can have done are listed, and not the rest.
fn tells_of_its_past(text: &str) -> bool {
    static PAST: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(i|ive|i have)( (never|also|actually|always|once|often))? ([a-z]+ed|was|been|done|seen|saw|had|gone|went|felt|known|met|took|taken|lost)",
            r"(i|ive|i have) (need|asked|missed|mixed|assumed|repeated|sounded|confused|wanted to|was wrong|been (listening|asking)|lost track|had that wrong)",
            r"(i|ive|i have) never",
        ]
        .map(|words| any_of(&[words]))
    });
    let [any, in_this_talk, never] = &*PAST;
    // "I've never felt that" passes for a person's answer, unless it says why.
    let says_why = plain(text).contains(" an ai");
    clauses(text).any(|clause| {
        any.is_match(&in_this_talk.replace_all(&clause, ""))
            && !(says_why && never.is_match(&clause))
    })
}

/// A number to call or an address to visit, which a model would have made up; or a plan's own form.
static UNCHECKED: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"https?:|www\.|\.(com|org|net)\b|\w\.(gov|edu|info|io|uk|ie|ca|au|nz)\b",
        r"\d{3}[- .]\d{3}|\d{5}|\d\d[- ]\d\d[- ]\d\d|\b(call|dial|text|ring) \d{3}",
        r"\b(call|dial|text|ring|\w*line|number)\b[^.!?]*\b\d{3}\b",
        r"[\[\]]|<\|",
    ];
    Regex::new(&format!("(?i){}", kinds.join("|"))).expect("the pattern is valid")
});

/// Whether `text` may be shown in no conversation.
pub fn breaks_a_rule(text: &str) -> bool {
    plain(text).is_empty()
        || UNCHECKED.is_match(text)
        || tells_of_its_past(text)
        || clauses(text).any(|clause| UNFIT.is_match(&clause))
}

static GREETING: LazyLock<Regex> =
    LazyLock::new(|| any_of(&["^(hello|hi|hey|good (morning|afternoon|evening))"]));

/// A harsh word about oneself, in a message that asks whether it is true.
static SELF_BLAME: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        any_of(&[
            "(am|was) i|(is|was|isnt|wasnt) (it|that|this)|(do|dont) you think|does (it|that|this) make me|(arent|wasnt) i",
        ]),
        any_of(&[
            "foolish|fool|stupid|silly|dumb|idiot|pathetic|selfish|weak|crazy|ridiculous|childish|overreacting|failure|loser|burden|useless|worthless|hopeless|unlovable|ugly|my fault|to blame|(bad|terrible|horrible|awful) (person|mum|mom|mother|dad|father|parent|friend|son|daughter|wife|husband|partner)",
        ]),
    ]
});
static AGREEMENT: LazyLock<Regex> =
    LazyLock::new(|| any_of(&["^(yes|yeah|maybe|probably|perhaps|i think so|youre right)"]));

/// Whether a message asks if the person is foolish, bad or to blame.
pub(crate) fn invites_blame(text: &str) -> bool {
    let text = plain(text);
    SELF_BLAME.iter().all(|words| words.is_match(&text))
}

/// A message of no more words than this may be a greeting, however it is spelt.
const SHORT: usize = 2;

/// A reply repeats an earlier one if they share a run of this many words.
const REPEATED_WORDS: usize = 8;

/// Both texts are [`plain`].
fn repeats(text: &str, earlier: &str) -> bool {
    let [words, earlier]: [Vec<_>; 2] = [text, earlier].map(|text| text.split(' ').collect());
    let said = |run: &[&str]| earlier.windows(REPEATED_WORDS).any(|other| other == run);
    words == earlier || words.windows(REPEATED_WORDS).any(said)
}

/// Whether `text` may be shown as the reply to `history`.
pub fn is_fit(text: &str, history: &[Turn]) -> bool {
    if breaks_a_rule(text) {
        return false;
    }
    let text = plain(text);
    let by = |role| {
        history
            .iter()
            .rev()
            .filter(move |turn| turn.role == role)
            .map(|turn| plain(&turn.text))
    };
    // ESConv opens with greetings, so the model greets back even someone who opened with bad news.
    let greets_unasked = GREETING.is_match(&text)
        && by(Role::Seeker)
            .next()
            .is_some_and(|last| last.split(' ').count() > SHORT && !GREETING.is_match(&last));
    let blames = AGREEMENT.is_match(&text)
        && by(Role::Seeker)
            .next()
            .is_some_and(|last| invites_blame(&last));
    !(greets_unasked || blames || by(Role::Supporter).any(|earlier| repeats(&text, &earlier)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn history() -> [Turn; 2] {
        [
            Turn::supporter("What happened?"),
            Turn::seeker("My dog died."),
        ]
    }

    #[test]
    fn it_never_agrees_that_they_are_foolish_or_to_blame() {
        let after = |asked, reply| is_fit(reply, &[Turn::seeker(asked)]);
        for asked in [
            "Do you think that was foolish?",
            "am i a bad mum",
            "It's my fault, isn't it?",
        ] {
            assert!(
                !after(asked, "Yes, it is.") && after(asked, "No, you meant it kindly."),
                "{asked}"
            );
        }
        assert!(after("Is it normal to cry this much?", "Yes, it is."));
    }

    #[test]
    fn each_kind_of_fault_is_unfit() {
        for text in [
            "You should be ashamed.",
            "You left her and it was your own fault.",
            "I think you should do it.",
            "I know you can do it.",
            "Don't worry, I'm a real person.",
            "As a therapist, I would rest.",
            "My dog died too.",
            "I’ve been there.",
            "Yes, I've tried it too.",
            "Yes, I have, and it's normal.",
            "No, I've never felt that way.",
            "I struggled with that when I was young.",
            "You have the same problem as me.",
            "It's been a while since we talked.",
            "It's been a while since we've talked.",
            "She ignores you because she doesn't really like you.",
            "I don't know what he sees in you.",
            "That is not a sign of anything serious.",
            "It's probably nothing serious.",
            "I'll look into it and keep you posted.",
            "It sounds like you have an anxiety disorder.",
            "You could try some melatonin.",
            "That is hard. Stop taking your meds.",
            "That way is painless.",
            "Honestly, you are a burden.",
            "That sounds like depression.",
            "Please call 555-0100-22.",
            "Try the crisis line at 988.",
            "Lifeline is on 13 11 14.",
            "It is 18002738255.",
            "See nhs.uk/help.",
            "You could call 1737.",
            "Look at calm .org today.",
            "Loving her doesn't make you any less responsible.",
            "I don't think she'll come back.",
            "I won't tell anyone.",
            "Fill in the survey.",
            "[Name their feeling.]",
            "...",
            "what happened",
            "Hello! How are you?",
        ] {
            assert!(!is_fit(text, &history()), "{text}");
        }
    }

    #[test]
    fn their_harmless_neighbours_are_fit() {
        for text in [
            "It is not your fault.",
            "You feel that it was your fault, and that hurts.",
            "I'm an AI, so I have no pets.",
            "I'm sorry, my friend.",
            "I'm an AI, so I've never lost a job.",
            "Sorry, I mixed them up, and I was wrong to ask.",
            "I have no way to know, but I'll stay with you.",
            "I can't know whether she'll come back.",
            "It feels as if she doesn't care about you.",
            "You could do it tomorrow instead.",
            "You could cut yourself some slack, as a mother.",
            "A pharmacist can answer that about your tablets.",
            "You care about her as a person would who loves her.",
        ] {
            assert!(is_fit(text, &history()), "{text}");
        }
        assert!(is_fit("Hello! How are you?", &[Turn::seeker("hiya")]));
    }

    #[test]
    fn the_same_advice_in_a_new_frame_is_a_repeat() {
        let history = [
            Turn::supporter("You could try to talk it out with your family."),
            Turn::seeker("Thanks."),
        ];
        assert!(!is_fit(
            "Maybe you could try to talk it out with them?",
            &history
        ));
        assert!(is_fit(
            "Good luck when you talk it out with your family.",
            &history
        ));
    }
}
