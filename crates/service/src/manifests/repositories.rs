//! Where each project's git repository is, and whose turn it is to change it.

use super::quota::Measured;
use crate::kernel::snapshot::{Project, locked};
use crate::{blocking, unavailable};
use policy::{Id, ProjectId};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use tokio::sync::OwnedMutexGuard;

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

impl Repositories {
    pub fn new(root: PathBuf, most_bytes: u64) -> Self {
        Self { root, most_bytes, sizes: Mutex::default(), queues: Mutex::default() }
    }

    pub fn folder(&self, project: &Project) -> PathBuf {
        self.root.join(repository_name(&project.slug, project.id))
    }

    pub async fn remove(&self, project: &Project) {
        let folder = self.folder(project);
        let _turn = self.turn(project.id).await;
        locked(&self.queues).remove(&project.id);
        // The project is gone either way. `unavailable` logs what was left behind.
        _ = blocking(move || {
            std::fs::remove_dir_all(&folder).map_err(|error| unavailable(format!("{}: {error}", folder.display())))
        })
        .await;
    }

    pub(super) async fn turn(&self, project: ProjectId) -> OwnedMutexGuard<()> {
        let queue = locked(&self.queues).entry(project).or_default().clone();
        queue.lock_owned().await
    }
}
