//! Whether the principal may. The verdicts are `policy`'s; this gathers their facts.

use super::refusal::no_such_project;
use super::{Acting, Agent, Decided, Principal};
use crate::audit::Event;
use crate::snapshot::{Id, Project};
use policy::{
    AccountRole, Declared, GrantKind, Item, Permission, PermissionSet, PersonDenial, PersonPermissions, RunDenial, Use,
    Writer,
};
use std::collections::BTreeSet;
use std::sync::Arc;

impl<'s> Acting<'s> {
    /// Refuses whoever does no account operation at all.
    pub fn account_role(&self) -> Result<AccountRole, PersonDenial> {
        match self.principal {
            Principal::Operator => Ok(AccountRole::Owner),
            Principal::Person(_) if self.scope().is_some() => Err(PersonDenial::ScopedToken),
            Principal::Person(person) => Ok(person.role),
            Principal::Agent(_) | Principal::ProjectToken(_) => Err(PersonDenial::NotAPerson),
        }
    }

    pub fn is_admin(&self) -> bool {
        self.account_role().and_then(AccountRole::may_administer).is_ok()
    }

    /// `attempt` is the event that the operation would record.
    pub fn require_admin(&self, attempt: &Event) -> Decided<()> {
        self.check(self.account_role().and_then(AccountRole::may_administer), attempt)
    }

    pub fn check(&self, verdict: Result<(), PersonDenial>, attempt: &Event) -> Decided<()> {
        verdict.map_err(|denial| self.refuse(denial, attempt.clone()))
    }

    /// The one project that the credential is good for.
    pub fn scope(&self) -> Option<Id> {
        self.agent().map(|agent| agent.project.id).or(self.credential.and_then(|credential| credential.project))
    }

    pub fn held_in(&self, project: &Project) -> PermissionSet {
        match self.principal {
            Principal::Agent(agent) if agent.project.id == project.id && agent.access.enabled => {
                agent.access.permissions.effective()
            }
            _ => self.as_person_in(project).held(),
        }
    }

    pub fn as_person_in(&self, project: &Project) -> PersonPermissions {
        match self.principal {
            Principal::Operator => PersonPermissions::new(Some(AccountRole::Owner), [], self.now),
            Principal::Person(person) if self.scope().is_none_or(|scope| scope == project.id) => {
                self.snapshot.held_by(person, project, self.now)
            }
            Principal::Person(_) | Principal::Agent(_) | Principal::ProjectToken(_) => {
                PersonPermissions::new(None, [], self.now)
            }
        }
    }

    pub fn holds(&self, project: &Project, permission: Permission) -> bool {
        self.held_in(project).contains(permission)
    }

