//! What secrets and connectors have in common: each is the project's or one person's own.

use crate::kernel::door::{Acting, Decided};
use crate::kernel::snapshot::Project;
use crate::{Caller, Replaces, Result};
use api::{Code, Problem};
use policy::Account;
use policy::{GrantKind, OwnerId, Permission, ResourceName};

const MAX_VALUE_BYTES: usize = 64 << 10;
/// Each is kept in memory, and a session may receive them all.
const MOST_PER_OWNER: usize = 1_000;
const MOST_BYTES_PER_OWNER: usize = 4 << 20;

/// Which of a project's secrets or connectors a request is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ownership {
    Shared,
    /// The caller's own.
    Personal,
}

impl Ownership {
    pub fn from_personal(personal: bool) -> Self {
        if personal { Self::Personal } else { Self::Shared }
    }

    /// The project and the owner. Shared ones take `permission`, and one's own only a role in the project.
    pub(super) fn authorize<'s>(
        self,
        acting: &Acting<'s>,
        slug: &str,
        permission: Permission,
        resource: ResourceName,
    ) -> Decided<(&'s Project, OwnerId)> {
        let project = acting.project(slug, Permission::Read)?;
        match self {
            Self::Personal => Ok((project, acting.person()?.id.into())),
            Self::Shared => acting.require_for(project, permission, resource).map(|()| (&**project, OwnerId::PROJECT)),
        }
    }
}

pub fn granted_to(acting: &Acting, project: &Project, kind: GrantKind, name: &str) -> Vec<String> {
    let agents = project.tip.manifest.agents.iter().filter(|_| acting.holds(project, Permission::AgentRead));
    let reaches = |agent: &str| {
        acting.snapshot.access(project, agent).is_some_and(|access| access.reaches(&policy::Item::new(kind, name)))
    };
    agents
        .filter(|(named, agent)| agent.declared.grant(kind).mentions(name) && reaches(named))
        .map(|(name, _)| name.clone())
        .collect()
}

/// `held` has the name and size of each of one owner's secrets, or connectors. One that doesn't grow always fits.
pub fn check_room<'p>(
    nouns: &str,
    held: impl Iterator<Item = (&'p String, usize)>,
    name: &str,
    size: usize,
) -> Result<()> {
    let (same, others): (Vec<_>, Vec<_>) = held.partition(|(held, _)| *held == name);
    let grows = same.iter().all(|(_, old_size)| size > *old_size);
    let bytes = size + others.iter().map(|(_, size)| size).sum::<usize>();
    if grows && (others.len() >= MOST_PER_OWNER || bytes > MOST_BYTES_PER_OWNER) {
        return Err(Code::TooLarge.because(format!(
            "A project, or a person in it, has at most {MOST_PER_OWNER} {nouns}, of {} MB together.",
            MOST_BYTES_PER_OWNER >> 20
        )));
    }
    Ok(())
}

pub fn check_value(field: &str, value: &str) -> Result<()> {
    match value {
        "" => Err(Problem::bad_field(field, "It can't be empty.")),
        _ if value.len() > MAX_VALUE_BYTES => {
            Err(Code::TooLarge.because(format!("It can be at most {} kB.", MAX_VALUE_BYTES >> 10)).at(field))
        }
        _ if value.contains('\0') => Err(Problem::bad_field(field, "It can't hold a NUL character.")),
        _ => Ok(()),
    }
}

/// `field` is the input that holds `name`.
pub fn require_may_replace(caller: &Caller, exists: bool, field: &str, name: &str) -> Result<()> {
    if exists && caller.precondition.replaces == Replaces::Nothing {
        return Err(Code::AlreadyExists
            .because(format!("`{name}` exists already. Pick another name, or change that one from the list."))
            .at(field));
    }
    Ok(())
}

/// Those of `agents` that are switched off or suspended.
pub fn inactive(acting: &Acting, project: &Project, agents: &[String]) -> Vec<String> {
    let is_inactive = |name: &&String| acting.snapshot.access(project, name).is_some_and(|access| !access.enabled);
    agents.iter().filter(is_inactive).cloned().collect()
}
