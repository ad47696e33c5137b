use crate::{CredentialId, GrantKind, Id, Item, Permission, SessionId};
use std::fmt;

/// A resource by name alone, within its project if it has one. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ResourceName {
    Account,
    /// By email.
    User(String),
    Group(String),
    Role(String),
    Token(CredentialId),
    Project(String),
    Agent(String),
    App(String),
    Connector(String),
    Secret(String),
    Backend(String),
    Trigger(String),
    Session(SessionId),
    ChangeRequest(i64),
    File(String),
    /// A whole ref name, such as `refs/heads/main`.
    Ref(String),
    /// One that an agent gave to another.
    Permission(Permission),
    /// Whatever else a caller of the decision API named.
    Other(String),
}

impl ResourceName {
    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Self {
        let known = || {
            let Some((kind, name)) = text.split_once(':') else {
                return (text == "account").then_some(Self::Account).or(Permission::parse(text).map(Self::Permission));
            };
            Some(match kind {
                "user" => Self::User(name.into()),
                "group" => Self::Group(name.into()),
                "role" => Self::Role(name.into()),
                "token" => Self::Token(CredentialId::from_public(name).filter(|id| id.public() == name)?),
                "project" => Self::Project(name.into()),
                "agent" => Self::Agent(name.into()),
                "app" => Self::App(name.into()),
                "connector" => Self::Connector(name.into()),
                "secret" => Self::Secret(name.into()),
                "backend" => Self::Backend(name.into()),
                "trigger" => Self::Trigger(name.into()),
                "session" => Self::Session(SessionId::from_public(name).filter(|id| id.public() == name)?),
                "change_request" => Self::ChangeRequest(name.parse().ok().filter(|n: &i64| n.to_string() == name)?),
                "file" => Self::File(name.into()),
                "ref" => Self::Ref(name.into()),
                _ => return None,
            })
        };
        known().unwrap_or_else(|| Self::Other(text.into()))
    }

    /// The entry of an agent's grants that names it.
    pub fn item(&self) -> Option<Item> {
        let (kind, name) = match self {
            Self::Permission(permission) => return Some((*permission).into()),
            Self::App(slug) => (GrantKind::Apps, slug),
            Self::Connector(slug) => (GrantKind::Connectors, slug),
            Self::Secret(name) => (GrantKind::Secrets, name),
            _ => return None,
        };
        (!name.is_empty()).then(|| Item::new(kind, name))
    }

    pub fn email(&self) -> Option<&str> {
        if let Self::User(email) = self { Some(email) } else { None }
    }

    pub fn agent(&self) -> Option<&str> {
        if let Self::Agent(name) = self { Some(name) } else { None }
    }
}

impl From<Item> for ResourceName {
    fn from(item: Item) -> Self {
        match item.kind {
            GrantKind::Permissions => item.permission().map_or(Self::Other(item.name), Self::Permission),
            GrantKind::Connectors | GrantKind::AskFirst => Self::Connector(item.name),
            GrantKind::Secrets => Self::Secret(item.name),
            GrantKind::Apps => Self::App(item.name),
        }
    }
}

impl fmt::Display for ResourceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account => f.write_str("account"),
            Self::User(email) => write!(f, "user:{email}"),
            Self::Group(name) => write!(f, "group:{name}"),
            Self::Role(key) => write!(f, "role:{key}"),
            Self::Token(id) => write!(f, "token:{}", id.public()),
            Self::Project(slug) => write!(f, "project:{slug}"),
            Self::Agent(name) => write!(f, "agent:{name}"),
            Self::App(slug) => write!(f, "app:{slug}"),
            Self::Connector(slug) => write!(f, "connector:{slug}"),
            Self::Secret(name) => write!(f, "secret:{name}"),
            Self::Backend(name) => write!(f, "backend:{name}"),
            Self::Trigger(slug) => write!(f, "trigger:{slug}"),
            Self::Session(id) => write!(f, "session:{}", id.public()),
            Self::ChangeRequest(number) => write!(f, "change_request:{number}"),
            Self::File(path) => write!(f, "file:{path}"),
            Self::Ref(name) => write!(f, "ref:{name}"),
            Self::Permission(permission) => f.write_str(permission.name()),
            Self::Other(text) => f.write_str(text),
        }
    }
}

impl serde::Serialize for ResourceName {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
