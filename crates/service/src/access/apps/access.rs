//! Changing who gets into an App: its mode, its people, and its blocks.

use super::{event, recorded, require_lasting_right, require_may_widen};
use crate::kernel::door::Acting;
use crate::kernel::input;
use crate::kernel::snapshot::{Part, Project};
use crate::kernel::store::sql;
use crate::{Caller, Mode, Result, Service};
use api::{AppAccess, Code, Effect, Problem};
use policy::{App, AppMode, Operation, Permission, SubjectId};
use serde_json::json;

impl Service {
    /// A preview needs no password, so that a form can show the effect before one is typed.
    pub async fn set_app_access(
        &self,
        caller: &Caller,
        slug: &str,
        app: &str,
        access: AppAccess,
        mode: Mode,
    ) -> Result<Effect> {
        self.peek(caller, |acting| acting.managed_app(slug, app).map(drop)).await?;
        let new_hash = match access.password.filter(|password| !password.is_empty()) {
            Some(_) if access.mode != AppMode::Password => {
                return Err(Problem::bad_field("password", "Only the mode `password` takes a password."));
            }
            Some(password) => Some(self.passwords.hash(password.into()).await?),
            None => None,
        };
        self.change_access(caller, mode, |acting, plan| {
            let (project, old) = acting.managed_app(slug, app)?;
            super::require_version(caller, acting, project, old)?;
            input::at_once("people", access.people.as_ref().map_or(0, Vec::len))?;
            let people = match &access.people {
                Some(people) => people.iter().map(|who| listable(acting, project, old, who)).collect::<Result<_>>()?,
                None => old.people.clone(),
            };
            let is_new_password = new_hash.is_some();
            let password_hash = new_hash.or(old.password_hash.clone()).filter(|_| access.mode == AppMode::Password);
            if access.mode == AppMode::Password && password_hash.is_none() && mode == Mode::Save {
                return Err(Problem::bad_field("password", "Give the App a password.").into());
            }
            let new = App { mode: access.mode, people, password_hash, ..old.clone() };
            // The password that the save may bring would be a change.
            let may_get_a_password = mode == Mode::Preview && access.mode == AppMode::Password;
            if new == *old && !may_get_a_password {
                return Ok(());
            }
            if new.mode.is_wider_than(old.mode) || !new.people.is_subset(&old.people) || is_new_password {
                require_may_widen(acting, project, old, Operation::AppSetAccess)?;
            }
            new.people
                .difference(&old.people)
                .try_for_each(|subject| require_lasting_right(acting, project, old, *subject))?;
            plan.write(
                Part::Apps(project.id),
                sql!(
                    "UPDATE apps SET mode = $2, password_hash = $3 WHERE id = $1",
                    old.id,
                    new.mode.key(),
                    new.password_hash.clone()
                ),
            );
            for subject in old.people.difference(&new.people) {
                plan.write(
                    Part::Apps(project.id),
                    sql!("DELETE FROM app_people WHERE app_id = $1 AND subject_id = $2", old.id, *subject),
                );
            }
            for subject in new.people.difference(&old.people) {
                plan.write(
                    Part::Apps(project.id),
                    sql!("INSERT INTO app_people (app_id, subject_id) VALUES ($1, $2)", old.id, *subject),
                );
            }
            let mut after = recorded(acting, &new);
            after["new_password"] = is_new_password.into();
            plan.record(event(acting, Operation::AppSetAccess, project, old).changing(recorded(acting, old), after));
            Ok(())
        })
        .await
    }

    /// A block keeps an agent out at once, whatever the manifest says.
    pub async fn set_app_block(
        &self,
        caller: &Caller,
        slug: &str,
        app: &str,
        agent: &str,
        blocked: bool,
        mode: Mode,
    ) -> Result<Effect> {
        self.change_access(caller, mode, |acting, plan| {
            let (project, app) = acting.managed_app(slug, app)?;
            if !app.blocked.contains(agent) {
                project.check_agent_is_known(agent)?;
            }
            if blocked && app.mode == AppMode::Public {
                return Err(Problem::bad_field(
                    "agent",
                    "A public App admits everyone, so a block would do nothing. Change its mode first.",
                )
                .into());
            }
            if !blocked {
                require_may_widen(acting, project, app, Operation::AppUnblock)?;
            }
            if app.blocked.contains(agent) != blocked {
                let (operation, statement) = match blocked {
                    true => (
                        Operation::AppBlock,
                        sql!("INSERT INTO app_blocks (app_id, agent) VALUES ($1, $2)", app.id, agent),
                    ),
                    false => (
                        Operation::AppUnblock,
                        sql!("DELETE FROM app_blocks WHERE app_id = $1 AND agent = $2", app.id, agent),
                    ),
                };
                plan.write(Part::Apps(project.id), statement);
                let side = |blocked: bool| json!({ "agent": agent, "blocked": blocked });
                plan.record(event(acting, operation, project, app).changing(side(!blocked), side(blocked)));
            }
            Ok(())
        })
        .await
    }
}

/// An App's owner who doesn't manage the project's members learns nothing of people outside it.
fn listable(acting: &Acting, project: &Project, app: &App, who: &str) -> Result<SubjectId> {
    let subject = acting.snapshot.subject_named(who);
    if acting.holds(project, Permission::MembersManage) {
        return Ok(subject?.id());
    }
    let known = subject.ok().filter(|subject| {
        app.people.contains(&subject.id()) || acting.snapshot.is_in_project(*subject, project, acting.now)
    });
    Ok(known
        .ok_or_else(|| {
            Code::NotFound.because(format!("`{}` is no person or group of this project.", api::excerpt(who))).at("who")
        })?
        .id())
}
