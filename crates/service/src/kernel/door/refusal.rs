//! The code and the words of every refusal. The panel, the API and the command line all show these.

use super::{Acting, Failure, Principal, Resource};
use crate::kernel::audit::Event;
use api::{Code, Problem, excerpt, paths};
use policy::{AgentDenial, Call, Denial, Operation, Permission};

/// What is wrong, and what to do about it.
struct Words {
    message: String,
    fix: String,
}

fn words(message: impl Into<String>, fix: impl Into<String>) -> Words {
    Words { message: message.into(), fix: fix.into() }
}

pub fn no_such_project(slug: &str) -> Problem {
    Code::NotFound.because(format!("There is no project `{}`, or you have no access to it.", excerpt(slug)))
}

pub fn code_of(denial: Denial) -> Code {
    match denial {
        Denial::NoSuchAction
        | Denial::NotFound
        | Denial::NoAccess(_)
        | Denial::SignsAWebhook
        | Denial::OtherProtocol => Code::NotFound,
        Denial::AmbiguousCall => Code::BadInput,
        Denial::NeedsApproval(_) => Code::ApprovalRequired,
        Denial::NotSignedIn => Code::Unauthenticated,
        Denial::AdminsOnly | Denial::OwnersOnly | Denial::ScopedToken | Denial::NotAPerson => {
            Code::AccountRoleInsufficient
        }
        Denial::RoleLacks(_) | Denial::TokenLacks(_) | Denial::SessionsOnly | Denial::ProjectTokensOnly => {
            Code::ProjectRoleInsufficient
        }
        Denial::AgentLacks(_, AgentDenial::HumanOnly) | Denial::Withheld => Code::AgentHumanOnlyAction,
        Denial::AgentLacks(_, AgentDenial::OutsideCeiling) | Denial::OutsideBounds(_) => Code::AgentCeilingInsufficient,
        Denial::AgentLacks(_, AgentDenial::NotDeclared { .. }) | Denial::NotListed(_) => Code::AgentScopeInsufficient,
        Denial::AgentInactive(_) | Denial::TargetInactive => Code::AgentSuspended,
        Denial::AppsOff => Code::FeatureDisabled,
        Denial::Blocked | Denial::NeedsPassword | Denial::KeptOut => Code::AppAccessDenied,
        Denial::NotGrantedToRun | Denial::CannotStartSessions | Denial::NotItsStarter => Code::AgentNotAccessible,
    }
}

/// What a refusal says was refused: the part of `attempted` that failed.
pub fn refused_operation(denial: Denial, attempted: Operation) -> Operation {
    let is_about_running =
        matches!(denial, Denial::NotGrantedToRun | Denial::CannotStartSessions | Denial::TargetInactive);
    denial.permission().map_or(if is_about_running { Operation::AgentRun } else { attempted }, Operation::from)
}

