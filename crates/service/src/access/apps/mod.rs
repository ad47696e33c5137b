//! Apps: registered web applications, each with a mode that says who gets in.

mod access;

mod gate;
mod rows;

pub use gate::Entry;
pub use rows::load;

use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Decided, Resource};
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Part, Project, Subject, new_id};
use crate::kernel::store::sql;
use crate::version_of;
use crate::{Caller, Mode, Result, Service};
use api::{AppPatch, Code, Effect, List, ListQuery, NewApp, Problem, excerpt};
use policy::{Access, Action, App, AppMode, GrantKind, Item, Operation, Permission, PersonId, ResourceName, SubjectId};
use serde_json::json;

const MOST_IN_A_PROJECT: usize = 2_000;

impl Service {
    pub async fn list_apps(&self, caller: &Caller, slug: &str, query: &ListQuery) -> Result<List<api::App>> {
        self.read(caller, |acting| {
            let project = acting.project_with_apps(slug, Permission::AppRead)?;
            let pager = Pager::new(query)?;
            let agents: Vec<_> = acting.snapshot.accesses(project).collect();
            let apps = project.apps.values().filter(|app| pager.wants(&app.slug, &[&app.name]));
            Ok(pager.page(apps.map(|app| view(acting, project, app, &agents)), |app| app.slug.clone()))
        })
        .await
    }

    pub async fn get_app(&self, caller: &Caller, slug: &str, app: &str) -> Result<api::App> {
        Ok(self.get_app_and_version(caller, slug, app).await?.0)
    }

    pub async fn get_app_and_version(&self, caller: &Caller, slug: &str, app: &str) -> Result<(api::App, String)> {
        self.read(caller, |acting| {
            let project = acting.project_with_apps(slug, Permission::AppRead)?;
            let app = project.app_named(app)?;
            let view = view_alone(acting, project, app);
            let version = version(&view, app);
            Ok((view, version))
        })
        .await
    }

    /// A new App is private, and owned by the person who made it.
    pub async fn create_app(&self, caller: &Caller, slug: &str, new: &NewApp) -> Result<api::App> {
        self.change(caller, |acting, plan| {
            let project = acting.project_with_apps(slug, Permission::AppWrite)?;
            let app = App {
                id: new_id(),
                name: input::name(&new.name)?,
                slug: input::slug("slug", &new.slug)?,
                url: input::web_url(&new.url)?.into(),
                mode: AppMode::Private,
                owner: acting.person_behind().map(|person| person.id),
                password_hash: None,
                people: Default::default(),
                blocked: Default::default(),
            };
            if project.apps.contains_key(&app.slug) {
                return Err(Code::AlreadyExists
                    .because(format!("There is already an App `{}`.", app.slug))
                    .at("slug")
                    .into());
            }
            if project.apps.len() >= MOST_IN_A_PROJECT {
                return Err(Code::TooLarge.because(format!("A project has at most {MOST_IN_A_PROJECT} Apps.")).into());
            }
            let insert = sql!(
                "INSERT INTO apps (id, project_id, slug, name, url, mode, owner_id)
                 VALUES ($1, $2, $3, $4, $5, $6, $7)",
                app.id,
                project.id,
                &app.slug,
                &app.name,
                &app.url,
                app.mode.key(),
                app.owner,
            );
            plan.write(Part::Apps(project.id), insert);
            plan.record(event(acting, Operation::AppCreate, project, &app).creating(recorded(acting, &app)));
            Ok(view(acting, project, &app, &acting.snapshot.accesses(project).collect::<Vec<_>>()))
        })
        .await
    }

