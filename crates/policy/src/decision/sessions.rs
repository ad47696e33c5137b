//! Who may see, read, stop, prompt and renew a session.

use super::{Action, Check, Denial, Outcome, Principal, Resource, Rules, verdict};
use crate::{Account, CredentialId, Facts, Permission, PersonId, ProjectFacts, Session, SessionId};

/// One thing that can be true of a session. It is data, so that a query can ask it of many rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SessionFilter {
    Any,
    Shared,
    Is(SessionId),
    ChildOf(SessionId),
    CreatedBy(PersonId),
    SponsoredBy(PersonId),
    RunByToken(CredentialId),
}

impl SessionFilter {
    pub fn matches(self, session: &Session) -> bool {
        match self {
            Self::Any => true,
            Self::Shared => !session.private,
            Self::Is(id) => session.id == id,
            Self::ChildOf(id) => session.parent == Some(id),
            Self::CreatedBy(id) => session.creator == Some(id),
            Self::SponsoredBy(id) => session.sponsor == Some(id),
            Self::RunByToken(id) => session.project_token == Some(id),
        }
    }
}

/// They may learn of a session of their project if it matches any of these. Reading it may also take a permission.
pub fn visible_sessions<A: Account>(facts: Facts<A>, principal: Principal<A::Project>) -> Vec<SessionFilter> {
    if verdict(facts, principal, Action::Administer, Resource::Account).is_allowed() {
        return vec![SessionFilter::Any];
    }
    let open_to_them = match principal {
        Principal::Person { person, .. } => vec![SessionFilter::Shared, SessionFilter::CreatedBy(person.id)],
        Principal::Agent(_) => vec![SessionFilter::Shared],
        Principal::Stranger { .. } | Principal::Operator | Principal::ProjectToken(_) => Vec::new(),
    };
    open_to_them.into_iter().chain(itself(principal)).chain(started_by(principal)).collect()
}

fn itself<P: ProjectFacts>(principal: Principal<P>) -> Option<SessionFilter> {
    Some(SessionFilter::Is(principal.agent()?.session?.id))
}

/// The sessions whose token they were handed.
fn started_by<P>(principal: Principal<P>) -> Option<SessionFilter> {
    match principal {
        Principal::Stranger { .. } | Principal::Operator => None,
        Principal::Person { person, .. } => Some(SessionFilter::SponsoredBy(person.id)),
        Principal::Agent(agent) => Some(SessionFilter::ChildOf(agent.session?.id)),
        Principal::ProjectToken(token) => Some(SessionFilter::RunByToken(token.id)),
    }
}

impl<A: Account> Rules<'_, A> {
    pub(super) fn see_session(&mut self, project: &A::Project, session: &Session) -> Outcome {
        let is_visible = session.project == project.id()
            && self.principal.is_in_scope(project)
            && visible_sessions(self.facts, self.principal).iter().any(|filter| filter.matches(session));
        self.trail.require(Check::SessionVisibility, is_visible, Denial::NotFound)
    }

    /// A session and whoever started it need no permission for it, except that an agent always needs one to
    /// start, prompt or switch.
    pub(super) fn hold_for_session(
        &mut self,
        project: &A::Project,
        session: &Session,
        permission: Permission,
    ) -> Outcome {
        self.see_session(project, session)?;
        let is_own = self.has_started(session) || itself(self.principal).is_some_and(|own| own.matches(session));
        let needs_none = if permission == Permission::SessionStart {
            !self.principal.is_autonomous()
        } else {
            [Permission::SessionRead, Permission::SessionStop].contains(&permission)
        };
        if is_own && needs_none { self.trail.pass(Check::Ownership) } else { self.hold(project, permission) }
    }

    /// A session's own token can't renew it, so that a stolen one is soon worth nothing.
    pub(super) fn renew(&mut self, project: &A::Project, session: &Session) -> Outcome {
        self.hold_for_session(project, session, Permission::SessionStart)?;
        self.trail.require(Check::Ownership, self.has_started(session), Denial::NotItsStarter)
    }

    /// While a runtime holds a person's own secret, no program gets what others have prompted since.
    pub(super) fn read_prompts_after_handover(&mut self, project: &A::Project, session: &Session) -> Outcome {
        self.hold_for_session(project, session, Permission::SessionRead)?;
        let could_be_its_runtime = self.principal.agent().is_some() || self.has_started(session);
        // After another's switch, the creator's runtime has no token left to fetch its environment with.
        let is_former_starter = self.principal.person().is_some_and(|person| session.creator == Some(person.id))
            && !self.has_started(session);
        let may_hold_a_secret = session.holds_personal && could_be_its_runtime || is_former_starter;
        self.trail.require(
            Check::KindOfPrincipal,
            self.principal.is_in_the_panel() || !may_hold_a_secret,
            Denial::Withheld,
        )
    }

    fn has_started(&self, session: &Session) -> bool {
        started_by(self.principal).is_some_and(|filter| filter.matches(session))
    }
}
