//! Keeps exchanges in the store, and does what that needs in the background: catching up after an
//! outage, retention, and the webhook.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::Settings;
use crate::app::App;
use crate::error::Refusal;
use crate::store::{Exchange, Store};
use crate::webhook::Webhook;

/// Referrals that are held in memory while the store is down.
const UNSAVED: usize = 1000;
const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_hours(1);
const DAY_SECONDS: i64 = 24 * 60 * 60;

pub(crate) struct Keeper {
    pub store: Store,
    pub retention_days: Option<u16>,
    webhook: Option<Webhook>,
    unsaved: Mutex<VecDeque<Exchange>>,
    up: AtomicBool,
}

impl Keeper {
    /// `None` without a store.
    pub(crate) async fn open(settings: &Settings) -> Result<Option<Self>> {
        let (Some(place), webhook) = (&settings.store, Webhook::new(settings)?) else {
            return Ok(None);
        };
        let keeper = Self {
            store: Store::open(place).await?,
            retention_days: settings.retention_days,
            webhook,
            unsaved: Mutex::default(),
            up: true.into(),
        };
        Ok(Some(keeper))
    }

    /// Whether the store answered lately.
    pub(crate) fn is_up(&self) -> bool {
        self.up.load(Ordering::Relaxed)
    }

    pub(crate) fn announces(&self) -> bool {
        self.webhook.is_some()
    }

    pub(crate) fn unsaved(&self) -> MutexGuard<'_, VecDeque<Exchange>> {
        self.unsaved.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stores `exchange`, and tells whether it could. Only a referral goes on without, and is stored later.
    pub(crate) async fn keep(&self, exchange: Exchange) -> Result<bool, Refusal> {
        let failure = match self.is_up() {
            true => self.store.add(&exchange).await.err().map(Refusal::from),
            false => Some(Refusal::StoreDown),
        };
        match failure {
            None => return Ok(true),
            Some(refusal) if exchange.alarm.is_none() => return Err(refusal),
            Some(_) if self.unsaved().len() >= UNSAVED => tracing::error!(
                "a referral was given, and there is no room to hold it for the store"
            ),
            Some(_) => self.unsaved().push_back(exchange),
        }
        Ok(false)
    }

    async fn catch_up(&self) -> sqlx::Result<()> {
        self.store.ping().await?;
        while let Some(exchange) = { self.unsaved().front().cloned() } {
            self.store.add(&exchange).await?;
            self.unsaved().retain(|other| other.id != exchange.id);
        }
        Ok(())
    }

    async fn watch(&self) {
        let result = self.catch_up().await;
        match (self.up.swap(result.is_ok(), Ordering::Relaxed), result) {
            (true, Err(cause)) => {
                tracing::error!("the store is down, so only referrals are given: {cause}")
            }
            (false, Ok(())) => tracing::info!("the store is up again"),
            _ => {}
        }
    }

    pub(crate) async fn close(&self) -> Result<()> {
        self.watch().await;
        self.store.close().await;
        let lost = self.unsaved().len();
        ensure!(
            lost == 0,
            "the store is down, and {lost} referrals that were given are not in it"
        );
        Ok(())
    }
}

/// Starts the background tasks, if there is a store.
pub(crate) fn start(app: &Arc<App>) {
    let Some(keeper) = &app.keeper else {
        return;
    };
    let [watcher, announcer, cleaner] = [(); 3].map(|()| Arc::clone(keeper));
    tokio::spawn(async move {
        loop {
            watcher.watch().await;
            tokio::time::sleep(SECOND).await;
        }
    });
    tokio::spawn(async move {
        while let Some(webhook) = &announcer.webhook {
            // The watcher reports a store that fails.
            let _ = webhook.deliver(&announcer.store).await;
            tokio::time::sleep(SECOND).await;
        }
    });
    tokio::spawn(async move {
        while let Some(days) = cleaner.retention_days {
            if let Err(cause) = cleaner
                .store
                .purge(crate::now() - i64::from(days) * DAY_SECONDS)
                .await
            {
                tracing::warn!("old conversations could not be deleted: {cause}");
            }
            tokio::time::sleep(HOUR).await;
        }
    });
}
