//! The one way that a ref moves: objects first, then one SQL transaction, then git's own ref.
//!
//! A crash before the transaction leaves only unreachable objects. One after it leaves git's ref
//! behind SQL's, and the next landing or start brings it up.

use crate::door::{Acting, Decided, Plan, Principal};
use crate::snapshot::{Id, Part, Project, Tip, locked, public_id};
use crate::store::sql;
use crate::{Caller, Result, Service, blocking, unavailable};
use api::Code;
use manifest::Manifest;
use repo::{DEFAULT_BRANCH, FileCommit, Refs, Repository};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use tokio::sync::OwnedMutexGuard;

pub struct Repositories {
    root: PathBuf,
    /// Landings of one project queue here, so that only one a replica waits on the file lock.
    queues: Mutex<HashMap<Id, Arc<tokio::sync::Mutex<()>>>>,
}

impl Repositories {
    pub fn new(root: PathBuf) -> Self {
        Self { root, queues: Mutex::default() }
    }

    /// The id keeps a new project away from whatever a deleted one of its name left behind.
    pub fn folder(&self, project: &Project) -> PathBuf {
        self.root.join(format!("{}.{}.git", project.slug, public_id(project.id)))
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

pub struct Author {
    name: String,
    email: String,
}

impl Acting<'_> {
    pub fn author(&self) -> Author {
        match self.principal {
            Principal::Person(person) => Author { name: person.name.clone(), email: person.email.clone() },
            Principal::Agent(agent) => Author {
                name: format!("{} (agent)", agent.name),
                email: format!("{}@agents.beeuni.invalid", agent.name),
            },
            Principal::Operator | Principal::ProjectToken(_) => {
                Author { name: "Beeuni operator".into(), email: "operator@beeuni.invalid".into() }
            }
        }
    }
}

/// Holds a project's lock, so that its tip stays where `parent` says until this lands or is dropped.
pub struct Landing {
    service: Service,
    project: Id,
    parent: Arc<Tip>,
    written: Option<Arc<Tip>>,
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
            refs: Arc::new(Mutex::new(refs)),
            _turn: turn,
        })
    }

    /// Writes a commit on top of the tip, durably. Nothing refers to it until `land`.
    pub async fn write_manifest(
        &mut self,
        text: String,
        manifest: Manifest,
        author: Author,
        message: String,
    ) -> Result<Arc<Tip>> {
        let (refs, parent) = (self.refs.clone(), self.parent.clone());
        let tip = blocking(move || {
            let commit = FileCommit {
                parent: parent.commit.as_deref(),
                file: manifest::FILE_NAME,
                content: text.as_bytes(),
                author_name: &author.name,
                author_email: &author.email,
                message: &message,
            };
            let commit = locked(&refs).repository().write(&commit).map_err(unavailable)?;
            Ok(Arc::new(Tip { commit: Some(commit), text, manifest }))
        });
        Ok(self.written.insert(tip.await?).clone())
    }

    /// `authorize` checks the caller's authority once more, and records the event.
    pub async fn land<T>(self, caller: &Caller, authorize: impl FnOnce(&Acting, &mut Plan) -> Decided<T>) -> Result<T> {
        let answer = self.service.change(caller, |acting, plan| {
            let answer = authorize(acting, plan)?;
            if let Some(tip) = &self.written {
                self.plan_swap(plan, tip);
                self.service.0.snapshots.expect(self.project, tip.clone());
            }
            Ok(answer)
        });
        let answer = answer.await?;
        if let Some(tip) = &self.written {
            self.follow(tip.clone()).await;
        }
        Ok(answer)
    }

    fn plan_swap(&self, plan: &mut Plan, tip: &Tip) {
        let commit = tip.commit.as_deref();
        let swap = match &self.parent.commit {
            Some(parent) => sql!(
                "UPDATE refs SET target = $3 WHERE project_id = $1 AND name = $2 AND target = $4",
                self.project,
                DEFAULT_BRANCH,
                commit,
                parent
            ),
            None => sql!(
                "INSERT INTO refs (project_id, name, target) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                self.project,
                DEFAULT_BRANCH,
                commit
            ),
        };
        plan.write_or(
            Part::Project,
            self.project,
            swap,
            Code::EditConflict.because("The branch moved during this save. Nothing was saved; try again."),
        );
        let store = sql!(
            "INSERT INTO manifests (project_id, commit_id, content) VALUES ($1, $2, $3)
             ON CONFLICT (project_id) DO UPDATE SET commit_id = excluded.commit_id, content = excluded.content",
            self.project,
            commit,
            tip.text.clone().into_bytes(),
        );
        plan.write(Part::Project, self.project, store);
    }

    /// The change stands once SQL has it, so a failure here is logged and mended later.
    async fn follow(&self, tip: Arc<Tip>) {
        let refs = self.refs.clone();
        let followed = blocking(move || {
            tip.commit
                .as_deref()
                .map_or(Ok(None), |commit| locked(&refs).bring_up_to(DEFAULT_BRANCH, commit))
                .map_err(unavailable)
        });
        if let Ok(Some(set_aside)) = followed.await {
            tracing::warn!(
                "`main` had a commit that Beeuni didn't write. It is not in force, and was kept as {set_aside}"
            );
        }
    }
}

impl Service {
    /// Brings every repository's refs up to the database, as after a crash. A repository that
    /// can't be opened is logged and passed over, because decisions don't need it.
    pub async fn recover(&self) -> Result<()> {
        let projects = self.0.snapshots.current().await?.projects.within(1..=Id::MAX);
        for project in projects {
            if let Ok(landing) = Landing::begin(self, &project).await {
                landing.follow(landing.parent.clone()).await;
            }
        }
        Ok(())
    }
}
