//! What a manifest declares for an agent.

use crate::{Names, Permission, PermissionSet};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::borrow::Cow;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum GrantKind {
    Permissions,
    Connectors,
    Secrets,
    Apps,
    /// It grants nothing. Among gains and losses, it stands for making those calls without asking.
    AskFirst,
}

impl GrantKind {
    pub const ALL: [Self; 5] = [Self::Permissions, Self::Connectors, Self::Secrets, Self::Apps, Self::AskFirst];

    pub const OF_NAMES: [Self; 3] = [Self::Connectors, Self::Secrets, Self::Apps];

    /// One entry of this grant, as a sentence names it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Permissions => "permission",
            Self::Connectors => "connector",
            Self::Secrets => "secret",
            Self::Apps => "App",
            Self::AskFirst => "approval",
        }
    }

    /// Whether its entries may name a tool or a route.
    pub fn is_of_calls(self) -> bool {
        matches!(self, Self::Connectors | Self::AskFirst)
    }
}

/// Everything, or a list of names. Nothing is the empty list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Grant {
    All,
    Only(Names),
}

impl Grant {
    pub const NONE: Self = Self::Only(Names::NONE);
    /// In a list, this entry makes the grant everything.
    pub const WILDCARD: &str = "*";

    pub fn nothing() -> &'static Self {
        static NOTHING: Grant = Grant::NONE;
        &NOTHING
    }

    pub fn only(names: Vec<String>) -> Self {
        Self::Only(names.into())
    }

    /// Reads the words that may stand for a whole grant.
    pub fn from_word(word: &str) -> Option<Self> {
        if word == Self::WILDCARD || word.eq_ignore_ascii_case("all") {
            Some(Self::All)
        } else {
            word.eq_ignore_ascii_case("none").then_some(Self::NONE)
        }
    }

    /// Whether it has this name, or for a connector any part of it.
    pub fn mentions(&self, name: &str) -> bool {
        self.parts_of(name).next().is_some()
    }

    pub fn common_names<'g>(&'g self, other: &'g Self) -> Cow<'g, Self> {
        match (self, other) {
            (grant, Self::All) | (Self::All, grant) => Cow::Borrowed(grant),
            (Self::Only(names), _) => {
                Cow::Owned(Self::Only(names.iter().filter(|name| other.covers(name)).cloned().collect()))
            }
        }
    }

    pub fn covers(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.has(name),
        }
    }

    /// The names that are listed. Everything lists none.
    pub fn listed(&self) -> &[String] {
        match self {
            Self::All => &[],
            Self::Only(names) => names,
        }
    }

    /// Makes in this grant the edit that turned `base` into `edited`. What others have changed since `base` stays.
    #[must_use]
    pub fn with_edit(&self, base: &Self, edited: &Self) -> Self {
        let names = |grant: &Self, keep: &dyn Fn(&str) -> bool| -> Vec<String> {
            grant.listed().iter().filter(|name| keep(name)).cloned().collect()
        };
        let is_unticked = |name: &str| base.covers(name) && !edited.covers(name);
        match (self, base, edited) {
            _ if self == base => edited.clone(),
            (_, Self::All, Self::All) => self.clone(),
            (_, _, Self::All) => Self::All,
            // Everything but some names can't be written, so the narrower list stands.
            (Self::All, ..) if base.listed().iter().any(|name| is_unticked(name)) => edited.clone(),
            (Self::All, ..) => Self::All,
            (Self::Only(_), ..) => {
                let kept = names(self, &|name| !is_unticked(name));
                let ticked = names(edited, &|name| !base.covers(name) && !self.covers(name));
                Self::only([kept, ticked].concat())
            }
        }
    }

    /// This grant read as permissions. Entries that can't be granted are left out.
    pub fn as_permissions(&self) -> PermissionSet {
        match self {
            Self::All => PermissionSet::GRANTABLE,
            Self::Only(names) => {
                names.iter().filter_map(|name| Permission::parse(name)).collect::<PermissionSet>()
                    & PermissionSet::GRANTABLE
            }
        }
    }
}

impl Default for Grant {
    fn default() -> Self {
        Self::NONE
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::All => f.write_str("all"),
            Self::Only(names) if names.is_empty() => f.write_str("none"),
            Self::Only(names) => f.write_str(&names.join(", ")),
        }
    }
}

/// An agent's four grants, and which of its calls ask first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Declared {
    pub permissions: Grant,
    pub connectors: Grant,
    pub secrets: Grant,
    pub apps: Grant,
    #[serde(default)]
    pub ask_first: Grant,
}

impl Declared {
    pub fn grant(&self, kind: GrantKind) -> &Grant {
        match kind {
            GrantKind::Permissions => &self.permissions,
            GrantKind::Connectors => &self.connectors,
            GrantKind::Secrets => &self.secrets,
            GrantKind::Apps => &self.apps,
            GrantKind::AskFirst => &self.ask_first,
        }
    }

    pub fn calls(&self) -> crate::Calls<'_> {
        crate::Calls::new(&self.connectors, &self.ask_first)
    }
}

impl Serialize for Grant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::All => serializer.serialize_str("all"),
            Self::Only(names) => names.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Grant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct WordOrList;

        impl<'de> de::Visitor<'de> for WordOrList {
            type Value = Grant;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("\"all\", \"none\" or a list of names")
            }

            fn visit_str<E: de::Error>(self, word: &str) -> Result<Grant, E> {
                Grant::from_word(word).ok_or_else(|| E::invalid_value(de::Unexpected::Str(word), &self))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, names: A) -> Result<Grant, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(names)).map(Grant::only)
            }
        }

        deserializer.deserialize_any(WordOrList)
    }
}

#[cfg(feature = "openapi")]
impl utoipa::PartialSchema for Grant {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        use utoipa::openapi::{ObjectBuilder, OneOfBuilder, Type};
        let word = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(["all", "none"]));
        OneOfBuilder::new().item(word).item(Vec::<String>::schema()).into()
    }
}

#[cfg(feature = "openapi")]
impl utoipa::ToSchema for Grant {}
