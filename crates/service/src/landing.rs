//! The one way that a ref moves: objects first, then one SQL transaction, then git's own ref.
//!
//! A crash before the transaction leaves only unreachable objects. One after it leaves git's ref
//! behind SQL's, and the next landing or start brings it up.

use crate::door::{Acting, Decided, Plan, Principal};
use crate::insight::Widenings;
use crate::manifests::{Rename, Succession};
use crate::snapshot::{Id, Part, Project, Tip, locked, public_id};
use crate::store::sql;
use crate::{Caller, Result, Service, blocking, unavailable};
use api::Code;
use futures_util::StreamExt;
use manifest::Manifest;
use policy::DEFAULT_BRANCH;
use repo::{Author, FileCommit, Quarantine, RefMove, Refs, Repository};
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use tokio::sync::OwnedMutexGuard;

pub struct Repositories {
    root: PathBuf,
    pub most_bytes: u64,
    pub sizes: Mutex<HashMap<Id, crate::quota::Measured>>,
    /// Landings of one project queue here, so that only one a replica waits on the file lock.
    queues: Mutex<HashMap<Id, Arc<tokio::sync::Mutex<()>>>>,
}

/// The id keeps a new project away from whatever a deleted one of its name left behind.
pub fn repository_name(slug: &str, id: Id) -> String {
    format!("{slug}.{}.git", public_id(id))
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

    async fn turn(&self, project: Id) -> OwnedMutexGuard<()> {
        let queue = locked(&self.queues).entry(project).or_default().clone();
        queue.lock_owned().await
    }
}

impl Acting<'_> {
    pub fn author(&self) -> Author {
        match self.principal {
            Principal::Person(person) => Author { name: person.name.clone(), email: person.email.clone() },
            Principal::Agent(agent) => {
                let (name, email) = api::agent_signature(agent.name);
                Author { name, email }
            }
            Principal::Operator | Principal::ProjectToken(_) => {
                Author { name: "Beeuni operator".into(), email: "operator@beeuni.invalid".into() }
            }
        }
    }
}

/// Holds a project's lock, so that its refs stay where they are until this lands or is dropped.
pub struct Landing {
    service: Service,
    pub project: Id,
    parent: Arc<Tip>,
    written: Option<Arc<Tip>>,
    /// If the new tip does nothing but rename an agent.
    pub rename: Option<Rename>,
    moves: Vec<RefMove>,
    refs: Arc<Mutex<Refs>>,
    _turn: OwnedMutexGuard<()>,
}

impl Landing {
    pub async fn begin(service: &Service, project: &Project) -> Result<Self> {
        let mut landing = Self::lock(service, project, Repository::open).await?;
        let snapshot = service.0.snapshots.current().await?;
        landing.parent = snapshot.projects.get(project.id).map(|project| project.tip.clone()).unwrap_or_default();
        Ok(landing)
    }

    pub async fn in_new_repository(service: &Service, project: &Project) -> Result<Self> {
        Self::lock(service, project, Repository::create).await
    }

    async fn lock(
        service: &Service,
        project: &Project,
        open: fn(&std::path::Path) -> repo::Result<Repository>,
    ) -> Result<Self> {
        let turn = service.0.repositories.turn(project.id).await;
        let folder = service.0.repositories.folder(project);
        let refs = blocking(move || open(&folder).and_then(Repository::lock_refs).map_err(unavailable)).await?;
        Ok(Self {
            service: service.clone(),
            project: project.id,
            parent: Arc::default(),
            written: None,
            rename: None,
            moves: Vec::new(),
            refs: Arc::new(Mutex::new(refs)),
            _turn: turn,
        })
    }

