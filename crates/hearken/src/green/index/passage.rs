//! Replies on their way into an index.

use hearken_dialogue::{Conversation, ListedReply, Replies, Role, Strategy};
use hearken_nn::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::green::res_id::features::{contexts, topic};
use crate::sentences::Vectors;

const LIBRARY_FILE: &str = include_str!("../../../../../library/replies.tsv");
/// The source of the library's replies.
pub const LIBRARY: &str = "library";

/// What turns texts into sentence vectors.
pub type Encode<'a> = &'a dyn Fn(&[&str]) -> Result<Vectors>;

/// What is known of a reply, beside its strategy and its identifier.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Record {
    /// What it says.
    pub text: String,
    /// The seeker's line that it answers.
    pub seeker: Option<String>,
    /// The seeker's situation, in a few words.
    pub stressor: Option<String>,
    /// What the seeker feels.
    pub feeling: Option<String>,
    /// Where it came from.
    pub source: String,
    /// Its conversation's id within the source.
    pub conversation: Option<String>,
}

/// A reply with its sentence vectors.
#[derive(Clone, Debug)]
pub struct Passage {
    /// The reply.
    pub record: Record,
    /// `None` where it is to be inferred.
    pub strategy: Option<Strategy>,
    /// Of its text.
    pub vector: Vec<f32>,
    /// Of the whole exchange.
    pub topic: Vec<f32>,
}

/// The project's own model-written replies.
pub fn library() -> Result<Vec<ListedReply>> {
    match hearken_dialogue::parse_replies(LIBRARY_FILE, "the reply library") {
        Ok(Replies::List(list)) => Ok(list),
        Ok(Replies::Conversations(_)) => Err(Error::Invalid(
            "the reply library is not a list of replies".into(),
        )),
        Err(cause) => Err(Error::Invalid(cause.to_string())),
    }
}

impl Passage {
    /// One for each reply of a list.
    pub fn of_list(list: Vec<ListedReply>, source: &str, encode: Encode) -> Result<Vec<Self>> {
        let texts = list
            .iter()
            .flat_map(|row| [&row.reply, row.seeker.as_ref().unwrap_or(&row.reply)]);
        let vectors = encode(&texts.map(String::as_str).collect::<Vec<_>>())?;
        let passage = |(row, pair): (ListedReply, &[Vec<f32>])| Self {
            record: Record {
                text: row.reply,
                seeker: row.seeker,
                stressor: row.stressor,
                feeling: row.feeling,
                source: source.into(),
                conversation: None,
            },
            strategy: row.strategy,
            vector: pair[0].clone(),
            topic: topic(&pair[1], &pair[0]),
        };
        Ok(list
            .into_iter()
            .zip(vectors.chunks(2))
            .map(passage)
            .collect())
    }

    /// One for each supporter's turn that has text and does not open its conversation.
    pub fn of_conversations(
        conversations: &[Conversation],
        source: &str,
        encode: Encode,
    ) -> Result<Vec<Self>> {
        let mut passages = Vec::new();
        let all = conversations
            .iter()
            .zip(turn_vectors(conversations, encode)?);
        for (number, (Conversation { id, turns, .. }, vectors)) in all.enumerate() {
            let (contexts, mut seeker) = (contexts(turns, &vectors), None);
            for (index, turn) in turns.iter().enumerate() {
                if turn.role == Role::Seeker {
                    seeker = Some(&turn.text);
                } else if index > 0 && !turn.text.trim().is_empty() {
                    passages.push(Self {
                        record: Record {
                            text: turn.text.clone(),
                            seeker: seeker.cloned(),
                            stressor: None,
                            feeling: None,
                            source: source.into(),
                            conversation: Some(id.clone().unwrap_or_else(|| number.to_string())),
                        },
                        strategy: turn.strategy,
                        vector: vectors[index].clone(),
                        topic: topic(&contexts[index], &vectors[index]),
                    });
                }
            }
        }
        Ok(passages)
    }
}

/// The vectors of each conversation's turns.
pub fn turn_vectors(conversations: &[Conversation], encode: Encode) -> Result<Vec<Vectors>> {
    let turns = conversations
        .iter()
        .flat_map(|conversation| &conversation.turns);
    let mut vectors =
        encode(&turns.map(|turn| turn.text.as_str()).collect::<Vec<_>>())?.into_iter();
    let own =
        |conversation: &Conversation| vectors.by_ref().take(conversation.turns.len()).collect();
    Ok(conversations.iter().map(own).collect())
}
