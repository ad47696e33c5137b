//! Someone whose right to give access expires can't give themselves anything for longer.

use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Decided, Failure};
use crate::kernel::snapshot::{Project, Subject, timestamp};
use api::Code;
use manifest::Manifest;
use policy::{Permission, Person, ResourceName, SubjectId, Time};

impl<'s> Acting<'s> {
    /// The person who uses `permission` here, and when they no longer can. `None` if that never ends.
    pub fn end_of_right(&self, project: &Project, permission: Permission) -> Option<(&'s Person, Time)> {
        self.facts().end_of_right(self.principal, project, permission)
    }

    /// `subject` is the person or group that is given something under `permission`, until `expires_at`.
    pub fn require_no_longer(
        &self,
        project: &Project,
        permission: Permission,
        subject: SubjectId,
        expires_at: Option<Time>,
    ) -> Decided<()> {
        let Some((person, end)) = self.end_of_right(project, permission) else { return Ok(()) };
        let is_their_own = person.subjects().any(|id| id == subject);
        if !is_their_own || expires_at.is_some_and(|expiry| expiry <= end) {
            return Ok(());
        }
        let whom = self.snapshot.subject(subject).map_or(ResourceName::Account, Subject::resource_name);
        let attempt = self.attempt(project, permission, whom);
        let given = "themselves, or a group of theirs, anything for longer";
        Err(self.refuse_for_longer(person, permission, end, given, attempt))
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
        let Some(name) = gainers.find(|name| self.facts().runs_until(person, project, name) > end) else {
            return Ok(());
        };
        let attempt = self.attempt(project, Permission::AgentWrite, ResourceName::Agent(name.into()));
        let given = format!("`{}` to `{name}`, which they may run for longer", Permission::MembersManage);
        Err(self.refuse_for_longer(person, Permission::AgentWrite, end, &given, attempt))
    }

    fn refuse_for_longer(
        &self,
        person: &Person,
        permission: Permission,
        end: Time,
        given: &str,
        attempt: Event,
    ) -> Failure {
        let end = timestamp(end).strftime("%Y-%m-%d %H:%M UTC");
        self.forbid(
            Code::ProjectRoleInsufficient,
            &format!("{} can use `{permission}` only until {end}, and so can't give {given}.", person.email),
            "Let the grant expire by then, or have someone else make the change.",
            attempt,
        )
    }
}
