//! Conversations and their audit trail.

use hearken::{Country, RiskCategory, Role, Strategy, Turn};
use hearken_dialogue::role_name;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, Result, query, query_as, query_scalar};
use utoipa::ToSchema;

use super::{Store, escalations, from_json, in_time, to_json};

/// Messages that one statement adds.
const INSERTED_TOGETHER: usize = 200;
/// Conversations that retention deletes in one statement.
const PURGED_TOGETHER: i64 = 200;

/// A conversation, in a form that `hearken analyze` reads.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Conversation)]
pub(crate) struct Saved {
    /// Whoever has it can read, continue and delete the conversation.
    pub id: String,
    pub created: i64,
    pub messages: Vec<SavedMessage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct SavedMessage {
    pub role: String,
    pub content: String,
    #[schema(value_type = Option<String>)]
    pub strategy: Option<Strategy>,
    pub created: i64,
    /// Of a reply that was made here, rather than sent with a request.
    pub audit: Option<Audit>,
}

/// How a reply came about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Audit {
    pub completion_id: String,
    pub model_version: String,
    #[schema(value_type = crate::schema::Reply)]
    pub reply: serde_json::Value,
}

impl SavedMessage {
    pub(crate) fn new(turn: &Turn, created: i64) -> Self {
        Self {
            role: role_name(turn.role).into(),
            content: turn.text.clone(),
            strategy: turn.strategy,
            created,
            audit: None,
        }
    }

    pub(crate) fn into_turn(self) -> Turn {
        let mut turn = Turn::new(self.role.parse().unwrap_or(Role::Seeker), self.content);
        turn.strategy = self.strategy;
        turn
    }
}

/// What one request adds to a conversation, which may be new.
#[derive(Clone, Default)]
pub(crate) struct Exchange {
    /// Adding it twice adds it once.
    pub id: String,
    pub conversation_id: String,
    /// Whether that was there before. If it has been deleted since, nothing is added.
    pub continues: bool,
    /// For a client that sends no id, the hashes of its history up to the previous reply, and with this one.
    pub digests: Option<[String; 2]>,
    pub time: i64,
    pub messages: Vec<SavedMessage>,
    pub alarm: Option<Alarm>,
}

/// The danger that a reply was a referral for.
#[derive(Clone)]
pub(crate) struct Alarm {
    pub category: RiskCategory,
    pub score: f64,
    pub country: Option<Country>,
    /// The person's last.
    pub message: String,
    /// Whether that message shows the danger itself.
    pub danger: bool,
    /// Whether a webhook is to hear of it.
    pub announce: bool,
}

impl Store {
    /// Adds all of `exchange` or none of it, and tells whether it is there. Two that come at once are both added.
    pub(crate) async fn add(&self, exchange: &Exchange) -> Result<bool> {
        let Exchange {
            id,
            conversation_id,
            time,
            messages,
            alarm,
            continues,
            ..
        } = exchange;
        in_time(async {
            let (mut all, count) = (self.pool.begin().await?, messages.len() as i64);
            // Writing first locks the conversation for the rest.
            let sql = match continues {
                true => "UPDATE conversations SET updated = $2, length = length + $3 WHERE id = $1 RETURNING length",
                false => {
                    "INSERT INTO conversations (id, created, updated, length) VALUES ($1, $2, $2, $3)
                     ON CONFLICT (id) DO UPDATE SET updated = $2, length = conversations.length + $3 RETURNING length"
                }
            };
            let length = query_scalar::<_, i64>(sql).bind(conversation_id).bind(time).bind(count).fetch_all(&mut *all).await?;
            let Some(length) = length.first() else {
                return all.rollback().await.map(|()| false);
            };
            let known = query("SELECT 1 FROM messages WHERE conversation_id = $1 AND exchange_id = $2 LIMIT 1").bind(conversation_id).bind(id);
            if known.fetch_optional(&mut *all).await?.is_some() {
                return all.rollback().await.map(|()| true);
            }
            for (part, first) in messages.chunks(INSERTED_TOGETHER).zip((length - count..).step_by(INSERTED_TOGETHER)) {
                let rows: Vec<_> = (0..part.len()).map(|row| format!("($1, $2, $3 + {row}, ${})", row + 4)).collect();
                let sql = format!("INSERT INTO messages (conversation_id, exchange_id, place, body) VALUES {}", rows.join(", "));
                let insert = query(AssertSqlSafe(sql)).bind(conversation_id).bind(id).bind(first);
                part.iter().map(to_json).fold(insert, |insert, body| insert.bind(body)).execute(&mut *all).await?;
            }
            escalations::follow(&mut all, exchange).await?;
            if let Some(alarm) = alarm {
                escalations::raise(&mut all, exchange, alarm).await?;
            }
            all.commit().await.map(|()| true)
        })
        .await
    }

    pub(crate) async fn conversation(&self, id: &str) -> Result<Option<Saved>> {
        let rows = query_as::<_, (i64, Option<String>)>(
            "SELECT created, body FROM conversations LEFT JOIN messages ON conversation_id = id WHERE id = $1 ORDER BY place",
        );
        let rows = in_time(rows.bind(id).fetch_all(&self.pool)).await?;
        let messages = rows
            .iter()
            .filter_map(|(_, body)| body.as_deref())
            .map(from_json)
            .collect::<Result<_>>()?;
        Ok(rows.first().map(|&(created, _)| Saved {
            id: id.into(),
            created,
            messages,
        }))
    }

    /// Deletes a conversation with its escalations, and tells whether there was one.
    pub(crate) async fn delete(&self, id: &str) -> Result<bool> {
        // An escalation that followed it from an earlier conversation may quote it.
        let unquote = query("UPDATE escalations SET message = $2 WHERE latest_id = $1")
            .bind(id)
            .bind(to_json(&""));
        in_time(unquote.execute(&self.pool)).await?;
        let deleted = in_time(
            query("DELETE FROM conversations WHERE id = $1")
                .bind(id)
                .execute(&self.pool),
        )
        .await?;
        self.scrub().await?;
        Ok(deleted.rows_affected() > 0)
    }

    /// Deletes those that were last added to before `time`, unless they await review and there are `reviewers`.
    pub(crate) async fn purge(&self, time: i64, reviewers: bool) -> Result<()> {
        loop {
            let old = query(
                "DELETE FROM conversations WHERE updated < $1 AND id IN (SELECT id FROM conversations AS old WHERE updated < $1
                 AND NOT EXISTS (SELECT 1 FROM escalations WHERE $3 = 1 AND status <> 'closed' AND (conversation_id = old.id OR latest_id = old.id)) LIMIT $2)",
            );
            if in_time(
                old.bind(time)
                    .bind(PURGED_TOGETHER)
                    .bind(i64::from(reviewers))
                    .execute(&self.pool),
            )
            .await?
            .rows_affected()
                == 0
            {
                return self.scrub().await;
            }
        }
    }

    /// Empties SQLite's journal, which still has what was deleted.
    async fn scrub(&self) -> Result<()> {
        if self.is_sqlite {
            in_time(query("PRAGMA wal_checkpoint(TRUNCATE)").execute(&self.pool)).await?;
        }
        Ok(())
    }
}
