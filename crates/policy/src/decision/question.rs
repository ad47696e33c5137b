//! The three parts of a question: who, does what, to which thing.

use crate::{
    Access, Account, AccountRole, Actor, App, AppId, Credential, CredentialKind, Facts, Permission, Person,
    ProjectFacts, ProjectId, Session,
};

/// Who acts. No `match` on this has a wildcard arm, so a new kind must be decided everywhere.
pub enum Principal<'a, P> {
    /// Someone without a valid credential.
    Stranger {
        knows_password_of: Option<AppId>,
    },
    /// Whoever runs `beeuni admin`. They have the store itself.
    Operator,
    /// `credential` is the sign-in or token that they presented. It is `None` when someone else asks about them.
    Person {
        person: &'a Person,
        credential: Option<&'a Credential>,
    },
    Agent(Agent<'a, P>),
    ProjectToken(&'a Credential),
}

/// An agent acts as itself: nothing that it holds comes from whoever started it.
pub struct Agent<'a, P> {
    pub project: &'a P,
    pub name: &'a str,
    pub access: Access<'a>,
    /// `None` when someone else asks about the agent as such.
    pub session: Option<&'a Session>,
}

/// Each comment names the resources that the action applies to. On any other it is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// The account: managing people, groups, roles, projects and ceilings.
    Administer,
    /// The account: changing a person who has the role `from` and will have the role `to`.
    ChangePerson { from: AccountRole, to: AccountRole },
    /// The account: changing one's own name.
    ChangeSelf,
    /// The account: listing, making and revoking one's own tokens.
    ManageTokens,
    /// The account.
    ReadRoles,
    /// The account: asking the decision API about others.
    AskDecisions,
    /// A person: seeing all their access. A session: learning that it exists.
    See,
    /// A personal token.
    Revoke,
    /// A project, its Apps or one of its sessions: acting under a permission.
    Under(Permission),
    /// An App: passing its gate.
    Open,
    /// An App: changing its mode, people, blocks or owner.
    Manage,
    /// A connector or a secret.
    Use,
    /// An agent: starting a session of it. That is `project.session.start` and `Run`.
    Start,
    /// An agent: putting it to work in any way, as by a prompt or a trigger.
    Run,
    /// An agent: like `Run`, but it may be switched off or suspended for now.
    RunEvenIfInactive,
    /// An agent: taking up a run that a trigger has queued.
    ClaimRun,
    /// An agent: connecting as the runtime of its blueprint.
    ConnectRuntime,
    /// A session.
    Renew,
    /// A session: reading the prompts that came after it stopped acting for its creator.
    ReadPromptsAfterHandover,
    /// A change request.
    Close,
}

/// What is acted on.
pub enum Resource<'a, P> {
    Account,
    Person(&'a Person),
    Token(&'a Credential),
    Project(&'a P),
    /// A project's Apps as a whole, which can be switched off.
    Apps(&'a P),
    App(&'a P, &'a App),
    Agent(&'a P, &'a str),
    Connector(&'a P, &'a str, crate::Call<'a>),
    Secret(&'a P, &'a str),
    Session(&'a P, &'a Session),
    ChangeRequest {
        project: &'a P,
        number: i64,
        author: &'a Actor,
    },
}

/// They hold only references to `P`. A derive would ask that `P` itself be `Copy`.
macro_rules! copy_whatever_the_project {
    ($($name:ident),*) => {$(
        impl<P> Copy for $name<'_, P> {}

        impl<P> Clone for $name<'_, P> {
            fn clone(&self) -> Self {
                *self
            }
        }
    )*};
}

copy_whatever_the_project!(Principal, Agent, Resource);

impl<'a, P: ProjectFacts> Principal<'a, P> {
    pub const STRANGER: Self = Self::Stranger { knows_password_of: None };

    /// A person whom someone else asks about.
    pub fn of_person(person: &'a Person) -> Self {
        Self::Person { person, credential: None }
    }

    pub fn person(self) -> Option<&'a Person> {
        match self {
            Self::Person { person, .. } => Some(person),
            Self::Stranger { .. } | Self::Operator | Self::Agent(_) | Self::ProjectToken(_) => None,
        }
    }

    pub fn agent(self) -> Option<Agent<'a, P>> {
        match self {
            Self::Agent(agent) => Some(agent),
            Self::Stranger { .. } | Self::Operator | Self::Person { .. } | Self::ProjectToken(_) => None,
        }
    }

    /// Whether it holds permissions and uses them with nobody watching. All that such a principal does is logged and
    /// counted against a rate, and what it writes is not trusted.
    pub fn is_autonomous(self) -> bool {
        match self {
            Self::Agent(_) => true,
            Self::Stranger { .. } | Self::Operator | Self::Person { .. } | Self::ProjectToken(_) => false,
        }
    }

    pub fn project_token(self) -> Option<&'a Credential> {
        match self {
            Self::ProjectToken(token) => Some(token),
            Self::Stranger { .. } | Self::Operator | Self::Person { .. } | Self::Agent(_) => None,
        }
    }

    /// The token or sign-in that was presented, unless it was a session's.
    pub fn credential(self) -> Option<&'a Credential> {
        match self {
            Self::Person { credential, .. } => credential,
            Self::ProjectToken(token) => Some(token),
            Self::Stranger { .. } | Self::Operator | Self::Agent(_) => None,
        }
    }

    pub fn is_in_the_panel(self) -> bool {
        self.credential().is_some_and(|credential| credential.is(CredentialKind::SignIn))
    }

    /// The one project that they are limited to, if any.
    #[inline]
    pub fn scope(self) -> Option<ProjectId> {
        match self {
            Self::Agent(agent) => Some(agent.project.id()),
            Self::Person { credential, .. } => credential?.project,
            Self::ProjectToken(token) => token.project,
            Self::Stranger { .. } | Self::Operator => None,
        }
    }

    #[inline]
    pub fn is_in_scope(self, project: &P) -> bool {
        self.scope().is_none_or(|scope| scope == project.id())
    }

    pub fn actor(self) -> Actor {
        match self {
            Self::Stranger { .. } => Actor::Anonymous,
            Self::Operator => Actor::Operator,
            Self::Person { person, .. } => Actor::User(person.email.clone()),
            Self::Agent(agent) => Actor::Agent(agent.name.into()),
            Self::ProjectToken(token) => Actor::ProjectToken(token.id),
        }
    }
}

impl<'a, P: ProjectFacts> Agent<'a, P> {
    /// `None` if the manifest doesn't declare it.
    #[inline]
    pub fn named(account: &'a impl Account<Project = P>, project: &'a P, name: &'a str) -> Option<Self> {
        Some(Self { project, name, access: account.access(project, name)?, session: None })
    }

    /// `None` once the session has ended.
    pub fn of_session(facts: Facts<'a, impl Account<Project = P>>, session: &'a Session) -> Option<Self> {
        if facts.why_ended(session).is_some() {
            return None;
        }
        let agent = Self::named(facts.account, facts.account.project(session.project)?, &session.agent)?;
        Some(Self { session: Some(session), ..agent })
    }
}

impl<'a, P> Resource<'a, P> {
    pub fn project(self) -> Option<&'a P> {
        match self {
            Self::Account | Self::Person(_) | Self::Token(_) => None,
            Self::Project(project)
            | Self::Apps(project)
            | Self::App(project, _)
            | Self::Agent(project, _)
            | Self::Connector(project, ..)
            | Self::Secret(project, _)
            | Self::Session(project, _)
            | Self::ChangeRequest { project, .. } => Some(project),
        }
    }
}
