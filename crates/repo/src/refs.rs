use crate::{Repository, Result};
use git2::{ErrorCode, Oid};
use std::fs::{self, File};
use std::io;

/// Where a tip that Beeuni didn't write is kept.
const SET_ASIDE: &str = "refs/beeuni/set-aside";

/// The right to move a repository's refs, held by one thread of one replica at a time.
pub struct Refs {
    repository: Repository,
    _lock: File,
}

impl Repository {
    /// Waits for the lock. The system releases it if its holder dies.
    pub fn lock_refs(self) -> Result<Refs> {
        let lock = File::create(self.0.path().join("beeuni.lock"))?;
        lock.lock()?;
        Ok(Refs { repository: self, _lock: lock })
    }
}

impl Refs {
    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    /// Points `name` at `commit`. Answers the ref under which a foreign tip was kept, if any.
    pub fn bring_up_to(&self, name: &str, commit: &str) -> Result<Option<String>> {
        let git = &self.repository.0;
        let target: Oid = commit.parse()?;
        let present = match git.refname_to_id(name) {
            Ok(present) if present == target => return Ok(None),
            Err(error) if error.code() == ErrorCode::NotFound => None,
            present => Some(present?),
        };
        let mut set_aside = None;
        if let Some(present) = present
            && !git.find_commit(target)?.parent_ids().any(|parent| parent == present)
            && !git.graph_descendant_of(target, present)?
        {
            self.write(set_aside.insert(format!("{SET_ASIDE}/{present}")), present)?;
        }
        self.write(name, target)?;
        Ok(set_aside)
    }

    fn write(&self, name: &str, target: Oid) -> Result<()> {
        // We hold the lock that every writer takes first, so git's own is left from a crash.
        match fs::remove_file(self.repository.0.path().join(format!("{name}.lock"))) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
        self.repository.0.reference(name, target, true, "beeuni")?;
        Ok(())
    }
}
