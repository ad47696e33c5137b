//! What an agent may do: (declared ∩ ceiling) − human-only + `project.read`.

use crate::{Check, Denial, Outcome, Permission, PermissionSet, Trail};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentDenial {
    HumanOnly,
    NotDeclared { also_outside_ceiling: bool },
    OutsideCeiling,
}

/// The two layers that decide for one agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AgentPermissions {
    declared: PermissionSet,
    ceiling: PermissionSet,
}

impl AgentPermissions {
    /// `ceiling` is the role that caps the agent. Without one the Default agent ceiling applies.
    #[inline]
    pub fn new(declared: PermissionSet, ceiling: Option<PermissionSet>) -> Self {
        let declared = declared.with_included() & PermissionSet::GRANTABLE;
        Self { declared, ceiling: PermissionSet::NONE }.under(ceiling)
    }

    /// With this ceiling in place of its own.
    #[inline]
    #[must_use]
    pub fn under(self, ceiling: Option<PermissionSet>) -> Self {
        Self { ceiling: ceiling.unwrap_or(PermissionSet::GRANTABLE).with_included(), ..self }
    }

    pub fn effective(self) -> PermissionSet {
        (self.declared & self.ceiling).with(Permission::Read)
    }

    /// Declared, but cut off by the ceiling.
    pub fn blocked(self) -> PermissionSet {
        self.declared - self.effective()
    }

    /// For a preview, which has no principal to ask `decide` about.
    pub fn decide(self, permission: Permission) -> Result<(), AgentDenial> {
        match self.check(permission, &mut Trail::without_reasons()) {
            Ok(()) => Ok(()),
            Err(Denial::AgentLacks(_, denial)) => Err(denial),
            Err(_) => Err(AgentDenial::HumanOnly),
        }
    }

    #[inline]
    pub(crate) fn check(self, permission: Permission, trail: &mut Trail) -> Outcome {
        let lacks = |denial| Denial::AgentLacks(permission, denial);
        if permission == Permission::Read {
            return trail.pass(Check::AlwaysHeld);
        }
        if permission.is_human_only() {
            return trail.stop(Check::HumanOnly, lacks(AgentDenial::HumanOnly));
        }
        let is_within_ceiling = self.ceiling.contains(permission);
        let not_declared = lacks(AgentDenial::NotDeclared { also_outside_ceiling: !is_within_ceiling });
        trail.require(Check::ManifestDeclares(permission), self.declared.contains(permission), not_declared)?;
        trail.require(Check::CeilingIncludes(permission), is_within_ceiling, lacks(AgentDenial::OutsideCeiling))
    }
}
