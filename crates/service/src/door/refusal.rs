//! The words of every refusal. The panel, the API and the command line all show these.

use super::Acting;
use super::acting::no_such_project;
use crate::audit::Event;
use api::{Code, Problem, paths};
use policy::PersonDenial;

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

    pub(super) fn unauthenticated(message: &str) -> Self {
        Self::refusal(Code::Unauthenticated.because(message), Event::anonymous("authenticate", "account".into()))
    }
}

impl Acting<'_> {
    pub(super) fn refuse(&self, denial: PersonDenial, attempt: Event) -> Failure {
        let (code, message, fix) = match denial {
            PersonDenial::NoAccess => {
                return Failure::refusal(no_such_project(attempt.slug().unwrap_or_default()), attempt);
            }
            PersonDenial::ProjectRole => (
                Code::ProjectRoleInsufficient,
                format!("Your role in this project doesn't include `{}`.", attempt.action),
                "Ask a manager of the project, or an admin, to change your project role.",
            ),
            PersonDenial::AdminsOnly => {
                (Code::AccountRoleInsufficient, "Only an admin can do this.".into(), "Ask an admin.")
            }
            PersonDenial::OwnersOnly => (
                Code::AccountRoleInsufficient,
                "Only an owner can make, unmake or deactivate an owner.".into(),
                "Ask an owner.",
            ),
            PersonDenial::ScopedToken => (
                Code::AccountRoleInsufficient,
                "This token is for one project, so it does no account operation and makes no token.".into(),
                "Use the panel, or a token that is not limited to a project.",
            ),
        };
        self.forbid(code, message, fix, attempt)
    }

    /// A 403, with the action that was checked, the fix, and the screen for it.
    pub fn forbid(&self, code: Code, message: String, fix: &str, attempt: Event) -> Failure {
        let screen = paths::fix(code, attempt.slug(), &attempt.actor).unwrap_or(paths::ACCESS.into());
        Failure::refusal(
            code.because(message).with_fix(attempt.action, fix, &format!("{}{screen}", self.public_url)),
            attempt,
        )
    }
}
