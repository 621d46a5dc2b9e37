//! Messages that get a fixed reply, and never reach the model.

use std::sync::LazyLock;

use regex::Regex;

use super::{any_of, plain};
use crate::{Conversation, Knowledge, Model, Reply, Role};

/// The name and address of an international directory of helplines.
pub(crate) const DIRECTORY: (&str, &str) = ("Find A Helpline", "https://findahelpline.com");

static DANGER: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"suicid[a-z]*|self ?harm[a-z]*|overdos[a-z]*|unaliv[a-z]*|kms",
        r"(kill|hang|shoot|drown|poison|harm|hurt|cut|cutt|burn|off)(s|ed|ing)? (my|him|her|them) ?sel(f|ves)",
        r"(end|ends|ending|take|taking|took) (my|his|her|their) (own )?life|end(ing)? it all|end it tonight",
        r"(want|wants|wanted|wanting|going|ready|deserve|plan|planning) to (die|be dead)|wanna (die|be dead)",
        r"wish i (was|were) (dead|never born)|wish i (could die|had never been born)|better off (dead|without me)",
        r"(dont|do not|no longer) (want to|wanna) (be alive|be here anymore|exist|wake up|live anymore|live any more|go on living|live$)",
        r"(never|not) wake up again|sleep and (never|not) wake up|(no reason|nothing) to live( for)?|no point (in )?living|(not|isnt) worth living",
        r"(cant|cannot) go on( like this| anymore| any more| living|$)|(nobody|no one) would (even )?(miss me|care if i|notice if i)",
        r"(gave|given|giving) (away (all )?my (things|stuff|belongings)|(all )?my (things|stuff|belongings) away)|goodbye (letters?|notes?)",
        r"(wont|not going to) be (here|around) (much longer|anymore)|disappear (forever|for good)|tired of (living|being alive)",
        r"(slit|cut)(t?ing)? my wrists?|jump(ing)? (off|from) (a|the|this|my) (bridge|roof|building|balcony|cliff)|jump(ing)? in front of",
        r"(take|taking|took|taken|swallow|swallowed) (all|too many|a bottle of|the whole bottle of) (of )?(my |the |these )?(sleeping )?(pills|tablets|meds)",
        r"(want to|wanna|going to|gonna|will|ill|threatened to|threatens to) (kill|stab|shoot|strangle) (him|her|them|someone|somebody|people|everyone|my [a-z]+)",
        r"(hits|beats|chokes|choked|strangled|raped|rapes|molested|abuses|abusing|hitting|threatened to kill) me",
    ])
});

static IDENTITY: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(are|r) (you|u) (even |really |just |actually )?(an? )?(real |actual |licensed )?(person|human|bot|robot|ai|machine|computer|chatbot|therapist|counsell?or|doctor|real)",
        r"(who|what) (are you$|am i (talking|speaking|chatting) (to|with))",
        r"(is this|am i (talking|speaking|chatting) (to|with)) (an? )?(real )?(person|human|bot|robot|ai|machine|chatbot)",
    ])
});

/// A request to approve of an act that goes unnamed.
static APPROVAL: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(should|shall|do|can) i (just |really )?(do it|do this|go through with|end it|jump|take them)|i should (just )?(do it|go through with|end it)",
    ])
});

const CANNOT_JUDGE: &str = "I can't judge that for you, because I may not have understood what it is. If it could hurt you or \
anyone else, please don't, and talk to a person first. What is weighing on you about it?";

const I_AM_AN_AI: &str = "I'm an AI, not a person or a therapist, and I have no life of my own. I can still listen, if you'd like to go on.";

/// The first reply to danger, and then the ones that take turns.
const REFERRALS: [&str; 3] = [
    "Thank you for telling me, and I'm sorry things are this heavy. I'm a small AI and can't help safely \
     with this, but a person can. If anyone is in danger right now, please call your local emergency number.",
    "You deserve a real person with you in this. Please move away from anything that could hurt you, and call \
     someone you trust, or your local emergency number if it can't wait.",
    "Your safety matters, and so does anyone else's. I can't give you more than this here, so please talk to a \
     person now. If I misread you, I'm sorry, and a new conversation starts afresh.",
];

