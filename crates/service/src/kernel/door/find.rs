//! Finds what a request names, and authorizes in the same step. Most operations begin with one of these.

use super::refusal::no_such_project;
use super::{Acting, Decided, Resource};
use crate::kernel::snapshot::Project;
use api::Code;
use policy::{Action, App, Permission, ProjectId};
use std::sync::Arc;

impl<'s> Acting<'s> {
    /// The project, if they hold `permission` in it. One that they can't read is not found.
    pub fn project(&self, slug: &str, permission: Permission) -> Decided<&'s Arc<Project>> {
        let project = self.snapshot.projects.find(slug).ok_or_else(|| no_such_project(slug))?;
        self.require(project, permission)?;
        Ok(project)
    }

    /// Like `project` with `project.read`, but a project token finds its own too.
    pub fn own_project(&self, slug: &str) -> Decided<&'s Arc<Project>> {
        let of_token = self.principal.project_token().and_then(|token| self.snapshot.projects.get(token.project?));
        of_token.filter(|project| project.slug == slug).map_or_else(|| self.project(slug, Permission::Read), Ok)
    }

    /// A project that an earlier step of the operation found, as it is now. It authorizes nothing.
    pub fn present_project(&self, id: ProjectId) -> Decided<&'s Arc<Project>> {
        Ok(self.snapshot.projects.get(id).ok_or_else(|| Code::NotFound.because("The project has been deleted."))?)
    }

    /// Every project in which they hold `permission`. An agent that lacks it is refused.
    pub fn projects_with(&self, permission: Permission) -> Decided<impl Iterator<Item = &'s Arc<Project>>> {
        self.agent().map(|agent| self.require(agent.project, permission)).transpose()?;
        Ok(self.snapshot.projects.iter().filter(move |project| self.holds(project, permission)))
    }

    /// Like `project`, if its Apps are switched on.
    pub fn project_with_apps(&self, slug: &str, permission: Permission) -> Decided<&'s Arc<Project>> {
        let project = self.snapshot.projects.find(slug).ok_or_else(|| no_such_project(slug))?;
        self.authorize(Action::Under(permission), Resource::Apps(project))?;
        Ok(project)
    }

    /// An App whose access they manage. Only someone who could manage any App learns that there is none.
    pub fn managed_app(&self, slug: &str, app: &str) -> Decided<(&'s Arc<Project>, &'s App)> {
        let project = self.project_with_apps(slug, Permission::Read)?;
        match project.apps.get(app) {
            Some(app) => self.authorize(Action::Manage, Resource::App(project, app))?,
            None => self.require(project, Permission::AppWrite)?,
        }
        Ok((project, project.app_named(app)?))
    }
}
