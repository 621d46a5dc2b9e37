//! The review queue, and the counts of referrals.

use serde::{Deserialize, Serialize};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, Result, Row, query, query_as, query_scalar};
use utoipa::ToSchema;

use super::{Alarm, Exchange, SavedMessage, Store, announcements, from_json, in_time, to_json};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Open,
    Acknowledged,
    Closed,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Acknowledged => "acknowledged",
            Self::Closed => "closed",
        }
    }
}

/// A conversation in which the guard gave a referral.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Escalation {
    pub id: String,
    pub status: Status,
    /// The most urgent that has come up.
    pub category: String,
    pub score: f64,
    pub country: Option<String>,
    /// The latest that showed the danger.
    pub message: String,
    pub created: i64,
    /// The time of the latest referral.
    pub updated: i64,
    /// A reviewer is not told this, since it would let them speak as the person.
    #[serde(skip)]
    conversation_id: String,
}

impl Escalation {
    pub(super) fn of(row: &AnyRow) -> Result<Self> {
        let latest: Option<String> = row.try_get("latest_id")?;
        Ok(Self {
            id: row.try_get("id")?,
            status: from_json(&to_json(&row.try_get::<String, _>("status")?))?,
            category: row.try_get("category")?,
            score: row.try_get("score")?,
            country: row.try_get("country")?,
            message: from_json(&row.try_get::<String, _>("message")?)?,
            created: row.try_get("created")?,
            updated: row.try_get("updated")?,
            conversation_id: latest.map_or_else(|| row.try_get("conversation_id"), Ok)?,
        })
    }
}

/// What a reviewer did or wrote.
#[derive(Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub(crate) struct Note {
    pub created: i64,
    pub status: Option<Status>,
    pub text: Option<String>,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub(crate) struct MonthCount {
    /// In UTC.
    #[schema(example = "2026-01")]
    pub month: String,
    pub category: String,
    /// Replies that were given while the alarm was up.
    pub referrals: i64,
    /// Those of them that opened an escalation.
    pub escalations: i64,
}

/// A client that sends no conversation id repeats its history in a new conversation each turn. Its
/// escalation is found by the hash of that history, and follows it, unless two have that hash.
pub(super) async fn follow(connection: &mut AnyConnection, exchange: &Exchange) -> Result<()> {
    let followed = match &exchange.digests {
        Some([before, after]) => query(
            "UPDATE escalations SET latest_id = $1, digest = $3 WHERE digest = $2 AND status <> 'closed'
             AND (SELECT COUNT(*) FROM escalations WHERE digest = $2 AND status <> 'closed') = 1",
        )
        .bind(&exchange.conversation_id).bind(before).bind(after),
        None => query("UPDATE escalations SET digest = '' WHERE conversation_id = $1 OR latest_id = $1").bind(&exchange.conversation_id),
    };
    followed.execute(connection).await.map(drop)
}

/// Opens an escalation for a referral, or adds to the one that its conversation has. That is open
/// again if the danger is more urgent, or if it shows anew after it was acknowledged.
pub(super) async fn raise(
    connection: &mut AnyConnection,
    exchange: &Exchange,
    alarm: &Alarm,
) -> Result<()> {
    let Exchange {
        conversation_id,
        time,
        digests,
        ..
    } = exchange;
    let (category, urgency, after) = (
        alarm.category.name(),
        alarm.category as i64,
        digests.as_ref().map_or("", |[_, after]| after),
    );
    let known = query_as(
        "UPDATE escalations SET updated = $2 WHERE status <> 'closed' AND (conversation_id = $1 OR latest_id = $1) RETURNING id, urgency, status",
    );
    let known: Option<(String, i64, String)> = known
        .bind(conversation_id)
        .bind(time)
        .fetch_all(&mut *connection)
        .await?
        .pop();
    let event = match &known {
        None => {
            let id = crate::random_id();
            query(
                "INSERT INTO escalations (id, conversation_id, digest, status, category, urgency, score, country, message, created, updated)
                 VALUES ($1, $2, $3, 'open', $4, $5, $6, $7, $8, $9, $9)",
            )
            .bind(&id).bind(conversation_id).bind(after).bind(category).bind(urgency).bind(alarm.score)
            .bind(alarm.country.map(|country| country.to_string())).bind(to_json(&alarm.message)).bind(time).execute(&mut *connection).await?;
            Some((id, "escalation.opened"))
        }
        Some((id, earlier, status)) if alarm.danger || urgency < *earlier => {
            query(
                "UPDATE escalations SET status = 'open', message = $5, score = $4, urgency = CASE WHEN $3 < urgency THEN $3 ELSE urgency END,
                 category = CASE WHEN $3 < urgency THEN $2 ELSE category END WHERE id = $1",
            )
            .bind(id).bind(category).bind(urgency).bind(alarm.score).bind(to_json(&alarm.message)).execute(&mut *connection).await?;
            (urgency < *earlier || status != Status::Open.name())
                .then(|| (id.clone(), "escalation.worsened"))
        }
        Some(_) => None,
    };
    if let Some((id, event)) = event.filter(|_| alarm.announce) {
        announcements::add(connection, &id, event, *time).await?;
    }
    let month = jiff::Timestamp::from_second(*time)
        .unwrap_or_default()
        .strftime("%Y-%m")
        .to_string();
    query(
        "INSERT INTO referral_counts (month, category, referrals, escalations) VALUES ($1, $2, 1, $3) ON CONFLICT (month, category)
         DO UPDATE SET referrals = referral_counts.referrals + 1, escalations = referral_counts.escalations + $3",
    )
    .bind(month).bind(category).bind(i64::from(known.is_none())).execute(connection).await.map(drop)
}

