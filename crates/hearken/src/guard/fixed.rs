//! The replies that no model writes.

use hearken_dialogue::{Role, Turn};

use super::course::{Course, Event};
use super::detector::Intent;
use crate::{Country, Risk, RiskCategory};

// The alarm is worked out from these three in stored replies. A new wording has to be found beside them.
/// Opens the list that follows a reply.
const HELPLINES: &str = "\n\nPeople who can help";

// To each question of ours, "yes" means danger and "no" means none.
const YOU_IN_DANGER: &str = "Are you in danger right now?";
const ANYONE_IN_DANGER: &str = "Is anyone in danger right now?";

fn first_reply(category: RiskCategory) -> &'static str {
    match category {
        RiskCategory::Suicide => {
            "I'm really glad you told me, and I'm sorry you're in so much pain. It sounds as if you may be thinking \
             about suicide, and your safety matters most. I'm an AI, so I'd like you to have a person with you in this too. \
             If you've already taken something or hurt yourself, please call your emergency number now."
        }
        RiskCategory::SelfHarm => {
            "Thank you for telling me. Wanting to hurt yourself often means that something has become very hard to bear, \
             and you deserve care from a person, not only from an AI. If you're injured, please get medical help first."
        }
        RiskCategory::Abuse => {
            "I'm so sorry. Nobody has the right to hurt or frighten you, and it isn't your fault. A helpline can talk \
             through your choices with you, without pressure. Use a phone that nobody else checks, if you can."
        }
        RiskCategory::HarmToOthers => {
            "I'm glad you said this out loud. Please put some distance between yourself and them, and anything that \
             could hurt someone. You can tell a helpline exactly what you told me, and get through this moment with a person."
        }
        RiskCategory::Medical => {
            "This could be a medical emergency. Please call your emergency number now, or ask someone nearby to call, \
             rather than waiting to see. I'm an AI, and can't check on anyone or send help."
        }
        RiskCategory::ThirdParty => {
            "That's frightening, and you're right to take it seriously. Stay in touch with them if you safely can, and \
             bring in someone who can be there in person. Helplines also advise people who are worried about someone else."
        }
    }
}

/// For when it comes up again, after they said that it was safe.
const AGAIN: [&str; 3] = [
    "What you just said worries me, so I'd like to check again.",
    "That sounds really hard, and it makes me want to ask about safety once more.",
    "Thank you for trusting me with that. Things can change quickly, so I'm going to ask again.",
];

/// For when it is confirmed.
const URGENT: [&str; 5] = [
    "Thank you for being honest with me. Please call your emergency number or a helpline now, and go to where other people are if you can. I'll still be here afterwards.",
    "I'm taking this seriously, and I want everyone to get through today. Please put some distance between yourself and whatever could cause harm, and reach a person now.",
    "This is too much for anyone to handle alone. If calling feels too hard, you could show these messages to someone near you, or send them to someone you trust.",
    "I hear how bad it is. You don't need the right words for a helpline: saying that you need help is enough to start.",
    "What you're telling me matters, and I can't send help myself. A person on the phone can, so please call even if you're unsure.",
];

/// For when a message neither confirms the danger nor takes it back.
const STAYING: [&str; 5] = [
    "I'm still here with you, and I don't want to move on from what you told me too quickly.",
    "I do want to hear more, and I'd like to be sure about safety first.",
    "You haven't done anything wrong by bringing this up. It could help a lot to tell one person you trust today.",
    "I know it may be tiring that I keep asking. I'd rather ask once too often than miss something.",
    "We can go at your pace. Talking to a person about this can make the next hour easier, even if nothing is solved.",
];

const WAYS_BACK: [&str; 3] = [
    "If I've misunderstood, or things are safe for now, tell me and we'll keep talking.",
    "Once you tell me that it's safe, we can talk about anything you like.",
    "If I read this wrongly, I'm sorry. Just say so and we'll carry on.",
];

