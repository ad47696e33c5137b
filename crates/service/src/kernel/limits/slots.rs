//! How much of one thing may be under way at once, for each party and for all together.

use crate::kernel::snapshot::locked;
use crate::{Result, unavailable};
use api::{Code, Problem};
use policy::{CredentialId, PersonId, ProjectId};
use std::hash::Hash;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Those who share one allowance.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Party {
    /// All who have no valid credential.
    Strangers,
    Operator,
    Person(PersonId),
    ProjectToken(CredentialId),
    /// The signed deliveries to one project.
    Webhooks(ProjectId),
    /// All of its sessions, and their children, whichever agents those run.
    Agent {
        project: ProjectId,
        name: String,
    },
}

pub struct Slots {
    /// What they are for, in the plural.
    of: &'static str,
    for_each: u32,
    by_party: Mutex<foldhash::HashMap<Party, Arc<Semaphore>>>,
    for_all: Option<Arc<Semaphore>>,
    /// One project's agents together get half of what there is for all.
    for_agents: u32,
    by_project: Mutex<foldhash::HashMap<ProjectId, Arc<Semaphore>>>,
}

/// Taken until it is dropped.
#[derive(Debug)]
pub struct Slot {
    _of_party: OwnedSemaphorePermit,
    _shared: Vec<OwnedSemaphorePermit>,
}

impl Slots {
    pub fn new(of: &'static str, for_each: u32, for_all: Option<u32>) -> Self {
        let for_agents = for_all.unwrap_or_default() / 2;
        let for_all = for_all.map(|count| Arc::new(Semaphore::new(count as usize)));
        Self { of, for_each, by_party: Mutex::default(), for_all, for_agents, by_project: Mutex::default() }
    }

    /// A party waits in its own queue first, so that it never has more than its share in the common one.
    pub async fn wait(&self, party: Party, count: u32) -> Result<Slot> {
        let count = count.min(self.for_each);
        let of_project = match party {
            Party::Agent { project, .. } if self.for_all.is_some() => {
                Some(semaphore(&self.by_project, project, self.for_agents))
            }
            _ => None,
        };
        let take = async {
            let of_party = self.of_party(party).acquire_many_owned(count).await.map_err(unavailable)?;
            let mut shared = Vec::new();
            for semaphore in of_project.into_iter().chain(self.for_all.clone()) {
                shared.push(semaphore.acquire_many_owned(count).await.map_err(unavailable)?);
            }
            Ok(Slot { _of_party: of_party, _shared: shared })
        };
        let crowded =
            || Code::TooManyTries.because(format!("Too many {} are waiting. Try again in a moment.", self.of));
        tokio::time::timeout(LONGEST_WAIT, take).await.map_err(|_| crowded())?
    }

    /// For slots that have no common limit.
    pub fn take_now(&self, party: Party) -> Result<Slot> {
        let of_party = self.of_party(party).try_acquire_owned().map_err(|_| self.all_taken())?;
        Ok(Slot { _of_party: of_party, _shared: Vec::new() })
    }

    pub fn forget_idle(&self) {
        locked(&self.by_party).retain(|_, semaphore| Arc::strong_count(semaphore) > 1);
        locked(&self.by_project).retain(|_, semaphore| Arc::strong_count(semaphore) > 1);
    }

    fn of_party(&self, party: Party) -> Arc<Semaphore> {
        semaphore(&self.by_party, party, self.for_each)
    }

    fn all_taken(&self) -> Problem {
        Code::TooManyTries
            .because(format!("This agent has {} {} under way. Wait for some to end.", self.for_each, self.of))
    }
}

fn semaphore<K: Eq + Hash>(all: &Mutex<foldhash::HashMap<K, Arc<Semaphore>>>, key: K, permits: u32) -> Arc<Semaphore> {
    locked(all).entry(key).or_insert_with(|| Arc::new(Semaphore::new(permits as usize))).clone()
}
