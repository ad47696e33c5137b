//! How an operation fails.

use crate::kernel::audit::Event;
use api::{Code, Problem};
use policy::{Operation, ResourceName};

pub type Decided<T> = Result<T, Failure>;

pub enum Failure {
    Problem(Problem),
    /// Its event is recorded before its problem is answered.
    Refusal(Box<Refusal>),
}

pub struct Refusal {
    pub problem: Problem,
    pub event: Event,
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl Failure {
    pub fn refusal(problem: Problem, attempt: Event) -> Self {
        let event = attempt.denied(problem.code);
        Self::Refusal(Box::new(Refusal { problem, event }))
    }

    pub fn unauthenticated(message: &str) -> Self {
        Self::refusal(
            Code::Unauthenticated.because(message),
            Event::anonymous(Operation::Authenticate, ResourceName::Account),
        )
    }

    /// Adds a sentence to a refusal's message.
    pub fn adding(mut self, sentence: &str) -> Self {
        if let Self::Refusal(refusal) = &mut self {
            refusal.problem.message = format!("{} {sentence}", refusal.problem.message);
        }
        self
    }

    /// Makes a refusal of it, if it isn't one yet.
    pub fn recorded_as(self, attempt: Event) -> Self {
        match self {
            Self::Problem(problem) => Self::refusal(problem, attempt),
            refusal @ Self::Refusal(_) => refusal,
        }
    }

    pub fn into_problem(self) -> Problem {
        match self {
            Self::Problem(problem) => problem,
            Self::Refusal(refusal) => refusal.problem,
        }
    }
}
