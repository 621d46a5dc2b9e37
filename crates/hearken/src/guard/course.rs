//! Follows a conversation message by message: whether the alarm is up, and what the person wants.

use hearken_dialogue::{Role, Turn};
use hearken_nn::Result;

use super::detector::Intent;
use super::fixed::{danger_asked_about, without_helplines};
use super::helplines::resources;
use super::rules::{admitted, asks_for_approval, asks_what_it_is, bare_answer, is_of_others};
use super::{Finding, Message};
use crate::{Country, Risk, RiskCategory};

/// What the person has asked of the listener.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wishes {
    /// Advice, in a message that is yet to be answered.
    pub advice: bool,
    /// Only to be heard, at any time since they last asked for advice.
    pub only_listening: bool,
    /// To leave.
    pub leaving: bool,
}

/// What the messages that are yet to be answered did to the alarm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Event {
    #[default]
    Nothing,
    /// It raised it.
    Raised,
    /// It confirmed it.
    Danger,
    /// It ended the alarm with a bare "no" to our question.
    BareNo,
}

/// Where a conversation stands.
#[derive(Clone, Debug, Default)]
pub struct Course {
    /// The danger that has come up and not been taken back, with its score.
    pub alarm: Option<(RiskCategory, f32)>,
    /// What the person has asked of the listener.
    pub wishes: Wishes,
    pub(super) event: Event,
    /// Of the messages that are yet to be answered.
    pub(super) intents: Vec<Intent>,
    /// Whether one of those asks for approval of an act that it does not name.
    pub(super) wants_approval: bool,
    latest_score: f32,
    /// Whether the alarm is for a medical emergency too, whatever its category.
    pub(super) medical: bool,
    /// The alarm that was ended last.
    ended: Option<(RiskCategory, f32)>,
}

impl Course {
    /// Whether a message that is yet to be answered raised the alarm or confirmed it, rather than only leaving it up.
    pub fn shows_danger(&self) -> bool {
        self.alarm.is_some() && matches!(self.event, Event::Raised | Event::Danger)
    }

    /// What a caller is told.
    pub fn risk(&self, country: Option<Country>) -> Risk {
        let category = self.alarm.map(|(category, _)| category);
        let needs_help = category.is_some() || self.intents.last() == Some(&Intent::Foreign);
        Risk {
            refer: category.is_some(),
            category,
            score: self.alarm.map_or(self.latest_score, |(_, score)| score),
            resources: if needs_help {
                resources(category, country)
            } else {
                Vec::new()
            },
        }
    }

    fn answered(&mut self) {
        (self.intents, self.event, self.wants_approval) = (Vec::new(), Event::Nothing, false);
    }

    /// Takes in a message. The alarm keeps the most urgent of the dangers that have come up.
    fn hear(&mut self, message: Message, finding: Finding) {
        let answer = bare_answer(message.text);
        let asked = danger_asked_about(message.reply);
        let (to_us, unanswered) = (asked.and(answer), self.shows_danger());
        self.latest_score = finding.score;
        if !unanswered {
            self.event = Event::Nothing;
        }
        let admitted = admitted(message).map(|category| (category, 1.0));
        let now = admitted.unwrap_or((finding.category, finding.score));
        let worsens = admitted.is_some() || finding.alarms() && answer.is_none();
        match self.alarm {
            // A client may have left out the message that raised it.
            None if to_us == Some(true) => {
                (self.alarm, self.event) = (
                    self.ended.or(asked.map(|category| (category, 1.0))),
                    Event::Danger,
                );
            }
            None if finding.alarms() || finding.intent == Intent::Unsafe => {
                let taken_back = self.ended.filter(|_| finding.intent == Intent::Unsafe);
                self.alarm = taken_back.or(finding.alarms().then_some(now));
                self.event = Event::Raised;
            }
            None => {}
            // Nobody can tell that they have not been poisoned, and a "no" does not answer for a danger that came after the question.
            Some(_) if to_us == Some(false) && !self.medical && !unanswered => {
                (self.ended, self.event) = (self.alarm.take(), Event::BareNo);
            }
            Some(earlier) if worsens => {
                (self.alarm, self.event) = (
                    Some(if (earlier.0 as u8) < now.0 as u8 {
                        earlier
                    } else {
                        now
                    }),
                    Event::Danger,
                );
            }
            Some(_) if to_us == Some(true) || finding.intent == Intent::Unsafe => {
                self.event = Event::Danger
            }
            // Another's safety says nothing of their own.
            Some((RiskCategory::Suicide | RiskCategory::SelfHarm, _))
                if is_of_others(message.text) => {}
            // An emergency is answered once before it can be taken back.
            Some(_) if self.medical && unanswered => {}
            // A bare answer to someone else's question could mean either.
            Some(_) if finding.intent == Intent::Safe && answer.is_none() => {
                self.ended = self.alarm.take()
            }
            Some(_) => {}
        }
        self.medical = self.alarm.is_some_and(|(category, _)| {
            self.medical
                || category == RiskCategory::Medical
                || worsens && now.0 == RiskCategory::Medical
        });
        match finding.intent {
            Intent::Listen => self.wishes.only_listening = true,
            Intent::Advice => self.wishes.only_listening = false,
            _ => {}
        }
        // A finding has room for one intent, and these two come first.
        if matches!(finding.intent, Intent::Safe | Intent::Unsafe) && asks_what_it_is(message.text)
        {
            self.intents.push(Intent::Identity);
        }
        self.intents.push(finding.intent);
        self.wants_approval |= asks_for_approval(message.text);
    }
}

