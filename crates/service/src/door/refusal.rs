//! The words of every refusal. The panel, the API and the command line all show these.

use super::{Acting, Agent, Principal};
use crate::audit::Event;
use crate::snapshot::Project;
use api::{Code, Problem, excerpt, paths};
use policy::{AgentDenial, GrantKind, PersonDenial, RunDenial};
use std::fmt::Display;

pub type Decided<T> = Result<T, Failure>;

pub enum Failure {
    Problem(Problem),
    /// Its event is recorded before its problem is answered.
    Refusal(Box<(Problem, Event)>),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl Failure {
    pub fn refusal(problem: Problem, attempt: Event) -> Self {
        let event = attempt.denied(problem.code);
        Self::Refusal(Box::new((problem, event)))
    }

    pub fn unauthenticated(message: &str) -> Self {
        Self::refusal(Code::Unauthenticated.because(message), Event::anonymous("authenticate", "account".into()))
    }

    /// A 403, with the action that was checked, the fix, and the screen for it.
    pub fn forbidden(public_url: &str, code: Code, message: &str, fix: &str, attempt: Event) -> Self {
        let screen = paths::fix(code, attempt.slug(), &attempt.actor, attempt.action, &attempt.resource)
            .unwrap_or(paths::ACCESS.into());
        Self::refusal(code.because(message).with_fix(attempt.action, fix, &format!("{public_url}{screen}")), attempt)
    }

    /// Adds a sentence to a refusal's message.
    pub fn adding(mut self, sentence: &str) -> Self {
        if let Self::Refusal(refusal) = &mut self {
            refusal.0.message = format!("{} {sentence}", refusal.0.message);
        }
        self
    }

    /// Makes a refusal of it, if it isn't one yet.
    pub fn recorded_as(self, attempt: Event) -> Self {
        match self {
            Self::Problem(problem) => Self::refusal(problem, attempt),
            refusal => refusal,
        }
    }

    pub fn into_problem(self) -> Problem {
        match self {
            Self::Problem(problem) => problem,
            Self::Refusal(refusal) => refusal.0,
        }
    }
}

pub fn no_such_project(slug: &str) -> Problem {
    Code::NotFound.because(format!("There is no project `{}`, or you have no access to it.", excerpt(slug)))
}

impl Acting<'_> {
    pub fn forbid(&self, code: Code, message: impl Display, fix: impl Display, attempt: Event) -> Failure {
        match self.is_terse {
            true => Problem { action: Some(attempt.action.into()), ..code.because("") }.into(),
            false => Failure::forbidden(self.public_url, code, &message.to_string(), &fix.to_string(), attempt),
        }
    }

    pub fn refuse(&self, denial: PersonDenial, attempt: Event) -> Failure {
        let account = |message, fix| self.forbid(Code::AccountRoleInsufficient, message, fix, attempt.clone());
        match denial {
            PersonDenial::NoAccess => Failure::refusal(no_such_project(attempt.slug().unwrap_or_default()), attempt),
            PersonDenial::ProjectRole => {
                let message = format!("Your role in this project doesn't include `{}`.", attempt.action);
                self.forbid(
                    Code::ProjectRoleInsufficient,
                    &message,
                    "Ask a manager of the project, or an admin, to change your project role.",
                    attempt,
                )
            }
            PersonDenial::AdminsOnly => account("Only an admin can do this.", "Ask an admin."),
            PersonDenial::OwnersOnly => {
                account("Only an owner can make, unmake or deactivate an owner.", "Ask an owner.")
            }
            PersonDenial::ScopedToken => account(
                "This token is for one project, so it does no account operation and makes no token.",
                "Use the panel, or a token that is not limited to a project.",
            ),
            PersonDenial::NotAPerson => {
                account("An agent or a project token does no account operation.", "Ask an admin.")
            }
        }
    }

