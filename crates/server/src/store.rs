//! Conversations, escalations and announcements, in SQLite or PostgreSQL. Both get the same SQL.

mod announcements;
mod conversations;
mod escalations;
mod open;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub(crate) use announcements::Announcement;
pub(crate) use conversations::{Alarm, Audit, Exchange, Saved, SavedMessage};
pub(crate) use escalations::{Escalation, MonthCount, Note, Status};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::{AnyPool, Error, Result};

/// The time for one call. A person at risk waits this long, at most twice, for a store that hangs.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(crate) struct Store {
    pool: AnyPool,
    is_sqlite: bool,
}

impl Store {
    pub(crate) async fn ping(&self) -> Result<()> {
        in_time(sqlx::query("SELECT 1 FROM conversations LIMIT 1").execute(&self.pool))
            .await
            .map(drop)
    }

    pub(crate) async fn close(&self) {
        let _ = tokio::time::timeout(PATIENCE, self.pool.close()).await;
    }
}

async fn in_time<T>(call: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(PATIENCE, call)
        .await
        .unwrap_or_else(|_| Err(Error::Io(std::io::ErrorKind::TimedOut.into())))
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("what is stored has strings for keys")
}

/// serde's own message could quote the text.
fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|_| Error::Decode("a row holds damaged JSON".into()))
}
