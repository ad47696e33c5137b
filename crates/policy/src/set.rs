use crate::Permission;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::{fmt, ops};

/// A set of permissions, one bit each. It is stored and sent by name, never by bit.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct PermissionSet(u64);

impl PermissionSet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self::of(Permission::ALL);
    /// What a manifest can give an agent. It is also the Default agent ceiling.
    pub const GRANTABLE: Self = Self(Self::ALL.0 & !Self::of(&[Permission::CredentialsIssue]).0);

    pub const fn of(permissions: &[Permission]) -> Self {
        match permissions {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u8 | Self::of(rest).0),
        }
    }

    pub fn contains(self, permission: Permission) -> bool {
        self.0 & 1 << permission as u8 != 0
    }

    #[must_use]
    pub fn with(self, permission: Permission) -> Self {
        Self(self.0 | 1 << permission as u8)
    }

    #[must_use]
    pub fn without(self, permission: Permission) -> Self {
        self - Self::NONE.with(permission)
    }

    /// Adds what the members include: `backend.write` includes `backend.read`, and that is all.
    #[inline]
    #[must_use]
    pub fn with_included(self) -> Self {
        if self.contains(Permission::BackendWrite) { self.with(Permission::BackendRead) } else { self }
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// In the order of the catalogue.
    pub fn iter(self) -> impl Iterator<Item = Permission> {
        Permission::ALL.iter().copied().filter(move |permission| self.contains(*permission))
    }

    pub fn high_risk(self) -> Self {
        self.iter().filter(|permission| permission.is_high_risk()).collect()
    }

    pub fn names(self) -> Vec<String> {
        self.iter().map(|permission| permission.name().to_owned()).collect()
    }
}

impl ops::BitOr for PermissionSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl ops::BitAnd for PermissionSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl ops::Sub for PermissionSet {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromIterator<Permission> for PermissionSet {
    fn from_iter<I: IntoIterator<Item = Permission>>(permissions: I) -> Self {
        permissions.into_iter().fold(Self::NONE, Self::with)
    }
}

impl fmt::Debug for PermissionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl Serialize for PermissionSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for PermissionSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::<Permission>::deserialize(deserializer)?.into_iter().collect())
    }
}

#[cfg(feature = "openapi")]
impl utoipa::PartialSchema for PermissionSet {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        use utoipa::openapi::{ObjectBuilder, Type};
        let name = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(Self::ALL.names()));
        utoipa::openapi::ArrayBuilder::new().items(name).into()
    }
}

#[cfg(feature = "openapi")]
impl utoipa::ToSchema for PermissionSet {}
