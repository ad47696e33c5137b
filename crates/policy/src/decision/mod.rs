//! The one decision. Enforcement, Explain, Who can and the decision API all show its answer.

#![deny(clippy::wildcard_enum_match_arm)]

mod account;
mod answer;
mod apps;
mod grants;
mod permissions;
mod question;
mod running;
mod sessions;
mod trail;

pub use answer::{Approver, Check, Decision, Denial, Reason, Verdict};
pub use question::{Action, Agent, Principal, Resource};
pub use sessions::{SessionFilter, visible_sessions};
pub(crate) use trail::{Outcome, Trail};

use crate::{Account, Facts};

/// Whether `principal` may do `action` to `resource`, and every reason for and against.
pub fn decide<A: Account>(
    facts: Facts<A>,
    principal: Principal<A::Project>,
    action: Action,
    resource: Resource<A::Project>,
) -> Decision {
    let mut rules = Rules { facts, principal, trail: Trail::with_reasons() };
    let outcome = rules.apply(action, resource);
    rules.trail.into_decision(outcome)
}

/// The verdict of `decide`, by the same rules. It stops at the first check that fails, and keeps no reasons.
#[inline]
pub fn verdict<A: Account>(
    facts: Facts<A>,
    principal: Principal<A::Project>,
    action: Action,
    resource: Resource<A::Project>,
) -> Verdict {
    let mut rules = Rules { facts, principal, trail: Trail::without_reasons() };
    let outcome = rules.apply(action, resource);
    rules.trail.verdict(outcome)
}

/// One decision while it is being made. The other files of this folder each add the rules of one subject.
struct Rules<'a, A: Account> {
    facts: Facts<'a, A>,
    principal: Principal<'a, A::Project>,
    trail: Trail,
}

impl<A: Account> Rules<'_, A> {
    // Where the caller names the action and the resource, only that arm is left.
    #[inline(always)]
    fn apply(&mut self, action: Action, resource: Resource<A::Project>) -> Outcome {
        match (action, resource) {
            (Action::Administer, Resource::Account) => self.administer(),
            (Action::ChangePerson { from, to }, Resource::Account) => self.change_person(from, to),
            (Action::ChangeSelf, Resource::Account) => self.account_role().map(drop),
            (Action::ManageTokens, Resource::Account) => self.manage_tokens(),
            (Action::ReadRoles, Resource::Account) => self.read_roles(),
            (Action::AskDecisions, Resource::Account) => self.ask_decisions(),
            (Action::See, Resource::Person(person)) => self.own_or_administer(Some(person.id)),
            (Action::Revoke, Resource::Token(token)) => self.own_or_administer(token.person),
            (Action::Under(permission), Resource::Project(project)) => self.hold(project, permission),
            (Action::Close, Resource::ChangeRequest { project, author, .. }) => self.close(project, author),
            (Action::Under(permission), Resource::Apps(project)) => self.hold_for_apps(project, permission),
            (Action::Open, Resource::App(project, app)) => self.open_app(project, app),
            (Action::Manage, Resource::App(project, app)) => self.manage_app(project, app),
            (Action::Use, Resource::Connector(project, slug, call)) => self.use_connector(project, slug, call),
            (Action::Use, Resource::Secret(project, name)) => self.use_secret(project, name),
            (Action::Start, Resource::Agent(project, name)) => self.start(project, name),
            (Action::Run, Resource::Agent(project, name)) => self.run(project, name),
            (Action::RunEvenIfInactive, Resource::Agent(project, name)) => self.run_when_active(project, name),
            (Action::ClaimRun, Resource::Agent(project, name)) => self.claim_run(project, name),
            (Action::ConnectRuntime, Resource::Agent(project, name)) => self.connect_runtime(project, name),
            (Action::See, Resource::Session(project, session)) => self.see_session(project, session),
            (Action::Under(permission), Resource::Session(project, session)) => {
                self.hold_for_session(project, session, permission)
            }
            (Action::Renew, Resource::Session(project, session)) => self.renew(project, session),
            (Action::ReadPromptsAfterHandover, Resource::Session(project, session)) => {
                self.read_prompts_after_handover(project, session)
            }
            _ => self.trail.stop(Check::Existence, Denial::NoSuchAction),
        }
    }
}
