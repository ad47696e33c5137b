//! How much a project's repository may hold.

use crate::kernel::limits::Party;
use crate::kernel::snapshot::{Project, locked};
use crate::{Caller, Result, Service, blocking, unavailable};
use api::Code;
use std::time::{Duration, Instant};

/// Between two measurements a replica adds up what it writes itself.
const MEASURE_EVERY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub struct Measured {
    bytes: u64,
    at: Instant,
}

impl Service {
    /// Agents stop short of the limit, so that people can still push. A person's save or merge doesn't ask at
    /// all: taking access away must always be possible.
    pub(crate) async fn reserve_space(&self, caller: &Caller, project: &Project, bytes: u64) -> Result<()> {
        let repositories = &self.repositories;
        let (limit, who) = match self.party(caller) {
            Party::Agent { .. } => (repositories.most_bytes / 4 * 3, "Agents"),
            Party::Strangers | Party::Webhooks(_) | Party::Operator | Party::Person(_) | Party::ProjectToken(_) => {
                (repositories.most_bytes, "People")
            }
        };
        let known = locked(&repositories.sizes).get(&project.id).copied();
        let mut size = match known.filter(|size| size.at.elapsed() < MEASURE_EVERY && size.bytes + bytes <= limit) {
            Some(size) => size,
            None => {
                let folder = repositories.folder(project);
                let bytes = blocking(move || repo::stored_bytes(&folder).map_err(unavailable)).await?;
                Measured { bytes, at: Instant::now() }
            }
        };
        if size.bytes + bytes > limit {
            return Err(Code::TooLarge.because(format!(
                "The repository is full. {who} may fill it up to {} MB, and it holds {} MB. \
                 The operator can raise `--max-repository`.",
                limit >> 20,
                size.bytes >> 20
            )));
        }
        size.bytes += bytes;
        locked(&repositories.sizes).insert(project.id, size);
        Ok(())
    }
}
