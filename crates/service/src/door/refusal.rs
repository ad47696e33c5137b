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
        let action = attempt.action;
        let slug = attempt.project.as_ref().map(|(_, slug)| slug.as_str());
        let fix_url = self.public_url.to_owned() + &slug.map_or(paths::ACCESS.into(), paths::project_access);
        let problem = match denial {
            PersonDenial::NoAccess => no_such_project(slug.unwrap_or_default()),
            PersonDenial::ProjectRole => Code::ProjectRoleInsufficient
                .because(format!("Your role in this project doesn't include `{action}`."))
                .with_fix(action, "Ask a manager of the project, or an admin, to change your project role.", &fix_url),
            PersonDenial::AdminsOnly => Code::AccountRoleInsufficient.because("Only an admin can do this.").with_fix(
                action,
                "Ask an admin.",
                &fix_url,
            ),
            PersonDenial::OwnersOnly => Code::AccountRoleInsufficient
                .because("Only an owner can make, unmake or deactivate an owner.")
                .with_fix(action, "Ask an owner.", &fix_url),
        };
        Failure::refusal(problem, attempt)
    }
}