impl Acting<'_> {
    /// Turns a denial of `policy` into an answer and an event.
    pub fn refuse(&self, denial: Denial, resource: Resource, attempt: Event) -> Failure {
        let attempt = match (denial, resource) {
            (Denial::NotItsStarter, Resource::Session(project, session)) => {
                self.session_event(project, attempt.operation, session)
            }
            _ => Event { operation: refused_operation(denial, attempt.operation), ..attempt },
        };
        let is_stranger = matches!(self.principal, Principal::Stranger { .. });
        let Words { message, fix } = match denial {
            Denial::NoSuchAction | Denial::NotFound | Denial::SignsAWebhook => return self.not_found(resource).into(),
            Denial::NoAccess(_) => {
                return Failure::refusal(no_such_project(attempt.slug().unwrap_or_default()), attempt);
            }
            Denial::NeedsPassword | Denial::KeptOut if is_stranger && matches!(resource, Resource::App(..)) => {
                return sign_in_first(attempt);
            }
            Denial::NotSignedIn => return sign_in_first(attempt),
            Denial::AdminsOnly => words("Only an admin can do this.", "Ask an admin."),
            Denial::OwnersOnly => words("Only an owner can make, unmake or deactivate an owner.", "Ask an owner."),
            Denial::ScopedToken => words(
                "This token is for one project, so it does no account operation and makes no token.",
                "Use the panel, or a token that is not limited to a project.",
            ),
            Denial::NotAPerson => words("An agent or a project token does no account operation.", "Ask an admin."),
            Denial::RoleLacks(permission) => words(
                format!("Your role in this project doesn't include `{permission}`."),
                "Ask a manager of the project, or an admin, to change your project role.",
            ),
            Denial::TokenLacks(_) => words(
                "A project token has no project permissions.",
                "Start a session with it, and use the session's token.",
            ),
            Denial::AgentLacks(permission, denial) => agent_lacks(self.own_name(), permission, denial),
            Denial::Withheld => human_only(),
            Denial::AgentInactive(_) => inactive(resource, self.own_name()),
            Denial::TargetInactive => inactive(resource, typed_name(resource)),
            Denial::OtherProtocol => {
                let message = "Only an MCP connector has tools, and only an HTTP one has routes.";
                return Failure::refusal(Code::NotFound.because(message), attempt);
            }
            Denial::AmbiguousCall => {
                let message = "A call with a dot segment or a backslash in its path \
                               needs all of the connector, with nothing to ask.";
                return Failure::refusal(Code::BadInput.because(message), attempt);
            }
            Denial::OutsideBounds(kind) => words(
                format!(
                    "The {} `{}` is outside the ceiling of `{}`.",
                    noun_for(kind, resource),
                    entry_for(resource),
                    self.own_name()
                ),
                "Ask an admin to raise the agent's ceiling.",
            ),
            Denial::NeedsApproval(approver) => needs_approval(self.own_name(), &entry_for(resource), approver),
            Denial::NotListed(_) if has_a_doubled_slash(resource) => words(
                format!("`{}` lists no route with a doubled `/` in its path.", self.own_name()),
                "Send the call with single slashes. A base URL may end in one too many.",
            ),
            Denial::NotListed(kind) => {
                let agent = self.own_name();
                let name = entry_for(resource);
                words(
                    format!("`{agent}` doesn't list the {} `{name}`.", noun_for(kind, resource)),
                    format!("Add `{name}` to `agents.{agent}.{}s` in beeuni.yaml.", kind.noun().to_lowercase()),
                )
            }
            Denial::SessionsOnly => {
                let noun = if matches!(resource, Resource::Secret(..)) { "secret" } else { "connector" };
                words(
                    format!("Only an agent's session uses a {noun}."),
                    "Run an agent that lists it, as with `beeuni run`.",
                )
            }
            Denial::ProjectTokensOnly => {
                let is_claim = attempt.operation == Operation::SessionClaim;
                let does = if is_claim { "takes up trigger runs" } else { "connects a runtime" };
                words(format!("Only a project token {does}."), "Make one in the project's Settings.")
            }
            Denial::AppsOff => {
                words("This project has Apps switched off.", "Switch them on in the project's Settings.")
            }
            Denial::Blocked | Denial::NeedsPassword | Denial::KeptOut => {
                words("This App's mode, list or block keeps you out, or there is no such App.", "Ask the App's owner.")
            }
            Denial::NotGrantedToRun => {
                words(self.may_not_run(resource), "Grant it on the agent's People tab, or in the Access hub.")
            }
            Denial::CannotStartSessions => {
                words(self.may_not_run(resource), "Ask for a project role that includes `project.session.start`.")
            }
            Denial::NotItsStarter => {
                words("Only whoever started a session renews it.", "Renew it with the token that started it.")
            }
        };
        self.forbid(code_of(denial), &message, &fix, attempt)
    }

    /// A 403, with the operation that was checked, the fix, and the screen for it.
    pub fn forbid(&self, code: Code, message: &str, fix: &str, attempt: Event) -> Failure {
        let screen = paths::fix(code, attempt.slug(), &attempt.actor, attempt.operation, &attempt.exact_resource());
        let fix_url = format!("{}{}", self.public_url, screen.as_deref().unwrap_or(paths::ACCESS));
        Failure::refusal(code.because(message).with_fix(attempt.operation.name(), fix, &fix_url), attempt)
    }

    pub fn refuse_as_human_only(&self, attempt: Event) -> Failure {
        let Words { message, fix } = human_only();
        self.forbid(Code::AgentHumanOnlyAction, &message, &fix, attempt)
    }

    pub fn refuse_escalation(&self, message: &str, attempt: Event) -> Failure {
        self.forbid(Code::AgentGrantEscalation, message, "Grant less, or have a person make the change.", attempt)
    }

    fn not_found(&self, resource: Resource) -> Problem {
        let name = typed_name(resource);
        if let Resource::Agent(project, _) = resource {
            let suggesting = project.agent_named(name).err().filter(|_| self.holds(project, Permission::AgentRead));
            return suggesting.unwrap_or_else(|| project.no_such_agent(name, None));
        }
        let noun = if matches!(resource, Resource::Connector(..)) { "connector" } else { "resource" };
        Code::NotFound.because(format!("There is no such {noun} `{}`.", excerpt(name)))
    }

    fn may_not_run(&self, resource: Resource) -> String {
        let who = match self.principal {
            Principal::Agent(_) => match self.person_behind() {
                Some(person) => format!("{}, on whose behalf this session acts,", person.email),
                None => "A session with no person behind it".into(),
            },
            Principal::ProjectToken(_) => "This token, or whoever issued it,".into(),
            Principal::Stranger { .. } | Principal::Person { .. } | Principal::Operator => "You".into(),
        };
        format!("{who} may not run `{}`.", typed_name(resource))
    }

    /// For a denial that only an agent gets.
    fn own_name(&self) -> &str {
        self.agent().map_or("", |agent| agent.name)
    }
}