    /// The project, if they hold `permission` in it. One that they can't read is not found.
    pub fn project(&self, slug: &str, permission: Permission) -> Decided<&'s Arc<Project>> {
        let project = self.snapshot.projects.find(slug).ok_or_else(|| no_such_project(slug))?;
        self.require(project, permission)?;
        Ok(project)
    }

    /// Every project in which they hold `permission`. An agent that lacks it is refused.
    pub fn projects_with(&self, permission: Permission) -> Decided<impl Iterator<Item = &'s Arc<Project>>> {
        self.agent().map(|agent| self.require(agent.project, permission)).transpose()?;
        Ok(self.snapshot.projects.iter().filter(move |project| self.holds(project, permission)))
    }

    /// Like `project` with `project.read`, but a project token finds its own too.
    pub fn own_project(&self, slug: &str) -> Decided<&'s Arc<Project>> {
        match (self.principal, self.snapshot.projects.find(slug)) {
            (Principal::ProjectToken(token), Some(project)) if token.project == Some(project.id) => Ok(project),
            _ => self.project(slug, Permission::Read),
        }
    }

    pub fn require(&self, project: &Project, permission: Permission) -> Decided<()> {
        self.require_for(project, permission, || format!("project:{}", project.slug))
    }

    /// `resource` is what the log says that it was for.
    pub fn require_for(
        &self,
        project: &Project,
        permission: Permission,
        resource: impl FnOnce() -> String,
    ) -> Decided<()> {
        let attempt =
            || self.attempt(project, permission.name(), if self.is_terse { String::new() } else { resource() });
        match self.principal {
            Principal::Agent(agent) if agent.project.id == project.id => {
                let attempt = attempt();
                self.require_active(project, agent.name, &attempt)?;
                agent
                    .access
                    .permissions
                    .decide(permission)
                    .map_err(|denial| self.refuse_agent(agent, denial, attempt.clone()))?;
                self.note(attempt);
                Ok(())
            }
            Principal::ProjectToken(token) if token.project == Some(project.id) => {
                Err(self.refuse_project_token(attempt()))
            }
            _ => self.as_person_in(project).decide(permission).map_err(|denial| self.refuse(denial, attempt())),
        }
    }

    pub fn attempt(&self, project: &Project, action: &'static str, resource: String) -> Event {
        if self.is_terse {
            Event::new(String::new(), action, resource)
        } else {
            self.event(action, resource).within(project)
        }
    }

    /// An agent's use of a connector or a secret. Its grant decides alone: the ceiling has no say.
    pub fn require_grant(&self, project: &Project, kind: GrantKind, name: &str) -> Decided<Agent<'s>> {
        let action = if kind == GrantKind::Secrets { "secret.use" } else { "connector.use" };
        let attempt = self.attempt(project, action, format!("{}:{}", kind.noun(), api::excerpt(name)));
        self.require(project, Permission::Read)?;
        let Some(agent) = self.agent() else {
            return Err(self.refuse_non_session(kind, attempt));
        };
        if !agent.access.reach(kind).covers(name) {
            return Err(self.refuse_unlisted(agent, kind, name, attempt));
        }
        self.note(attempt);
        Ok(agent)
    }

    /// The right to run an agent. A session also needs the permission for what it does with it.
    pub fn may_run(&self, project: &Project, agent: &str) -> Result<(), RunDenial> {
        let as_person = |person| self.snapshot.may_run(person, project, agent, self.now);
        match self.principal {
            _ if self.scope().is_some_and(|scope| scope != project.id) => Err(RunDenial::NotGranted),
            Principal::Operator => Err(RunDenial::NotGranted),
            Principal::Person(person) => as_person(person),
            Principal::Agent(own) => policy::session_may_run(own.name, agent, self.person_behind().map(as_person)),
            Principal::ProjectToken(token) => self.snapshot.token_may_run(token, project, agent, self.now),
        }
    }

    /// Also refuses an agent that isn't declared, or can't start.
    pub fn require_run(&self, project: &Project, agent: &str) -> Decided<()> {
        let attempt = self.require_right_to_run(project, agent)?;
        self.require_active(project, agent, &attempt)
    }

    /// Answers the attempt.
    pub fn require_right_to_run(&self, project: &Project, agent: &str) -> Decided<Event> {
        if !project.tip.manifest.agents.contains_key(agent) {
            return Err(crate::agents::unknown(project, agent, self.holds(project, Permission::AgentRead)).into());
        }
        let attempt = self.attempt(project, "agent.run", format!("agent:{agent}"));
        self.may_run(project, agent).map_err(|denial| self.refuse_run(agent, denial, attempt.clone()))?;
        Ok(attempt)
    }

    /// An agent may put another's power to its own use only if that one declares nothing beyond it. `by` is
    /// the permission under which it would.
    pub fn require_may_steer<'a>(
        &self,
        project: &Project,
        by: Permission,
        agents: impl IntoIterator<Item = (&'a str, &'a Declared)>,
    ) -> Decided<()> {
        self.check_as_writer(|writer| {
            let mut needed = BTreeSet::new();
            for (name, declared) in agents {
                let refuse = |lacking| self.refuse_steering(project, by, writer.name, name, &lacking);
                needed.extend(writer.may_steer(name, declared).map_err(refuse)?);
            }
            Ok(Vec::from_iter(needed))
        })
    }

    /// For an agent, calls `check` with what it held before its write. People are not bound. What the check
    /// answers that it relied on is recorded, so that it counts as used.
    pub fn check_as_writer(&self, check: impl FnOnce(Writer) -> Decided<Vec<Item>>) -> Decided<()> {
        /// More than a project has secrets and connectors.
        const MOST_RECORDED: usize = 2_500;
        let Some(Agent { project, name, access, .. }) = self.agent() else {
            return Ok(());
        };
        let blocked_from: Vec<_> =
            project.apps.values().filter(|app| app.blocked.contains(name)).map(|app| app.slug.as_str()).collect();
        for item in BTreeSet::from_iter(check(Writer { name, access, blocked_from: &blocked_from })?)
            .into_iter()
            .take(MOST_RECORDED)
        {
            self.note(self.attempt(project, Use::GIFT, item.address()));
        }
        Ok(())
    }
}
