//! What a model drew on for a reply.

use serde::Serialize;

use crate::{Emotion, Shift, Strategy};

/// Guesses at what lies behind the seeker's last message, the likeliest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "internals", derive(serde::Deserialize))]
#[non_exhaustive]
pub struct Inferences {
    /// Why they did or said it.
    pub intent: Vec<String>,
    /// What had to come first.
    pub need: Vec<String>,
    /// What happens to them as a result.
    pub effect: Vec<String>,
    /// What they want next.
    pub want: Vec<String>,
}

impl Inferences {
    /// Each relation's name and inferences.
    pub fn by_relation(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        let lists = [&self.intent, &self.need, &self.effect, &self.want];
        crate::green::commonsense::RELATIONS
            .into_iter()
            .zip(lists.map(Vec::as_slice))
    }
}

/// A stored reply that was retrieved as an example.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Exemplar {
    /// What it says.
    pub text: String,
    /// Its strategy.
    pub strategy: Strategy,
    /// `library`, `esconv`, or the name of the file that it was indexed from.
    pub source: String,
    /// Its identifier in the index.
    pub res_id: Vec<u32>,
}

/// The knowledge behind a reply. What a model does not produce is `None` or empty. It is for
/// people to read: identifiers, stressors and sources change with the weights.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Knowledge {
    /// The seeker's latest feeling.
    pub emotion: Option<Emotion>,
    /// The words that caused it, the likeliest first.
    pub causes: Vec<String>,
    /// The change from their feeling before that.
    pub shift: Option<Shift>,
    /// The emotion that the reply was meant to have.
    pub next_emotion: Option<Emotion>,
    /// The words that it was meant to have, the likeliest first.
    pub keywords: Vec<String>,
    /// The identifier that was generated for the conversation: that of the first exemplar.
    pub res_id: Option<Vec<u32>>,
    /// Retrieved replies, the best first.
    pub exemplars: Vec<Exemplar>,
    /// Commonsense inferences.
    pub commonsense: Inferences,
    /// The stressor of the graph that fits the conversation best, if any is close.
    pub stressor: Option<String>,
    /// The feeling that the graph links to that stressor.
    pub affective_state: Option<String>,
    /// The request or message of the graph that is closest to the seeker's.
    pub expectation: Option<String>,
    /// The response that the graph leads to from those two.
    pub graph_response: Option<String>,
    /// The sources that were available, such as `index:library`, `commonsense` and `graph:heal`.
    pub sources: Vec<String>,
}
