//! Who may run an agent. Running one lends its power, so agents are closed, to managers and admins too.

use super::{Check, Denial, Outcome, Principal, Rules};
use crate::{Account, Permission, Person, ProjectFacts};

impl<A: Account> Rules<'_, A> {
    pub(super) fn start(&mut self, project: &A::Project, agent: &str) -> Outcome {
        // A project token holds no permission. It starts the agents that it names.
        if self.principal.project_token().is_none() {
            self.hold(project, Permission::SessionStart)?;
        }
        self.run(project, agent)
    }

    pub(super) fn run(&mut self, project: &A::Project, agent: &str) -> Outcome {
        self.run_when_active(project, agent)?;
        let is_active = self.facts.account.access(project, agent).is_some_and(|access| access.enabled);
        self.trail.require_quietly(Check::StateOfTarget, is_active, Denial::TargetInactive)
    }

    pub(super) fn run_when_active(&mut self, project: &A::Project, agent: &str) -> Outcome {
        if project.declared(agent).is_none() {
            return self.trail.stop(Check::Existence, Denial::NotFound);
        }
        let facts = self.facts;
        let outcome = match self.principal {
            _ if !self.principal.is_in_scope(project) => Err(Denial::NotGrantedToRun),
            Principal::Stranger { .. } | Principal::Operator => Err(Denial::NotGrantedToRun),
            Principal::Person { person, .. } => return self.run_as(person, project, agent),
            Principal::Agent(own) => {
                let person = own.session.and_then(|session| facts.account.person(session.on_behalf_of?));
                facts.agent_may_run(own.name, person, project, agent)
            }
            Principal::ProjectToken(token) => facts.token_may_run(token, project, agent),
        };
        self.trail.report(Check::RightToRun, outcome)
    }

    /// A person's grant and their role are separate reasons, since different people can mend them.
    fn run_as(&mut self, person: &Person, project: &A::Project, agent: &str) -> Outcome {
        let outcome = self.facts.person_may_run(person, project, agent);
        self.trail.require(Check::RightToRun, outcome != Err(Denial::NotGrantedToRun), Denial::NotGrantedToRun)?;
        let lacking = if person.active { Check::ProjectRole(Permission::SessionStart) } else { Check::PersonState };
        self.trail.require_quietly(lacking, outcome != Err(Denial::CannotStartSessions), Denial::CannotStartSessions)
    }

    pub(super) fn claim_run(&mut self, project: &A::Project, agent: &str) -> Outcome {
        self.require_project_token()?;
        self.run(project, agent)
    }

    /// A suspended agent's runtime stays connected, to say that it can't start.
    pub(super) fn connect_runtime(&mut self, project: &A::Project, agent: &str) -> Outcome {
        self.require_project_token()?;
        self.run_when_active(project, agent)
    }

    fn require_project_token(&mut self) -> Outcome {
        self.trail.require(Check::KindOfPrincipal, self.principal.project_token().is_some(), Denial::ProjectTokensOnly)
    }
}
