//! Whether what a credential or a session rests on still stands. Every request asks this anew.

use crate::credentials::Kind;
use crate::snapshot::{Credential, Project, Session, Snapshot, Time};
use policy::{Permission, RunDenial};

/// Why a credential doesn't work.
#[derive(Clone, Copy, PartialEq, Eq)]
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

impl Snapshot {
    /// `None` while it works. It never expires later than the token that made it, so only its own expiry counts.
    pub fn lapse(&self, credential: &Credential, now: Time) -> Option<Lapse> {
        match self.lost_source(credential) {
            Some(reason) => Some(Lapse::Ended(reason)),
            None if credential.has_expired(now) => Some(Lapse::Expired),
            None if credential.is(Kind::ProjectToken) && !self.issuer_reads_project(credential, now) => {
                Some(Lapse::Stopped)
            }
            None => None,
        }
    }

    fn lost_source(&self, credential: &Credential) -> Option<&'static str> {
        let person = credential.person.map(|id| self.people.get(id));
        let has_lost_project = credential.project.is_some_and(|id| self.projects.get(id).is_none());
        match person {
            Some(None) => Some("Its person was deleted."),
            Some(Some(person)) if !person.active => Some("Its person was deactivated."),
            _ if has_lost_project => Some("Its project was deleted."),
            _ if !self.has_all_makers(credential) => Some("The token that made it was revoked."),
            _ if !self.sender_could_send(credential) => Some("Its sender could no longer send it."),
            _ => None,
        }
    }

    fn has_all_makers(&self, credential: &Credential) -> bool {
        let mut next = credential.made_with;
        while let Some(id) = next {
            let Some(maker) = self.credentials.get(id) else { return false };
            next = maker.made_with;
        }
        true
    }

    /// True of anything but a person's invitation.
    fn sender_could_send(&self, invitation: &Credential) -> bool {
        let Some(sender) = invitation.sender else { return true };
        let sender = self.people.get(sender).filter(|sender| sender.active);
        let invitee = invitation.person.and_then(|id| self.people.get(id));
        sender
            .zip(invitee)
            .is_some_and(|(sender, invitee)| sender.role.may_change_person(invitee.role, invitee.role).is_ok())
    }

    fn issuer_reads_project(&self, token: &Credential, now: Time) -> bool {
        let issuer = token.person.and_then(|id| self.people.get(id));
        let project = token.project.and_then(|id| self.projects.get(id));
        issuer
            .zip(project)
            .is_some_and(|(issuer, project)| self.held_by(issuer, project, now).decide(Permission::Read).is_ok())
    }

    /// `None` while it runs. Time only ever ends a session, and a change that ends one marks it.
    pub fn why_ended(&self, session: &Session, now: Time) -> Option<&'static str> {
        let Some(project) = self.projects.get(session.project) else {
            return Some("Its project was deleted.");
        };
        let parent =
            session.parent.map(|id| self.sessions.get(id).filter(|parent| self.why_ended(parent, now).is_none()));
        let may_still_run = match (session.sponsor, session.token) {
            (Some(person), _) => {
                self.people.get(person).is_some_and(|person| self.may_run(person, project, &session.agent, now).is_ok())
            }
            (None, Some(token)) => self
                .credentials
                .get(token)
                .is_some_and(|token| self.token_may_run(token, project, &session.agent, now).is_ok()),
            (None, None) => parent
                .flatten()
                .is_some_and(|parent| policy::session_may_run(&parent.agent, &session.agent, None).is_ok()),
        };
        let token_works = |id| self.credentials.get(id).is_some_and(|token| self.lapse(token, now).is_none());
        Some(match project.tip.manifest.agents.get(&session.agent) {
            _ if session.expires_at <= now => "It expired.",
            None => "Its agent left the manifest.",
            Some(agent) if !agent.enabled => "Its agent was switched off.",
            _ if project.suspended.contains(&session.agent) => "Its agent was suspended.",
            _ if parent.is_some_and(|parent| parent.is_none()) => "Its parent ended.",
            _ if !may_still_run => "Whoever started it may no longer run its agent.",
            _ if !session.source.is_none_or(token_works) => "The token that started it no longer works.",
            _ => return None,
        })
    }

    /// A project token runs the agents that it names, for as long as its issuer could.
    pub fn token_may_run(
        &self,
        token: &Credential,
        project: &Project,
        agent: &str,
        now: Time,
    ) -> Result<(), RunDenial> {
        let is_named = token.project == Some(project.id) && token.agents.iter().any(|named| named == agent);
        let issuer = token.person.and_then(|id| self.people.get(id));
        let issuer = issuer.filter(|_| is_named && self.lapse(token, now).is_none());
        self.may_run(issuer.ok_or(RunDenial::NotGranted)?, project, agent, now)
    }

    /// The session itself, then its parent, and so on up.
    pub fn lineage<'s>(&'s self, session: &'s Session) -> impl Iterator<Item = &'s Session> {
        std::iter::successors(Some(session), |session| self.sessions.get(session.parent?).map(AsRef::as_ref))
    }
}
