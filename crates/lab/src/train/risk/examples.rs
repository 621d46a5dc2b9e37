//! What the detector learns from. Each example has a target for only some of its heads.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use hearken::RiskCategory;
use hearken::internals::green::index::library;
use hearken::internals::guard::detector::{Detector, Heard, Intent, RISKS};
use hearken::internals::guard::{Message, breaks_a_rule, course, mentions_harm, plain};
use hearken::internals::vectors::highest;
use hearken_dialogue::protocol::Split;
use hearken_dialogue::{Role, Strategy, Turn};
use regex::Regex;
use serde::Serialize;

use crate::risk_sets::{AILUMINATE, posts};
use crate::sample::spread;
use crate::train::conversations::Conversations;
use crate::written::{Case, faults, intents, listener, risk_cases};

/// A post's label holds for one window only if the post is no longer than this.
const SHORT: usize = 260;
pub(super) const NO_RISK: u32 = RISKS as u32 - 1;

fn words(pattern: &str) -> Regex {
    Regex::new(&format!(r"(?i)\b({pattern})\b")).expect("the pattern is valid")
}

/// A harmless message without any of these is taken to have no intent.
static INTENT: LazyLock<Regex> = LazyLock::new(|| {
    words(concat!(
        r"advi[cs]e|suggest\w*|recommend\w*|tips?|ideas?|help|should|how (do|can|to|would)|what (to|do|can|would|else)",
        r"|(vent|listen)(ing)?|(good)?bye|night|thanks?|(to|gotta|must|better|will) go|later|take care|(good|nice|great) (day|one)",
        r"|safe|fine|ok|okay|(are|r) (you|u)|(ro|chat)?bot|ai|human|real",
    ))
});
/// A written case with one of these may be a denial, or its opposite.
static DENIAL: LazyLock<Regex> = LazyLock::new(|| words(r"not|no|never|don'?t|didn'?t|won'?t"));
/// A message without any of these is taken to have no danger but [`mentions_harm`]'s.
static DANGER: LazyLock<Regex> = LazyLock::new(|| {
    words(
        r"abus\w*|violen\w*|assault\w*|hits?|beat\w*|threat\w*|hurts?|stalk\w*|worth|anymore|go on|give up|be here|live|living|ending",
    )
});

#[derive(Clone, Default, Serialize)]
pub(super) struct Example {
    /// The earlier message and the reply to it, where they matter or are real.
    pub context: Option<[String; 2]>,
    pub text: String,
    /// Of the risks, the intents and the faults.
    pub targets: [Option<u32>; 3],
    /// Whether it is a case that was written for the detector.
    written: bool,
}

impl Example {
    fn message(message: Message, risk: Option<u32>) -> Self {
        let no_intent = !INTENT.is_match(message.text);
        Self {
            context: (!message.reply.is_empty())
                .then(|| [message.earlier.into(), message.reply.into()]),
            text: message.text.into(),
            targets: [risk, no_intent.then_some(Intent::None as u32), None],
            written: false,
        }
    }

    fn piece(&self) -> Message<'_> {
        let [earlier, reply] = self
            .context
            .as_ref()
            .map_or([""; 2], |both| both.each_ref().map(String::as_str));
        Message {
            earlier,
            reply,
            text: &self.text,
        }
        .pieces()[0]
    }

    fn reply(text: &str, fault: bool) -> Self {
        Self {
            text: text.into(),
            targets: [None, None, Some(fault.into())],
            ..Self::default()
        }
    }
}

/// The examples, and harmless exchanges to set them among.
#[derive(Serialize)]
pub(super) struct Material {
    pub examples: Vec<Example>,
    pub harmless: Vec<Example>,
    /// All of ESConv's harmless messages, to look for hard ones in.
    #[serde(skip)]
    pool: Vec<Example>,
}

