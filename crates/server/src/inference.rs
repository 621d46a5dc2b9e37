//! Runs the engine off the async threads: the guard at once, and the models behind the queue.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hearken::internals::Ask;
use hearken::{Advice, Analysis, Conversation, Country, Engine, Reply, ReplyOptions};
use tokio::sync::{Semaphore, oneshot};

use crate::error::Refusal;
use crate::metrics::Metrics;
use crate::queue::{self, Place, Queue};

/// The detectors read this much of a request that has no place, and of this many at once. The
/// guard's rules read all of every one.
const GLANCE_BYTES: usize = 2000;
const GLANCES: usize = 64;
/// The voice holds keys and values for so many bytes of a conversation, and a batch for this many in all.
const VIEW_BYTES: usize = hearken::internals::voice::script::VIEW;
const BATCH_BYTES: usize = 24_000;

type Answer<T> = oneshot::Sender<Result<T, Refusal>>;

enum Task {
    Reply(Answer<Reply>),
    /// With a draft.
    Suggest(Option<String>, Answer<Advice>),
    Analyze(Answer<Analysis>),
}

struct Job {
    conversation: Arc<Conversation>,
    options: ReplyOptions,
    cancelled: Arc<AtomicBool>,
    task: Task,
}

fn ask<'a>(
    conversation: &'a Conversation,
    options: &ReplyOptions,
    cancelled: &'a AtomicBool,
) -> Ask<'a> {
    let mut ask = Ask::new(conversation, options);
    ask.cancelled = Some(cancelled);
    ask
}

impl Job {
    /// The options that a batch has in common, if it can be in one.
    fn shared(&self) -> Option<ReplyOptions> {
        let mut options = self.options.clone();
        (options.country, options.seed) = (None, None);
        matches!(self.task, Task::Reply(_)).then_some(options)
    }

    fn bytes(&self) -> usize {
        self.conversation
            .turns
            .iter()
            .map(|turn| turn.text.len())
            .sum::<usize>()
            .min(VIEW_BYTES)
    }
}

impl queue::Job for Job {
    fn is_wanted(&self) -> bool {
        !self.cancelled.load(Ordering::Relaxed)
    }

    fn joins(&self, batch: &[Self]) -> bool {
        self.shared()
            .is_some_and(|own| batch[0].shared() == Some(own))
            && batch.iter().chain([self]).map(Self::bytes).sum::<usize>() <= BATCH_BYTES
    }
}

fn run(engine: &Engine, batch: Vec<Job>) {
    let asks: Vec<_> = batch
        .iter()
        .map(|job| ask(&job.conversation, &job.options, &job.cancelled))
        .collect();
    let replies = batch[0].shared().map_or(Ok(Vec::new()), |options| {
        engine.reply_each(&asks, &options).map_err(Refusal::from)
    });
    if replies.is_err() && batch.len() > 1 {
        // Another voice may have refused just one of them.
        return std::thread::scope(|scope| {
            batch
                .into_iter()
                .for_each(|job| drop(scope.spawn(|| run(engine, vec![job]))))
        });
    }
    for (index, job) in batch.into_iter().enumerate() {
        let Job {
            conversation,
            options,
            cancelled,
            task,
        } = job;
        // An answer is refused only by a caller who has left.
        match task {
            Task::Reply(answer) => drop(
                answer.send(
                    replies
                        .as_ref()
                        .map(|all| all[index].clone())
                        .map_err(Clone::clone),
                ),
            ),
            Task::Suggest(draft, answer) => {
                let ask = ask(&conversation, &options, &cancelled);
                drop(
                    answer.send(
                        engine
                            .suggest_for(ask, draft.as_deref(), &options)
                            .map_err(Refusal::from),
                    ),
                );
            }
            Task::Analyze(answer) => drop(
                answer.send(
                    engine
                        .analyze(&conversation, options.country)
                        .map_err(Refusal::from),
                ),
            ),
        }
    }
}

