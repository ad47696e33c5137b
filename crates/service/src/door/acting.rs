//! Who is acting, and how the log names them.

use super::Decided;
use crate::audit::Event;
use crate::credentials::Kind;
use crate::snapshot::{Credential, Id, Person, Project, Runners, Session, Snapshot, Time, now, public_id};
use api::Code;
use policy::Access;
use std::cell::RefCell;

#[derive(Clone, Copy)]
pub enum Principal<'s> {
    Operator,
    Person(&'s Person),
    Agent(Agent<'s>),
    ProjectToken(&'s Credential),
}

/// An agent acts as itself: nothing here comes from whoever started it.
#[derive(Clone, Copy)]
pub struct Agent<'s> {
    pub project: &'s Project,
    pub name: &'s str,
    pub access: Access<'s>,
    /// `None` when another service asks about the agent as such.
    pub session: Option<&'s Session>,
}

impl<'s> Agent<'s> {
    pub fn named(snapshot: &Snapshot, project: &'s Project, name: &'s str) -> Option<Self> {
        Some(Self { project, name, access: snapshot.access(project, name)?, session: None })
    }

    /// `None` once the session has ended.
    pub fn of_session(snapshot: &'s Snapshot, session: &'s Session, now: Time) -> Option<Self> {
        snapshot.why_ended(session, now).is_none().then_some(())?;
        Some(Self {
            session: Some(session),
            ..Self::named(snapshot, snapshot.projects.get(session.project)?, &session.agent)?
        })
    }

    /// The person whose own secrets and connections it reaches.
    pub fn personal_reach(self) -> Option<Id> {
        self.session.and_then(|session| policy::personal_reach(session.behind, session.private))
    }
}

pub struct Acting<'s> {
    pub snapshot: &'s Snapshot,
    pub principal: Principal<'s>,
    /// Every expiry is compared with this.
    pub now: Time,
    /// The token or sign-in that was presented, unless it was a session's.
    pub credential: Option<&'s Credential>,
    pub public_url: &'s str,
    noted: RefCell<Vec<Event>>,
    /// Only its verdicts count, so it spends nothing on words and events.
    pub(super) is_terse: bool,
}

impl<'s> Acting<'s> {
    pub(super) fn new(
        snapshot: &'s Snapshot,
        principal: Principal<'s>,
        credential: Option<&'s Credential>,
        public_url: &'s str,
    ) -> Self {
        Self { snapshot, principal, now: now(), credential, public_url, noted: RefCell::default(), is_terse: false }
    }

    /// Someone else at the same moment, to ask what they could do. What it notes is not recorded.
    pub fn as_if(&self, principal: Principal<'s>) -> Self {
        Self { principal, credential: None, noted: RefCell::default(), ..*self }
    }

    /// Like `as_if`, where a refusal needs only its code and action.
    pub fn tersely_as(&self, principal: Principal<'s>) -> Self {
        Self { is_terse: true, ..self.as_if(principal) }
    }

    pub fn person(&self) -> Decided<&'s Person> {
        match self.principal {
            Principal::Person(person) => Ok(person),
            Principal::Agent(agent) => {
                Err(self.human_only(self.event("account.use", "account".into()).within(agent.project)))
            }
            Principal::Operator | Principal::ProjectToken(_) => {
                Err(Code::BadInput.because("Only a person can do this.").into())
            }
        }
    }

    pub fn person_id(&self) -> Option<Id> {
        match self.principal {
            Principal::Person(person) => Some(person.id),
            _ => None,
        }
    }

    pub fn agent(&self) -> Option<Agent<'s>> {
        match self.principal {
            Principal::Agent(agent) => Some(agent),
            _ => None,
        }
    }

    pub fn session(&self) -> Option<&'s Session> {
        self.agent()?.session
    }

    /// The person themselves, or the one on whose behalf a session acts.
    pub fn person_behind(&self) -> Option<&'s Person> {
        Some(self.snapshot.people.get(self.person_id().or(self.session().and_then(|session| session.behind))?)?)
    }

    pub fn runners(&self) -> Runners<'s> {
        Runners::new(self.snapshot, self.now)
    }

    pub fn actor(&self) -> String {
        match self.principal {
            Principal::Operator => "operator".into(),
            Principal::Person(person) => person.who(),
            Principal::Agent(agent) => format!("agent:{}", agent.name),
            Principal::ProjectToken(token) => format!("token:{}", public_id(token.id)),
        }
    }

    /// As a project's log and Apps are told of them.
    pub fn actor_in(&self, project: &Project) -> String {
        self.event("", String::new()).within(project).actor
    }

    /// The token on which all that they start or make will rest. A sign-in is none, since signing out ends nothing else.
    pub fn source_token(&self) -> Option<Id> {
        let presented = self.credential.filter(|credential| !credential.is(Kind::SignIn));
        presented.map(|token| token.id).or(self.session().and_then(|session| session.source))
    }

    pub fn event(&self, action: &'static str, resource: String) -> Event {
        let token = self.credential.filter(|credential| !credential.is(Kind::SignIn)).map(|token| public_id(token.id));
        let mut event = Event { token, ..Event::new(self.actor(), action, resource) };
        if let Principal::ProjectToken(token) = self.principal {
            event.initiator = crate::sessions::TRIGGER;
            event.project = token
                .project
                .and_then(|id| self.snapshot.projects.get(id))
                .map(|project| (project.id, project.slug.clone()));
        }
        if let Some(Agent { project, name, session: Some(session), .. }) = self.agent() {
            event = Event { agent: Some(name.into()), ..event.within(project).about(session) };
            event.on_behalf_of = self.person_behind().map(|person| person.email.clone());
            event.initiator = session.initiator;
        }
        event
    }

    /// Has an event recorded before the answer, though the operation changes nothing.
    pub fn note(&self, event: Event) {
        if self.is_terse {
            return;
        }
        let mut noted = self.noted.borrow_mut();
        // Opening the project is part of every action, and worth an event only by itself.
        if self.agent().is_some() {
            noted.pop_if(|earlier| earlier.action == policy::Permission::Read.name());
        }
        noted.push(event);
    }

    pub fn take_noted(&self) -> Vec<Event> {
        self.noted.take()
    }
}
