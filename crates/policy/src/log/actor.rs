use crate::{CredentialId, Id};
use std::fmt;

/// A principal by name alone. It outlasts the person, agent or token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor {
    Anonymous,
    Operator,
    /// By email.
    User(String),
    Agent(String),
    /// It is named with its own project, so that it can't pass for an agent of the one where it acted.
    AgentFromElsewhere {
        project: String,
        name: String,
    },
    ProjectToken(CredentialId),
}

impl Actor {
    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        Some(match text.split_once(':') {
            None if text == "anonymous" => Self::Anonymous,
            None if text == "operator" => Self::Operator,
            Some(("user", email)) => Self::User(email.into()),
            Some(("token", id)) => Self::ProjectToken(CredentialId::from_public(id)?),
            Some(("agent", name)) => match name.split_once('/') {
                Some((project, name)) => Self::AgentFromElsewhere { project: project.into(), name: name.into() },
                None => Self::Agent(name.into()),
            },
            _ => return None,
        })
    }

    /// A stored actor as people read it: a person by their email alone, and anyone else as the log has them.
    pub fn short(text: &str) -> String {
        match Self::parse(text) {
            Some(Self::User(email)) => email,
            _ => text.into(),
        }
    }

    pub fn email(&self) -> Option<&str> {
        if let Self::User(email) = self { Some(email) } else { None }
    }

    pub fn agent(&self) -> Option<&str> {
        if let Self::Agent(name) = self { Some(name) } else { None }
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Anonymous => f.write_str("anonymous"),
            Self::Operator => f.write_str("operator"),
            Self::User(email) => write!(f, "user:{email}"),
            Self::Agent(name) => write!(f, "agent:{name}"),
            Self::AgentFromElsewhere { project, name } => write!(f, "agent:{project}/{name}"),
            Self::ProjectToken(id) => write!(f, "token:{}", id.public()),
        }
    }
}

impl serde::Serialize for Actor {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What set a session or an event off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initiator {
    Human,
    /// A trigger, the clock, or any other program.
    Trigger,
    Channel,
}

impl Initiator {
    pub fn parse(key: &str) -> Option<Self> {
        [Self::Human, Self::Trigger, Self::Channel].into_iter().find(|initiator| initiator.key() == key)
    }

    pub fn key(self) -> &'static str {
        match self {
            Self::Human => "human",
            Self::Trigger => "trigger",
            Self::Channel => "channel",
        }
    }
}
