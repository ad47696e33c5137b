//! The one way that a ref moves: objects first, then one SQL transaction, then git's own ref.
//!
//! A crash before the transaction leaves only unreachable objects. One after it leaves git's ref
//! behind SQL's, and the next landing or start brings it up.

use crate::kernel::door::{Acting, Decided, Plan};
use crate::kernel::snapshot::{Part, Project, Snapshot, Tip, locked};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service, blocking, unavailable};
use api::Code;
use futures_util::StreamExt;
use manifest::Files;
use policy::{DEFAULT_BRANCH, ProjectId};
use repo::{Author, FileCommit, Quarantine, RefMove, Refs, Repository};
use sqlx::FromRow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use tokio::sync::OwnedMutexGuard;

/// Holds a project's lock, so that its refs stay where they are until this lands or is dropped.
pub struct Landing {
    pub service: Service,
    /// The newest once the lock was had.
    pub snapshot: Arc<Snapshot>,
    /// As that snapshot has it, so its tip is the one that a new commit builds on.
    pub project: Arc<Project>,
    new_tip: Option<Arc<Tip>>,
    moves: Vec<RefMove>,
    refs: Arc<Mutex<Refs>>,
    _turn: OwnedMutexGuard<()>,
}

impl Landing {
    pub async fn begin(service: &Service, project: &Arc<Project>) -> Result<Self> {
        Self::lock(service, project, Repository::open).await
    }

    pub async fn in_new_repository(service: &Service, project: &Arc<Project>) -> Result<Self> {
        Self::lock(service, project, Repository::create).await
    }

    async fn lock(
        service: &Service,
        project: &Arc<Project>,
        open: fn(&std::path::Path) -> repo::Result<Repository>,
    ) -> Result<Self> {
        let turn = service.repositories.turn(project.id).await;
        let folder = service.repositories.folder(project);
        let refs = blocking(move || open(&folder).and_then(Repository::lock_refs).map_err(unavailable)).await?;
        let snapshot = service.snapshot().await?;
        // If it has been deleted meanwhile, the door refuses the landing.
        let project = snapshot.projects.get(project.id).unwrap_or(project).clone();
        Ok(Self {
            service: service.clone(),
            snapshot,
            project,
            new_tip: None,
            moves: Vec::new(),
            refs: Arc::new(Mutex::new(refs)),
            _turn: turn,
        })
    }

