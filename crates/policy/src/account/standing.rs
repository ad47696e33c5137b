//! Whether what a credential or a session rests on still stands. Every request asks this anew.

use super::{Account, Credential, CredentialKind, Facts, ProjectFacts, Session, run_grants_of};
use crate::{Denial, Outcome, Permission, Person};

/// Why a credential doesn't work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lapse {
    /// What it rested on is gone. The change that did that deletes it.
    Ended(&'static str),
    /// It stays in its list until it is revoked.
    Expired,
    /// A project token whose issuer can't read the project. It works again once its issuer can.
    Stopped,
}

impl Lapse {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Ended(reason) => reason,
            Self::Expired => "It expired.",
            Self::Stopped => "Its issuer can no longer read the project.",
        }
    }
}

impl<A: Account> Facts<'_, A> {
    /// `None` while it works. It never expires later than the token that made it, so only its own expiry counts.
    pub fn lapse(self, credential: &Credential) -> Option<Lapse> {
        if let Some(reason) = self.lost_source(credential) {
            return Some(Lapse::Ended(reason));
        }
        if credential.has_expired(self.now) {
            return Some(Lapse::Expired);
        }
        let is_stopped = credential.is(CredentialKind::ProjectToken) && !self.issuer_reads_project(credential);
        is_stopped.then_some(Lapse::Stopped)
    }

    fn lost_source(self, credential: &Credential) -> Option<&'static str> {
        let person = credential.person.map(|id| self.account.person(id));
        let has_lost_project = credential.project.is_some_and(|id| self.account.project(id).is_none());
        match person {
            Some(None) => Some("Its person was deleted."),
            Some(Some(person)) if !person.active => Some("Its person was deactivated."),
            _ if has_lost_project => Some("Its project was deleted."),
            _ if !self.has_all_makers(credential) => Some("The token that made it was revoked."),
            _ if !self.sender_could_send(credential) => Some("Its sender could no longer send it."),
            _ => None,
        }
    }

    fn has_all_makers(self, credential: &Credential) -> bool {
        let mut next = credential.made_with;
        while let Some(id) = next {
            let Some(maker) = self.account.credential(id) else { return false };
            next = maker.made_with;
        }
        true
    }

    /// True of anything but an invitation that a person sent.
    fn sender_could_send(self, invitation: &Credential) -> bool {
        let Some(sender) = invitation.sender else { return true };
        let sender = self.account.person(sender).filter(|sender| sender.active);
        let invitee = invitation.person.and_then(|id| self.account.person(id));
        sender
            .zip(invitee)
            .is_some_and(|(sender, invitee)| sender.role.may_change_person(invitee.role, invitee.role).is_ok())
    }

    fn issuer_reads_project(self, token: &Credential) -> bool {
        let issuer = token.person.and_then(|id| self.account.person(id));
        let project = token.project.and_then(|id| self.account.project(id));
        issuer.zip(project).is_some_and(|(issuer, project)| self.held_by(issuer, project).has(Permission::Read))
    }

    /// `None` while it runs. Time only ever ends a session, and a change that ends one writes that down.
    pub fn why_ended(self, session: &Session) -> Option<&'static str> {
        let Some(project) = self.account.project(session.project) else {
            return Some("Its project was deleted.");
        };
        let parent = session.parent.and_then(|id| self.account.session(id));
        let running_parent = parent.filter(|parent| self.why_ended(parent).is_none());
        let works = |id| self.account.credential(id).is_some_and(|token| self.lapse(token).is_none());
        Some(match project.declared(&session.agent) {
            _ if session.expires_at <= self.now => "It expired.",
            None => "Its agent left the manifest.",
            Some(agent) if !agent.enabled => "Its agent was switched off.",
            _ if project.is_suspended(&session.agent) => "Its agent was suspended.",
            _ if session.parent.is_some() && running_parent.is_none() => "Its parent ended.",
            _ if !self.starter_may_run(session, project, running_parent) => {
                "Whoever started it may no longer run its agent."
            }
            _ if !session.source.is_none_or(works) => "The token that started it no longer works.",
            _ => return None,
        })
    }

    fn starter_may_run(self, session: &Session, project: &A::Project, parent: Option<&Session>) -> bool {
        let agent = &session.agent;
        let verdict = match (session.sponsor, session.project_token) {
            (Some(id), _) => self.account.person(id).map(|person| self.person_may_run(person, project, agent)),
            (None, Some(id)) => self.account.credential(id).map(|token| self.token_may_run(token, project, agent)),
            (None, None) => parent.map(|parent| self.agent_may_run(&parent.agent, None, project, agent)),
        };
        verdict == Some(Ok(()))
    }

    pub(crate) fn person_may_run(self, person: &Person, project: &A::Project, agent: &str) -> Outcome {
        self.held_by(person, project).may_run(run_grants_of(person, project, agent), self.now)
    }

    /// A project token runs the agents that it names, for as long as its issuer could.
    pub(crate) fn token_may_run(self, token: &Credential, project: &A::Project, agent: &str) -> Outcome {
        let is_named = token.project == Some(project.id()) && token.agents.iter().any(|named| named == agent);
        let issuer = token.person.and_then(|id| self.account.person(id));
        let issuer = issuer.filter(|_| is_named && self.lapse(token).is_none());
        self.person_may_run(issuer.ok_or(Denial::NotGrantedToRun)?, project, agent)
    }

    /// An agent runs whatever the person on whose behalf it acts may run. Without one, it runs only itself.
    pub(crate) fn agent_may_run(
        self,
        own_name: &str,
        on_behalf_of: Option<&Person>,
        project: &A::Project,
        agent: &str,
    ) -> Outcome {
        match on_behalf_of {
            Some(person) => self.person_may_run(person, project, agent),
            None if own_name == agent => Ok(()),
            None => Err(Denial::NotGrantedToRun),
        }
    }
}
