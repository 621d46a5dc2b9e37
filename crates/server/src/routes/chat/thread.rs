//! Joins a request's messages to the conversation that is stored.

use std::sync::Arc;

use hearken::{Conversation, Reply, Role, Turn};
use serde_json::json;

use super::request::Order;
use super::response::Completion;
use crate::app::App;
use crate::error::Refusal;
use crate::limits::has_room;
use crate::routes::conversations::find;
use crate::store::{Alarm, Audit, Exchange, SavedMessage};
use crate::{is_id, random_id};

pub(super) struct Thread {
    /// What it is stored under.
    id: String,
    /// All that is to be replied to.
    pub whole: Arc<Conversation>,
    /// How many of its turns are stored.
    stored: usize,
    /// Whether the store has just been seen to have it.
    found: bool,
}

/// The whole conversation, if what was `sent` repeats the `stored` turns or is only the person's next words.
fn continued(stored: Vec<Turn>, sent: &[Turn]) -> Option<Conversation> {
    let same = |(a, b): (&Turn, &Turn)| a.role == b.role && a.text.trim() == b.text.trim();
    let new = match sent.get(stored.len()..) {
        Some(rest) if stored.iter().zip(sent).all(same) => rest,
        // A history without a stored reply, which its client did not wait for.
        _ if sent.len() > 1 && stored.iter().zip(sent).take(1).any(same) => return None,
        _ => Some(sent).filter(|sent| sent.iter().all(|turn| turn.role == Role::Seeker))?,
    };
    Some(stored.into_iter().chain(new.iter().cloned()).collect())
}

fn digest<'a>(user: Option<&str>, turns: impl IntoIterator<Item = &'a Turn>) -> String {
    let turns: Vec<_> = turns
        .into_iter()
        .map(|turn| (turn.role, turn.text.trim()))
        .collect();
    hearken_files::sha256_hex(json!([user, turns]).to_string().as_bytes())
}

impl Thread {
    fn new(sent: Conversation) -> Self {
        Self {
            id: random_id(),
            whole: Arc::new(sent),
            stored: 0,
            found: false,
        }
    }

    /// The conversation `id` with what was `sent`. It is a new one if there is no id, if the client
    /// has changed the history, or beside the refusal for one that cannot be read.
    pub(super) async fn find(
        app: &App,
        id: Option<&str>,
        sent: Conversation,
    ) -> (Self, Result<(), Refusal>) {
        let down = app
            .keeper
            .as_ref()
            .is_some_and(|keeper| !keeper.is_up_for(id));
        let Some(id) = id else {
            return (
                Self::new(sent),
                if down {
                    Err(Refusal::StoreDown)
                } else {
                    Ok(())
                },
            );
        };
        let saved = if down {
            Err(Refusal::StoreDown)
        } else {
            find(app, id).await
        };
        let (turns, result) = match (saved, &app.keeper) {
            (Ok(saved), _) => (
                Some(
                    saved
                        .messages
                        .into_iter()
                        .map(SavedMessage::into_turn)
                        .collect(),
                ),
                Ok(()),
            ),
            // A bare "yes" means nothing without the referral that it answers.
            (Err(Refusal::StoreDown), Some(keeper)) if is_id(id) => {
                let only_new = sent.turns.iter().all(|turn| turn.role == Role::Seeker);
                (
                    keeper.under_alarm(id).or(only_new.then(Vec::new)),
                    Err(Refusal::StoreDown),
                )
            }
            (Err(refusal), _) => (None, Err(refusal)),
        };
        let thread = turns.and_then(|turns: Vec<_>| {
            Some(Self {
                id: id.into(),
                stored: turns.len(),
                found: result.is_ok(),
                whole: Arc::new(continued(turns, &sent.turns)?),
            })
        });
        (thread.unwrap_or_else(|| Self::new(sent)), result)
    }

    /// Whether its next exchange may be stored. The rate is asked only of a new one, since a stored
    /// conversation that lacked its referral would lose the alarm.
    pub(super) fn may_grow(&self, within_rate: impl FnOnce() -> bool) -> bool {
        (self.found || within_rate()) && has_room(&self.whole.turns[..self.stored])
    }

    /// What there is to store once `reply` has been worded as `completion`.
    pub(super) fn exchange(
        &self,
        order: &Order,
        reply: &Reply,
        completion: &Completion,
        danger: bool,
        announce: bool,
    ) -> Exchange {
        let (turns, head) = (&self.whole.turns, &completion.head);
        let mut said = Turn::supporter(&completion.choices[0].message.content);
        said.strategy = reply.strategy;
        let mut messages: Vec<_> = turns[self.stored..]
            .iter()
            .map(|turn| SavedMessage::new(turn, head.created))
            .collect();
        let audit = Audit {
            completion_id: head.id.clone(),
            model_version: head.system_fingerprint.clone(),
            reply: completion.hearken.reply.clone(),
        };
        messages.push(SavedMessage {
            audit: Some(audit),
            ..SavedMessage::new(&said, head.created)
        });
        let answered = turns
            .iter()
            .rposition(|turn| turn.role == Role::Supporter)
            .map_or(0, |last| last + 1);
        // The danger may be in any of the last messages in a row.
        let latest = turns
            .chunk_by(|a, b| a.role == b.role)
            .rfind(|run| run[0].role == Role::Seeker);
        let alarm = reply.risk.category.and_then(|category| {
            Some(Alarm {
                category,
                score: completion.hearken.reply["risk"]["score"].as_f64()?,
                country: order.options.country,
                message: Vec::from_iter(latest?.iter().map(|turn| &*turn.text)).join("\n"),
                danger,
                announce,
            })
        });

        let user = order.user.as_deref();
        let digests = || {
            [
                digest(user, &turns[..answered]),
                digest(user, turns.iter().chain([&said])),
            ]
        };
        Exchange {
            continues: self.found,
            digests: order.conversation_id.is_none().then(digests),
            id: head.id.clone(),
            conversation_id: self.id.clone(),
            time: head.created,
            messages,
            alarm,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stored escalations hold it.
    #[test]
    fn a_history_has_the_digest_of_format_1() {
        assert_eq!(
            digest(Some("u"), &[Turn::seeker(" a"), Turn::supporter("b")]),
            "a3afc245a1800a3ed05754c8cbf1385bb113dcc314ffd64a7d6e854e17a12d71"
        );
    }

    #[test]
    fn a_client_may_send_everything_or_what_is_new_but_no_other_history() {
        let turns = |texts: &str| -> Vec<Turn> {
            texts
                .chars()
                .map(|c| {
                    Turn::new(
                        if c.is_lowercase() {
                            Role::Seeker
                        } else {
                            Role::Supporter
                        },
                        c,
                    )
                })
                .collect()
        };
        let after = |sent| continued(turns("aB"), &turns(sent)).map(|whole| whole.turns);
        assert_eq!(
            ["aBc", "c"].map(after),
            [Some(turns("aBc")), Some(turns("aBc"))]
        );
        assert_eq!(
            ["a", "aBcDe"].map(after),
            [Some(turns("aBa")), Some(turns("aBcDe"))]
        );
        assert_eq!(["aXc", "Bc", "ac"].map(after), [None, None, None]);
    }
}
