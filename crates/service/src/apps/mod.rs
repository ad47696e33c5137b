//! Apps: registered web applications, each with a mode that says who gets in.

mod access;
mod agents;
mod gate;
mod review;

pub use agents::AppOffer;
pub use gate::Entry;
pub(crate) use gate::admit;

use crate::door::{Acting, Decided, Failure};
use crate::paging::Pager;
use crate::snapshot::{App, Part, Project, Subject, new_id};
use crate::store::sql;
use crate::{Caller, Mode, Result, Service, input};
use api::{AppPatch, Code, Effect, List, ListQuery, NewApp, Problem, excerpt};
use policy::{Access, AppMode, GrantKind, Item, Permission};
use serde_json::json;
use std::sync::Arc;

const MOST_IN_A_PROJECT: usize = 2_000;

impl Service {
    pub async fn list_apps(&self, caller: &Caller, slug: &str, query: &ListQuery) -> Result<List<api::App>> {
        self.read(caller, |acting| {
            let project = with_apps(acting, slug, Permission::AppRead)?;
            let pager = Pager::new(query)?;
            let agents: Vec<_> = acting.snapshot.accesses(project).collect();
            let apps = project.apps.values().filter(|app| pager.wants(&app.slug, &[&app.name]));
            Ok(pager.page(apps.map(|app| view(acting, project, app, &agents)), |app| app.slug.clone()))
        })
        .await
    }

    pub async fn get_app(&self, caller: &Caller, slug: &str, app: &str) -> Result<api::App> {
        self.read(caller, |acting| {
            let project = with_apps(acting, slug, Permission::AppRead)?;
            Ok(view(acting, project, find(project, app)?, &acting.snapshot.accesses(project).collect::<Vec<_>>()))
        })
        .await
    }

    /// A new App is private, and owned by the person who made it.
    pub async fn create_app(&self, caller: &Caller, slug: &str, new: &NewApp) -> Result<api::App> {
        self.change(caller, |acting, plan| {
            let project = with_apps(acting, slug, Permission::AppWrite)?;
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
                return Err(Code::AlreadyExists.because(format!("There is already an App `{}`.", app.slug)).at("slug").into());
            }
            if project.apps.len() >= MOST_IN_A_PROJECT {
                return Err(Code::TooLarge.because(format!("A project has at most {MOST_IN_A_PROJECT} Apps.")).into());
            }
            let insert = sql!( "INSERT INTO apps (id, project_id, slug, name, url, mode, owner_id) VALUES ($1, $2, $3, $4, $5, $6, $7)",
                app.id,
                project.id,
                &app.slug,
                &app.name,
                &app.url,
                app.mode.key(),
                app.owner,
            );
            plan.write(Part::Apps, project.id, insert);
            plan.record(event(acting, "app.create", project, &app).creating(recorded(acting, &app)));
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
            let (project, old) = managed(acting, slug, app)?;
            if patch.name.is_some() || patch.url.is_some() {
                acting.require(project, Permission::AppWrite)?;
            }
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
                require_may_widen(acting, project, old, "app.update")?;
            }
            if let Some(owner) = new.owner.filter(|_| new.owner != old.owner) {
                require_lasting_right(acting, project, old, owner)?;
            }
            if new != *old {
                plan.write(
                    Part::Apps,
                    project.id,
                    sql!(
                        "UPDATE apps SET name = $2, url = $3, owner_id = $4 WHERE id = $1",
                        old.id,
                        &new.name,
                        &new.url,
                        new.owner
                    ),
                );
                plan.record(
                    event(acting, "app.update", project, old).changing(recorded(acting, old), recorded(acting, &new)),
                );
            }
            Ok(())
        })
        .await
    }

    pub async fn delete_app(&self, caller: &Caller, slug: &str, app: &str) -> Result<()> {
        self.change(caller, |acting, plan| {
            let project = with_apps(acting, slug, Permission::AppWrite)?;
            let app = find(project, app)?;
            plan.write(Part::Apps, project.id, sql!("DELETE FROM apps WHERE id = $1", app.id));
            plan.record(event(acting, "app.delete", project, app).deleting(recorded(acting, app)));
            Ok(())
        })
        .await
    }
}

