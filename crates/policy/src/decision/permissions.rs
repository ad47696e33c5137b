//! Who holds a permission in a project.

use super::{Check, Denial, Outcome, Principal, Rules};
use crate::{Account, Actor, Facts, Permission, PermissionSet};

impl<A: Account> Rules<'_, A> {
    #[inline]
    pub(super) fn hold(&mut self, project: &A::Project, permission: Permission) -> Outcome {
        if !self.principal.is_in_scope(project) {
            return self.trail.stop(Check::Scope, Denial::NoAccess(permission));
        }
        self.trail.rely_on(permission);
        match self.principal {
            Principal::Stranger { .. } => self.trail.stop(Check::KindOfPrincipal, Denial::NoAccess(permission)),
            Principal::Operator => self.trail.pass(Check::KindOfPrincipal),
            Principal::Person { person, .. } => {
                self.facts.held_by(person, project).check(permission, Denial::NoAccess(permission), &mut self.trail)
            }
            Principal::Agent(agent) => {
                self.trail.require(Check::AgentState, agent.access.enabled, Denial::AgentInactive(Some(permission)))?;
                agent.access.permissions.check(permission, &mut self.trail)
            }
            Principal::ProjectToken(_) => self.trail.stop(Check::KindOfPrincipal, Denial::TokenLacks(permission)),
        }
    }

    /// A change request is closed by its author, or by whoever could merge it.
    pub(super) fn close(&mut self, project: &A::Project, author: &Actor) -> Outcome {
        if self.principal.actor() != *author {
            return self.hold(project, Permission::GitopsMerge);
        }
        self.trail.pass(Check::Ownership)?;
        self.hold(project, Permission::Read)
    }
}

impl<A: Account> Facts<'_, A> {
    /// Every permission that `decide` allows them in a project, all at once.
    pub fn held_in(self, principal: Principal<A::Project>, project: &A::Project) -> PermissionSet {
        match principal {
            _ if !principal.is_in_scope(project) => PermissionSet::NONE,
            Principal::Operator => PermissionSet::ALL,
            Principal::Person { person, .. } => self.held_by(person, project).held(),
            Principal::Agent(agent) if agent.access.enabled => agent.access.permissions.effective(),
            Principal::Agent(_) | Principal::Stranger { .. } | Principal::ProjectToken(_) => PermissionSet::NONE,
        }
    }
}
