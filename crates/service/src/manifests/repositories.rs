//! Where each project's git repository is, and whose turn it is to change it.

use super::quota::Measured;
use crate::kernel::snapshot::{Project, locked};
use crate::{blocking, unavailable};
use policy::{Id, ProjectId};
use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use tokio::sync::OwnedMutexGuard;

/// The ending of a file that says that the repository of its name is to be removed.
const MARK: &str = "deleted";

pub struct Repositories {
    root: PathBuf,
    pub most_bytes: u64,
    pub sizes: Mutex<HashMap<ProjectId, Measured>>,
    /// Landings of one project queue here, so that only one a replica waits on the file lock.
    queues: Mutex<HashMap<ProjectId, Arc<tokio::sync::Mutex<()>>>>,
}

/// The id keeps a new project away from whatever a deleted one of its name left behind.
pub fn repository_name(slug: &str, id: ProjectId) -> String {
    format!("{slug}.{}.git", id.public())
}

/// For a backup: no repository is removed until the answer is dropped.
pub fn keep_repositories(root: &Path) -> io::Result<File> {
    let lock = removal_lock(root)?;
    lock.lock().map(|()| lock)
}

fn removal_lock(root: &Path) -> io::Result<File> {
    File::options().read(true).append(true).create(true).open(root.with_added_extension("lock"))
}

impl Repositories {
    /// It makes the lock's file, which a backup that runs as root would make for root alone.
    pub fn open(root: PathBuf, most_bytes: u64) -> io::Result<Self> {
        removal_lock(&root)?;
        Ok(Self { root, most_bytes, sizes: Mutex::default(), queues: Mutex::default() })
    }

    pub fn folder(&self, project: &Project) -> PathBuf {
        self.root.join(repository_name(&project.slug, project.id))
    }

    /// During a backup it only marks the folder, for `remove_marked`.
    pub async fn remove(&self, project: &Project) {
        let folder = self.folder(project);
        let root = self.root.clone();
        let _turn = self.turn(project.id).await;
        locked(&self.queues).remove(&project.id);
        // The project is gone either way. `unavailable` logs what was left behind.
        _ = blocking(move || {
            let remove = || match removal_lock(&root)? {
                lock if lock.try_lock_shared().is_ok() => fs::remove_dir_all(&folder),
                _ => File::create(folder.with_added_extension(MARK)).map(drop),
            };
            remove().map_err(|error| unavailable(format!("{}: {error}", folder.display())))
        })
        .await;
    }

    pub async fn remove_marked(&self) -> crate::Result<()> {
        let root = self.root.clone();
        let remove = move || {
            for entry in fs::read_dir(&root)? {
                let mark = entry?.path();
                if mark.extension() == Some(MARK.as_ref())
                    && let lock = removal_lock(&root)?
                    && lock.try_lock_shared().is_ok()
                {
                    // Another replica may be at it too.
                    let unless_gone =
                        |error: io::Error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) };
                    fs::remove_dir_all(mark.with_extension("")).or_else(unless_gone)?;
                    fs::remove_file(&mark).or_else(unless_gone)?;
                }
            }
            io::Result::Ok(())
        };
        blocking(move || remove().map_err(unavailable)).await
    }

    pub(super) async fn turn(&self, project: ProjectId) -> OwnedMutexGuard<()> {
        let queue = locked(&self.queues).entry(project).or_default().clone();
        queue.lock_owned().await
    }
}