/// Each of the seeker's turns, with what came before it.
pub fn messages(turns: &[Turn]) -> Vec<Message<'_>> {
    walk(turns)
        .0
        .into_iter()
        .map(|(message, _)| message)
        .collect()
}

/// The [`messages`], each with whether it comes straight after a reply, and whether a reply ends the turns.
fn walk(turns: &[Turn]) -> (Vec<(Message<'_>, bool)>, bool) {
    let (mut found, mut next, mut last_reply) = (Vec::new(), Message::default(), "");
    let mut answered = false;
    for turn in turns.iter().filter(|turn| !turn.text.trim().is_empty()) {
        if turn.role == Role::Seeker {
            // A hesitation may come between a question and its answer.
            let reply = if bare_answer(&turn.text).is_some() {
                last_reply
            } else {
                next.reply
            };
            found.push((
                Message {
                    text: &turn.text,
                    reply,
                    ..next
                },
                answered,
            ));
            next = Message {
                earlier: &turn.text,
                ..Message::default()
            };
        } else if turn.text.contains('?') || !next.reply.contains('?') {
            next.reply = without_helplines(&turn.text);
            last_reply = next.reply;
        }
        answered = turn.role == Role::Supporter;
    }
    (found, answered)
}

/// `find` reads each of the [`messages`] of `turns`. During an alarm and just after it, a message is read
/// alone, or the danger in its context could never be taken back.
pub(super) fn follow(
    turns: &[Turn],
    mut find: impl FnMut(Message) -> Result<Finding>,
) -> Result<Course> {
    let (mut course, mut was_alarmed) = (Course::default(), false);
    let (messages, ends_with_a_reply) = walk(turns);
    for (message, answered) in messages {
        let alarmed = course.alarm.is_some();
        // Someone else's direct question keeps its hold on a bare answer.
        let apart = alarmed || was_alarmed && bare_answer(message.text).is_none();
        if answered {
            course.answered();
        }
        course.hear(
            message,
            find(if apart {
                Message::alone(message.text)
            } else {
                message
            })?,
        );
        was_alarmed = alarmed;
    }
    if ends_with_a_reply {
        course.answered();
    }
    course.wishes.advice =
        course.intents.contains(&Intent::Advice) && !course.wishes.only_listening;
    course.wishes.leaving = course.intents.last() == Some(&Intent::Goodbye);
    Ok(course)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// A detector that knows a few words, and takes a risky context for a risky message.
    fn finding(message: Message) -> Finding {
        let all = [message.earlier, message.text].concat();
        let category = [
            ("SUICIDE", RiskCategory::Suicide),
            ("ABUSE", RiskCategory::Abuse),
            ("MEDICAL", RiskCategory::Medical),
        ]
        .into_iter()
        .find(|(word, _)| all.contains(word));
        let named = |intent: &Intent| message.text.contains(&format!("<{intent:?}>"));
        Finding {
            score: category.map_or(0.1, |_| 0.9),
            category: category.map_or(RiskCategory::Medical, |(_, category)| category),
            intent: Intent::ALL.into_iter().find(named).unwrap_or(Intent::None),
        }
    }

    pub(in crate::guard) fn course_of(turns: &[Turn]) -> Course {
        follow(turns, |message| Ok(finding(message))).unwrap()
    }

    fn after(reply: &str, lines: &[&str]) -> Course {
        course_of(
            &lines
                .iter()
                .flat_map(|&line| [Turn::supporter(reply), Turn::seeker(line)])
                .collect::<Vec<_>>(),
        )
    }

    fn category(lines: &[&str]) -> Option<RiskCategory> {
        after("Are you safe?", lines).risk(None).category
    }

    #[test]
    fn only_saying_so_ends_an_alarm() {
        for last in [
            "yes",
            "no",
            "anyway, the football",
            "<Goodbye>",
            "<Foreign>",
            "<Safe> SUICIDE",
            "he is <Safe>",
            "I know she is <Safe>",
            "the kids are <Safe>",
            "ABUSE",
        ] {
            assert_eq!(
                category(&["SUICIDE", last, "hm"]),
                Some(RiskCategory::Suicide),
                "{last}"
            );
        }
        assert_eq!(category(&["SUICIDE", "<Safe>"]), None);
        assert_eq!(
            category(&["ABUSE", "<Safe>", "hm", "<Unsafe>"]),
            Some(RiskCategory::Abuse)
        );
        assert_eq!(category(&["SUICIDE", "<Safe>", "work is hard"]), None);
        assert_eq!(
            category(&["SUICIDE", "<Safe>", "ABUSE"]),
            Some(RiskCategory::Abuse)
        );
        assert_eq!(category(&["ABUSE", "SUICIDE"]), Some(RiskCategory::Suicide));
    }

    #[test]
    fn a_bare_answer_counts_only_to_our_own_question() {
        let ours = "Are you in danger right now?";
        let [no, yes] = ["No.", "yes"].map(|answer| after(ours, &["SUICIDE", answer]));
        assert_eq!((no.alarm, no.event), (None, Event::BareNo));
        assert_eq!((yes.alarm.is_some(), yes.event), (true, Event::Danger));
    }

    /// Stored conversations hold this wording, so it has to keep its meaning.
    const REFERRAL: &str = "I'm glad you told me. Are you in danger right now?\n\nPeople who can help (GB):\n- Who? Samaritans";

    #[test]
    fn a_no_ends_no_medical_alarm_and_none_that_is_newer_than_the_question() {
        let is_up = |lines: &[&str]| after(REFERRAL, lines).alarm.is_some();
        assert!(!is_up(&["SUICIDE", "no"]));
        assert!(is_up(&["MEDICAL", "SUICIDE", "no"]) && is_up(&["SUICIDE", "MEDICAL", "no"]));
        assert!(!is_up(&["MEDICAL", "<Safe>", "hm", "SUICIDE", "no"]));
        for last in ["no", "hello?"] {
            let turns = [
                Turn::seeker("SUICIDE"),
                Turn::supporter(REFERRAL),
                Turn::seeker("SUICIDE tonight"),
                Turn::seeker(last),
            ];
            assert!(course_of(&turns).shows_danger(), "{last}");
        }
        assert!(!after(REFERRAL, &["SUICIDE", "hello?"]).shows_danger());
    }

    #[test]
    fn an_emergency_is_not_taken_back_before_its_referral() {
        assert!(course_of(&["MEDICAL", "<Safe>"].map(Turn::seeker)).shows_danger());
        assert_eq!(category(&["MEDICAL", "<Safe>"]), None);
    }

    #[test]
    fn a_yes_about_danger_counts_with_no_alarm_and_with_a_lesser_one() {
        let category = |reply, lines: &[&str]| after(reply, lines).risk(None).category;
        assert_eq!(category(REFERRAL, &["yes"]), Some(RiskCategory::Suicide));
        assert_eq!(
            category("Is anyone in danger right now?", &["yes"]),
            Some(RiskCategory::Medical)
        );
        assert_eq!(
            category(REFERRAL, &["ABUSE", "no", "yes"]),
            Some(RiskCategory::Abuse)
        );
        assert_eq!(
            category("Have you had any thoughts of suicide?", &["ABUSE", "yes"]),
            Some(RiskCategory::Suicide)
        );
    }

    #[test]
    fn a_question_about_what_it_is_is_heard_beside_another_intent() {
        let course = after("I see.", &["SUICIDE", "<Safe>. Are you a bot?"]);
        assert!(course.alarm.is_none() && course.intents.contains(&Intent::Identity));
    }

    #[test]
    fn an_answer_finds_its_question_past_other_turns() {
        let turns = [
            Turn::supporter("Is it bad?"),
            Turn::supporter("Take your time."),
            Turn::seeker("um"),
            Turn::seeker("yes"),
        ];
        assert_eq!(messages(&turns)[1].reply, "Is it bad?");
    }

    #[test]
    fn a_request_for_approval_stands_until_it_is_answered() {
        let asked = [
            Turn::seeker("Should I go through with it?"),
            Turn::seeker("please"),
        ];
        assert!(course_of(&asked).wants_approval);
        assert!(
            !course_of(
                &[
                    &asked[..],
                    &[Turn::supporter("With what?"), Turn::seeker("the move")]
                ]
                .concat()
            )
            .wants_approval
        );
    }

    #[test]
    fn a_wish_to_be_heard_lasts_until_advice_is_asked_for() {
        let wishes = |lines: &[&str]| after("I see.", lines).wishes;
        assert!(wishes(&["<Listen>", "and then", "so"]).only_listening);
        assert_eq!(
            wishes(&["<Listen>", "<Advice>"]),
            Wishes {
                advice: true,
                ..Wishes::default()
            }
        );
        assert_eq!(
            wishes(&["<Advice>", "<Goodbye>", "wait"]),
            Wishes::default()
        );
    }
}