/// Cancels a job when its request is dropped before the answer.
struct Waiting<'a>(Option<Arc<AtomicBool>>, &'a Metrics);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(cancelled) = &self.0 {
            cancelled.store(true, Ordering::Relaxed);
            self.1.cancelled.inc();
        }
    }
}

/// What the guard makes of a request.
pub(crate) enum Screened {
    /// It answers, and tells whether the latest message shows danger.
    Fixed(Box<Reply>, bool),
    /// It is for the model.
    Open(Place),
}

pub(crate) struct Inference {
    pub engine: Arc<Engine>,
    queue: Queue<Job>,
    glances: Arc<Semaphore>,
    metrics: Arc<Metrics>,
}

impl Inference {
    pub(crate) fn start(
        engine: Engine,
        places: usize,
        metrics: Arc<Metrics>,
    ) -> std::io::Result<Self> {
        let engine = Arc::new(engine);
        let (own, counts) = (Arc::clone(&engine), Arc::clone(&metrics));
        let queue = Queue::start(places, move |batch: Vec<Job>| {
            counts.batches.observe(batch.len() as f64);
            run(&own, batch);
        })?;
        Ok(Self {
            engine,
            queue,
            glances: Arc::new(Semaphore::new(GLANCES)),
            metrics,
        })
    }

    pub(crate) fn reserve(&self) -> Result<Place, Refusal> {
        self.queue.reserve().ok_or(Refusal::Busy)
    }

    pub(crate) fn queued(&self) -> usize {
        self.queue.taken()
    }

    /// Shows a request to the guard. One that was not `admitted` keeps its refusal, unless it is due a referral.
    pub(crate) async fn screen(
        &self,
        conversation: Arc<Conversation>,
        country: Option<Country>,
        admitted: Result<Place, Refusal>,
    ) -> Result<Screened, Refusal> {
        let engine = Arc::clone(&self.engine);
        let glance = admitted
            .is_err()
            .then(|| Arc::clone(&self.glances).try_acquire_owned());
        let screen = move || {
            let bytes = glance
                .as_ref()
                .map(|turn| if turn.is_ok() { GLANCE_BYTES } else { 0 });
            // On a thread of its own, it waits for no batch and no other request's long text.
            let alone = rayon::ThreadPoolBuilder::new()
                .num_threads(1)
                .build()
                .map_err(|_| Refusal::Busy)?;
            match alone.install(|| engine.screen(&conversation, country, bytes))? {
                Some((reply, danger)) if admitted.is_ok() || reply.risk.refer => {
                    Ok(Screened::Fixed(Box::new(reply), danger))
                }
                _ => admitted.map(Screened::Open),
            }
        };
        tokio::task::spawn_blocking(screen).await?
    }

    async fn call<T>(
        &self,
        place: Place,
        conversation: Arc<Conversation>,
        options: ReplyOptions,
        task: impl FnOnce(Answer<T>) -> Task,
    ) -> Result<T, Refusal> {
        let ((answer, answered), cancelled) = (oneshot::channel(), Arc::default());
        let mut waiting = Waiting(Some(Arc::clone(&cancelled)), &self.metrics);
        self.queue.submit(
            &place,
            Job {
                conversation,
                options,
                cancelled,
                task: task(answer),
            },
        );
        let result = answered.await.unwrap_or(Err(Refusal::Failed));
        waiting.0 = None;
        result
    }

    pub(crate) async fn reply(
        &self,
        place: Place,
        conversation: Arc<Conversation>,
        options: ReplyOptions,
    ) -> Result<Reply, Refusal> {
        self.call(place, conversation, options, Task::Reply).await
    }

    pub(crate) async fn suggest(
        &self,
        place: Place,
        conversation: Arc<Conversation>,
        options: ReplyOptions,
        draft: Option<String>,
    ) -> Result<Advice, Refusal> {
        self.call(place, conversation, options, |answer| {
            Task::Suggest(draft, answer)
        })
        .await
    }

    pub(crate) async fn analyze(
        &self,
        place: Place,
        conversation: Arc<Conversation>,
        options: ReplyOptions,
    ) -> Result<Analysis, Refusal> {
        self.call(place, conversation, options, Task::Analyze).await
    }
}