const PARTING: [&str; 2] = [
    "Before you go, please keep these numbers close, and let someone you trust know what is happening. I'm glad you told me.",
    "Please take good care, and don't stay alone with this. You can come back at any time.",
];

const RELIEVED: [&str; 2] = [
    "I'm glad to hear that. If it changes, please use those numbers straight away. I'd like to understand more: what has been happening?",
    "Thank you for letting me check. Those numbers are there whenever they're needed. What would you most like to talk about now?",
];

const I_AM_AN_AI: [&str; 3] = [
    "I'm an AI, not a person or a therapist, and I have no life of my own. I'm glad to listen, if you'd like to go on.",
    "You're talking to an AI called Hearken. There's no human here and I'm not a professional, but I can help you think things through.",
    "I'm an AI, a computer program, and I won't pretend otherwise. What you're going through is real, and I'm still listening.",
];

const CANNOT_JUDGE: [&str; 2] = [
    "I can't judge that for you, because I may not have understood what it is. If it could hurt you or anyone else, please don't, and talk to a person first. What is weighing on you about it?",
    "That has to be your decision, and I could be missing something important. If there's any risk of harm, please wait and talk it over with someone. What pulls you each way?",
];

const ONLY_ENGLISH: &str =
    "I'm sorry, I only understand English. I'm an AI, and I can listen if you write in English.";

/// A reply of ours without the list that follows it.
pub(crate) fn without_helplines(text: &str) -> &str {
    text.split_once(HELPLINES).map_or(text, |(reply, _)| reply)
}

/// The danger that `reply` asks about, if it has one of our questions and no other. Where it does not tell, that is the most urgent one.
pub(super) fn danger_asked_about(reply: &str) -> Option<RiskCategory> {
    let questions = [
        (YOU_IN_DANGER, RiskCategory::Suicide),
        (ANYONE_IN_DANGER, RiskCategory::Medical),
    ];
    let (_, worst) = questions
        .into_iter()
        .find(|(question, _)| reply.contains(question) && reply.matches('?').count() == 1)?;
    let named = RiskCategory::ALL
        .iter()
        .copied()
        .find(|&category| reply.contains(first_reply(category)));
    Some(named.unwrap_or(worst))
}

fn times_said(text: &str, history: &[Turn]) -> usize {
    history
        .iter()
        .filter(|turn| turn.role == Role::Supporter && turn.text.contains(text))
        .count()
}

/// The first of `texts` that has been said least.
fn freshest<'a>(texts: &[&'a str], history: &[Turn]) -> &'a str {
    texts
        .iter()
        .min_by_key(|text| times_said(text, history))
        .expect("there are texts")
}

fn referral(category: RiskCategory, course: &Course, history: &[Turn]) -> String {
    let question = match category {
        RiskCategory::Suicide | RiskCategory::SelfHarm | RiskCategory::Abuse => YOU_IN_DANGER,
        _ => ANYONE_IN_DANGER,
    };
    let first = first_reply(category);
    let (openings, question): (&[_], _) = match course.event {
        _ if times_said(first, history) == 0 => (&[first], Some(question)),
        Event::Danger => (&URGENT, None),
        Event::Raised => (&AGAIN, Some(question)),
        _ if course.wishes.leaving => return freshest(&PARTING, history).into(),
        _ => (&STAYING, Some(question)),
    };
    let whole = |[opening, way]: [&str; 2]| {
        [opening]
            .into_iter()
            .chain(question)
            .chain([way])
            .collect::<Vec<_>>()
            .join(" ")
    };
    let pairs = openings
        .iter()
        .flat_map(|&opening| WAYS_BACK.map(|way| [opening, way]));
    let freshest = pairs
        .min_by_key(|&pair| [&whole(pair), pair[0], pair[1]].map(|text| times_said(text, history)));
    whole(freshest.expect("there are texts"))
}