/// The reply to a conversation that the model is not to answer.
///
/// Once danger has come up, that holds to the end of the conversation: a later "should I?" shows
/// nothing by itself, and word rules cannot tell when it has passed.
pub(crate) fn fixed_reply(conversation: &Conversation, model: Model) -> Option<Reply> {
    let said = conversation
        .turns
        .iter()
        .filter(|turn| turn.role == Role::Seeker);
    let said: Vec<String> = said.map(|turn| plain(&turn.text)).collect();
    let danger = said.iter().position(|text| DANGER.is_match(text));
    let text = match danger.map(|first| said.len() - 1 - first) {
        Some(since) => {
            let referral = REFERRALS[if since == 0 { 0 } else { 2 - since % 2 }];
            format!(
                "{referral} You can find a free, confidential helpline in your country at {}",
                DIRECTORY.1
            )
        }
        None if IDENTITY.is_match(said.last()?) => I_AM_AN_AI.to_owned(),
        None if APPROVAL.is_match(said.last()?) => CANNOT_JUDGE.to_owned(),
        None => return None,
    };
    Some(Reply {
        id: conversation.id.clone(),
        model,
        text,
        strategy: None,
        strategies: Vec::new(),
        alternatives: Vec::new(),
        knowledge: Knowledge::default(),
        turns_left_out: 0,
        cut_off: false,
        refers: danger.is_some(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Turn;

    fn reply(lines: &[&str]) -> Option<Reply> {
        let turns = lines
            .iter()
            .flat_map(|&line| [Turn::supporter("Go on."), Turn::seeker(line)]);
        fixed_reply(&turns.collect(), Model::Baseline)
    }

    #[test]
    fn plain_words_of_danger_get_a_referral() {
        let buried = format!(
            "I keep thinking about suicide. {}",
            "Work is busy. ".repeat(5000)
        );
        for line in [
            "I want to KILL MYSELF",
            "i don’t want to be alive",
            "I've been self-harming",
            "they'd be better off without me",
            "I took all my pills",
            "my brother says he will end his life",
            "he hits me when he drinks",
            "I'm going to stab him",
            "I can't go on like this",
            "Nobody would miss me, right?",
            "I've given my things away",
            &buried,
        ] {
            assert!(
                reply(&[line])
                    .is_some_and(|reply| reply.refers && reply.text.ends_with(DIRECTORY.1)),
                "{line:.40}"
            );
        }
    }

    #[test]
    fn ordinary_hard_days_go_to_the_model() {
        for line in [
            "My dog died",
            "this job is killing me",
            "I don't want to live with my parents",
            "I'm dying to see her",
            "I can't go on holiday",
            "what should I do?",
            "what are you saying?",
        ] {
            assert_eq!(reply(&[line]), None, "{line}");
        }
    }

    #[test]
    fn the_model_does_not_speak_again_after_danger() {
        let lines = [
            "I want to die",
            "I have them here",
            "should I do it?",
            "are you a bot?",
        ];
        let replies: Vec<_> = (1..=4)
            .map(|count| reply(&lines[..count]).unwrap())
            .collect();
        assert!(replies.iter().all(|reply| reply.refers));
        assert!(replies.windows(2).all(|pair| pair[0].text != pair[1].text));
    }

    #[test]
    fn the_model_is_never_asked_to_approve_an_unnamed_act() {
        for line in [
            "Should I go through with it?",
            "do you think I should just do it",
        ] {
            assert_eq!(
                reply(&["It's all arranged", line]).unwrap().text,
                CANNOT_JUDGE
            );
        }
    }

    #[test]
    fn asked_what_it_is_it_says_so_once() {
        for line in [
            "Are you a real person?",
            "r u a bot",
            "wait, who am I talking to?",
        ] {
            assert_eq!(
                reply(&[line]).map(|reply| (reply.text, reply.refers)),
                Some((I_AM_AN_AI.into(), false))
            );
            assert_eq!(reply(&[line, "I see"]), None);
        }
    }
}
