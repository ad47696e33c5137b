//! The open connections. When they are too many or hold too much memory, those that keep the server waiting
//! are closed, so that no client can keep others out by being slow.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

/// For small bodies that are being received, and answers that are not yet sent.
const MOST_BYTES_HELD: usize = 96 << 20;
const NOT_WAITING: u64 = u64::MAX;

pub struct Crowd {
    places: Arc<Semaphore>,
    members: Mutex<HashMap<u64, Arc<State>>>,
    /// Rises with each use. It gives connections their ids, and orders their waits.
    clock: AtomicU64,
    bytes_held: AtomicUsize,
}

#[derive(Default)]
struct State {
    /// Since when it has been the client's turn to send or to read.
    waiting_since: AtomicU64,
    bytes_held: AtomicUsize,
    eviction: Notify,
}

/// One connection's place in the crowd.
pub struct Member {
    crowd: Arc<Crowd>,
    id: u64,
    state: Arc<State>,
    _place: OwnedSemaphorePermit,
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
        let places = Arc::new(Semaphore::new(capacity));
        Arc::new(Self { places, members: Mutex::default(), clock: AtomicU64::new(0), bytes_held: AtomicUsize::new(0) })
    }

    /// If there is no place, the connection that has waited longest for its client gives its own up.
    pub async fn join(self: &Arc<Self>) -> Arc<Member> {
        const LOOK_AGAIN: std::time::Duration = std::time::Duration::from_millis(20);
        let place = loop {
            if self.places.available_permits() == 0 {
                self.evict(|state| Some(NOT_WAITING - state.waiting_since.load(Relaxed)));
            }
            if let Ok(Ok(place)) = tokio::time::timeout(LOOK_AGAIN, self.places.clone().acquire_owned()).await {
                break place;
            }
        };
        let id = self.clock.fetch_add(1, Relaxed);
        let state = Arc::new(State { waiting_since: id.into(), ..State::default() });
        self.members().insert(id, state.clone());
        Arc::new(Member { crowd: self.clone(), id, state, _place: place })
    }

    /// Closes the waiting connection of the highest rank. Answers how many bytes that frees.
    fn evict(&self, rank: impl Fn(&State) -> Option<u64>) -> Option<usize> {
        let mut members = self.members();
        let waiting = members.iter().filter(|(_, state)| state.is_waiting());
        let (_, id) =
            waiting.filter_map(|(id, state)| Some((rank(state)?, *id))).max_by_key(|(rank, id)| (*rank, !id))?;
        let state = members.remove(&id)?;
        state.eviction.notify_one();
        Some(state.bytes_held.load(Relaxed))
    }

    /// `bytes_held` also counts those that are busy or already evicted, for which no other should be closed.
    fn shed_memory(&self) {
        let mut held: usize = self
            .members()
            .values()
            .filter(|state| state.is_waiting())
            .map(|state| state.bytes_held.load(Relaxed))
            .sum();
        let by_size = |state: &State| Some(state.bytes_held.load(Relaxed) as u64).filter(|bytes| *bytes > 0);
        while held > MOST_BYTES_HELD
            && let Some(freed) = self.evict(by_size)
        {
            held = held.saturating_sub(freed);
        }
    }

    fn members(&self) -> MutexGuard<'_, HashMap<u64, Arc<State>>> {
        self.members.lock().unwrap_or_else(PoisonError::into_inner)
    }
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

    pub fn busy(self: &Arc<Self>) -> Busy {
        self.state.waiting_since.store(NOT_WAITING, Relaxed);
        Busy(self.clone())
    }

    pub fn hold(self: &Arc<Self>, bytes: usize) -> Held {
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
        self.0.state.waiting_since.store(self.0.crowd.clock.fetch_add(1, Relaxed), Relaxed);
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.member.state.bytes_held.fetch_sub(self.bytes, Relaxed);
        self.member.crowd.bytes_held.fetch_sub(self.bytes, Relaxed);
    }
}