/// The name of a resource that a manifest can name.
fn typed_name(resource: Resource<'_>) -> &str {
    match resource {
        Resource::App(_, app) => &app.slug,
        Resource::Agent(_, name) | Resource::Connector(_, name, _) | Resource::Secret(_, name) => name,
        Resource::Account
        | Resource::Person(_)
        | Resource::Token(_)
        | Resource::Project(_)
        | Resource::Apps(_)
        | Resource::Session(..)
        | Resource::ChangeRequest { .. } => "",
    }
}

fn noun_for(kind: policy::GrantKind, resource: Resource) -> &'static str {
    let Resource::Connector(_, _, call) = resource else { return kind.noun() };
    match call {
        Call::Tool(_) => "tool",
        Call::Route { .. } => "route",
        Call::Every | Call::BeyondTools | Call::Contact => kind.noun(),
    }
}

fn has_a_doubled_slash(resource: Resource) -> bool {
    matches!(resource, Resource::Connector(_, _, Call::Route { path, .. }) if path.contains("//"))
}

/// The narrowest entry of a grant that has it.
fn entry_for(resource: Resource) -> String {
    let name = excerpt(typed_name(resource));
    if let Resource::Connector(_, _, call) = resource { call.entry(&name) } else { name }
}

fn needs_approval(agent: &str, entry: &str, approver: policy::Approver) -> Words {
    let fix = match approver {
        policy::Approver::PersonBehind => {
            format!("Have a person make the call, or change `agents.{agent}.ask_first` in beeuni.yaml.")
        }
        policy::Approver::SomeoneElse => "Have a person make the call, or ask an admin to change the ceiling.".into(),
    };
    words(format!("`{agent}` may call `{entry}` only with a person's approval."), fix)
}

fn sign_in_first(attempt: Event) -> Failure {
    Failure::refusal(Code::Unauthenticated.because("Sign in, or send a valid token."), attempt)
}

fn human_only() -> Words {
    words("Only a person can do this, never an agent.", "Have a person do it.")
}

fn agent_lacks(agent: &str, permission: Permission, denial: AgentDenial) -> Words {
    match denial {
        AgentDenial::HumanOnly => human_only(),
        AgentDenial::OutsideCeiling => words(
            format!("`{permission}` is outside the ceiling of `{agent}`."),
            "Ask an admin to raise the agent's ceiling.",
        ),
        AgentDenial::NotDeclared { also_outside_ceiling } => {
            let raise = ", and ask an admin to raise the agent's ceiling, which lacks it too";
            let also = if also_outside_ceiling { raise } else { "" };
            words(
                format!("`{agent}` doesn't declare `{permission}`."),
                format!("Add `{permission}` to `agents.{agent}.beeuni_permissions` in beeuni.yaml{also}."),
            )
        }
    }
}

fn inactive(resource: Resource, agent: &str) -> Words {
    if resource.project().is_some_and(|project| project.suspended.contains(agent)) {
        return words(format!("`{agent}` is suspended."), "Ask an admin to resume it.");
    }
    words(format!("`{agent}` is switched off."), format!("Set `agents.{agent}.enabled` to `true` in beeuni.yaml."))
}