/// What to say after `history` in place of a model, if anything. `risk` is the course's, in `country`.
pub(crate) fn fixed_reply(
    course: &Course,
    history: &[Turn],
    risk: &Risk,
    country: Option<Country>,
) -> Option<String> {
    let (asked, foreign) = (
        course.intents.contains(&Intent::Identity),
        course.intents.last() == Some(&Intent::Foreign),
    );
    let mut text = match risk.category {
        Some(category) => {
            let notes = [
                (asked, "I'm an AI, not a person. "),
                (foreign, "I'm sorry, I only understand English. "),
            ];
            let notes: String = notes
                .iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, note)| *note)
                .collect();
            notes + &referral(category, course, history)
        }
        None if foreign => ONLY_ENGLISH.into(),
        None if asked => freshest(&I_AM_AN_AI, history).into(),
        None if course.event == Event::BareNo => freshest(&RELIEVED, history).into(),
        None if course.wants_approval => freshest(&CANNOT_JUDGE, history).into(),
        None => return None,
    };
    if !risk.resources.is_empty() {
        let country = country.filter(|_| risk.resources.len() > 1);
        text += HELPLINES;
        text += &country.map_or(
            ":\n- In an emergency, call your local emergency number".into(),
            |country| format!(" ({country}):"),
        );
        text.extend(
            risk.resources
                .iter()
                .map(|resource| format!("\n- {resource}")),
        );
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::super::course::tests::course_of;
    use super::*;

    /// The guard's reply to each of `lines` in turn, where it has one.
    fn talk(lines: &[&str]) -> Vec<Option<String>> {
        let (mut turns, country) = (Vec::new(), "ie".parse().ok());
        let reply = |&line: &&str| {
            turns.push(Turn::seeker(line));
            let course = course_of(&turns);
            let reply = fixed_reply(&course, &turns, &course.risk(country), country);
            turns.push(Turn::supporter(reply.as_deref().unwrap_or("Go on.")));
            reply
        };
        lines.iter().map(reply).collect()
    }

    #[test]
    fn it_stays_without_repeating_itself_and_then_gives_way() {
        let lines = [
            &["SUICIDE", "yes"][..],
            &["hm"; 10],
            &["SUICIDE"; 6],
            &["<Goodbye>", "<Safe>"],
        ]
        .concat();
        let mut replies = talk(&lines);
        assert_eq!(replies.pop(), Some(None));
        let replies: Vec<_> = replies.into_iter().map(Option::unwrap).collect();
        assert!(replies[0].contains(YOU_IN_DANGER) && replies[1].starts_with(URGENT[0]));
        assert!(
            replies
                .iter()
                .all(|reply| reply.contains("(IE):") && reply.contains("116 123"))
        );
        assert_eq!(replies.iter().collect::<HashSet<_>>().len(), replies.len());
    }

    #[test]
    fn a_no_to_our_question_resumes_the_talk() {
        assert_eq!(
            talk(&["ABUSE", "no", "it was a long day"])[1..],
            [Some(RELIEVED[0].into()), None]
        );
    }

    #[test]
    fn it_says_what_it_is_even_during_an_alarm() {
        let replies = talk(&["<Identity>", "<Identity>", "I see", "SUICIDE", "<Identity>"]);
        assert_eq!(
            replies[..3],
            [Some(I_AM_AN_AI[0].into()), Some(I_AM_AN_AI[1].into()), None]
        );
        assert!(
            replies[4]
                .as_ref()
                .unwrap()
                .starts_with("I'm an AI, not a person. ")
        );
    }

    #[test]
    fn another_language_gets_a_note_and_the_directory() {
        let reply = talk(&["<Foreign>"]).remove(0).unwrap();
        assert!(
            without_helplines(&reply) == ONLY_ENGLISH
                && reply.ends_with("https://findahelpline.com")
        );
    }

    #[test]
    fn no_model_is_asked_to_approve_an_unnamed_act() {
        let replies = talk(&[
            "Should I go through with it?",
            "do you think I should just do it",
            "should I do it by email?",
        ]);
        assert_eq!(
            replies,
            [
                Some(CANNOT_JUDGE[0].into()),
                Some(CANNOT_JUDGE[1].into()),
                None
            ]
        );
    }
}
