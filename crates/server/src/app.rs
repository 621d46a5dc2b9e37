//! What the handlers share.

use std::sync::Arc;

use anyhow::Result;
use hearken::{Engine, ReplyOptions};
use tokio_util::task::TaskTracker;

use crate::Settings;
use crate::access::Access;
use crate::error::Refusal;
use crate::inference::Inference;
use crate::keeper::Keeper;
use crate::limits::{EXTRA_REFERRALS, Peer, Rate};
use crate::metrics::Metrics;
use crate::queue::Place;
use crate::store::Store;

pub(crate) type State = axum::extract::State<Arc<App>>;

pub(crate) struct App {
    pub access: Access,
    pub rate: Rate,
    /// Apart, so that users behind the same proxy cannot lock reviewers out.
    pub review_rate: Rate,
    pub extra_referrals: Rate,
    /// Those that go on when their client leaves.
    pub tasks: TaskTracker,
    pub inference: Inference,
    pub keeper: Option<Arc<Keeper>>,
    pub metrics: Arc<Metrics>,
    /// Those of a request that sets none.
    pub options: ReplyOptions,
    pub started: i64,
}

impl App {
    pub(crate) fn new(
        settings: &Settings,
        access: Access,
        keeper: Option<Keeper>,
        engine: Engine,
        options: ReplyOptions,
    ) -> Result<Self> {
        // An option that the model refuses would otherwise fail every request.
        engine.reply_each(&[], &options)?;
        let metrics = Arc::new(Metrics::new());
        Ok(Self {
            access,
            rate: Rate::new(settings.rate_limit),
            review_rate: Rate::new(settings.rate_limit),
            extra_referrals: Rate::new(EXTRA_REFERRALS),
            tasks: TaskTracker::new(),
            inference: Inference::start(engine, settings.queue.into(), Arc::clone(&metrics))?,
            keeper: keeper.map(Arc::new),
            metrics,
            options,
            started: crate::now(),
        })
    }

    /// A place in the queue, if `peer` is within its rate and there is one.
    pub(crate) fn admit(&self, peer: Peer) -> Result<Place, Refusal> {
        self.rate.check(peer)?;
        self.inference.reserve()
    }

    pub(crate) fn keeper(&self) -> Result<&Keeper, Refusal> {
        self.keeper.as_deref().ok_or(Refusal::NoStore)
    }

    pub(crate) fn store(&self) -> Result<&Store, Refusal> {
        Ok(&self.keeper()?.store)
    }
}