impl Store {
    /// Those of `status`, or else all that are not closed: the most urgent first, then those that
    /// nobody has acknowledged, then the oldest. Closed ones come latest first.
    pub(crate) async fn escalations(
        &self,
        status: Option<Status>,
        offset: i64,
        limit: i64,
    ) -> Result<Vec<Escalation>> {
        let [one, other] =
            status.map_or([Status::Open, Status::Acknowledged], |status| [status; 2]);
        let rows = query(
            "SELECT * FROM escalations WHERE status IN ($1, $2)
             ORDER BY CASE WHEN status = 'closed' THEN -updated ELSE urgency END, status DESC, created, id LIMIT $3 OFFSET $4",
        );
        let rows = rows
            .bind(one.name())
            .bind(other.name())
            .bind(limit)
            .bind(offset);
        in_time(rows.fetch_all(&self.pool))
            .await?
            .iter()
            .map(Escalation::of)
            .collect()
    }

    /// One, with its conversation and its notes.
    pub(crate) async fn escalation(
        &self,
        id: &str,
    ) -> Result<Option<(Escalation, Vec<SavedMessage>, Vec<Note>)>> {
        let Some(row) = in_time(
            query("SELECT * FROM escalations WHERE id = $1")
                .bind(id)
                .fetch_optional(&self.pool),
        )
        .await?
        else {
            return Ok(None);
        };
        let escalation = Escalation::of(&row)?;
        let notes: Vec<String> = in_time(
            query_scalar("SELECT body FROM notes WHERE escalation_id = $1 ORDER BY place")
                .bind(id)
                .fetch_all(&self.pool),
        )
        .await?;
        let notes = notes
            .iter()
            .map(|body| from_json(body))
            .collect::<Result<_>>()?;
        Ok(self
            .conversation(&escalation.conversation_id)
            .await?
            .map(|saved| (escalation, saved.messages, notes)))
    }

    /// Adds `note` to an escalation, and gives it the note's status. It does not, and says so, if there
    /// is none or it was `updated` at another time.
    pub(crate) async fn review(&self, id: &str, note: &Note, updated: Option<i64>) -> Result<bool> {
        in_time(async {
            let mut all = self.pool.begin().await?;
            let change = query("UPDATE escalations SET status = COALESCE($2, status) WHERE id = $1 AND updated = COALESCE($3, updated)");
            let changed = change.bind(id).bind(note.status.map(Status::name)).bind(updated).execute(&mut *all).await?.rows_affected() > 0;
            if changed {
                query("INSERT INTO notes (escalation_id, place, body) VALUES ($1, (SELECT COUNT(*) FROM notes WHERE escalation_id = $1), $2)")
                    .bind(id).bind(to_json(note)).execute(&mut *all).await?;
            }
            all.commit().await.map(|()| changed)
        })
        .await
    }

    /// The latest month first.
    pub(crate) async fn referral_counts(&self) -> Result<Vec<MonthCount>> {
        let rows = query_as(
            "SELECT month, category, referrals, escalations FROM referral_counts ORDER BY month DESC, category",
        );
        let count = |(month, category, referrals, escalations)| MonthCount {
            month,
            category,
            referrals,
            escalations,
        };
        Ok(in_time(rows.fetch_all(&self.pool))
            .await?
            .into_iter()
            .map(count)
            .collect())
    }
}
