use crate::{Repository, Result};
use git2::{ErrorCode, Oid};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;

/// Where a tip that Beeuni didn't write is kept.
pub(crate) const SET_ASIDE: &str = "refs/beeuni/set-aside";

/// `None` on a side means that the ref doesn't exist there.
#[derive(Clone, Debug)]
pub struct RefMove {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// The right to move a repository's refs, held by one thread of one replica at a time.
pub struct Refs {
    repository: Repository,
    _lock: File,
}

pub fn is_valid_ref_name(name: &str) -> bool {
    /// With `.lock` it still fits a file name.
    const LONGEST: usize = 250;
    name.len() <= LONGEST && !name.contains(char::is_control) && git2::Reference::is_valid_name(name)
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

    /// Makes the moves, whatever git has now. Answers the refs under which foreign tips were kept.
    pub fn follow(&self, moves: &[RefMove]) -> Result<Vec<String>> {
        let git = &self.repository.0;
        let mut set_aside = Vec::new();
        // Deletions first, since `a` may take the place of `a/b`.
        let (deletions, others): (Vec<_>, Vec<_>) = moves.iter().partition(|moved| moved.new.is_none());
        for RefMove { name, old, new } in deletions.into_iter().chain(others) {
            let target: Option<Oid> = new.as_deref().map(str::parse).transpose()?;
            let present = match git.refname_to_id(name) {
                Err(error) if error.code() == ErrorCode::NotFound => None,
                present => Some(present?),
            };
            if present == target {
                continue;
            }
            if let Some(present) = present
                && Some(present.to_string()) != *old
                && !target.is_some_and(|target| git.graph_descendant_of(target, present).unwrap_or(false))
            {
                let kept = format!("{SET_ASIDE}/{present}");
                self.write(&kept, Some(present))?;
                set_aside.push(kept);
            }
            self.write(name, target)?;
        }
        Ok(set_aside)
    }

    /// Like `follow`, until the repository has exactly these refs.
    pub fn bring_up_to(&self, wanted: &BTreeMap<String, String>) -> Result<Vec<String>> {
        let mut moves = BTreeMap::from_iter(wanted.iter().map(|(name, target)| (name.clone(), Some(target.clone()))));
        for reference in self.repository.0.references()? {
            let reference = reference?;
            let name = reference.name()?;
            match wanted.get(name) {
                Some(target) if reference.target().is_some_and(|present| present.to_string() == *target) => {
                    _ = moves.remove(name)
                }
                None if !name.starts_with(SET_ASIDE) => _ = moves.insert(name.into(), None),
                _ => {}
            }
        }
        self.follow(&Vec::from_iter(moves.into_iter().map(|(name, new)| RefMove { name, old: None, new })))
    }

    fn write(&self, name: &str, target: Option<Oid>) -> Result<()> {
        let git = &self.repository.0;
        // We hold the lock that every writer takes first, so git's own is left from a crash.
        match fs::remove_file(git.path().join(format!("{name}.lock"))) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
        match target {
            Some(target) => _ = git.reference(name, target, true, "beeuni")?,
            None => git.find_reference(name)?.delete()?,
        }
        Ok(())
    }
}