    /// Refuses a project that took this one's slug meanwhile.
    pub fn same_project<'p>(&self, found: &'p Arc<Project>) -> Result<&'p Arc<Project>> {
        (found.id == self.project)
            .then_some(found)
            .ok_or_else(|| Code::EditConflict.because("The project was deleted and made again since you began."))
    }

    pub async fn with_repository<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repository) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let refs = self.refs.clone();
        blocking(move || work(locked(&refs).repository())).await
    }

    /// Writes a commit of the manifest on top of the tip, durably. Nothing refers to it until it is staged and landed.
    pub async fn write_text(&self, text: String, author: Author, message: String) -> Result<String> {
        let parent = self.parent.commit.clone();
        self.with_repository(move |repository| {
            let commit = FileCommit {
                parent: parent.as_deref(),
                file: manifest::FILE_NAME,
                content: text.as_bytes(),
                author: &author,
                message: &message,
            };
            repository.write(&commit).map_err(unavailable)
        })
        .await
    }

    /// Writes and stages a commit on top of the tip.
    pub async fn write_manifest(
        &mut self,
        text: String,
        manifest: Arc<Manifest>,
        author: Author,
        message: String,
    ) -> Result<Arc<Tip>> {
        let commit = self.write_text(text.clone(), author, message).await?;
        Ok(self.stage_tip(Tip { commit: Some(commit), text, manifest }))
    }

    pub fn stage_tip(&mut self, tip: Tip) -> Arc<Tip> {
        self.stage(RefMove { name: DEFAULT_BRANCH.into(), old: self.parent.commit.clone(), new: tip.commit.clone() });
        self.written.insert(Arc::new(tip)).clone()
    }

    /// For any ref but the default branch.
    pub fn stage(&mut self, moved: RefMove) {
        self.moves.push(moved);
    }

    /// `authorize` checks the caller's authority once more, and records the event.
    pub async fn land<T>(self, caller: &Caller, authorize: impl FnOnce(&Acting, &mut Plan) -> Decided<T>) -> Result<T> {
        let renamed = self.rename.as_ref().map(|rename| rename.to.as_str());
        let edited = self.written.as_ref().filter(|_| self.parent.commit.is_some());
        let widenings = edited.map(|tip| Widenings::between(&self.parent.manifest, &tip.manifest, renamed));
        let answer = self.service.change(caller, |acting, plan| {
            if let Some(tip) = edited
                && let Some(project) = acting.snapshot.projects.get(self.project)
            {
                let succession = Succession::of(acting.snapshot, project, &tip.manifest, self.rename.as_ref())?;
                succession.plan(acting, plan, project, tip.commit.as_deref().unwrap_or_default());
            }
            let answer = authorize(acting, plan)?;
            self.moves.iter().for_each(|moved| self.plan_swap(acting, plan, moved));
            if let Some(tip) = &self.written {
                let store = sql!(
                    "INSERT INTO manifests (project_id, commit_id, content) VALUES ($1, $2, $3)
                     ON CONFLICT (project_id) DO UPDATE SET commit_id = excluded.commit_id, content = excluded.content",
                    self.project,
                    tip.commit.as_deref(),
                    tip.text.clone().into_bytes(),
                );
                plan.write(Part::Project, self.project, store);
                widenings.inspect(|widenings| widenings.plan(plan, self.project, acting.now));
                self.service.0.snapshots.expect(self.project, tip.clone());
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
        let project = self.project;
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
                    "UPDATE change_requests SET head_commit = $3, pushed_by = $4 WHERE project_id = $1 AND head = $2 AND state = 'open'",
                    project,
                    name,
                    new,
                    acting.actor()
                )),
            ),
            (Some(old), None) => (
                sql!("DELETE FROM refs WHERE project_id = $1 AND name = $2 AND target = $3", project, name, old),
                Some(sql!(
                    "UPDATE change_requests SET state = 'closed', ended_by = $3 WHERE project_id = $1 AND head = $2 AND state = 'open'",
                    project,
                    name,
                    acting.actor()
                )),
            ),
        };
        plan.write_or(
            Part::Git,
            project,
            swap,
            Code::EditConflict.because("The branch moved meanwhile. Nothing was saved; try again."),
        );
        if let Some(requests) = requests.filter(|_| name != DEFAULT_BRANCH) {
            plan.write(Part::Git, project, requests);
        }
    }

    /// Makes git's refs exactly those of the database.
    pub async fn bring_refs_up(&self) -> Result<()> {
        let wanted = self.service.refs(self.project).await?;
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

impl Service {
    /// The object that one ref points to.
    pub(crate) async fn target(&self, project: Id, name: &str) -> Result<Option<String>> {
        let select = sql!("SELECT target FROM refs WHERE project_id = $1 AND name = $2", project, name);
        Ok(self.0.store.fetch::<(String,)>(select).await?.pop().map(|(target,)| target))
    }

    /// They may take 25 MB, so the caller holds the project's lock, or a turn for heavy work.
    pub(crate) async fn refs(&self, project: Id) -> Result<BTreeMap<String, String>> {
        Ok(self
            .0
            .store
            .fetch(sql!("SELECT name, target FROM refs WHERE project_id = $1", project))
            .await?
            .into_iter()
            .collect())
    }

    /// Brings every repository's refs up to the database, as after a crash. A repository that
    /// can't be opened is logged and passed over, because decisions don't need it.
    pub async fn recover(&self) -> Result<()> {
        const AT_ONCE: usize = 8;
        let projects = self.0.snapshots.current().await?.projects.within(1..=Id::MAX);
        let recover = async |project: Arc<Project>| {
            if let Ok(landing) = Landing::begin(self, &project).await {
                _ = landing.bring_refs_up().await;
                _ = Quarantine::sweep(&self.0.repositories.folder(&project)).map_err(unavailable);
            }
        };
        futures_util::stream::iter(projects).for_each_concurrent(AT_ONCE, recover).await;
        Ok(())
    }
}
