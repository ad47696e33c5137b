//! A call, clone or push goes on only while the right to begin it would still be given.

use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Decided};
use crate::kernel::snapshot::now;
use crate::{Caller, Result, Service};
use api::Problem;
use futures_util::{Stream, StreamExt, stream};
use std::io;
use std::time::Duration;
use tokio::sync::{mpsc, watch};

const CHECK_EVERY: Duration = Duration::from_millis(500);

/// It is watched for as long as any copy of it is kept.
#[derive(Clone)]
pub struct Transfer {
    verdict: watch::Receiver<Option<Problem>>,
}

impl Service {
    /// `attempt` is recorded as refused if `check` ever fails. A right that can't be checked has failed.
    pub(crate) fn watch(
        &self,
        caller: &Caller,
        attempt: Event,
        check: impl Fn(&Acting) -> Decided<()> + Send + Sync + 'static,
    ) -> Transfer {
        let (cut, verdict) = watch::channel(None);
        let service = self.clone();
        let caller = caller.clone();
        self.store.background.spawn(async move {
            while tokio::time::timeout(CHECK_EVERY, cut.closed()).await.is_err() {
                if let Err(problem) = service.check_again(&caller, &check).await {
                    let event = Event { time: now(), ..attempt }.denied(problem.code);
                    cut.send_replace(Some(problem));
                    // The recorder logs its own failure, and the transfer is cut either way.
                    _ = service.door.recorder.record(vec![event]).await;
                    return;
                }
            }
        });
        Transfer { verdict }
    }

    async fn check_again(&self, caller: &Caller, check: impl Fn(&Acting) -> Decided<()>) -> Result<()> {
        let snapshot = self.snapshot().await?;
        self.acting(&snapshot, caller).and_then(|acting| check(&acting)).map_err(|failure| failure.into_problem())
    }
}

impl Transfer {
    /// Waits until the right is gone, and answers why.
    async fn until_cut(mut self) -> Problem {
        let verdict = self.verdict.wait_for(Option::is_some).await.map(|verdict| verdict.clone());
        verdict.ok().flatten().unwrap_or_else(|| crate::unavailable("a transfer lost its watcher"))
    }

    /// Drops `work` if the right goes first.
    pub async fn run<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            problem = self.clone().until_cut() => Err(problem),
            outcome = work => outcome,
        }
    }

    /// `source`, ending in an error if the right goes first, so that a part can't pass for the whole.
    pub fn guard<T, S: Stream<Item = io::Result<T>>>(
        &self,
        source: S,
    ) -> impl Stream<Item = io::Result<T>> + use<T, S> {
        let transfer = self.clone();
        let cut = stream::once(async move { transfer.verdict.borrow().clone() })
            .filter_map(async |problem| problem.map(|problem| Err(io::Error::other(problem))));
        source.take_until(self.clone().until_cut()).chain(cut)
    }

    /// Like `guard`, for an answer. It also drops `source`, with its process or connection, while nobody reads.
    pub fn carry<T: Send + 'static, S>(&self, source: S) -> impl Stream<Item = io::Result<T>> + use<T, S>
    where
        S: Stream<Item = io::Result<T>> + Send + 'static,
    {
        let (sender, mut receiver) = mpsc::channel(1);
        let transfer = self.clone();
        tokio::spawn(async move {
            let pass_on = async {
                let mut source = std::pin::pin!(source);
                while let Ok(room) = sender.reserve().await
                    && let Some(item) = source.next().await
                {
                    room.send(item);
                }
            };
            tokio::select! {
                _ = transfer.until_cut() => {}
                () = sender.closed() => {}
                () = pass_on => {}
            }
        });
        self.guard(stream::poll_fn(move |context| receiver.poll_recv(context)))
    }
}
