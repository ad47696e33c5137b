use crate::Permission::*;
use crate::PermissionSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltInRole {
    pub key: &'static str,
    pub name: &'static str,
    pub permissions: PermissionSet,
}

impl BuiltInRole {
    pub const MEMBER: Self = Self {
        key: "member",
        name: "Member",
        permissions: PermissionSet::of(&[
            Read,
            MembersRead,
            AgentRead,
            SessionRead,
            SessionStart,
            SessionStop,
            TriggerRead,
            TriggerFire,
            FileRead,
            GitopsRead,
            ReviewRead,
            ReviewSubmit,
            ConnectorRead,
            AppRead,
            BackendRead,
        ]),
    };
    pub const MANAGER: Self = Self { key: "manager", name: "Manager", permissions: PermissionSet::ALL };
    pub const ALL: [Self; 2] = [Self::MEMBER, Self::MANAGER];
}

/// A custom role as it is saved: what was picked, and what that is useless without.
pub fn complete_custom_role(picked: PermissionSet) -> PermissionSet {
    let brought_along = picked.iter().map(|permission| match permission {
        AppRead => PermissionSet::of(&[BackendRead]),
        AppWrite => PermissionSet::of(&[BackendWrite]),
        GitopsMerge => PermissionSet::of(&[AgentWrite, TriggerCreate, TriggerUpdate, TriggerDelete]),
        _ => PermissionSet::NONE,
    });
    brought_along.fold(picked.with(Read), |role, more| role | more).with_included()
}
