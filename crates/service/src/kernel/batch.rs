//! Lets waiting requests share one trip to the database.

use crate::kernel::store::{LONGEST_WAIT, Store};
use crate::{Result, unavailable};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

const LARGEST_BATCH: usize = 1024;

/// Hands each input to a run of the work that begins after the input arrived.
pub struct Batcher<I, O> {
    queue: mpsc::UnboundedSender<(I, Waiter<O>)>,
    background: TaskTracker,
}

struct Waiter<O> {
    answer: oneshot::Sender<Result<O>>,
    _keeps_store_open: TaskTrackerToken,
}

impl<I: Send + 'static, O: Clone + Send + 'static> Batcher<I, O> {
    pub fn spawn<F: Future<Output = Result<O>> + Send>(
        store: &Store,
        work: impl Fn(Vec<I>) -> F + Send + 'static,
    ) -> Self {
        let (queue, mut arrivals) = mpsc::unbounded_channel::<(I, Waiter<O>)>();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while arrivals.recv_many(&mut batch, LARGEST_BATCH).await > 0 {
                let (inputs, waiting): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
                let output = tokio::time::timeout(LONGEST_WAIT, work(inputs)).await;
                let output = output.unwrap_or_else(|_| Err(unavailable("the database didn't answer in time")));
                for waiter in waiting {
                    _ = waiter.answer.send(output.clone());
                }
            }
        });
        Self { queue, background: store.background.clone() }
    }

    pub async fn submit(&self, input: I) -> Result<O> {
        let (answer, answered) = oneshot::channel();
        let waiter = Waiter { answer, _keeps_store_open: self.background.token() };
        self.queue.send((input, waiter)).map_err(unavailable)?;
        answered.await.map_err(unavailable)?
    }
}
