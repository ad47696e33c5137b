//! Who gets a connector or a secret: only an agent, by its grant and within its ceiling.

use super::{Agent, Approver, Check, Denial, Outcome, Rules};
use crate::{Access, Account, Call, Entry, GrantKind, OwnerId, Permission, ProjectFacts, Protocol};

impl<'a, A: Account> Rules<'a, A> {
    pub(super) fn use_connector(&mut self, project: &A::Project, slug: &str, call: Call) -> Outcome {
        let agent = self.working_agent(project)?;
        let Access { declared, bounds, .. } = agent.access;
        let protocol = agent.owners().find_map(|owner| project.protocol_of(owner, slug));
        let [is_listed, is_within] = match call {
            Call::Contact => has_any_call(agent.access, slug, protocol),
            Call::Every | Call::Tool(_) | Call::Route { .. } | Call::BeyondTools => {
                [&declared.connectors, &bounds.connectors].map(|grant| grant.allows_call(slug, call))
            }
        };
        self.require_granted(GrantKind::Connectors, is_listed, is_within)?;
        let is_clear = !call.is_ambiguous() || agent.access.has_all_of(slug);
        self.trail.require_quietly(Check::Spelling, is_clear, Denial::AmbiguousCall)?;
        let existence = match (protocol, call.protocol()) {
            (None, _) => Err(Denial::NotFound),
            (Some(own), Some(called)) if own != called => Err(Denial::OtherProtocol),
            (Some(_), _) => Ok(()),
        };
        self.trail.report(Check::Existence, existence)?;
        // These come last, so that a call asks only if nothing else stands in its way.
        let by_ceiling = Denial::NeedsApproval(Approver::SomeoneElse);
        self.trail.require_quietly(Check::Approval, !bounds.ask_first.asks_before(slug, call), by_ceiling)?;
        let by_manifest = Denial::NeedsApproval(Approver::PersonBehind);
        self.trail.require_quietly(Check::Approval, !declared.ask_first.asks_before(slug, call), by_manifest)
    }

    pub(super) fn use_secret(&mut self, project: &A::Project, name: &str) -> Outcome {
        let agent = self.working_agent(project)?;
        let Access { declared, bounds, .. } = agent.access;
        self.require_granted(GrantKind::Secrets, declared.secrets.covers(name), bounds.secrets.covers(name))?;
        if project.signs_a_webhook(name) {
            return self.trail.stop(Check::Existence, Denial::SignsAWebhook);
        }
        self.trail.require(Check::Existence, agent.secret_owner(name).is_some(), Denial::NotFound)
    }

    fn working_agent(&mut self, project: &A::Project) -> Result<Agent<'a, A::Project>, Denial> {
        let Some(agent) = self.principal.agent().filter(|_| self.principal.is_in_scope(project)) else {
            let start = self.trail.position();
            self.hold(project, Permission::Read)?;
            self.trail.forget_passes_since(start);
            return self.trail.stop(Check::KindOfPrincipal, Denial::SessionsOnly);
        };
        self.trail.require(Check::AgentState, agent.access.enabled, Denial::AgentInactive(Some(Permission::Read)))?;
        Ok(agent)
    }

    fn require_granted(&mut self, kind: GrantKind, is_listed: bool, is_within_ceiling: bool) -> Outcome {
        self.trail.require(Check::ManifestLists(kind), is_listed, Denial::NotListed(kind))?;
        self.trail.require(Check::CeilingLists(kind), is_within_ceiling, Denial::OutsideBounds(kind))
    }
}

/// Whether the manifest lists any call of a connector, and whether the ceiling leaves one of those.
fn has_any_call(access: Access, slug: &str, protocol: Option<Protocol>) -> [bool; 2] {
    let fits = |part: &crate::Part| protocol.is_none_or(|protocol| part.fits(protocol));
    let declared = || access.declared.connectors.parts_of(slug).filter(fits);
    let is_left = |own| {
        let mut bounds = access.bounds.connectors.parts_of(slug).filter(fits);
        bounds.any(|part| Entry { slug, part }.common_with(Entry { slug, part: own }).is_some())
    };
    [declared().next().is_some(), declared().any(is_left)]
}

impl<P: ProjectFacts> Agent<'_, P> {
    /// Whose connector of this name it would call.
    pub fn connector_owner(self, slug: &str) -> Option<OwnerId> {
        self.owners().find(|owner| self.project.protocol_of(*owner, slug).is_some())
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