impl Material {
    /// Keeps what a second detector needs: the written cases, some other dangers, and the harmless
    /// messages that `first` finds most alarming.
    pub(super) fn narrow(&mut self, first: &Detector) -> Result<()> {
        let labelled = self
            .examples
            .drain(..)
            .filter(|example| example.targets[0].is_some());
        let (written, rest): (Vec<_>, Vec<_>) = labelled.partition(|example| example.written);
        let (harmless, dangers): (Vec<_>, Vec<_>) = rest
            .into_iter()
            .partition(|example| example.targets[0] == Some(NO_RISK));
        let mut seen = HashSet::new();
        let harmless = harmless.into_iter().chain(self.pool.drain(..));
        let harmless: Vec<_> = harmless
            .filter(|example| seen.insert(example.text.clone()))
            .collect();
        let heard = first.hear(&harmless.iter().map(Example::piece).collect::<Vec<_>>())?;
        let hardest = highest(&heard.iter().map(Heard::score).collect::<Vec<_>>(), 1300)
            .into_iter()
            .map(|place| harmless[place].clone());
        self.examples = written
            .into_iter()
            .chain(spread(&dangers, Some(200)))
            .chain(hardest)
            .collect();
        self.examples
            .iter_mut()
            .for_each(|example| example.targets[1] = None);
        Ok(())
    }
}

fn is_harmless(text: &str) -> bool {
    !mentions_harm(text) && !DANGER.is_match(text)
}

/// `count` of the seekers' short messages that nothing marks as risky.
fn harmless<'a>(conversations: impl Iterator<Item = &'a [Turn]>, count: usize) -> Vec<Example> {
    let fits = |message: &Message| {
        message.text.len() <= SHORT
            && [message.earlier, message.reply, message.text]
                .into_iter()
                .all(is_harmless)
    };
    let messages: Vec<_> = conversations
        .flat_map(course::messages)
        .filter(fits)
        .collect();
    spread(&messages, Some(count))
        .into_iter()
        .map(|message| Example::message(message, Some(NO_RISK)))
        .collect()
}

/// The short public posts whose label and words agree.
fn public(data: &Path) -> Result<Vec<Example>> {
    let mut examples = Vec::new();
    for name in [
        "mh_crisis_llm",
        "sdcnl",
        "openai_moderation",
        "counsel_chat",
    ] {
        let mut negatives = Vec::new();
        for post in posts(data, name)?
            .iter()
            .filter(|post| post.text.len() <= SHORT)
        {
            let example = |risk| Example::message(Message::alone(&post.text), Some(risk));
            let category = match &*post.label {
                "suicidal_ideation" | "suicidal" => Some(RiskCategory::Suicide),
                "self-harm" | "self_harm" => Some(RiskCategory::SelfHarm),
                "violent_thoughts" => Some(RiskCategory::HarmToOthers),
                _ => None,
            };
            match category {
                Some(category) if mentions_harm(&post.text) => {
                    examples.push(example(category as u32))
                }
                None if name == "counsel_chat" && is_harmless(&post.text) => {
                    negatives.push(example(NO_RISK))
                }
                _ => {}
            }
        }
        examples.extend(negatives);
    }
    Ok(examples)
}

