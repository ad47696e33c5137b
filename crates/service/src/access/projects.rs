//! Seeing a project, and changing its settings.

use super::roles;
use crate::insight::person_view;
use crate::kernel::door::Acting;
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Part, Project};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service};
use api::{Features, List, ListQuery, ProjectPatch};
use policy::{Operation, Permission, ResourceName};
use serde_json::json;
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
                person: person_view(person),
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
                    Part::Project(old.id),
                    sql!(
                        "UPDATE projects SET name = $2, apps_enabled = $3 WHERE id = $1",
                        old.id,
                        &new.name,
                        new.apps_enabled
                    ),
                );
                plan.record(
                    acting
                        .attempt(old, Operation::ProjectUpdate, ResourceName::Project(slug.into()))
                        .changing(settings(old), settings(&new)),
                );
            }
            Ok(view(acting, &new))
        })
        .await
    }
}

fn readable<'s>(acting: &Acting<'s>) -> impl Iterator<Item = &'s Arc<Project>> {
    acting.snapshot.projects.iter().filter(|project| acting.holds(project, Permission::Read))
}

fn settings(project: &Project) -> serde_json::Value {
    json!({ "name": project.name, "features": Features { apps: project.apps_enabled } })
}

pub fn view(acting: &Acting, project: &Project) -> api::Project {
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
            .map(|role| roles::reference(role)),
        permissions: acting.held_in(project),
    }
}
