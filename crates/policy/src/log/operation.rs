use crate::Permission;

macro_rules! operations {
    ($($variant:ident $name:literal,)*) => {
        /// What an event says was done or tried. The log calls it `action`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Operation {
            /// A permission was checked. Deleting a project has the name of its permission too.
            Permission(Permission),
            $($variant,)*
        }

        impl Operation {
            /// Those of all but the permissions.
            pub const OWN_NAMES: &[&str] = &[$($name,)*];

            pub fn name(self) -> &'static str {
                match self {
                    Self::Permission(permission) => permission.name(),
                    $(Self::$variant => $name,)*
                }
            }

            pub fn parse(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => Permission::parse(name).map(Self::Permission),
                }
            }
        }
    };
}

operations! {
    AccountUse "account.use",
    AgentInherit "agent.inherit",
    AgentRename "agent.rename",
    AgentResume "agent.resume",
    AgentRun "agent.run",
    AgentSuspend "agent.suspend",
    AppBlock "app.block",
    AppCreate "app.create",
    AppDelete "app.delete",
    AppOpen "app.open",
    AppReview "app.review",
    AppSetAccess "app.set_access",
    AppUnblock "app.unblock",
    AppUpdate "app.update",
    AuditPrune "audit.prune",
    AuditRead "audit.read",
    Authenticate "authenticate",
    BackendCreate "backend.create",
    BackendDelete "backend.delete",
    BackendReadKey "backend.read_key",
    BlueprintAnswer "blueprint.answer",
    BlueprintConnect "blueprint.connect",
    BlueprintControl "blueprint.control",
    BlueprintSet "blueprint.set",
    CeilingRemove "ceiling.remove",
    CeilingSet "ceiling.set",
    ChangeRequestClose "change_request.close",
    ChangeRequestComment "change_request.comment",
    ChangeRequestMerge "change_request.merge",
    ChangeRequestOpen "change_request.open",
    ChangeRequestUpdate "change_request.update",
    ConnectorConnect "connector.connect",
    ConnectorListTools "connector.list_tools",
    ConnectorRefresh "connector.refresh",
    ConnectorRemove "connector.remove",
    ConnectorReview "connector.review",
    ConnectorSet "connector.set",
    ConnectorTest "connector.test",
    ConnectorUse "connector.use",
    DecisionAsk "decision.ask",
    DecisionSearch "decision.search",
    DefaultCeilingRemove "default_ceiling.remove",
    DefaultCeilingSet "default_ceiling.set",
    DemoStart "demo.start",
    FileWrite "file.write",
    GitFetch "git.fetch",
    GitPush "git.push",
    GrantCheck "grant.check",
    GroupAddMember "group.add_member",
    GroupCreate "group.create",
    GroupDelete "group.delete",
    GroupList "group.list",
    GroupRemoveMember "group.remove_member",
    InvitationEnd "invitation.end",
    ManifestUpdate "manifest.update",
    MemberRemove "member.remove",
    MemberSet "member.set",
    ProjectCreate "project.create",
    ProjectUpdate "project.update",
    RoleCreate "role.create",
    RoleDelete "role.delete",
    RoleList "role.list",
    RoleUpdate "role.update",
    RunnerRemove "runner.remove",
    RunnerSet "runner.set",
    SecretRemove "secret.remove",
    SecretSet "secret.set",
    SecretUse "secret.use",
    SessionClaim "session.claim",
    SessionEnd "session.end",
    SessionEnvironment "session.environment",
    SessionPrompt "session.prompt",
    SessionRenew "session.renew",
    SessionStart "session.start",
    SessionStop "session.stop",
    SessionSwitch "session.switch",
    SetupLinkCreate "setup_link.create",
    SignIn "sign_in",
    SignInLinkCreate "sign_in_link.create",
    SignInLinkUse "sign_in_link.use",
    SignOut "sign_out",
    StoreRestore "store.restore",
    TokenCreate "token.create",
    TokenEnd "token.end",
    TokenList "token.list",
    TokenRevoke "token.revoke",
    TokenStop "token.stop",
    TokenTakeOver "token.take_over",
    TriggerDropRun "trigger.drop_run",
    TriggerFire "trigger.fire",
    TriggerQueue "trigger.queue",
    TriggerSchedule "trigger.schedule",
    TriggerUnschedule "trigger.unschedule",
    TriggerWebhook "trigger.webhook",
    UserAcceptInvitation "user.accept_invitation",
    UserChangePassword "user.change_password",
    UserCreate "user.create",
    UserDelete "user.delete",
    UserInvite "user.invite",
    UserLink "user.link",
    UserList "user.list",
    UserResetPassword "user.reset_password",
    UserUnlink "user.unlink",
    UserUpdate "user.update",
    Whoami "whoami",
}

impl From<Permission> for Operation {
    fn from(permission: Permission) -> Self {
        Self::Permission(permission)
    }
}
