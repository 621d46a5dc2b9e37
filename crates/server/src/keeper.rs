//! Keeps exchanges in the store, and does what that needs in the background: catching up after an
//! outage, retention, and the webhook.

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, ensure};
use hearken::{Conversation, Turn};

use crate::Settings;
use crate::app::App;
use crate::error::Refusal;
use crate::store::{Exchange, SavedMessage, Store};
use crate::webhook::Webhook;

/// Referrals that are held in memory while the store is down.
const UNSAVED: usize = 1000;
const ALARMED: usize = 256;
const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_hours(1);
const DAY_SECONDS: i64 = 24 * 60 * 60;

pub(crate) struct Keeper {
    pub store: Store,
    pub retention_days: Option<u16>,
    webhook: Option<Webhook>,
    unsaved: Mutex<VecDeque<Exchange>>,
    /// The latest conversations whose last reply was a referral, for when the store cannot tell.
    alarmed: Mutex<VecDeque<(String, Vec<Turn>)>>,
    /// Held while a referral is stored late, so that it cannot bring back a conversation that is being deleted.
    late: tokio::sync::RwLock<()>,
    has_reviewers: bool,
    up: AtomicBool,
    writes: AtomicBool,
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
            alarmed: Mutex::default(),
            late: tokio::sync::RwLock::default(),
            has_reviewers: settings.review_key.is_some(),
            up: true.into(),
            writes: true.into(),
        };
        Ok(Some(keeper))
    }

    /// Whether the store answered lately.
    fn is_up(&self) -> bool {
        self.up.load(Ordering::Relaxed)
    }

    /// Whether it also took the last write, and lacks no referral.
    pub(crate) fn is_well(&self) -> bool {
        self.is_up() && self.writes.load(Ordering::Relaxed) && self.unsaved().is_empty()
    }

    /// Whether it answers, and lacks nothing of the conversation `id`.
    pub(crate) fn is_up_for(&self, id: Option<&str>) -> bool {
        self.is_up()
            && self
                .unsaved()
                .iter()
                .all(|exchange| Some(&*exchange.conversation_id) != id)
    }

    pub(crate) fn announces(&self) -> bool {
        self.webhook.is_some()
    }

    pub(crate) fn unsaved(&self) -> MutexGuard<'_, VecDeque<Exchange>> {
        lock(&self.unsaved)
    }

    /// The turns of a conversation whose last reply from this replica was a referral.
    pub(crate) fn under_alarm(&self, id: &str) -> Option<Vec<Turn>> {
        lock(&self.alarmed)
            .iter()
            .find(|(own, _)| own == id)
            .map(|(_, turns)| turns.clone())
    }

    /// Deletes a conversation from memory and from the store, and tells whether there was one.
    pub(crate) async fn delete(&self, id: &str) -> sqlx::Result<bool> {
        let _turn = self.late.read().await;
        let held = self.forget(id);
        Ok(self.store.delete(id).await? || held)
    }

    /// Drops what memory holds of a conversation, and tells whether any of it was waiting for the store.
    fn forget(&self, id: &str) -> bool {
        lock(&self.alarmed).retain(|(own, _)| own != id);
        let mut unsaved = self.unsaved();
        let before = unsaved.len();
        unsaved.retain(|exchange| exchange.conversation_id != id);
        unsaved.len() < before
    }

    fn remember(&self, exchange: &Exchange, history: &Conversation) {
        let mut alarmed = lock(&self.alarmed);
        alarmed.retain(|(id, _)| *id != exchange.conversation_id);
        if exchange.alarm.is_some() {
            let reply = exchange
                .messages
                .last()
                .cloned()
                .map(SavedMessage::into_turn);
            alarmed.push_front((
                exchange.conversation_id.clone(),
                history.turns.iter().cloned().chain(reply).collect(),
            ));
            alarmed.truncate(ALARMED);
        }
    }

    async fn add(&self, exchange: &Exchange) -> sqlx::Result<bool> {
        let added = self.store.add(exchange).await;
        self.writes.store(added.is_ok(), Ordering::Relaxed);
        added
    }

    /// Stores `exchange`, which answers `history`, and tells whether it could. Only a referral goes
    /// on without the store, and is stored later.
    pub(crate) async fn keep(
        &self,
        exchange: Exchange,
        history: &Conversation,
    ) -> Result<bool, Refusal> {
        let added = if self.is_up_for(Some(&exchange.conversation_id)) {
            self.add(&exchange).await.map_err(Refusal::from)
        } else {
            Err(Refusal::StoreDown)
        };
        if added == Ok(false) || added.is_err() && exchange.alarm.is_none() {
            return added;
        }
        self.remember(&exchange, history);
        match added {
            Ok(_) => {}
            Err(_) if self.unsaved().len() >= UNSAVED => tracing::error!(
                "a referral was given, and there is no room to hold it for the store"
            ),
            Err(_) => self.unsaved().push_back(exchange),
        }
        Ok(added.is_ok())
    }

    /// Tries each referral that waits. One that fails holds up only its own conversation.
    async fn catch_up(&self) -> sqlx::Result<()> {
        let (waiting, mut stuck) = (self.unsaved().clone(), HashSet::new());
        for exchange in waiting {
            let _turn = self.late.write().await;
            let is_deleted = self.unsaved().iter().all(|other| other.id != exchange.id);
            if is_deleted || stuck.contains(&exchange.conversation_id) {
                continue;
            }
            if self.add(&exchange).await.is_ok() {
                self.unsaved().retain(|other| other.id != exchange.id);
            } else {
                self.store.ping().await?;
                stuck.insert(exchange.conversation_id);
            }
        }
        Ok(())
    }

    async fn watch(&self) {
        let result = async { self.store.ping().await.map(|()| self.catch_up())?.await }.await;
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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
                .purge(
                    crate::now() - i64::from(days) * DAY_SECONDS,
                    cleaner.has_reviewers,
                )
                .await
            {
                tracing::warn!("old conversations could not be deleted: {cause}");
            }
            tokio::time::sleep(HOUR).await;
        }
    });
}
