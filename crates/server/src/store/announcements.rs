//! What the webhook has yet to accept. An announcement is added with its escalation, so that
//! neither is kept without the other.

use sqlx::{AnyConnection, Result, query, query_as};

use super::{Escalation, Store, in_time};

pub(crate) struct Announcement {
    /// The same in each try.
    pub id: String,
    pub event: String,
    /// Before this one.
    pub tries: i64,
    pub escalation: Escalation,
}

pub(super) async fn add(
    connection: &mut AnyConnection,
    escalation_id: &str,
    event: &str,
    time: i64,
) -> Result<()> {
    query("INSERT INTO announcements (id, escalation_id, event, tries, due) VALUES ($1, $2, $3, 0, $4)")
        .bind(crate::random_id()).bind(escalation_id).bind(event).bind(time).execute(connection).await.map(drop)
}

impl Store {
    /// Takes one that is due at `time`, and keeps it from every other replica `until` later.
    pub(crate) async fn claim(&self, time: i64, until: i64) -> Result<Option<Announcement>> {
        in_time(async {
            let claimed = query_as(
                "UPDATE announcements SET due = $2 WHERE due <= $1 AND id = (SELECT id FROM announcements WHERE due <= $1 ORDER BY due LIMIT 1)
                 RETURNING id, event, tries, escalation_id",
            );
            let claimed: Option<(_, _, _, String)> = claimed.bind(time).bind(until).fetch_all(&self.pool).await?.pop();
            let Some((id, event, tries, escalation_id)) = claimed else {
                return Ok(None);
            };
            let row = query("SELECT * FROM escalations WHERE id = $1").bind(escalation_id).fetch_optional(&self.pool).await?;
            row.map(|row| Ok(Announcement { id, event, tries, escalation: Escalation::of(&row)? })).transpose()
        })
        .await
    }

    /// Ends a try. It is made `again` at that time, if it failed.
    pub(crate) async fn settle(&self, id: &str, again: Option<i64>) -> Result<()> {
        let settled = match again {
            Some(time) => {
                query("UPDATE announcements SET tries = tries + 1, due = $2 WHERE id = $1")
                    .bind(id)
                    .bind(time)
            }
            None => query("DELETE FROM announcements WHERE id = $1").bind(id),
        };
        in_time(settled.execute(&self.pool)).await.map(drop)
    }
}
