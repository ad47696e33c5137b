//! The open connections. When they are too many or hold too much memory, those that keep the server waiting
//! are closed, so that no client can keep others out by being slow.

use service::Party;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// For small bodies that are being received, and answers that are not yet sent.
const MOST_BYTES_HELD: usize = 96 << 20;
/// A connection has this long to send its request, however many others want its place.
const GRACE: Duration = Duration::from_millis(500);
const NOT_WAITING: u64 = u64::MAX;

pub struct Crowd {
    permits: Arc<Semaphore>,
    members: Mutex<HashMap<u64, Arc<State>>>,
    next_id: AtomicU64,
    began: Instant,
    bytes_held: AtomicUsize,
}

#[derive(Default)]
struct State {
    /// Since when it has been the client's turn to send or to read, by `Crowd::now`.
    waiting_since: AtomicU64,
    bytes_held: AtomicUsize,
    /// Whom those bytes are for.
    party: Mutex<Option<Party>>,
    eviction: Notify,
}

/// One connection's place in the crowd.
pub struct Member {
    crowd: Arc<Crowd>,
    id: u64,
    state: Arc<State>,
    _permit: OwnedSemaphorePermit,
}

/// While it is kept, the server is at work for the connection, which is then never closed for another's sake.
pub struct Busy(Arc<Member>);

/// Memory that is counted against a connection until this is dropped.
pub struct Held {
    member: Arc<Member>,
    bytes: usize,
}

impl Crowd {
    pub fn new(capacity: usize) -> Arc<Self> {
        let permits = Arc::new(Semaphore::new(capacity));
        Arc::new(Self {
            permits,
            members: Mutex::default(),
            next_id: 0.into(),
            began: Instant::now(),
            bytes_held: 0.into(),
        })
    }

    /// If there is no permit, the connection that has waited longest for its client gives its own up.
    pub async fn join(self: &Arc<Self>) -> Arc<Member> {
        const LOOK_AGAIN: Duration = Duration::from_millis(20);
        let permit = loop {
            if self.permits.available_permits() == 0 {
                let too_recent = self.now().saturating_sub(GRACE.as_micros() as u64);
                self.evict(|state| state.waiting_since.load(Relaxed) < too_recent);
            }
            if let Ok(Ok(permit)) = tokio::time::timeout(LOOK_AGAIN, self.permits.clone().acquire_owned()).await {
                break permit;
            }
        };
        let id = self.next_id.fetch_add(1, Relaxed);
        let state = Arc::new(State { waiting_since: self.now().into(), ..State::default() });
        self.members().insert(id, state.clone());
        Arc::new(Member { crowd: self.clone(), id, state, _permit: permit })
    }

    /// Of those that `may_go`, closes the one that has waited longest. Answers how many bytes that frees.
    fn evict(&self, may_go: impl Fn(&State) -> bool) -> Option<usize> {
        let mut members = self.members();
        let waiting = members.iter().filter(|(_, state)| state.is_waiting() && may_go(state));
        let (_, id) = waiting.map(|(id, state)| (state.waiting_since.load(Relaxed), *id)).min()?;
        let state = members.remove(&id)?;
        state.eviction.notify_one();
        Some(state.bytes_held.load(Relaxed))
    }

    /// Closes connections of whoever holds most. `bytes_held` also counts those that are busy or already
    /// evicted, for which no other should be closed.
    fn shed_memory(&self) {
        let mut by_party = HashMap::<_, usize>::new();
        for state in self.members().values().filter(|state| state.is_waiting()) {
            *by_party.entry(locked(&state.party).clone()).or_default() += state.bytes_held.load(Relaxed);
        }
        while by_party.values().sum::<usize>() > MOST_BYTES_HELD
            && let Some((party, held)) = by_party.iter_mut().max_by_key(|(_, held)| **held)
        {
            let freed = self.evict(|state| state.bytes_held.load(Relaxed) > 0 && *locked(&state.party) == *party);
            *held = freed.map_or(0, |freed| held.saturating_sub(freed));
        }
    }

    fn members(&self) -> MutexGuard<'_, HashMap<u64, Arc<State>>> {
        locked(&self.members)
    }

    /// In microseconds.
    fn now(&self) -> u64 {
        self.began.elapsed().as_micros() as u64
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    fn is_waiting(&self) -> bool {
        self.waiting_since.load(Relaxed) != NOT_WAITING
    }
}

impl Member {
    pub async fn evicted(&self) {
        self.state.eviction.notified().await;
    }

    /// The time for which it lay idle doesn't count against its next request.
    pub fn begin_request(&self) {
        self.state.waiting_since.store(self.crowd.now(), Relaxed);
    }

    pub fn busy(self: &Arc<Self>) -> Busy {
        self.state.waiting_since.store(NOT_WAITING, Relaxed);
        Busy(self.clone())
    }

    pub fn hold(self: &Arc<Self>, party: Party, bytes: usize) -> Held {
        *locked(&self.state.party) = Some(party);
        self.state.bytes_held.fetch_add(bytes, Relaxed);
        if self.crowd.bytes_held.fetch_add(bytes, Relaxed) + bytes > MOST_BYTES_HELD {
            self.crowd.shed_memory();
        }
        Held { member: self.clone(), bytes }
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.crowd.members().remove(&self.id);
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.state.waiting_since.store(self.0.crowd.now(), Relaxed);
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.member.state.bytes_held.fetch_sub(self.bytes, Relaxed);
        self.member.crowd.bytes_held.fetch_sub(self.bytes, Relaxed);
    }
}
