//! Who is acting, and how the log names them.

use super::{Agent, Decided, Principal};
use crate::kernel::audit::Event;
use crate::kernel::audit::calls::CallLog;
use crate::kernel::snapshot::{Project, Runners, Snapshot, now};
use api::Code;
use policy::{
    Account, Actor, CredentialId, Facts, Initiator, Operation, Permission, Person, PersonId, ResourceName, Session,
    Time,
};
use std::cell::RefCell;

/// One principal, on one snapshot, at one moment. Every operation is a function of this.
pub struct Acting<'s> {
    pub snapshot: &'s Snapshot,
    pub principal: Principal<'s>,
    /// Every expiry is compared with this.
    pub now: Time,
    pub public_url: &'s str,
    pub calls: &'s CallLog,
    noted: RefCell<Vec<Event>>,
}

impl<'s> Acting<'s> {
    pub(super) fn new(snapshot: &'s Snapshot, principal: Principal<'s>, service: &'s crate::Service) -> Self {
        Self {
            snapshot,
            principal,
            now: now(),
            public_url: service.public_url(),
            calls: &service.door.calls,
            noted: RefCell::default(),
        }
    }

    /// Someone else at the same moment, to ask what they could do. What it notes is not recorded.
    pub fn as_if(&self, principal: Principal<'s>) -> Self {
        Self { principal, noted: RefCell::default(), ..*self }
    }

    pub fn facts(&self) -> Facts<'s, Snapshot> {
        self.snapshot.at(self.now)
    }

    /// For an operation that only makes sense for a person, such as changing one's own name.
    pub fn person(&self) -> Decided<&'s Person> {
        match self.principal {
            Principal::Person { person, .. } => Ok(person),
            Principal::Agent(agent) => Err(self.refuse_as_human_only(self.attempt(
                agent.project,
                Operation::AccountUse,
                ResourceName::Account,
            ))),
            Principal::Stranger { .. } | Principal::Operator | Principal::ProjectToken(_) => {
                Err(Code::BadInput.because("Only a person can do this.").into())
            }
        }
    }

    pub fn person_id(&self) -> Option<PersonId> {
        Some(self.principal.person()?.id)
    }

    pub fn agent(&self) -> Option<Agent<'s>> {
        self.principal.agent()
    }

    pub fn session(&self) -> Option<&'s Session> {
        self.agent()?.session
    }

    /// The person themselves, or the one on whose behalf a session acts.
    pub fn person_behind(&self) -> Option<&'s Person> {
        self.principal.person().or_else(|| self.snapshot.person(self.session()?.on_behalf_of?))
    }

    pub fn runners(&self) -> Runners<'s> {
        Runners::new(self.snapshot, self.now)
    }

    pub fn actor(&self) -> Actor {
        self.principal.actor()
    }

    /// The token on which all that they start or make will rest.
    pub fn source_token(&self) -> Option<CredentialId> {
        self.presented_token().or(self.session().and_then(|session| session.source))
    }

    /// A sign-in is no token, since signing out ends nothing else.
    fn presented_token(&self) -> Option<CredentialId> {
        self.principal.credential().filter(|_| !self.principal.is_in_the_panel()).map(|token| token.id)
    }

    /// An event of theirs. It is recorded only if it is handed to a plan, a refusal or `note`.
    pub fn event(&self, operation: impl Into<Operation>, resource: ResourceName) -> Event {
        let event = Event { token: self.presented_token(), ..Event::new(self.actor(), operation, resource) };
        match self.principal {
            Principal::ProjectToken(token) => {
                let project = token.project.and_then(|id| self.snapshot.projects.get(id));
                Event { initiator: Initiator::Trigger, ..event }.in_project(project)
            }
            Principal::Agent(Agent { project, name, session: Some(session), .. }) => Event {
                agent: Some(name.into()),
                on_behalf_of: self.person_behind().map(|person| person.email.clone()),
                initiator: session.initiator,
                ..event.within(project).about(session)
            },
            Principal::Agent(_) | Principal::Stranger { .. } | Principal::Operator | Principal::Person { .. } => event,
        }
    }

    /// Like `event`, within a project.
    pub fn attempt(&self, project: &Project, operation: impl Into<Operation>, resource: ResourceName) -> Event {
        self.event(operation, resource).within(project)
    }

    /// Like `attempt`, for something done to a session. An agent's event names the agent's own session instead.
    pub fn session_event(&self, project: &Project, operation: Operation, session: &Session) -> Event {
        let event = self.attempt(project, operation, ResourceName::Agent(session.agent.clone()));
        if self.session().is_some() { event } else { event.about(session) }
    }

    /// Has an event recorded before the answer, though the operation changes nothing.
    pub fn note(&self, event: Event) {
        let mut noted = self.noted.borrow_mut();
        // Opening the project is part of every action, and worth an event only by itself.
        if self.principal.is_autonomous() {
            noted.pop_if(|earlier| earlier.operation == Permission::Read.into());
        }
        noted.push(event);
    }

    pub fn take_noted(&self) -> Vec<Event> {
        self.noted.take()
    }
}
