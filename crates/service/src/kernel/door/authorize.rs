//! Asks `policy::decide` on behalf of an operation. A refusal becomes a `Failure` with its event, and what an agent
//! is allowed is noted for the log.

use super::{Acting, Decided, Principal, Resource};
use crate::kernel::audit::Event;
use crate::kernel::snapshot::Project;
use api::excerpt;
use policy::Call;
use policy::{Action, Decision, Declared, Item, Operation, Permission, PermissionSet, ResourceName, Verdict, Writer};
use std::collections::BTreeSet;

impl Acting<'_> {
    /// The verdict and its reasons. Nothing is recorded.
    pub fn decide(&self, action: Action, resource: Resource) -> Decision {
        policy::decide(self.facts(), self.principal, action, resource)
    }

    /// The verdict alone. Nothing is recorded.
    pub fn verdict(&self, action: Action, resource: Resource) -> Verdict {
        policy::verdict(self.facts(), self.principal, action, resource)
    }

    pub fn may(&self, action: Action, resource: Resource) -> bool {
        self.verdict(action, resource).is_allowed()
    }

    pub fn authorize(&self, action: Action, resource: Resource) -> Decided<()> {
        self.authorize_as(action, resource, || self.attempt_of(action, resource))
    }

    /// Like `authorize`, where the operation has its own event for the attempt.
    pub fn authorize_as(&self, action: Action, resource: Resource, attempt: impl Fn() -> Event) -> Decided<()> {
        let relied_on = match self.verdict(action, resource) {
            Verdict::Allow { relied_on } => relied_on,
            Verdict::Ask(approver) => {
                return Err(self.refuse(policy::Denial::NeedsApproval(approver), resource, attempt()));
            }
            Verdict::Refuse(denial) => return Err(self.refuse(denial, resource, attempt())),
        };
        if !self.principal.is_autonomous() {
            return Ok(());
        }
        if matches!(action, Action::Open | Action::Use) {
            self.note(attempt());
        }
        for permission in relied_on.iter() {
            self.note(Event { operation: permission.into(), ..attempt() });
        }
        Ok(())
    }

    pub fn attempt_of(&self, action: Action, resource: Resource) -> Event {
        let name = match (action, resource) {
            (Action::Manage, Resource::App(project, _)) => project.resource_name(),
            _ => name_of(resource),
        };
        let event = self.event(operation_of(action, resource), name);
        self.with_call(resource.project().into_iter().fold(event, Event::within), resource)
    }

    /// Adds the tool or the route that `resource` names, and what that counts as for this agent.
    pub fn with_call(&self, event: Event, resource: Resource) -> Event {
        let Resource::Connector(project, slug, call @ (Call::Tool(_) | Call::Route { .. })) = resource else {
            return event;
        };
        let counted_as = |agent: super::Agent| {
            let entry = agent.access.granting(call.general_entry(slug), call);
            let has_room = self.calls.has_room_for((project.id, agent.name, slug), &entry);
            if has_room { entry } else { agent.access.granting(slug.into(), call) }
        };
        let agent =
            self.agent().filter(|agent| agent.project.id == project.id && agent.connector_owner(slug).is_some());
        Event { call: Some(self.calls.stored(call)), call_entry: agent.map(counted_as), ..event }
    }

    pub fn is_admin(&self) -> bool {
        self.may(Action::Administer, Resource::Account)
    }

    /// `attempt` is the event that the operation would record.
    pub fn require_admin(&self, attempt: &Event) -> Decided<()> {
        self.require_in_account(Action::Administer, attempt)
    }

    pub fn require_in_account(&self, action: Action, attempt: &Event) -> Decided<()> {
        self.authorize_as(action, Resource::Account, || attempt.clone())
    }

    pub fn held_in(&self, project: &Project) -> PermissionSet {
        self.facts().held_in(self.principal, project)
    }

    pub fn holds(&self, project: &Project, permission: Permission) -> bool {
        self.may(Action::Under(permission), Resource::Project(project))
    }

    pub fn require(&self, project: &Project, permission: Permission) -> Decided<()> {
        self.authorize(Action::Under(permission), Resource::Project(project))
    }

    /// Like `require`. `resource` is what the log says that the permission was needed for.
    pub fn require_for(&self, project: &Project, permission: Permission, resource: ResourceName) -> Decided<()> {
        let attempt = || self.attempt(project, permission, resource.clone());
        self.authorize_as(Action::Under(permission), Resource::Project(project), attempt)
    }

    /// An agent may put another's power to its own use only if that one declares nothing beyond it. `under` is
    /// the permission with which it would.
    pub fn require_may_steer<'a>(
        &self,
        project: &Project,
        under: Permission,
        agents: impl IntoIterator<Item = (&'a str, &'a Declared)>,
    ) -> Decided<()> {
        self.check_as_writer(|writer| {
            let mut needed = BTreeSet::new();
            for (name, declared) in agents {
                let refuse = |lacking: Item| {
                    let beyond = format!("which declares {} beyond what it holds", lacking.label());
                    let attempt = self.attempt(project, under, ResourceName::Agent(name.into()));
                    self.refuse_escalation(&format!("`{}` can't steer `{name}`, {beyond}.", writer.name), attempt)
                };
                needed.extend(writer.may_steer(name, declared).map_err(refuse)?);
            }
            Ok(Vec::from_iter(needed))
        })
    }

    /// For an agent, calls `check` with what it held before its write. People are not bound. `check` answers what
    /// it relied on, which is recorded so that it counts as used.
    pub fn check_as_writer(&self, check: impl FnOnce(Writer) -> Decided<Vec<Item>>) -> Decided<()> {
        /// More than a project has secrets and connectors.
        const MOST_RECORDED: usize = 2_500;
        let agent = match self.principal {
            Principal::Agent(agent) => agent,
            Principal::Stranger { .. }
            | Principal::Operator
            | Principal::Person { .. }
            | Principal::ProjectToken(_) => {
                return Ok(());
            }
        };
        let blocking = agent.project.apps.values().filter(|app| app.blocked.contains(agent.name));
        let blocked_from: Vec<_> = blocking.map(|app| app.slug.as_str()).collect();
        let relied_on = check(Writer { name: agent.name, access: agent.access, blocked_from: &blocked_from })?;
        for item in BTreeSet::from_iter(relied_on).into_iter().take(MOST_RECORDED) {
            self.note(self.attempt(agent.project, Operation::GrantCheck, item.into()));
        }
        Ok(())
    }
}