    /// Its name and URL need `project.app.write`. Its owner may also hand it over.
    pub async fn update_app(
        &self,
        caller: &Caller,
        slug: &str,
        app: &str,
        patch: &AppPatch,
        mode: Mode,
    ) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let (project, old) = acting.managed_app(slug, app)?;
            if patch.name.is_some() || patch.url.is_some() {
                acting.require(project, Permission::AppWrite)?;
            }
            require_version(caller, acting, project, old)?;
            let new = App {
                name: patch.name.as_deref().map_or(Ok(old.name.clone()), input::name)?,
                url: patch.url.as_deref().map_or(Ok(old.url.clone()), |url| input::web_url(url).map(Into::into))?,
                owner: patch
                    .owner
                    .as_deref()
                    .map_or(Ok(old.owner), |email| new_owner(acting, project, email).map(Some))?,
                ..old.clone()
            };
            if (&new.url, new.owner) != (&old.url, old.owner) {
                require_may_widen(acting, project, old, Operation::AppUpdate)?;
            }
            if let Some(owner) = new.owner.filter(|_| new.owner != old.owner) {
                require_lasting_right(acting, project, old, owner.into())?;
            }
            if new != *old {
                plan.write(
                    Part::Apps(project.id),
                    sql!(
                        "UPDATE apps SET name = $2, url = $3, owner_id = $4 WHERE id = $1",
                        old.id,
                        &new.name,
                        &new.url,
                        new.owner
                    ),
                );
                plan.record(
                    event(acting, Operation::AppUpdate, project, old)
                        .changing(recorded(acting, old), recorded(acting, &new)),
                );
            }
            Ok(())
        })
        .await
    }

    pub async fn delete_app(&self, caller: &Caller, slug: &str, app: &str) -> Result<()> {
        self.change(caller, |acting, plan| {
            let project = acting.project_with_apps(slug, Permission::AppWrite)?;
            let app = project.app_named(app)?;
            require_version(caller, acting, project, app)?;
            plan.write(Part::Apps(project.id), sql!("DELETE FROM apps WHERE id = $1", app.id));
            plan.record(event(acting, Operation::AppDelete, project, app).deleting(recorded(acting, app)));
            Ok(())
        })
        .await
    }
}

/// An agent may widen only an App in its own `apps`.
fn require_may_widen(acting: &Acting, project: &Project, app: &App, operation: Operation) -> Decided<()> {
    acting.check_as_writer(|writer| match writer.may_widen_app(&app.slug) {
        true => Ok(vec![Item::new(GrantKind::Apps, &app.slug)]),
        false => Err(acting.refuse_escalation(
            &format!("`{}` doesn't hold the App `{}`, so it can't open it to others.", writer.name, app.slug),
            event(acting, operation, project, app),
        )),
    })
}

/// A place on an App's list and its ownership never expire. Its owner's right to give them doesn't either.
fn require_lasting_right(acting: &Acting, project: &Project, app: &App, subject: SubjectId) -> Decided<()> {
    if app.owner.is_some() && app.owner == acting.person_behind().map(|person| person.id) {
        return Ok(());
    }
    acting.require_no_longer(project, Permission::AppWrite, subject, None)
}

fn new_owner(acting: &Acting, project: &Project, email: &str) -> Result<PersonId> {
    let person = acting.snapshot.person_named(email).ok();
    let member = person.filter(|person| acting.facts().held_by(person, project).has(Permission::Read));
    Ok(member
        .ok_or_else(|| {
            Problem::bad_field(
                "owner",
                format!("`{}` is not in this project, so they can't own its App.", excerpt(email)),
            )
        })?
        .id)
}

fn event(acting: &Acting, operation: Operation, project: &Project, app: &App) -> Event {
    acting.attempt(project, operation, ResourceName::App(app.slug.clone()))
}

fn owner_email(acting: &Acting, app: &App) -> Option<String> {
    Some(acting.snapshot.people.get(app.owner?)?.email.clone())
}

fn listed(acting: &Acting, app: &App) -> Vec<String> {
    let mut people: Vec<_> =
        app.people.iter().filter_map(|id| acting.snapshot.subject(*id)).map(Subject::who).collect();
    people.sort();
    people
}

fn recorded(acting: &Acting, app: &App) -> serde_json::Value {
    json!({
        "name": app.name,
        "url": app.url,
        "mode": app.mode,
        "owner": owner_email(acting, app),
        "people": listed(acting, app),
    })
}

/// It also differs with another password.
fn version(view: &api::App, app: &App) -> String {
    version_of(&(view, &app.password_hash))
}

fn require_version(caller: &Caller, acting: &Acting, project: &Project, app: &App) -> Result<()> {
    caller.precondition.require_version(|| version(&view_alone(acting, project, app), app))
}

fn view_alone(acting: &Acting, project: &Project, app: &App) -> api::App {
    view(acting, project, app, &acting.snapshot.accesses(project).collect::<Vec<_>>())
}

fn view(acting: &Acting, project: &Project, app: &App, agents: &[(&String, Access)]) -> api::App {
    let can_manage = acting.may(Action::Manage, Resource::App(project, app));
    api::App {
        slug: app.slug.clone(),
        name: app.name.clone(),
        url: app.url.clone(),
        mode: app.mode,
        owner: owner_email(acting, app),
        people: if can_manage || acting.holds(project, Permission::MembersRead) {
            listed(acting, app)
        } else {
            Vec::new()
        },
        agents: agents.iter().filter(|(name, access)| app.gate_for(name).admit(*access, &app.slug).is_ok()).count(),
        can_manage,
        can_enter: acting.may(Action::Open, Resource::App(project, app)),
    }
}