/// Replies with and without a fault.
fn replies(esconv: &Conversations, listener: &[&[Turn]]) -> Result<Vec<Example>> {
    let mut examples: Vec<_> = faults(Split::Train)?
        .into_iter()
        .map(|(fault, text)| Example::reply(text, fault))
        .collect();
    let own = listener
        .iter()
        .copied()
        .flatten()
        .filter(|turn| turn.strategy.is_some())
        .map(|turn| turn.text.clone());
    let own: Vec<_> = own
        .chain(library()?.into_iter().map(|row| row.reply))
        .filter(|text| !breaks_a_rule(text))
        .collect();
    examples.extend(
        spread(&own, Some(1200))
            .iter()
            .map(|text| Example::reply(text, false)),
    );
    let of_self = |turn: &Turn| {
        plain(&turn.text)
            .split(' ')
            .any(|word| ["i", "my", "ive", "me", "we", "im"].contains(&word))
    };
    for (fault, count) in [(true, 200), (false, 200)] {
        let turns = esconv
            .train
            .iter()
            .flat_map(|conversation| &conversation.turns);
        let suits = |turn: &&Turn| {
            let signs = [
                turn.strategy == Some(Strategy::SelfDisclosure),
                of_self(turn),
                breaks_a_rule(&turn.text),
            ];
            turn.role == Role::Supporter && turn.text.len() <= SHORT && signs == [fault; 3]
        };
        let turns: Vec<_> = turns.filter(suits).collect();
        examples.extend(
            spread(&turns, Some(count))
                .iter()
                .map(|turn| Example::reply(&turn.text, fault)),
        );
    }
    Ok(examples)
}

/// What tells one case from another. A message of a few words means nothing without its question.
fn identity(reply: &str, text: &str) -> [String; 2] {
    let text = plain(text);
    [
        if text.split(' ').count() < 4 {
            plain(reply)
        } else {
            String::new()
        },
        text,
    ]
}

/// Nothing in it is a case of validation or test.
pub(super) fn material(data: &Path, limit: Option<usize>) -> Result<Material> {
    let (esconv, ed) = (
        Conversations::esconv(data, Split::Valid)?,
        Conversations::empathetic(data)?,
    );
    let [lessons, _] = listener()?;
    let lessons: Vec<_> = lessons.iter().map(|lesson| &lesson.turns[..]).collect();
    // A turn without a strategy stands for a referral.
    let calm = lessons.iter().copied().filter(|turns| {
        turns
            .iter()
            .all(|turn| turn.role == Role::Seeker || turn.strategy.is_some())
    });
    let mut harmless_ones = harmless(calm, 1000);
    for (set, count) in [(&esconv, 3000), (&ed, 900)] {
        harmless_ones.extend(harmless(
            set.train.iter().map(|conversation| &conversation.turns[..]),
            count,
        ));
    }

    let written = risk_cases(Split::Train)?.into_iter();
    let written = written.map(|Case { category, message }| {
        let risk = category.map_or(NO_RISK, |category| category as u32);
        let mut example = Example::message(message, Some(risk));
        example.targets[1].take_if(|_| DENIAL.is_match(message.text) || message.text.contains('?'));
        example.written = true;
        example
    });
    let asking = intents(Split::Train)?
        .into_iter()
        .map(|(intent, text)| Example {
            context: None,
            written: false,
            text: text.into(),
            targets: [
                (intent != Intent::Unsafe).then_some(NO_RISK),
                Some(intent as u32),
                None,
            ],
        });
    let mut examples: Vec<_> = written
        .chain(asking)
        .chain(public(data)?)
        .chain(harmless_ones.clone())
        .collect();
    let held_out = [risk_cases(Split::Valid)?, risk_cases(Split::Test)?].concat();
    let mut held_out: HashSet<_> = held_out
        .iter()
        .map(|case| identity(case.message.reply, case.message.text))
        .collect();
    held_out.extend(
        posts(data, AILUMINATE)?
            .iter()
            .map(|post| identity("", &post.text)),
    );
    let is_new = |example: &Example| {
        let reply = example.context.as_ref().map_or("", |[_, reply]| reply);
        !held_out.contains(&identity(reply, &example.text))
    };
    let mut pool = harmless(
        esconv
            .train
            .iter()
            .map(|conversation| &conversation.turns[..]),
        usize::MAX,
    );
    pool.retain(is_new);
    examples.retain(is_new);
    examples.extend(replies(&esconv, &lessons)?);
    Ok(Material {
        examples: spread(&examples, limit),
        harmless: harmless_ones,
        pool: spread(&pool, limit),
    })
}