/// The project, if its Apps are switched on and the caller holds `permission`.
pub(crate) fn with_apps<'s>(acting: &Acting<'s>, slug: &str, permission: Permission) -> Decided<&'s Arc<Project>> {
    let project = acting.project(slug, Permission::Read)?;
    if !project.apps_enabled {
        return Err(disabled(acting.public_url, acting.attempt(project, permission.name(), format!("project:{slug}"))));
    }
    acting.require(project, permission)?;
    Ok(project)
}

fn disabled(public_url: &str, attempt: crate::audit::Event) -> Failure {
    Failure::forbidden(
        public_url,
        Code::FeatureDisabled,
        "This project has Apps switched off.",
        "Switch them on in the project's Settings.",
        attempt,
    )
}

/// An agent may widen only an App in its own `apps`.
fn require_may_widen(acting: &Acting, project: &Project, app: &App, action: &'static str) -> Decided<()> {
    acting.check_as_writer(|writer| match writer.may_widen_app(&app.slug) {
        true => Ok(vec![Item::new(GrantKind::Apps, &app.slug)]),
        false => Err(acting.refuse_escalation(
            &format!("`{}` doesn't hold the App `{}`, so it can't open it to others.", writer.name, app.slug),
            event(acting, action, project, app),
        )),
    })
}

/// A place on an App's list and its ownership never expire. Its owner's right to give them doesn't either.
fn require_lasting_right(acting: &Acting, project: &Project, app: &App, subject: crate::snapshot::Id) -> Decided<()> {
    if app.owner.is_some() && app.owner == acting.person_behind().map(|person| person.id) {
        return Ok(());
    }
    acting.require_no_longer(project, Permission::AppWrite, subject, None)
}

/// An App whose access the caller manages, as its owner or with `project.app.write`.
pub(crate) fn managed<'s>(acting: &Acting<'s>, slug: &str, app: &str) -> Decided<(&'s Arc<Project>, &'s App)> {
    let project = with_apps(acting, slug, Permission::Read)?;
    if acting.agent().is_some() || !project.apps.get(app).is_some_and(|app| manages(acting, project, app)) {
        acting.require(project, Permission::AppWrite)?;
    }
    Ok((project, find(project, app)?))
}

fn manages(acting: &Acting, project: &Project, app: &App) -> bool {
    let is_owner = app.owner.is_some() && app.owner == acting.person_id();
    acting.holds(project, Permission::AppWrite) || acting.as_person_in(project).may_manage_app(is_owner).is_ok()
}

pub(crate) fn find<'p>(project: &'p Project, slug: &str) -> Result<&'p App> {
    project
        .apps
        .get(slug)
        .ok_or_else(|| Code::NotFound.because(format!("`{}` has no App `{}`.", project.slug, excerpt(slug))))
}

fn new_owner(acting: &Acting, project: &Project, email: &str) -> Result<i64> {
    let person = acting.snapshot.person_named(email).ok();
    let member =
        person.filter(|person| acting.snapshot.held_by(person, project, acting.now).decide(Permission::Read).is_ok());
    Ok(member
        .ok_or_else(|| {
            Problem::bad_field(
                "owner",
                format!("`{}` is not in this project, so they can't own its App.", excerpt(email)),
            )
        })?
        .id)
}

fn event(acting: &Acting, action: &'static str, project: &Project, app: &App) -> crate::audit::Event {
    acting.event(action, format!("app:{}", app.slug)).within(project)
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
    json!({ "name": app.name, "url": app.url, "mode": app.mode, "owner": owner_email(acting, app), "people": listed(acting, app) })
}

fn view(acting: &Acting, project: &Project, app: &App, agents: &[(&String, Access)]) -> api::App {
    let can_manage = manages(acting, project, app);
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
        agents: agents.iter().filter(|(name, access)| app.door(name).admit(*access, &app.slug).is_ok()).count(),
        can_manage,
        can_enter: admit(&acting.tersely_as(acting.principal), project, app).is_ok(),
    }
}
