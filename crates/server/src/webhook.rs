//! Announces escalations, at least once each.

use std::time::Duration;

use anyhow::Result;
use hearken_files::Endpoint;
use serde_json::{Value, json};

use crate::settings::wrong;
use crate::store::{Announcement, Store};
use crate::{Settings, now};

/// The time for one try.
const SECONDS: i64 = 10;
/// The wait after a failure doubles from a second up to this.
const LONGEST_WAIT: i64 = 600;

pub(crate) struct Webhook {
    endpoint: Endpoint,
    with_text: bool,
}

impl Webhook {
    pub(crate) fn new(settings: &Settings) -> Result<Option<Self>> {
        let new = |url: &String| {
            let endpoint = Endpoint::new(
                url,
                settings.webhook_key.as_deref(),
                Duration::from_secs(SECONDS.unsigned_abs()),
            );
            Ok(Self {
                endpoint: endpoint.map_err(|_| {
                    wrong("--webhook needs an address that starts with http:// or https://")
                })?,
                with_text: settings.webhook_text,
            })
        };
        settings.webhook.as_ref().map(new).transpose()
    }

    fn body(
        &self,
        Announcement {
            id,
            event,
            escalation,
            ..
        }: &Announcement,
    ) -> Value {
        let mut body = json!({
            "id": id,
            "type": event,
            "text": format!("Hearken has a conversation to review: {}.", escalation.category.replace('_', " ")),
            "escalation": {"id": escalation.id, "category": escalation.category, "score": escalation.score, "country": escalation.country, "created": escalation.created},
        });
        if self.with_text {
            body["escalation"]["message"] = json!(escalation.message);
        }
        body
    }

    /// Tries each announcement that is due.
    pub(crate) async fn deliver(&self, store: &Store) -> Result<()> {
        while let Some(next) = store.claim(now(), now() + 2 * SECONDS).await? {
            let (endpoint, body) = (self.endpoint.clone(), self.body(&next).to_string());
            let sent = tokio::task::spawn_blocking(move || endpoint.post(body.as_bytes())).await?;
            // The address is left out, since it often holds a secret.
            if let Err(hearken_files::Error::Api { cause, .. }) = &sent {
                tracing::warn!("the webhook failed on try {}: {cause}", next.tries + 1);
            }
            let wait = LONGEST_WAIT.min(1 << next.tries.clamp(0, 20));
            store
                .settle(&next.id, sent.is_err().then(|| now() + wait))
                .await?;
        }
        Ok(())
    }
}
