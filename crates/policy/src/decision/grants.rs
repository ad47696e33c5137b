//! Who gets a connector or a secret: only an agent, and its grant decides alone.

use super::{Agent, Check, ConnectorPart, Denial, Outcome, Rules};
use crate::{Account, GrantKind, OwnerId, Permission, ProjectFacts};

impl<'a, A: Account> Rules<'a, A> {
    pub(super) fn use_connector(&mut self, project: &A::Project, slug: &str, part: ConnectorPart) -> Outcome {
        let agent = match part {
            ConnectorPart::Whole => self.granted(project, GrantKind::Connectors, slug)?,
        };
        self.trail.require(Check::Existence, agent.connector_owner(slug).is_some(), Denial::NotFound)
    }

    pub(super) fn use_secret(&mut self, project: &A::Project, name: &str) -> Outcome {
        let agent = self.granted(project, GrantKind::Secrets, name)?;
        if project.signs_a_webhook(name) {
            return self.trail.stop(Check::Existence, Denial::SignsAWebhook);
        }
        self.trail.require(Check::Existence, agent.secret_owner(name).is_some(), Denial::NotFound)
    }

    fn granted(&mut self, project: &A::Project, kind: GrantKind, name: &str) -> Result<Agent<'a, A::Project>, Denial> {
        let Some(agent) = self.principal.agent().filter(|_| self.principal.is_in_scope(project)) else {
            let start = self.trail.position();
            self.hold(project, Permission::Read)?;
            self.trail.forget_passes_since(start);
            return self.trail.stop(Check::KindOfPrincipal, Denial::SessionsOnly);
        };
        self.trail.require(Check::AgentState, agent.access.enabled, Denial::AgentInactive(Some(Permission::Read)))?;
        let is_listed = agent.access.declared.grant(kind).covers(name);
        self.trail.require(Check::ManifestLists(kind), is_listed, Denial::NotListed(kind))?;
        self.trail.pass(Check::CeilingHasNoSay)?;
        Ok(agent)
    }
}

impl<P: ProjectFacts> Agent<'_, P> {
    /// Whose connector of this name it would call.
    pub fn connector_owner(self, slug: &str) -> Option<OwnerId> {
        self.owners().find(|owner| self.project.has_connector(*owner, slug))
    }

    /// Whose secret of this name it would receive.
    pub fn secret_owner(self, name: &str) -> Option<OwnerId> {
        self.owners().find(|owner| self.project.has_secret(*owner, name))
    }

    /// Whose connectors and secrets it can get. A person's own comes first, and takes the place of the project's.
    pub fn owners(self) -> impl Iterator<Item = OwnerId> {
        let person = self.session.and_then(|session| session.personal_owner());
        person.map(OwnerId::from).into_iter().chain([OwnerId::PROJECT])
    }
}
