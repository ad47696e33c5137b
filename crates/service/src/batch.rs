//! Lets waiting requests share one trip to the database.

use crate::store::LONGEST_WAIT;
use crate::{Result, unavailable};
use tokio::sync::{mpsc, oneshot};

const LARGEST_BATCH: usize = 1024;

/// Hands each input to a run of the work that begins after the input arrived.
pub struct Batcher<I, O> {
    queue: mpsc::UnboundedSender<(I, oneshot::Sender<Result<O>>)>,
}

impl<I: Send + 'static, O: Clone + Send + 'static> Batcher<I, O> {
    pub fn spawn<F: Future<Output = Result<O>> + Send>(work: impl Fn(Vec<I>) -> F + Send + 'static) -> Self {
        let (queue, mut arrivals) = mpsc::unbounded_channel::<(I, oneshot::Sender<Result<O>>)>();
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while arrivals.recv_many(&mut batch, LARGEST_BATCH).await > 0 {
                let (inputs, waiting): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
                let output = tokio::time::timeout(LONGEST_WAIT, work(inputs)).await;
                let output = output.unwrap_or_else(|_| Err(unavailable("the database didn't answer in time")));
                for answer in waiting {
                    _ = answer.send(output.clone());
                }
            }
        });
        Self { queue }
    }

    pub async fn submit(&self, input: I) -> Result<O> {
        let (answer, answered) = oneshot::channel();
        self.queue.send((input, answer)).map_err(unavailable)?;
        answered.await.map_err(unavailable)?
    }
}
