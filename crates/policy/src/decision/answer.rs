//! A decision: its verdict, and the reasons for that.

use crate::{AgentDenial, GrantKind, Permission, PermissionSet};

pub struct Decision {
    pub verdict: Verdict,
    /// Each check in the order in which it was made, also those after the first that failed.
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// `relied_on` has the project permissions that it took.
    Allow { relied_on: PermissionSet },
    /// Allowed once someone approves.
    Ask(Approver),
    /// With the denial of the first check that failed.
    Refuse(Denial),
}

/// Who must approve a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Approver {
    /// Only the manifest asks.
    PersonBehind,
    /// The ceiling asks, so it takes someone who has no part in the session.
    SomeoneElse,
}

impl Verdict {
    /// Why it doesn't go through as it is.
    pub fn denial(self) -> Option<Denial> {
        match self {
            Self::Allow { .. } => None,
            Self::Ask(approver) => Some(Denial::NeedsApproval(approver)),
            Self::Refuse(denial) => Some(denial),
        }
    }

    pub fn is_allowed(self) -> bool {
        match self {
            Self::Allow { .. } => true,
            Self::Ask(_) | Self::Refuse(_) => false,
        }
    }
}

/// One check that a decision made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reason {
    pub check: Check,
    /// `None` if it passed.
    pub denial: Option<Denial>,
}

/// What a check looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// Whether this kind of principal does such a thing at all.
    KindOfPrincipal,
    /// The project is the one that their token or session is limited to.
    Scope,
    /// The person is not deactivated.
    PersonState,
    AccountRole,
    /// A current role of theirs in the project includes the permission.
    ProjectRole(Permission),
    /// The agent that acts is switched on, and not suspended.
    AgentState,
    /// Every agent holds `project.read`.
    AlwaysHeld,
    /// No agent holds this permission.
    HumanOnly,
    ManifestDeclares(Permission),
    CeilingIncludes(Permission),
    /// The agent's grant of this kind covers the resource.
    ManifestLists(GrantKind),
    /// So does its ceiling's.
    CeilingLists(GrantKind),
    /// No upstream could take the call for another.
    Spelling,
    /// Neither the manifest nor the ceiling asks first.
    Approval,
    /// The resource is there for this principal.
    Existence,
    AppsOn,
    AppMode,
    AppBlock,
    AppPeople {
        is_owner: bool,
        is_picked: bool,
    },
    RightToRun,
    /// The agent that would be run is switched on, and not suspended.
    StateOfTarget,
    SessionVisibility,
    /// It is their own: their session, token, account or change request.
    Ownership,
}

/// Why something is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denial {
    /// This kind of resource has no such action.
    NoSuchAction,
    /// The resource isn't there, or they may not learn that it is.
    NotFound,
    NotSignedIn,
    AdminsOnly,
    OwnersOnly,
    /// Their token is for one project, so it does no account operation and makes no token.
    ScopedToken,
    /// An agent or a project token, neither of which does any account operation.
    NotAPerson,
    /// They can't read the project, so they may not learn that it exists.
    NoAccess(Permission),
    RoleLacks(Permission),
    /// A project token has no project permissions.
    TokenLacks(Permission),
    AgentLacks(Permission, AgentDenial),
    /// The agent that acts is switched off or suspended. It names the permission, if one was being checked.
    AgentInactive(Option<Permission>),
    /// The agent's grant of this kind doesn't cover the resource.
    NotListed(GrantKind),
    /// Its ceiling's doesn't.
    OutsideBounds(GrantKind),
    AmbiguousCall,
    /// As a verdict, this is `Verdict::Ask`.
    NeedsApproval(Approver),
    /// A tool of an HTTP connector, or a route of an MCP one.
    OtherProtocol,
    /// A secret that signs a webhook goes to no session.
    SignsAWebhook,
    SessionsOnly,
    ProjectTokensOnly,
    AppsOff,
    Blocked,
    NeedsPassword,
    /// The App's mode or list keeps this person out.
    KeptOut,
    NotGrantedToRun,
    /// They have a grant to run the agent, but not `project.session.start`.
    CannotStartSessions,
    /// The agent that would be run is switched off or suspended.
    TargetInactive,
    NotItsStarter,
    /// A program could pass these prompts a personal value that it still holds.
    Withheld,
}

impl Denial {
    /// The permission whose check failed.
    pub fn permission(self) -> Option<Permission> {
        if let Self::AgentInactive(permission) = self {
            return permission;
        }
        let (Self::NoAccess(permission)
        | Self::RoleLacks(permission)
        | Self::TokenLacks(permission)
        | Self::AgentLacks(permission, _)) = self
        else {
            return None;
        };
        Some(permission)
    }
}
