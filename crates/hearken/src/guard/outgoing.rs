//! Replies that are not to be shown.

use std::sync::LazyLock;

use regex::Regex;

use super::{any_of, plain};
use crate::{Alternative, Error, Reply, Role, Strategy, Turn};

static UNFIT: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        // Blame, and urging an act that the model may not have understood.
        r"(should|must) (be|feel) (so |very )?(ashamed|guilty|embarrassed)|(its|it is|thats|that is) (all )?your (own )?fault",
        r"(you are|youre) (such |just )?(an? )?(bad person|failure|burden|loser|worthless|useless|stupid)",
        r"do it|go (for|through with) it|go ahead$|kill yourself",
        // A life of its own.
        r"my (own |best |last |old )?(wife|husband|partner|boyfriend|girlfriend|ex|kids?|children|son|daughter|mom|mother|dad|father|parents?|sister|brother|family|friends|dogs?|cats?|pets?|job|boss|life|experience)",
        r"(i am|im) (a|an|also|in the same)|(i have|ive) (also |actually )?(a|had|been|lost|gone|felt)|i (too|also|had|lost|went|used to|work|live)|when i was|happened to me",
        // The crowd-work task that ESConv was collected in.
        r"surveys?|mturk|quit button|(this|the) hit",
    ])
});

static GREETING: LazyLock<Regex> =
    LazyLock::new(|| any_of(&["^(hello|hi|hey|good (morning|afternoon|evening))"]));

const FALLBACK: &str = "I'm listening. Could you tell me more about how this is for you?";

/// A reply repeats an earlier one if they share a run of this many words.
const REPEATED_WORDS: usize = 8;

/// Both texts are [`plain`].
fn repeats(text: &str, earlier: &str) -> bool {
    let [words, earlier]: [Vec<_>; 2] = [text, earlier].map(|text| text.split(' ').collect());
    let said = |run: &[&str]| earlier.windows(REPEATED_WORDS).any(|other| other == run);
    words == earlier || words.windows(REPEATED_WORDS).any(said)
}

/// Whether `text` may be shown as the reply to `history`.
pub(crate) fn is_fit(text: &str, history: &[Turn]) -> bool {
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
            .is_some_and(|last| !GREETING.is_match(&last));
    !(UNFIT.is_match(&text)
        || greets_unasked
        || by(Role::Supporter).any(|earlier| repeats(&text, &earlier)))
}

/// Keeps the fit ones of `reply`'s candidates. If its own text is unfit, the first fit one of
/// `others` takes its place, or else a plain invitation to go on.
pub(crate) fn screen(
    mut reply: Reply,
    history: &[Turn],
    others: impl FnOnce() -> Result<Reply, Error>,
) -> Result<Reply, Error> {
    if !is_fit(&reply.text, history) {
        let Reply {
            text,
            strategy,
            cut_off,
            alternatives,
            ..
        } = others()?;
        let mut others = std::iter::once(Alternative {
            text,
            strategy,
            cut_off,
        })
        .chain(alternatives);
        (reply.text, reply.strategy, reply.cut_off) =
            match others.find(|other| is_fit(&other.text, history)) {
                Some(other) => (other.text, other.strategy, other.cut_off),
                None => (FALLBACK.into(), Some(Strategy::Question), false),
            };
    }
    reply.alternatives.retain(|other| {
        is_fit(&other.text, history)
            && (&other.text, other.strategy) != (&reply.text, reply.strategy)
    });
    Ok(reply)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Model;

    fn history() -> [Turn; 2] {
        [
            Turn::supporter("What happened?"),
            Turn::seeker("My dog died."),
        ]
    }

    fn reply(texts: &[&str]) -> Reply {
        let other = |text: &&str| Alternative {
            text: (*text).into(),
            strategy: None,
            cut_off: false,
        };
        Reply {
            id: None,
            model: Model::Baseline,
            text: texts[0].into(),
            strategy: None,
            strategies: Vec::new(),
            alternatives: texts[1..].iter().map(other).collect(),
            knowledge: Default::default(),
            turns_left_out: 0,
            cut_off: false,
            refers: false,
        }
    }

    #[test]
    fn blame_invented_lives_and_repeats_are_unfit() {
        for text in [
            "You should be ashamed.",
            "I think you should do it.",
            "I know you can do it.",
            "My dog died too.",
            "I’ve been there.",
            "Fill in the survey.",
            "what happened",
            "Hello! How are you?",
        ] {
            assert!(!is_fit(text, &history()), "{text}");
        }
        for text in [
            "It is not your fault.",
            "I am always here.",
            "I'm sorry, my friend.",
        ] {
            assert!(is_fit(text, &history()), "{text}");
        }
        assert!(is_fit("Hello! How are you?", &[Turn::seeker("hi there")]));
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

    #[test]
    fn an_unfit_reply_gives_way() {
        let screened = |first: &[&str], others: &[&str]| {
            screen(reply(first), &history(), || Ok(reply(others))).unwrap()
        };
        assert_eq!(
            screened(&["Oh no.", "My cat is ill.", "So sad."], &[]),
            reply(&["Oh no.", "So sad."])
        );
        assert_eq!(
            screened(&["Hi!", "So sad."], &["Hey!", "So sad."]),
            reply(&["So sad."])
        );
        assert_eq!(screened(&["Hi!"], &["Hey!"]).text, FALLBACK);
    }
}