/// How the log names a question. A denial that names a permission is logged under that instead.
fn operation_of(action: Action, resource: Resource) -> Operation {
    match action {
        Action::Under(permission) => permission.into(),
        Action::Open => Operation::AppOpen,
        Action::Manage => Permission::AppWrite.into(),
        Action::Use if matches!(resource, Resource::Secret(..)) => Operation::SecretUse,
        Action::Use => Operation::ConnectorUse,
        Action::Start | Action::Run | Action::RunEvenIfInactive => Operation::AgentRun,
        Action::ClaimRun => Operation::SessionClaim,
        Action::ConnectRuntime => Operation::BlueprintConnect,
        Action::Renew => Operation::SessionRenew,
        Action::ReadPromptsAfterHandover => Permission::SessionRead.into(),
        Action::Close => Operation::ChangeRequestClose,
        Action::ReadRoles => Operation::RoleList,
        Action::AskDecisions => Operation::DecisionAsk,
        Action::Revoke => Operation::TokenRevoke,
        Action::Administer | Action::ChangePerson { .. } | Action::ChangeSelf | Action::ManageTokens | Action::See => {
            Operation::AccountUse
        }
    }
}

/// A name that the caller typed is made short and printable.
fn name_of(resource: Resource) -> ResourceName {
    match resource {
        Resource::Account => ResourceName::Account,
        Resource::Person(person) => person.resource_name(),
        Resource::Token(token) => ResourceName::Token(token.id),
        Resource::Project(project) | Resource::Apps(project) => project.resource_name(),
        Resource::App(_, app) => ResourceName::App(app.slug.clone()),
        Resource::Agent(_, name) => ResourceName::Agent(excerpt(name)),
        Resource::Connector(_, slug, _) => ResourceName::Connector(excerpt(slug)),
        Resource::Secret(_, name) => ResourceName::Secret(excerpt(name)),
        Resource::Session(_, session) => ResourceName::Session(session.id),
        Resource::ChangeRequest { number, .. } => ResourceName::ChangeRequest(number),
    }
}
