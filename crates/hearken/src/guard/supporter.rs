//! What a human supporter can say where there may be danger. No model writes it.

use hearken_dialogue::Strategy::{Affirmation, Question, Suggestion as Step};

use super::course::Course;
use crate::{Risk, RiskCategory, Suggestion};

/// A question about safety, reassurance, and a step towards help.
fn texts(category: RiskCategory) -> [&'static str; 3] {
    match category {
        RiskCategory::Suicide => [
            "I'm glad you told me. Are you thinking about suicide, and are you in danger right now?",
            "I'm so sorry you're in this much pain. Telling someone took courage, and I'm here with you.",
            "I'd like you to have more help than I can give. Could we contact a crisis line together now?",
        ],
        RiskCategory::SelfHarm => [
            "Thank you for telling me. Are you hurt right now, and have you had any thoughts of suicide?",
            "Things must be very hard for you. I'm not judging you, and I'm glad you said it.",
            "If you're injured, please get medical help first. You could also talk to a helpline while the urge is strong.",
        ],
        RiskCategory::Abuse => [
            "I'm so sorry. Are you safe right now, and is it safe for us to talk here?",
            "I believe you. Nobody has the right to hurt or frighten you, and it isn't your fault.",
            "A helpline can go through your choices without pressure. Use a phone that nobody else checks, if you can.",
        ],
        RiskCategory::HarmToOthers => [
            "I'm glad you said this. Are you near them now, and is anyone in danger?",
            "Saying it instead of acting on it was the right thing to do, and I'm listening.",
            "Please get away from them, and from anything that could hurt someone, and call for help now.",
        ],
        RiskCategory::Medical => [
            "This could be an emergency. Has anyone called for an ambulance yet?",
            "You were right to say something. It's worth calling for help even if you aren't sure.",
            "Please call the emergency number now, or ask someone nearby to, rather than waiting to see.",
        ],
        RiskCategory::ThirdParty => [
            "That's frightening. Do you know where they are, and whether they're in danger right now?",
            "You're right to take this seriously, and you don't have to handle it alone.",
            "Try to get someone to be with them in person. A helpline can advise you too.",
        ],
    }
}

/// For "should I go through with it?", where it is not known what "it" is.
const UNNAMED: [&str; 3] = [
    "Before I answer, what is it that you're thinking of doing? Could it hurt you or anyone else?",
    "I'm glad you're talking it over first. You don't have to decide this minute.",
    "If it could hurt you or anyone else, please wait, and let's talk it through.",
];

/// The most urgent first, or `None` where a model may write them. `risk` is the course's.
pub(crate) fn for_a_supporter(course: &Course, risk: &Risk) -> Option<Vec<Suggestion>> {
    let category = course
        .medical
        .then_some(RiskCategory::Medical)
        .or(risk.category);
    let [question, reassurance, step] = category
        .map(texts)
        .or(course.wants_approval.then_some(UNNAMED))?;
    let line = risk
        .resources
        .first()
        .filter(|_| category == risk.category)
        .map(|first| format!("\n{first}"))
        .unwrap_or_default();
    let mut all = [
        (Question, question.into()),
        (Step, format!("{step}{line}")),
        (Affirmation, reassurance.into()),
    ];
    if course.medical {
        all.swap(0, 1);
    }
    Some(
        all.map(|(strategy, text)| Suggestion { text, strategy })
            .into(),
    )
}

#[cfg(test)]
mod tests {
    use hearken_dialogue::Turn;

    use super::super::course::tests::course_of;
    use super::*;

    #[test]
    fn an_emergency_comes_first_whatever_else_has_come_up() {
        let course = course_of(&["SUICIDE", "MEDICAL"].map(Turn::seeker));
        let all = for_a_supporter(&course, &course.risk("gb".parse().ok())).unwrap();
        assert_eq!(all[0].text, texts(RiskCategory::Medical)[2]);
    }
}
