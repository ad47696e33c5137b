//! What a person may do, in the account and in a project.

use crate::{BuiltInRole, Check, Denial, Outcome, Permission, PermissionSet, Time, Trail, is_current, last_expiry};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum AccountRole {
    Owner,
    Admin,
    Member,
}

impl AccountRole {
    pub const ALL: [Self; 3] = [Self::Owner, Self::Admin, Self::Member];

    pub fn key(self) -> &'static str {
        match self {
            Self::Owner => "owner",
            Self::Admin => "admin",
            Self::Member => "member",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Owner => "Owner",
            Self::Admin => "Admin",
            Self::Member => "Member",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Owner => "Also makes and unmakes owners",
            Self::Admin => "Manages people, roles, ceilings and every project",
            Self::Member => "Only what their project roles allow",
        }
    }

    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|role| role.key() == key)
    }

    /// Owners are admins too.
    pub fn is_admin(self) -> bool {
        match self {
            Self::Owner | Self::Admin => true,
            Self::Member => false,
        }
    }

    /// Changing a person who has the role `from` and will have the role `to`.
    pub fn may_change_person(self, from: Self, to: Self) -> Result<(), Denial> {
        match self {
            Self::Member => Err(Denial::AdminsOnly),
            Self::Admin if [from, to].contains(&Self::Owner) => Err(Denial::OwnersOnly),
            Self::Admin | Self::Owner => Ok(()),
        }
    }
}

/// A role in a project, held directly or through a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Membership {
    pub role: PermissionSet,
    pub expires_at: Option<Time>,
}

impl Membership {
    /// Whether it gives anything that `other` doesn't, or for longer.
    pub fn goes_beyond(self, other: Self) -> bool {
        !(self.role - other.role).is_empty() || last_expiry([self.expires_at]) > last_expiry([other.expires_at])
    }

    pub fn includes(self, permission: Permission) -> bool {
        self.role.with_included().contains(permission)
    }

    pub fn is_current(self, now: Time) -> bool {
        is_current(self.expires_at, now)
    }
}

/// What one person holds in one project at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PersonPermissions {
    by_role: PermissionSet,
    is_active: bool,
}

impl PersonPermissions {
    /// `account_role` is `None` for someone who has no account.
    pub fn new(
        account_role: Option<AccountRole>,
        memberships: impl IntoIterator<Item = Membership>,
        now: Time,
    ) -> Self {
        let by_role = match account_role {
            None => PermissionSet::NONE,
            Some(role) if role.is_admin() => BuiltInRole::MANAGER.permissions,
            Some(_) => {
                let current = memberships.into_iter().filter(|membership| membership.is_current(now));
                current.fold(PermissionSet::NONE, |held, membership| held | membership.role).with_included()
            }
        };
        Self { by_role, is_active: true }
    }

    /// They keep their roles, and can use none.
    pub(crate) fn deactivated(self) -> Self {
        Self { is_active: false, ..self }
    }

    pub fn held(self) -> PermissionSet {
        if self.is_active { self.by_role } else { PermissionSet::NONE }
    }

    pub fn has(self, permission: Permission) -> bool {
        self.check(permission, Denial::NoAccess(permission), &mut Trail::without_reasons()).is_ok()
    }

    /// `outsider` is the denial for someone who can't even read the project.
    #[inline]
    pub(crate) fn check(self, permission: Permission, outsider: Denial, trail: &mut Trail) -> Outcome {
        trail.require_quietly(Check::PersonState, self.is_active, outsider)?;
        let outcome = match (self.by_role.contains(Permission::Read), self.by_role.contains(permission)) {
            (true, true) => Ok(()),
            (true, false) => Err(Denial::RoleLacks(permission)),
            (false, _) => Err(outsider),
        };
        trail.report(Check::ProjectRole(permission), outcome)
    }

    /// `grants` are the expiries of the grants to run an agent that name this person or one of their groups.
    pub fn may_run(self, grants: impl IntoIterator<Item = Option<Time>>, now: Time) -> Result<(), Denial> {
        if !grants.into_iter().any(|expires_at| is_current(expires_at, now)) {
            return Err(Denial::NotGrantedToRun);
        }
        if self.has(Permission::SessionStart) { Ok(()) } else { Err(Denial::CannotStartSessions) }
    }
}
