//! What an agent may do: (declared ∩ ceiling) − human-only + `project.read`.

use crate::{Permission, PermissionSet};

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
    pub fn new(declared: PermissionSet, ceiling: Option<PermissionSet>) -> Self {
        Self {
            declared: declared.with_included() & PermissionSet::GRANTABLE,
            ceiling: ceiling.unwrap_or(PermissionSet::GRANTABLE).with_included(),
        }
    }

    pub fn effective(self) -> PermissionSet {
        (self.declared & self.ceiling).with(Permission::Read)
    }

    /// Declared, but cut off by the ceiling.
    pub fn blocked(self) -> PermissionSet {
        self.declared - self.effective()
    }

    pub fn decide(self, permission: Permission) -> Result<(), AgentDenial> {
        if self.effective().contains(permission) {
            Ok(())
        } else if permission.is_human_only() {
            Err(AgentDenial::HumanOnly)
        } else if self.declared.contains(permission) {
            Err(AgentDenial::OutsideCeiling)
        } else {
            Err(AgentDenial::NotDeclared { also_outside_ceiling: !self.ceiling.contains(permission) })
        }
    }
}
