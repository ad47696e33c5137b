//! Everything is bounded, and for each caller by itself, so that one who misbehaves holds up only themselves.

mod rates;
mod slots;

pub use rates::SessionRates;
pub use slots::{Party, Slot, Slots};

use crate::kernel::door::{Acting, Failure, Principal};
use crate::{Caller, Result, Service, Serving, blocking};
use policy::Account;

/// The largest request body, in kB.
const LARGEST_BODY: u32 = 16 << 10;

pub struct Limits {
    pub rates: SessionRates,
    /// An agent's requests that are under way, its open calls and clones included.
    pub agent_requests: Slots,
    /// Changes that wait for the writers' lock, which takes them in the order of their arrival.
    pub changes: Slots,
    /// Reading a whole manifest, tree or large file, which may take hundreds of MB.
    pub heavy_work: Slots,
    pub fetches: Slots,
    pub pushes: Slots,
    /// In kB.
    large_bodies: Slots,
}

impl Limits {
    pub fn new(serving: &Serving) -> Self {
        Self {
            rates: SessionRates::new(serving.session_rate),
            agent_requests: Slots::new("requests", serving.agent_requests.get(), None),
            changes: Slots::new("changes", 2, None),
            heavy_work: Slots::new("large reads and saves", 1, Some(8)),
            fetches: Slots::new("clones and fetches", 8, Some(32)),
            pushes: Slots::new("pushes", 2, Some(8)),
            large_bodies: Slots::new("large uploads", LARGEST_BODY, Some(4 * LARGEST_BODY)),
        }
    }

    pub fn forget_idle_callers(&self) {
        self.rates.forget_idle();
        let all =
            [&self.agent_requests, &self.changes, &self.heavy_work, &self.fetches, &self.pushes, &self.large_bodies];
        all.into_iter().for_each(Slots::forget_idle);
    }
}

impl Acting<'_> {
    pub fn party(&self) -> Party {
        match self.principal {
            Principal::Operator => Party::Operator,
            Principal::Stranger { .. } => Party::Strangers,
            Principal::Person { person, .. } => Party::Person(person.id),
            Principal::Agent(agent) => {
                let first = agent.session.and_then(|session| self.snapshot.lineage(session).last());
                Party::Agent { project: agent.project.id, name: first.map_or(agent.name, |first| &first.agent).into() }
            }
            Principal::ProjectToken(token) => Party::ProjectToken(token.id),
        }
    }
}

impl Service {
    /// Whose share a caller uses. It decides nothing, so the snapshot at hand will do.
    pub fn party(&self, caller: &Caller) -> Party {
        let snapshot = self.door.snapshots.at_hand().unwrap_or_default();
        self.acting(&snapshot, caller).map_or(Party::Strangers, |acting| acting.party())
    }

    pub(crate) async fn heavy_turn(&self, caller: &Caller) -> Result<Slot> {
        self.limits.heavy_work.wait(self.party(caller), 1).await
    }

    /// Like `blocking`, in the caller's turn.
    pub(crate) async fn heavy<T: Send + 'static>(
        &self,
        caller: &Caller,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let slot = self.heavy_turn(caller).await?;
        // The work holds the slot, because it goes on when its request is dropped.
        blocking(move || {
            let _slot = slot;
            work()
        })
        .await
    }

    /// Like `detached`, in the caller's turn. The turn comes before any project's lock, so that nobody
    /// keeps that lock while waiting for their own other work.
    pub(crate) async fn detached_heavy<T: Send + 'static, F>(
        &self,
        caller: &Caller,
        work: impl FnOnce(Service, Caller) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let slot = self.heavy_turn(caller).await?;
        self.detached(caller, |service, caller| {
            let work = work(service, caller);
            async move {
                let _slot = slot;
                work.await
            }
        })
        .await
    }

    /// Whether the caller has a valid credential. It records nothing.
    pub async fn knows(&self, caller: &Caller) -> Result<bool> {
        match self.acting(&*self.snapshot().await?, caller) {
            Ok(_) => Ok(true),
            Err(Failure::Refusal(_)) => Ok(false),
            Err(Failure::Problem(problem)) => Err(problem),
        }
    }

    /// Waits until a body of this size may be held in memory.
    pub async fn make_room_for_body(&self, caller: &Caller, bytes: usize) -> Result<Slot> {
        self.limits.large_bodies.wait(self.party(caller), u32::try_from(bytes >> 10).unwrap_or(u32::MAX)).await
    }
}
