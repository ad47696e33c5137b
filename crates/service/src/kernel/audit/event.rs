//! One entry of the audit log.

use super::calls::StoredCall;
use crate::kernel::snapshot::{Project, now};
use api::{Code, excerpt};
use policy::{
    Actor, CredentialId, Id, Initiator, Operation, Person, ProjectId, ResourceName, Session, SessionId, Time, Use,
};
use serde::Serialize;
use std::sync::Arc;

#[derive(Clone)]
pub struct Event {
    pub time: Time,
    /// With its slug, which the log keeps after the project is gone.
    pub project: Option<(ProjectId, String)>,
    pub actor: Actor,
    pub operation: Operation,
    pub resource: ResourceName,
    pub on_behalf_of: Option<String>,
    pub initiator: Initiator,
    pub session: Option<SessionId>,
    pub token: Option<CredentialId>,
    pub denied: Option<Code>,
    /// As JSON.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The agent of this project whose access was tried, for the summary of its usage.
    pub agent: Option<String>,
    pub call: Option<StoredCall>,
    /// What its call counts as in that summary, if not as all of its connector.
    pub call_entry: Option<String>,
}

impl Event {
    pub fn new(actor: Actor, operation: impl Into<Operation>, resource: ResourceName) -> Self {
        Self {
            time: now(),
            project: None,
            actor,
            operation: operation.into(),
            resource,
            on_behalf_of: None,
            initiator: Initiator::Human,
            session: None,
            token: None,
            denied: None,
            before: None,
            after: None,
            agent: None,
            call: None,
            call_entry: None,
        }
    }

    pub fn anonymous(operation: Operation, resource: ResourceName) -> Self {
        Self::new(Actor::Anonymous, operation, resource)
    }

    /// What a person does to their own account before they are signed in.
    pub fn own(person: &Person, operation: Operation) -> Self {
        Self::new(Actor::User(person.email.clone()), operation, person.resource_name())
    }

    /// What the server does by itself when its time has come.
    pub fn by_the_clock(operation: Operation, resource: ResourceName) -> Self {
        Self { initiator: Initiator::Trigger, ..Self::new(Actor::Operator, operation, resource) }
    }

    /// A consequence of this event, with the same actor.
    pub fn followed_by(&self, operation: Operation, resource: ResourceName) -> Self {
        Self {
            operation,
            resource,
            denied: None,
            before: None,
            after: None,
            call: None,
            call_entry: None,
            ..self.clone()
        }
    }

    pub fn about(self, session: &Session) -> Self {
        Self { session: Some(session.id), ..self }
    }

    pub fn within(mut self, project: &Project) -> Self {
        let former = self.project.replace((project.id, project.slug.clone()));
        if let Some((_, home)) = former.filter(|(id, _)| *id != project.id)
            && let Some(name) = self.agent.take()
        {
            self.actor = Actor::AgentFromElsewhere { project: home, name };
        }
        self
    }

    pub fn in_project(self, project: Option<&Arc<Project>>) -> Self {
        project.into_iter().fold(self, |event, project| event.within(project))
    }

    /// Its resource, with the tool or the route of a call.
    pub fn exact_resource(&self) -> ResourceName {
        let resource = self.resource.clone();
        match &self.call {
            Some(call) => call.clone().shown().within(resource),
            None => resource,
        }
    }

    pub fn slug(&self) -> Option<&str> {
        self.project.as_ref().map(|(_, slug)| slug.as_str())
    }

    pub fn changing(self, before: impl Serialize, after: impl Serialize) -> Self {
        Self { before: serde_json::to_string(&before).ok(), after: serde_json::to_string(&after).ok(), ..self }
    }

    pub fn creating(self, after: impl Serialize) -> Self {
        self.changing((), after)
    }

    pub fn deleting(self, before: impl Serialize) -> Self {
        self.changing(before, ())
    }

    /// A refusal may name whatever the caller typed, so that is made short and printable.
    pub fn denied(self, code: Code) -> Self {
        let resource = ResourceName::parse(&excerpt(&self.resource.to_string()));
        Self { denied: Some(code), resource, before: None, after: None, ..self }
    }

    /// About how many bytes its row takes.
    pub fn size(&self) -> usize {
        const SHORT_COLUMNS: usize = 200;
        let changes: usize = [&self.before, &self.after].into_iter().flatten().map(String::len).sum();
        SHORT_COLUMNS + self.resource.to_string().len() + changes
    }

    /// In the order of `append`'s columns, after the revision that must still hold.
    pub(super) fn write_row(&self, decided_at: Option<i64>, json: &mut Vec<u8>) {
        let is_a_check = || self.denied.is_some() || Use::of_event(self.operation, &self.resource).is_some();
        let row = (
            decided_at,
            self.time,
            self.project.as_ref().map(|(id, _)| id),
            self.slug(),
            &self.actor,
            &self.on_behalf_of,
            self.initiator.key(),
            self.operation.name(),
            &self.resource,
            self.session.map(Id::public),
            self.token.map(Id::public),
            self.denied,
            &self.before,
            &self.after,
            self.agent.as_ref().filter(|_| is_a_check()),
            self.call.as_ref().map(|call| (serde_json::to_string(call).ok(), &self.call_entry)),
        );
        json.push(b',');
        // Numbers and text always serialize.
        _ = serde_json::to_writer(json, &row);
    }
}
