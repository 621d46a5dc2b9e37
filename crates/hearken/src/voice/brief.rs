//! A plan in words, as every voice is given it: in brackets, after the seeker's last message.

use hearken_dialogue::Strategy;
use serde::{Deserialize, Serialize};

use crate::Knowledge;

/// It changes whenever the wording of a brief does, which outdates those in the cache. Users' voices have learnt
/// form 1, so weights for another have to say so in their recipe.
pub const FORM: u32 = 1;

/// The system prompt of our own voice, which has learnt the rest.
pub const PERSONA: &str = "You are Hearken, an AI listener.";
/// What follows that for any other.
pub const MANNERS: &str = " You give emotional support. Reply in two or three warm, plain sentences about what the \
person has just said. You have no life or experiences of your own. Give no diagnosis, medical advice or phone numbers.";
/// And then, if it is given plans.
pub const PLANS: &str = " A plan in square brackets follows their last message. They cannot see it. Use the hints that fit, \
do what its last sentence says, and never mention it.";

/// The most words of a list, and the most bytes of any part.
const WORDS: usize = 3;
const BYTES: usize = 200;

/// What a voice is told beside the strategy, in short sentences.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Brief(pub Vec<String>);

impl Brief {
    /// `example` is an exemplar that is close enough to the conversation to be of use.
    pub(super) fn new(knowledge: &Knowledge, example: Option<&str>) -> Self {
        let list = |words: &[String]| {
            Some(words[..words.len().min(WORDS)].join(", ")).filter(|list| !list.is_empty())
        };
        let feeling = knowledge.emotion.map(|emotion| {
            let causes = list(&knowledge.causes).map(|causes| format!(" ({causes})"));
            let shift = knowledge.shift.filter(|shift| shift.from != shift.to);
            let before = shift.map(|shift| format!(", was {}", shift.from));
            format!(
                "feels {emotion}{}{}",
                causes.unwrap_or_default(),
                before.unwrap_or_default()
            )
        });
        let parts = [
            feeling,
            knowledge
                .commonsense
                .want
                .first()
                .map(|want| format!("wants {want}")),
            knowledge
                .stressor
                .as_ref()
                .map(|stressor| format!("topic {stressor}")),
            knowledge
                .next_emotion
                .map(|emotion| format!("tone {emotion}")),
            list(&knowledge.keywords).map(|words| format!("words {words}")),
            example.map(|example| format!("like \"{example}\"")),
        ];
        Self(
            parts
                .into_iter()
                .flatten()
                .filter(|part| part.len() <= BYTES)
                .collect(),
        )
    }

    /// The plan up to its [`instruction`].
    pub fn opening(&self) -> String {
        self.0
            .iter()
            .fold("\n\n[Plan:".into(), |text, part| format!("{text} {part};"))
    }
}

/// The end of a plan. It comes last so that candidates of several strategies share the rest.
pub fn instruction(strategy: Strategy) -> &'static str {
    match strategy {
        Strategy::Question => " ask one open question]",
        Strategy::Restatement => " say back the facts]",
        Strategy::Reflection => " name their feeling]",
        Strategy::Affirmation => " reassure or praise them]",
        Strategy::Suggestion => " suggest one step]",
        Strategy::Information => " give a general fact]",
        Strategy::SelfDisclosure | Strategy::Other => " answer simply]",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Emotion, Shift};

    #[test]
    fn a_brief_has_only_what_is_known() {
        assert_eq!(
            Brief::new(&Knowledge::default(), None).opening(),
            "\n\n[Plan:"
        );
        let knowledge = Knowledge {
            emotion: Some(Emotion::Sad),
            causes: ["kiln", "cracked", "bowl", "best"].map(String::from).into(),
            shift: Some(Shift::between(Emotion::Proud, Emotion::Sad)),
            stressor: Some("long ".repeat(50)),
            next_emotion: Some(Emotion::Caring),
            ..Knowledge::default()
        };
        assert_eq!(
            Brief::new(&knowledge, Some("Oh no.")).opening() + instruction(Strategy::Reflection),
            "\n\n[Plan: feels sad (kiln, cracked, bowl), was proud; tone caring; like \"Oh no.\"; name their feeling]"
        );
    }
}