    pub async fn with_repository<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repository) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let refs = self.refs.clone();
        blocking(move || work(locked(&refs).repository())).await
    }

    /// Writes a commit on top of the tip that makes `files` the manifest. It is durable, and nothing refers to it yet.
    pub async fn write_commit(&self, files: Files, author: Author, message: String) -> Result<String> {
        let tip = self.project.tip.clone();
        self.with_repository(move |repository| {
            let changed = tip.files.changes(&files);
            let contents: Vec<_> = changed.iter().map(|file| (file.path, file.after.as_bytes())).collect();
            let commit =
                FileCommit { parent: tip.commit.as_deref(), files: &contents, author: &author, message: &message };
            repository.write(&commit).map_err(unavailable)
        })
        .await
    }

    /// For the pipeline, and for a new project's first commit.
    pub(super) fn stage_tip(&mut self, tip: Tip) -> Arc<Tip> {
        self.stage(RefMove {
            name: DEFAULT_BRANCH.into(),
            old: self.project.tip.commit.clone(),
            new: tip.commit.clone(),
        });
        self.new_tip.insert(Arc::new(tip)).clone()
    }

    /// For any ref but the default branch.
    pub fn stage(&mut self, moved: RefMove) {
        self.moves.push(moved);
    }

    /// `authorize` checks the caller's authority once more, and records the event.
    pub async fn land<T>(self, caller: &Caller, authorize: impl FnOnce(&Acting, &mut Plan) -> Decided<T>) -> Result<T> {
        let project = self.project.id;
        let answer = self.service.change(caller, |acting, plan| {
            let answer = authorize(acting, plan)?;
            self.moves.iter().for_each(|moved| self.plan_swap(acting, plan, moved));
            if let Some(tip) = &self.new_tip {
                let store = sql!(
                    "INSERT INTO manifests (project_id, commit_id, content) VALUES ($1, $2, $3)
                     ON CONFLICT (project_id) DO UPDATE SET commit_id = $2, content = $3",
                    project,
                    tip.commit.as_deref(),
                    tip.files.root().as_bytes().to_vec(),
                );
                plan.write(Part::Project(project), store);
                self.service.door.expect_tip(project, tip.clone());
            }
            Ok(answer)
        });
        let answer = answer.await?;
        // The change stands once SQL has it, so a failure here is logged, and mended before the next clone.
        let moves = self.moves.clone();
        _ = self.move_git_refs(move |refs| refs.follow(&moves)).await;
        Ok(answer)
    }

    fn plan_swap(&self, acting: &Acting, plan: &mut Plan, RefMove { name, old, new }: &RefMove) {
        let project = self.project.id;
        let (swap, requests) = match (old, new) {
            (None, None) => return,
            (None, Some(new)) => (
                sql!(
                    "INSERT INTO refs (project_id, name, target) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                    project,
                    name,
                    new
                ),
                None,
            ),
            (Some(old), Some(new)) => (
                sql!(
                    "UPDATE refs SET target = $3 WHERE project_id = $1 AND name = $2 AND target = $4",
                    project,
                    name,
                    new,
                    old
                ),
                Some(sql!(
                    "UPDATE change_requests SET head_commit = $3, pushed_by = $4 WHERE project_id = $1
                     AND head = $2 AND state = 'open'",
                    project,
                    name,
                    new,
                    acting.actor()
                )),
            ),
            (Some(old), None) => (
                sql!("DELETE FROM refs WHERE project_id = $1 AND name = $2 AND target = $3", project, name, old),
                Some(sql!(
                    "UPDATE change_requests SET state = 'closed', ended_by = $3 WHERE project_id = $1
                     AND head = $2 AND state = 'open'",
                    project,
                    name,
                    acting.actor()
                )),
            ),
        };
        plan.write_or(
            Part::Git(project),
            swap,
            Code::EditConflict.because("The branch moved meanwhile. Nothing was saved; try again."),
        );
        if let Some(requests) = requests.filter(|_| name != DEFAULT_BRANCH) {
            plan.write(Part::Git(project), requests);
        }
    }

    /// Makes git's refs exactly those of the database.
    pub async fn bring_refs_up(&self) -> Result<()> {
        let wanted = self.service.refs(self.project.id).await?;
        self.move_git_refs(move |refs| refs.bring_up_to(&wanted)).await
    }

    async fn move_git_refs(
        &self,
        work: impl FnOnce(&Refs) -> repo::Result<Vec<String>> + Send + 'static,
    ) -> Result<()> {
        let refs = self.refs.clone();
        for kept in blocking(move || work(&locked(&refs)).map_err(unavailable)).await? {
            tracing::warn!(
                "A ref had a commit that Beeuni didn't put there. It is not in force, and was kept as {kept}"
            );
        }
        Ok(())
    }
}

/// Refuses a project that has taken the slug of the one that was locked.
pub fn same_project(locked: ProjectId, found: &Arc<Project>) -> Result<&Arc<Project>> {
    let replaced = || Code::EditConflict.because("The project was deleted and made again since you began.");
    (found.id == locked).then_some(found).ok_or_else(replaced)
}

#[derive(FromRow)]
struct RefRow {
    name: String,
    target: String,
}

impl Service {
    /// The object that one ref points to.
    pub(crate) async fn ref_target(&self, project: ProjectId, name: &str) -> Result<Option<String>> {
        let select = sql!("SELECT target FROM refs WHERE project_id = $1 AND name = $2", project, name);
        Ok(self.store.fetch_column(select).await?.pop())
    }

    /// They may take 25 MB, so the caller holds the project's lock, or a turn for heavy work.
    pub(crate) async fn refs(&self, project: ProjectId) -> Result<BTreeMap<String, String>> {
        let rows = self.store.fetch::<RefRow>(sql!("SELECT name, target FROM refs WHERE project_id = $1", project));
        Ok(rows.await?.into_iter().map(|row| (row.name, row.target)).collect())
    }

    /// Brings every repository's refs up to the database, as after a crash. A repository that
    /// can't be opened is logged and passed over, because decisions don't need it.
    pub async fn recover(&self) -> Result<()> {
        const AT_ONCE: usize = 8;
        let projects = self.snapshot().await?.projects.within(1..=i64::MAX);
        let recover = async |project: Arc<Project>| {
            if let Ok(landing) = Landing::begin(self, &project).await {
                _ = landing.bring_refs_up().await;
                _ = Quarantine::sweep(&self.repositories.folder(&project)).map_err(unavailable);
            }
        };
        futures_util::stream::iter(projects).for_each_concurrent(AT_ONCE, recover).await;
        Ok(())
    }
}
