//! How long a right lasts. Someone whose right to give access expires can't give themselves anything for longer.

use super::{Account, Facts, Person, Time, last_expiry, run_grants_of};
use crate::{Permission, Principal};

impl<'a, A: Account> Facts<'a, A> {
    /// The person who uses `permission` here, by themselves or through an agent, and when they no longer can.
    /// `None` if that never ends.
    pub fn end_of_right(
        self,
        principal: Principal<'a, A::Project>,
        project: &A::Project,
        permission: Permission,
    ) -> Option<(&'a Person, Time)> {
        let (person, through_agent) = match principal {
            Principal::Person { person, .. } => (person, Time::MIN),
            Principal::Agent(agent) => {
                let session = agent.session?;
                let id = session.sponsor.or_else(|| self.account.credential(session.source?)?.person)?;
                let person = self.account.person(id)?;
                (person, self.runs_until(person, project, agent.name))
            }
            Principal::Stranger { .. } | Principal::Operator | Principal::ProjectToken(_) => return None,
        };
        // Their own right comes first, since with it they may have given the agent its permission.
        let own = self.holds_until(person, project, permission);
        let end = if own > self.now { own } else { own.max(through_agent) };
        (end != Time::MAX).then_some((person, end))
    }

    /// The moment from which a person can no longer run an agent.
    pub fn runs_until(self, person: &Person, project: &A::Project, agent: &str) -> Time {
        let granted_until = last_expiry(run_grants_of(person, project, agent));
        granted_until.min(self.holds_until(person, project, Permission::SessionStart))
    }

    fn holds_until(self, person: &Person, project: &A::Project, permission: Permission) -> Time {
        if person.role.is_admin() {
            return Time::MAX;
        }
        let giving = self.memberships(person, project).filter(|membership| membership.includes(permission));
        last_expiry(giving.map(|membership| membership.expires_at))
    }
}
