//! Someone whose right to give access expires can't give themselves anything for longer.

use crate::audit::Event;
use crate::door::{Acting, Decided, Failure, Principal};
use crate::snapshot::{Id, Person, Project, Snapshot, Time, timestamp};
use api::Code;
use manifest::Manifest;
use policy::Permission;

impl<'s> Acting<'s> {
    /// The person who uses `permission` here, by themselves or through an agent, and when they no longer can.
    /// `None` if that never ends.
    pub fn end_of_right(&self, project: &Project, permission: Permission) -> Option<(&'s Person, Time)> {
        let snapshot = self.snapshot;
        let (person, through_agent) = match self.principal {
            Principal::Person(person) => (person, Time::MIN),
            Principal::Agent(agent) => {
                let session = agent.session?;
                let person = session.sponsor.or_else(|| snapshot.credentials.get(session.source?)?.person)?;
                let person = &**snapshot.people.get(person)?;
                (person, snapshot.runs_until(person, project, agent.name))
            }
            Principal::Operator | Principal::ProjectToken(_) => return None,
        };
        // Their own right comes first, since with it they may have given the agent its permission.
        let own = snapshot.holds_until(person, project, permission);
        let end = if own > self.now { own } else { own.max(through_agent) };
        (end != Time::MAX).then_some((person, end))
    }

    /// `subject` is the person or group that is given something under `permission`, until `expires_at`.
    pub fn require_no_longer(
        &self,
        project: &Project,
        permission: Permission,
        subject: Id,
        expires_at: Option<Time>,
    ) -> Decided<()> {
        let Some((person, end)) = self.end_of_right(project, permission) else { return Ok(()) };
        let is_their_own = person.subjects().any(|id| *id == subject);
        if !is_their_own || expires_at.is_some_and(|expiry| expiry <= end) {
            return Ok(());
        }
        let whom = self.snapshot.subject(subject).map(|subject| subject.who()).unwrap_or_default();
        let attempt = self.attempt(project, permission.name(), whom);
        let gift = "themselves, or a group of theirs, anything for longer";
        Err(self.refuse_for_longer(person, permission, end, gift, attempt))
    }

    /// Otherwise an agent that they go on running could give them their role back.
    pub fn require_no_lasting_manager(&self, project: &Project, after: &Manifest) -> Decided<()> {
        let Some((person, end)) = self.end_of_right(project, Permission::AgentWrite) else { return Ok(()) };
        let manages = |manifest: &Manifest, name: &String| {
            let agent = manifest.agents.get(name).filter(|agent| agent.enabled);
            agent.is_some_and(|agent| agent.access(None).permissions.effective().contains(Permission::MembersManage))
        };
        let mut gainers =
            project.runners.keys().filter(|name| manages(after, name) && !manages(&project.tip.manifest, name));
        let Some(name) = gainers.find(|name| self.snapshot.runs_until(person, project, name) > end) else {
            return Ok(());
        };
        let attempt = self.attempt(project, Permission::AgentWrite.name(), format!("agent:{name}"));
        let gift = format!("`{}` to `{name}`, which they may run for longer", Permission::MembersManage);
        Err(self.refuse_for_longer(person, Permission::AgentWrite, end, &gift, attempt))
    }

    fn refuse_for_longer(
        &self,
        person: &Person,
        permission: Permission,
        end: Time,
        gift: &str,
        attempt: Event,
    ) -> Failure {
        let end = timestamp(end).strftime("%Y-%m-%d %H:%M UTC");
        self.forbid(
            Code::ProjectRoleInsufficient,
            format_args!("{} can use `{permission}` only until {end}, and so can't give {gift}.", person.email),
            "Let the grant expire by then, or have someone else make the change.",
            attempt,
        )
    }
}

impl Snapshot {
    fn holds_until(&self, person: &Person, project: &Project, permission: Permission) -> Time {
        policy::held_until(person.role, self.memberships(person, project), permission)
    }

    fn runs_until(&self, person: &Person, project: &Project, agent: &str) -> Time {
        let grants = person.subjects().filter_map(|id| project.runners.get(agent)?.get(id).copied());
        policy::last_expiry(grants).min(self.holds_until(person, project, Permission::SessionStart))
    }
}
