//! A project and its repository begin and end together.

use super::Committer;
use super::landing::Landing;
use crate::access::projects::view;
use crate::kernel::door::{Acting, Decided};
use crate::kernel::input;
use crate::kernel::snapshot::{Ids, Loader, Part, Project, Tip, new_id};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service, blocking};
use api::{Code, NewProject, Problem};
use manifest::{FILE_NAME, Files, Manifest};
use policy::{Operation, Permission, ProjectId, ResourceName};
use serde_json::json;
use sqlx::FromRow;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::task::JoinSet;

const PARSED_AT_ONCE: usize = 4;

impl Service {
    /// For the operator: where a project's bare git repository is.
    pub async fn repository_folder(&self, slug: &str) -> Result<PathBuf> {
        self.read(&Caller::OPERATOR, |acting| Ok(self.repositories.folder(acting.project(slug, Permission::Read)?)))
            .await
    }

    /// A project may begin from any manifest that parses, whatever its issues.
    pub async fn create_project(&self, caller: &Caller, new: NewProject) -> Result<api::Project> {
        self.detached(caller, move |service, caller| async move {
            let begin = service.read(&caller, |acting| {
                Ok((Arc::new(new_project(acting, &new.slug, &new.name)?), Committer::of(acting)))
            });
            let (project, committer) = begin.await?;
            let files = Files::of_root(&new.manifest.unwrap_or_default());
            let to_parse = files.clone();
            let manifest =
                blocking(move || Manifest::read(to_parse.root()).map_err(|cause| Problem::from(cause).at("manifest")));
            let manifest = Arc::new(manifest.await?);

            let mut landing = Landing::in_new_repository(&service, &project).await?;
            let mut tip = Arc::<Tip>::default();
            if files != Files::default() {
                let commit = landing.write_commit(files.clone(), committer.author, format!("Add {FILE_NAME}")).await?;
                tip = landing.stage_tip(Tip { commit: Some(commit), files, manifest });
            }
            let created = landing.land(&caller, |acting, plan| {
                new_project(acting, &project.slug, &project.name)?;
                let insert = sql!(
                    "INSERT INTO projects (id, slug, name, apps_enabled) VALUES ($1, $2, $3, 0)",
                    project.id,
                    &project.slug,
                    &project.name
                );
                plan.write(Part::Project(project.id), insert);
                let event = acting.attempt(&project, Operation::ProjectCreate, project.resource_name());
                plan.record(event.creating(json!({ "name": project.name, "commit": tip.commit })));
                Ok(view(acting, &Project { tip, ..Project::clone(&project) }))
            });
            let created = created.await;
            // After a storage error the commit may have gone through, so then the folder stays.
            if created.as_ref().is_err_and(|problem| problem.code != Code::Unavailable) {
                service.repositories.remove(&project).await;
            }
            created
        })
        .await
    }

    /// Deletes its repository too. Its events stay.
    pub async fn delete_project(&self, caller: &Caller, slug: &str) -> Result<()> {
        let slug = slug.to_owned();
        self.detached(caller, move |service, caller| async move {
            let deleted = service.change(&caller, |acting, plan| {
                let project = acting.project(&slug, Permission::Delete)?;
                plan.revoke_where(acting.snapshot, "Its project was deleted.", |credential| {
                    credential.project == Some(project.id)
                });
                plan.write(Part::Project(project.id), sql!("DELETE FROM projects WHERE id = $1", project.id));
                let before = json!({ "name": project.name, "commit": project.tip.commit });
                plan.record(acting.attempt(project, Permission::Delete, project.resource_name()).deleting(before));
                Ok(project.clone())
            });
            service.repositories.remove(&*deleted.await?).await;
            Ok(())
        })
        .await
    }
}

/// Refuses whoever may not create it, and a slug that is taken.
fn new_project(acting: &Acting, slug: &str, name: &str) -> Decided<Project> {
    acting.require_admin(&acting.event(Operation::ProjectCreate, ResourceName::Project(slug.into())))?;
    let name = input::name(name)?;
    let slug = input::slug("slug", slug)?;
    if acting.snapshot.projects.find(&slug).is_some() {
        return Err(Code::AlreadyExists.because(format!("There is already a project `{slug}`.")).at("slug").into());
    }
    Ok(Project { id: new_id(), slug, name, ..Project::default() })
}

#[derive(FromRow)]
struct ProjectRow {
    id: ProjectId,
    slug: String,
    name: String,
    apps_enabled: i64,
    default_ceiling: Option<String>,
    commit_id: Option<String>,
}

/// Loads a project's own row and its manifest, which is parsed only if its commit is new. Its other parts stay.
pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let select = "SELECT id, slug, name, apps_enabled, default_ceiling, commit_id
                  FROM projects LEFT JOIN manifests ON project_id = id WHERE id BETWEEN $1 AND $2";
    let mut projects = Vec::new();
    let mut parsing = JoinSet::new();
    for row in loader.rows::<ProjectRow>(select, &ids).await? {
        let ProjectRow { id, slug, name, apps_enabled, default_ceiling, commit_id: commit } = row;
        let old = loader.snapshot.projects.get(id).map(|old| Project::clone(old)).unwrap_or_default();
        let known =
            [Some(&old.tip), loader.landed.get(&id)].into_iter().flatten().find(|tip| tip.commit == commit).cloned();
        let project = Project { id, slug, name, apps_enabled: apps_enabled != 0, default_ceiling, ..old };
        if let Some(tip) = known {
            projects.push(Project { tip, ..project });
            continue;
        }
        if parsing.len() == PARSED_AT_ONCE {
            projects.extend(parsing.join_next().await.transpose().map_err(std::io::Error::from)?);
        }
        let select = sql!("SELECT content FROM manifests WHERE project_id = $1", id);
        let content: Vec<u8> = select.fetch_value(loader.connection).await?;
        parsing.spawn_blocking(move || Project { tip: Arc::new(Tip::read(commit, &content)), ..project });
    }
    while let Some(project) = parsing.join_next().await {
        projects.push(project.map_err(std::io::Error::from)?);
    }
    loader.snapshot.projects.replace(ids, projects);
    Ok(())
}
