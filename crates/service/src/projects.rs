use crate::door::{Acting, Decided};
use crate::landing::Landing;
use crate::paging::Pager;
use crate::snapshot::{Part, Project, Tip, new_id};
use crate::store::sql;
use crate::{Caller, Result, Service, blocking, input};
use api::{Code, Features, List, ListQuery, NewProject, Problem, ProjectPatch};
use manifest::Manifest;
use policy::Permission;
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;

/// Who is looking at the panel, and where they can go.
pub struct Viewer {
    pub person: api::Person,
    pub may_set_password: bool,
    pub reads_a_log: bool,
    /// The slug and name of the first few projects that they can read.
    pub projects: Vec<(String, String)>,
    /// The project that they asked for, if they can read it.
    pub project: Option<api::Project>,
}

impl Service {
    pub async fn viewer(&self, caller: &Caller, slug: Option<&str>) -> Result<Viewer> {
        const IN_THE_SWITCHER: usize = 12;
        self.read(caller, |acting| {
            let projects =
                readable(acting).take(IN_THE_SWITCHER).map(|project| (project.slug.clone(), project.name.clone()));
            let project =
                slug.and_then(|slug| acting.project(slug, Permission::Read).ok()).map(|project| view(acting, project));
            let person = acting.person()?;
            Ok(Viewer {
                person: person.view(),
                may_set_password: self.may_set_password(person),
                reads_a_log: acting.is_admin() || acting.projects_with(Permission::AuditRead)?.next().is_some(),
                projects: projects.collect(),
                project,
            })
        })
        .await
    }

    pub async fn list_projects(&self, caller: &Caller, query: &ListQuery) -> Result<List<api::Project>> {
        self.read(caller, |acting| {
            let pager = Pager::new(query)?;
            acting.agent().map(|agent| acting.require(agent.project, Permission::Read)).transpose()?;
            let projects = readable(acting).filter(|project| pager.wants(&project.slug, &[&project.name]));
            Ok(pager.page(projects.map(|project| view(acting, project)), |project| project.slug.clone()))
        })
        .await
    }

    pub async fn get_project(&self, caller: &Caller, slug: &str) -> Result<api::Project> {
        self.read(caller, |acting| Ok(view(acting, acting.project(slug, Permission::Read)?))).await
    }

    /// For the operator: where a project's bare git repository is.
    pub async fn repository_folder(&self, slug: &str) -> Result<PathBuf> {
        self.read(&Caller::OPERATOR, |acting| Ok(self.0.repositories.folder(acting.project(slug, Permission::Read)?)))
            .await
    }

    /// A project may begin from any manifest that parses, whatever its issues.
    pub async fn create_project(&self, caller: &Caller, new: NewProject) -> Result<api::Project> {
        self.detached(caller, move |service, caller| async move {
            let (project, author) =
                service.read(&caller, |acting| Ok((checked(acting, &new)?, acting.author()))).await?;
            let first = new.manifest.filter(|text| !text.is_empty());
            let first = blocking(|| {
                first
                    .map(|text| Ok((Manifest::read(&text).map_err(|cause| Problem::from(cause).at("manifest"))?, text)))
                    .transpose()
            })
            .await?;

            let mut landing = Landing::in_new_repository(&service, &project).await?;
            let mut tip = Arc::<Tip>::default();
            if let Some((manifest, text)) = first {
                tip = landing
                    .write_manifest(text, manifest.into(), author, format!("Add {}", manifest::FILE_NAME))
                    .await?;
            }
            let new = NewProject { slug: project.slug.clone(), name: project.name.clone(), manifest: None };
            let created = landing.land(&caller, |acting, plan| {
                checked(acting, &new)?;
                let insert = sql!(
                    "INSERT INTO projects (id, slug, name, apps_enabled) VALUES ($1, $2, $3, 0)",
                    project.id,
                    &project.slug,
                    &project.name
                );
                plan.write(Part::Project, project.id, insert);
                let event = acting.event("project.create", format!("project:{}", project.slug)).within(&project);
                plan.record(event.creating(json!({ "name": project.name, "commit": tip.commit })));
                Ok(view(acting, &Project { tip, ..project.clone() }))
            });
            let created = created.await;
            // After a storage error the commit may have gone through, so then the folder stays.
            if created.as_ref().is_err_and(|problem| problem.code != Code::Unavailable) {
                service.0.repositories.remove(&project).await;
            }
            created
        })
        .await
    }

    pub async fn update_project(&self, caller: &Caller, slug: &str, patch: &ProjectPatch) -> Result<api::Project> {
        self.change(caller, |acting, plan| {
            let old = acting.project(slug, Permission::Write)?;
            let name = patch.name.as_deref().map_or(Ok(old.name.clone()), input::name)?;
            let new = Project {
                name,
                apps_enabled: patch.features.map_or(old.apps_enabled, |features| features.apps),
                ..Project::clone(old)
            };
            if settings(old) != settings(&new) {
                plan.write(
                    Part::Project,
                    old.id,
                    sql!(
                        "UPDATE projects SET name = $2, apps_enabled = $3 WHERE id = $1",
                        old.id,
                        &new.name,
                        new.apps_enabled
                    ),
                );
                plan.record(
                    acting
                        .event("project.update", format!("project:{slug}"))
                        .within(old)
                        .changing(settings(old), settings(&new)),
                );
            }
            Ok(view(acting, &new))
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
                plan.write(Part::Project, project.id, sql!("DELETE FROM projects WHERE id = $1", project.id));
                let before = json!({ "name": project.name, "commit": project.tip.commit });
                plan.record(acting.event("project.delete", format!("project:{slug}")).within(project).deleting(before));
                Ok(project.clone())
            });
            service.0.repositories.remove(&*deleted.await?).await;
            Ok(())
        })
        .await
    }
}

fn checked(acting: &Acting, new: &NewProject) -> Decided<Project> {
    acting.require_admin(&acting.event("project.create", format!("project:{}", new.slug)))?;
    let (name, slug) = (input::name(&new.name)?, input::slug("slug", &new.slug)?);
    if acting.snapshot.projects.find(&slug).is_some() {
        return Err(Code::AlreadyExists.because(format!("There is already a project `{slug}`.")).at("slug").into());
    }
    Ok(Project { id: new_id(), slug, name, ..Project::default() })
}

fn readable<'s>(acting: &Acting<'s>) -> impl Iterator<Item = &'s Arc<Project>> {
    acting.snapshot.projects.iter().filter(|project| acting.holds(project, Permission::Read))
}

fn settings(project: &Project) -> serde_json::Value {
    json!({ "name": project.name, "features": Features { apps: project.apps_enabled } })
}

fn view(acting: &Acting, project: &Project) -> api::Project {
    let manifest = &project.tip.manifest;
    let errors = manifest.issues.iter().filter(|issue| issue.is_error()).count();
    api::Project {
        slug: project.slug.clone(),
        name: project.name.clone(),
        features: Features { apps: project.apps_enabled },
        commit: project.tip.commit.clone(),
        agents: manifest.agents.len(),
        manifest_errors: errors,
        manifest_warnings: manifest.issues.len() - errors,
        default_ceiling: project
            .default_ceiling
            .as_ref()
            .and_then(|key| acting.snapshot.roles.find(key))
            .map(|role| role.reference()),
        permissions: acting.held_in(project),
    }
}
