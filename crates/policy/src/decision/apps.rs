//! Who gets into an App, and who manages it.

use super::{Check, Denial, Outcome, Principal, Rules};
use crate::{Account, App, AppVisitor, Permission, ProjectFacts};

impl<A: Account> Rules<'_, A> {
    pub(super) fn hold_for_apps(&mut self, project: &A::Project, permission: Permission) -> Outcome {
        let start = self.trail.position();
        self.hold(project, Permission::Read)?;
        self.trail.forget_passes_since(start);
        self.require_apps_on(project)?;
        self.hold(project, permission)
    }

    pub(super) fn manage_app(&mut self, project: &A::Project, app: &App) -> Outcome {
        if self.principal.person().is_some_and(|person| app.owner == Some(person.id)) {
            self.trail.pass(Check::Ownership)?;
            return self.hold_for_apps(project, Permission::Read);
        }
        self.hold_for_apps(project, Permission::AppWrite)
    }

    pub(super) fn open_app(&mut self, project: &A::Project, app: &App) -> Outcome {
        self.require_apps_on(project)?;
        let is_in_scope = self.principal.is_in_scope(project);
        let trail = &mut self.trail;
        let admitted = match self.principal {
            Principal::Agent(agent) if is_in_scope => app.gate_for(agent.name).check(agent.access, &app.slug, trail),
            Principal::Person { person, .. } if is_in_scope => {
                let visitor = AppVisitor::new(app, person, self.facts.held_by(person, project));
                app.mode.check_person(Some(visitor), false, trail)
            }
            Principal::Stranger { knows_password_of } => {
                app.mode.check_person(None, knows_password_of == Some(app.id), trail)
            }
            // To this App they are no more than a stranger.
            Principal::Agent(_) | Principal::Person { .. } | Principal::Operator | Principal::ProjectToken(_) => {
                app.mode.check_person(None, false, trail)
            }
        };
        admitted.map(drop)
    }

    fn require_apps_on(&mut self, project: &A::Project) -> Outcome {
        if project.has_apps_on() { Ok(()) } else { self.trail.stop(Check::AppsOn, Denial::AppsOff) }
    }
}
