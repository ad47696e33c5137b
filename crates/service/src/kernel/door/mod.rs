//! The one way in. An operation is a plain function of the snapshot. The door finds out who is asking,
//! and records a refusal, a change, and anything that an agent does, before it is answered.

#![deny(clippy::wildcard_enum_match_arm)]

mod acting;
mod authorize;
mod caller;
mod changing;
mod failure;
mod find;
mod plan;
mod precondition;
mod reading;
mod refusal;

pub use acting::Acting;

pub use caller::Caller;
pub use changing::{Difference, Study};
pub use failure::{Decided, Failure};
pub use plan::Plan;
pub use precondition::{Precondition, Replaces, version_of};
pub use refusal::{code_of, refused_operation};

use crate::kernel::audit::Recorder;
use crate::kernel::audit::calls::CallLog;
use crate::kernel::snapshot::{LoadPart, Project, Snapshot, Snapshots, Tip};
use crate::kernel::store::Store;
use crate::{Result, Service, unavailable};
use policy::ProjectId;
use std::sync::Arc;

pub type Principal<'s> = policy::Principal<'s, Project>;
pub type Agent<'s> = policy::Agent<'s, Project>;
pub type Resource<'s> = policy::Resource<'s, Project>;

/// Only the kernel reaches these, so that no capability can record an event beside the door.
pub struct Door {
    pub(super) snapshots: Snapshots,
    pub(super) recorder: Recorder,
    pub calls: CallLog,
}

impl Door {
    pub async fn open(store: &Store, load_part: LoadPart) -> sqlx::Result<Self> {
        let snapshots = Snapshots::load(store.clone(), load_part).await?;
        Ok(Self { snapshots, recorder: Recorder::new(store.clone()), calls: CallLog::new() })
    }

    /// The allowed, and the refused.
    pub fn recorded_checks(&self) -> [u64; 2] {
        self.recorder.counts()
    }

    /// Saves reading a manifest a second time once its commit has landed.
    pub fn expect_tip(&self, project: ProjectId, tip: Arc<Tip>) {
        self.snapshots.expect(project, tip);
    }

    #[cfg(feature = "testing")]
    pub fn snapshots(&self) -> &Snapshots {
        &self.snapshots
    }
}

/// Whether a change is made, or only tried to see who would gain and lose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Save,
    Preview,
}

impl Mode {
    pub fn from_dry_run(dry_run: bool) -> Self {
        if dry_run { Self::Preview } else { Self::Save }
    }
}

impl Service {
    /// For the server's own work, and for a step between two that pass the door. It holds every change that was
    /// answered, on any replica, before this call.
    pub(crate) async fn snapshot(&self) -> Result<Arc<Snapshot>> {
        self.door.snapshots.current().await
    }

    /// Runs work that has several steps to its end, even if the caller hangs up.
    pub(crate) async fn detached<T: Send + 'static, F>(
        &self,
        caller: &Caller,
        work: impl FnOnce(Service, Caller) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        self.store.background.spawn(work(self.clone(), caller.clone())).await.map_err(unavailable)?
    }

    /// Records a refusal before it is answered.
    pub(crate) async fn answer<T>(&self, decided: Decided<T>) -> Result<T> {
        match decided {
            Ok(answer) => Ok(answer),
            Err(Failure::Problem(problem)) => Err(problem),
            Err(Failure::Refusal(refusal)) => {
                let failure::Refusal { problem, event } = *refusal;
                self.door.recorder.record_refusal(event).await?;
                Err(problem)
            }
        }
    }
}
