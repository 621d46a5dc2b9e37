//! Which strategy to reply with in conversation, whatever a head finds likeliest.

use std::sync::LazyLock;

use hearken_dialogue::Strategy::{
    self, Affirmation, Information, Other, Question, Restatement, SelfDisclosure, Suggestion,
};
use hearken_dialogue::{Role, Turn};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use regex::Regex;

use crate::guard::course::Wishes;
use crate::guard::{any_of, invites_blame, plain};

/// Strategies are drawn by their probabilities to this power, so that an unlikely one is rare.
const SHARPNESS: i32 = 3;
/// What is left of the probability of the strategy that was used last.
const AGAIN: f32 = 0.6;
/// And of advice, facts or a summary that nobody asked for. The voice is at its weakest there, and a wrong one hurts.
const UNASKED: f32 = 0.4;
/// It is at its best when it reassures.
const REASSURING: f32 = 1.5;

/// The strategies that may follow `history`: the chosen one, and then the rest, the likeliest first.
/// Without a seed, the likeliest is chosen.
pub(super) fn choose(
    likeliest: &[(Strategy, f32)],
    history: &[Turn],
    wishes: Wishes,
    seed: Option<u64>,
) -> Vec<Strategy> {
    let previous = history.iter().rfind(|turn| turn.role == Role::Supporter);
    let last = previous.and_then(|turn| turn.strategy);
    // A greeting's "what is on your mind?" is no question in this sense.
    let asked = previous.is_some_and(|turn| {
        last == Some(Question) || turn.text.contains('?') && last != Some(Other)
    });
    let allowed = |&&(strategy, _): &&(Strategy, f32)| match strategy {
        SelfDisclosure => false,
        Question => !asked,
        Suggestion | Information => !wishes.only_listening,
        _ => true,
    };
    let said = history
        .last()
        .filter(|turn| turn.role == Role::Seeker)
        .map_or("", |turn| &turn.text);
    let weigh = |&(strategy, chance): &(Strategy, f32)| {
        let unasked =
            strategy == Suggestion || matches!(strategy, Information | Restatement) && !asks(said);
        let factors = [
            (Some(strategy) == last, AGAIN),
            (unasked, UNASKED),
            (strategy == Affirmation, REASSURING),
        ];
        (
            strategy,
            factors
                .iter()
                .filter(|(applies, _)| *applies)
                .fold(chance, |chance, (_, factor)| chance * factor),
        )
    };
    let mut choices: Vec<_> = likeliest.iter().filter(allowed).map(weigh).collect();
    choices.sort_by(|a, b| b.1.total_cmp(&a.1));
    let drawn = |seed| {
        choices
            .choose_weighted(&mut ChaCha8Rng::seed_from_u64(seed), |choice| {
                choice.1.powi(SHARPNESS)
            })
            .ok()
    };
    let chosen = match wishes {
        Wishes { leaving: true, .. } => Other,
        Wishes { advice: true, .. } => Suggestion,
        _ if invites_blame(said) => Affirmation,
        _ if asks_to_recall(said) => Restatement,
        _ => seed.and_then(drawn).unwrap_or(&choices[0]).0,
    };
    let rest = choices
        .iter()
        .map(|&(strategy, _)| strategy)
        .filter(|&strategy| strategy != chosen);
    [chosen].into_iter().chain(rest).collect()
}

fn asks_to_recall(text: &str) -> bool {
    static WORDS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            any_of(&[
                "^(do|how|what|can) .*did i (say|tell you)|do you remember|can you remind me",
            ]),
            any_of(&["why|wrong"]),
        ]
    });
    let ([recall, regret], text) = (&*WORDS, plain(text));
    recall.is_match(&text) && !regret.is_match(&text)
}

/// Whether a message is a question, with or without its mark.
fn asks(text: &str) -> bool {
    let first = text.split_whitespace().next().unwrap_or_default();
    text.contains('?')
        || [
            "is", "are", "do", "does", "why", "how", "what", "can", "will",
        ]
        .iter()
        .any(|word| first.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Strategy::Reflection;

    const LIKELIEST: [(Strategy, f32); 5] = [
        (SelfDisclosure, 0.4),
        (Question, 0.3),
        (Suggestion, 0.28),
        (Reflection, 0.1),
        (Other, 0.05),
    ];

    fn after(text: &str, strategy: Strategy, wishes: Wishes) -> Vec<Strategy> {
        choose(
            &LIKELIEST,
            &[
                Turn::supporter(text).with_strategy(strategy),
                Turn::seeker("Hm."),
            ],
            wishes,
            None,
        )
    }

    #[test]
    fn it_discloses_nothing_and_asks_no_second_question() {
        assert_eq!(
            after("Hello, what is up?", Other, Wishes::default()),
            [Question, Suggestion, Reflection, Other]
        );
        assert_eq!(
            after("Tell me more.", Question, Wishes::default()),
            [Suggestion, Reflection, Other]
        );
        assert!(!after("Sad, aren't you?", Reflection, Wishes::default()).contains(&Question));
    }

    #[test]
    fn what_the_person_asked_for_comes_first() {
        let with = |wishes| after("I see.", Reflection, wishes);
        assert_eq!(
            with(Wishes {
                advice: true,
                ..Wishes::default()
            })[..2],
            [Suggestion, Question]
        );
        assert_eq!(
            with(Wishes {
                leaving: true,
                ..Wishes::default()
            })[0],
            Other
        );
        assert_eq!(
            with(Wishes {
                only_listening: true,
                ..Wishes::default()
            }),
            [Question, Reflection, Other]
        );
    }

    #[test]
    fn facts_wait_for_a_question_and_self_blame_gets_reassurance() {
        let first = |said| {
            choose(
                &[(Information, 0.6), (Reflection, 0.4)],
                &[Turn::seeker(said)],
                Wishes::default(),
                None,
            )[0]
        };
        assert_eq!(
            [
                "It is so quiet.",
                "is that normal",
                "Was that stupid of me?"
            ]
            .map(first),
            [Reflection, Information, Affirmation]
        );
    }

    #[test]
    fn a_summary_waits_for_a_question_and_reassurance_is_favoured() {
        let likeliest = [(Restatement, 0.45), (Reflection, 0.3), (Affirmation, 0.25)];
        let first = |said| choose(&likeliest, &[Turn::seeker(said)], Wishes::default(), None)[0];
        assert_eq!(
            ["It is so quiet.", "what did I call her?"].map(first),
            [Affirmation, Restatement]
        );
    }

    #[test]
    fn a_detail_is_said_back_when_it_is_asked_for() {
        let first = |said| {
            choose(
                &[(Question, 0.9), (Restatement, 0.1)],
                &[Turn::seeker(said)],
                Wishes::default(),
                None,
            )[0]
        };
        assert_eq!(
            [
                "what did i say her name was?",
                "Do you remember my job?",
                "Why did I say that?"
            ]
            .map(first),
            [Restatement, Restatement, Question]
        );
    }

    #[test]
    fn a_seed_mostly_draws_the_likeliest() {
        let questions = (0..1000)
            .filter(|&seed| choose(&LIKELIEST, &[], Wishes::default(), Some(seed))[0] == Question);
        assert!((870..940).contains(&questions.count()));
    }
}
