//! A call fails only when nothing has moved, in either direction, for too long.

use crate::Error;
use futures_util::{Stream, StreamExt};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Notify;

#[derive(Clone)]
pub struct Silence {
    longest: Duration,
    sent: Arc<Notify>,
}

impl Silence {
    pub fn new(longest: Duration) -> Self {
        Self { longest, sent: Arc::default() }
    }

    /// Each piece that is taken from `upload` ends the silence.
    pub fn broken_by<S: Stream>(&self, upload: S) -> impl Stream<Item = S::Item> + use<S> {
        let sent = self.sent.clone();
        upload.inspect(move |_| sent.notify_one())
    }

    pub async fn wait_for<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let silent = async { while tokio::time::timeout(self.longest, self.sent.notified()).await.is_ok() {} };
        tokio::select! {
            biased;
            outcome = work => outcome,
            () = silent => Err(Error::TimedOut),
        }
    }
}
