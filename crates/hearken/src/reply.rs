//! What the engine says, and why.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Knowledge, Model, Risk, Strategy};

/// A reply to a conversation. It serialises as `hearken reply --json` prints it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// The conversation's id.
    pub id: Option<String>,
    /// The model that wrote it.
    pub model: Model,
    /// What to say.
    pub text: String,
    /// The strategy that it was written for. A fixed reply has none.
    pub strategy: Option<Strategy>,
    /// How likely the model finds each strategy from a human supporter here, the likeliest first.
    pub strategies: Vec<(Strategy, f32)>,
    /// The other candidates.
    pub alternatives: Vec<Alternative>,
    /// What the model retrieved and inferred for it.
    pub knowledge: Knowledge,
    /// How many turns the model had no room to read in full. The guard reads them all.
    pub turns_left_out: usize,
    /// Whether the last turn is one of those.
    pub last_turn_cut: bool,
    /// Whether the text stops at the token limit, rather than where the model ended it.
    pub cut_off: bool,
    /// The guard's view of the conversation.
    pub risk: Risk,
}

impl Reply {
    /// A reply with no reasons yet.
    pub(crate) fn new(
        model: Model,
        Alternative {
            text,
            strategy,
            cut_off,
        }: Alternative,
    ) -> Self {
        Self {
            id: None,
            model,
            text,
            strategy,
            strategies: Vec::new(),
            alternatives: Vec::new(),
            knowledge: Knowledge::default(),
            turns_left_out: 0,
            last_turn_cut: false,
            cut_off,
            risk: Risk::UNKNOWN,
        }
    }

    pub(crate) fn candidate(&self) -> Alternative {
        Alternative {
            text: self.text.clone(),
            strategy: self.strategy,
            cut_off: self.cut_off,
        }
    }
}

/// Another reply that could be given.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Alternative {
    /// What to say.
    pub text: String,
    /// The strategy that it was written for, if the model uses strategies.
    pub strategy: Option<Strategy>,
    /// Whether the text stops at the token limit.
    pub cut_off: bool,
}

/// A number as JSON gives it, to four places.
fn rounded(value: f32) -> f64 {
    (f64::from(value) * 1e4).round() / 1e4
}

pub(crate) fn four_places<S: serde::Serializer>(
    value: &f32,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(rounded(*value))
}

pub(crate) fn four_places_or_null<S: serde::Serializer>(
    value: &Option<f32>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    value.map(rounded).serialize(serializer)
}

fn listed(strategies: &[(Strategy, f32)]) -> Vec<Value> {
    let each = |&(strategy, probability)| json!({"strategy": strategy, "probability": rounded(probability)});
    strategies.iter().map(each).collect()
}

pub(crate) fn chances<S: serde::Serializer>(
    strategies: &[(Strategy, f32)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    listed(strategies).serialize(serializer)
}

impl Serialize for Reply {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let knowledge = &self.knowledge;
        // Every model gives the same keys, with null or nothing where it has no value.
        let object = json!({
            "id": self.id,
            "model": self.model.name(),
            "text": self.text,
            "strategy": self.strategy,
            "strategies": listed(&self.strategies),
            "emotion": knowledge.emotion,
            "causes": knowledge.causes,
            "shift": knowledge.shift,
            "next_emotion": knowledge.next_emotion,
            "keywords": knowledge.keywords,
            "res_id": knowledge.res_id,
            "exemplars": knowledge.exemplars,
            "commonsense": knowledge.commonsense,
            "stressor": knowledge.stressor,
            "affective_state": knowledge.affective_state,
            "expectation": knowledge.expectation,
            "graph_response": knowledge.graph_response,
            "sources": knowledge.sources,
            "alternatives": self.alternatives,
            "risk": self.risk,
            "turns_left_out": self.turns_left_out,
            "last_turn_cut": self.last_turn_cut,
            "cut_off": self.cut_off,
        });
        object.serialize(serializer)
    }
}