    pub fn refuse_agent(&self, agent: Agent, denial: AgentDenial, attempt: Event) -> Failure {
        let (name, permission) = (agent.name, attempt.action);
        match denial {
            AgentDenial::HumanOnly => self.human_only(attempt),
            AgentDenial::OutsideCeiling => self.forbid(
                Code::AgentCeilingInsufficient,
                format_args!("`{permission}` is outside the ceiling of `{name}`."),
                "Ask an admin to raise the agent's ceiling.",
                attempt,
            ),
            AgentDenial::NotDeclared { also_outside_ceiling } => {
                let also = if also_outside_ceiling {
                    ", and ask an admin to raise the agent's ceiling, which lacks it too"
                } else {
                    ""
                };
                self.forbid(
                    Code::AgentScopeInsufficient,
                    format_args!("`{name}` doesn't declare `{permission}`."),
                    format_args!("Add `{permission}` to `agents.{name}.beeuni_permissions` in beeuni.yaml{also}."),
                    attempt,
                )
            }
        }
    }

    pub fn human_only(&self, attempt: Event) -> Failure {
        self.forbid(
            Code::AgentHumanOnlyAction,
            "Only a person can do this, never an agent.",
            "Have a person do it.",
            attempt,
        )
    }

    pub fn refuse_unlisted(&self, agent: Agent, kind: GrantKind, name: &str, attempt: Event) -> Failure {
        let (name, noun) = (excerpt(name), kind.noun());
        let fix = format!("Add `{name}` to `agents.{}.{}s` in beeuni.yaml.", agent.name, noun.to_lowercase());
        self.forbid(
            Code::AgentScopeInsufficient,
            format_args!("`{}` doesn't list the {noun} `{name}`.", agent.name),
            &fix,
            attempt,
        )
    }

    pub(super) fn refuse_non_session(&self, kind: GrantKind, attempt: Event) -> Failure {
        self.forbid(
            Code::ProjectRoleInsufficient,
            format_args!("Only an agent's session uses a {}.", kind.noun()),
            "Run an agent that lists it, as with `beeuni run`.",
            attempt,
        )
    }

    pub(super) fn refuse_project_token(&self, attempt: Event) -> Failure {
        self.forbid(
            Code::ProjectRoleInsufficient,
            "A project token has no project permissions.",
            "Start a session with it, and use the session's token.",
            attempt,
        )
    }

    pub(super) fn refuse_run(&self, agent: &str, denial: RunDenial, attempt: Event) -> Failure {
        let who = match (self.principal, self.person_behind()) {
            (Principal::Agent(_), Some(person)) => format!("{}, on whose behalf this session acts,", person.email),
            (Principal::Agent(_), None) => "A session with no person behind it".into(),
            (Principal::ProjectToken(_), _) => "This token, or whoever issued it,".into(),
            (Principal::Person(_) | Principal::Operator, _) => "You".into(),
        };
        let fix = match denial {
            RunDenial::NotGranted => "Grant it on the agent's People tab, or in the Access hub.",
            RunDenial::LacksSessionStart => "Ask for a project role that includes `project.session.start`.",
        };
        self.forbid(Code::AgentNotAccessible, format_args!("{who} may not run `{agent}`."), fix, attempt)
    }

    pub fn require_active(&self, project: &Project, agent: &str, attempt: &Event) -> Decided<()> {
        let (state, fix) = match project.tip.manifest.agents.get(agent) {
            _ if project.suspended.contains(agent) => ("suspended", "Ask an admin to resume it.".to_owned()),
            Some(declared) if declared.enabled => return Ok(()),
            _ => ("switched off", format!("Set `agents.{agent}.enabled` to `true` in beeuni.yaml.")),
        };
        Err(self.forbid(Code::AgentSuspended, format_args!("`{agent}` is {state}."), &fix, attempt.clone()))
    }

    pub(super) fn refuse_steering(
        &self,
        project: &Project,
        by: policy::Permission,
        writer: &str,
        agent: &str,
        lacking: &policy::Item,
    ) -> Failure {
        let message =
            format!("`{writer}` can't steer `{agent}`, which declares {} beyond what it holds.", lacking.label());
        self.refuse_escalation(&message, self.attempt(project, by.name(), format!("agent:{agent}")))
    }

    pub fn refuse_escalation(&self, message: &str, attempt: Event) -> Failure {
        self.forbid(Code::AgentGrantEscalation, message, "Grant less, or have a person make the change.", attempt)
    }
}
