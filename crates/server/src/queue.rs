//! A bounded queue, and the thread that takes its jobs in batches. It knows nothing of models.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The most jobs of a batch.
pub(crate) const BATCH: usize = 8;
/// How long a batch waits for jobs that have a place and are on their way.
const FOR_ADMITTED: Duration = Duration::from_millis(300);
/// How long it waits for the last batch's callers to come back, when there is more than one caller.
/// Otherwise they would take turns for ever in two small batches.
const FOR_OTHERS: Duration = Duration::from_millis(25);
const POLL: Duration = Duration::from_millis(2);

pub(crate) trait Job: Send + Sized + 'static {
    /// Whether anyone still waits for it.
    fn is_wanted(&self) -> bool;

    /// Whether it can run with `batch`, which is not empty.
    fn joins(&self, batch: &[Self]) -> bool;
}

/// The right to submit a job. It is held until the job's result is no longer waited for.
pub(crate) type Place = OwnedSemaphorePermit;

#[derive(Clone)]
struct Places(Arc<Semaphore>, usize);

impl Places {
    fn taken(&self) -> usize {
        self.1 - self.0.available_permits()
    }
}

pub(crate) struct Queue<J> {
    sender: Sender<J>,
    places: Places,
}

impl<J: Job> Queue<J> {
    /// Starts the thread, which ends with the queue. A batch that panics is dropped.
    pub(crate) fn start(
        size: usize,
        run: impl Fn(Vec<J>) + Send + 'static,
    ) -> std::io::Result<Self> {
        let ((sender, receiver), places) =
            (channel(), Places(Arc::new(Semaphore::new(size)), size));
        let mut worker = Worker {
            receiver,
            places: places.clone(),
            waiting: VecDeque::new(),
            crowded: false,
        };
        std::thread::Builder::new()
            .name("queue".into())
            .spawn(move || {
                while let Some(batch) = worker.next_batch() {
                    let _ = catch_unwind(AssertUnwindSafe(|| run(batch)));
                }
            })?;
        Ok(Self { sender, places })
    }

    /// `None` when it is full.
    pub(crate) fn reserve(&self) -> Option<Place> {
        Arc::clone(&self.places.0).try_acquire_owned().ok()
    }

    /// How many places are taken.
    pub(crate) fn taken(&self) -> usize {
        self.places.taken()
    }

    pub(crate) fn submit(&self, _: &Place, job: J) {
        // The thread outlives its queue.
        let _ = self.sender.send(job);
    }
}

struct Worker<J> {
    receiver: Receiver<J>,
    places: Places,
    waiting: VecDeque<J>,
    /// Whether the last batch had company.
    crowded: bool,
}

impl<J: Job> Worker<J> {
    fn gather(&mut self) {
        let started = Instant::now();
        loop {
            self.waiting.extend(self.receiver.try_iter());
            self.waiting.retain(J::is_wanted);
            let patience = match self.waiting.len() {
                count if count < self.places.taken() => FOR_ADMITTED,
                _ if self.crowded => FOR_OTHERS,
                _ => Duration::ZERO,
            };
            if self.waiting.len() >= BATCH || started.elapsed() >= patience {
                return;
            }
            std::thread::sleep(POLL);
        }
    }

    /// The oldest job, and those that can join it.
    fn next_batch(&mut self) -> Option<Vec<J>> {
        self.waiting.extend(self.receiver.try_iter());
        self.crowded |= !self.waiting.is_empty();
        let mut batch = Vec::new();
        while batch.is_empty() {
            if self.waiting.is_empty() {
                self.waiting.push_back(self.receiver.recv().ok()?);
            }
            self.gather();
            batch.extend(self.waiting.pop_front());
        }
        for job in std::mem::take(&mut self.waiting) {
            if batch.len() < BATCH && job.joins(&batch) {
                batch.push(job);
            } else {
                self.waiting.push_back(job);
            }
        }
        self.crowded = batch.len() > 1;
        Some(batch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Negative ones are not wanted, and odd ones do not join even ones.
    impl Job for i32 {
        fn is_wanted(&self) -> bool {
            *self >= 0
        }

        fn joins(&self, batch: &[Self]) -> bool {
            self % 2 == batch[0] % 2
        }
    }

    #[test]
    fn jobs_that_wait_run_together_oldest_first_and_past_a_panic() {
        let ((done, batches), (open, gate)) = (channel(), channel());
        let queue = Queue::start(2, move |batch: Vec<i32>| {
            done.send(batch.clone()).unwrap();
            if batch == [0] {
                gate.recv().unwrap_or_else(|_| panic!("as the test wants"))
            }
        })
        .unwrap();
        let place = queue.reserve().unwrap();
        queue.submit(&place, 0);
        assert_eq!(batches.recv().unwrap(), [0]);
        for job in [-2, 1, 2, 4, 6, 8, -4, 10, 12, 14, 16, 18, 3] {
            queue.submit(&place, job);
        }
        drop::<(Sender<()>, _)>((open, queue));
        assert_eq!(
            batches.iter().collect::<Vec<_>>(),
            [vec![1, 3], vec![2, 4, 6, 8, 10, 12, 14, 16], vec![18]]
        );
    }

    #[test]
    fn a_place_is_free_again_once_it_is_dropped() {
        let queue = Queue::<i32>::start(1, drop).unwrap();
        let place = queue.reserve();
        assert!(place.is_some() && queue.reserve().is_none() && queue.taken() == 1);
        drop(place);
        assert!(queue.reserve().is_some());
    }
}
