//! Decisions for other services, by the very functions that enforce them here.

mod asked;
mod search;

pub use search::Sought;

use crate::insight::Target;
use crate::kernel::audit::Event;
use crate::kernel::door::{Acting, Decided, Principal, Resource, code_of, refused_operation};
use crate::kernel::input;
use crate::kernel::snapshot::Project;
use crate::{Caller, Result, Service};
use api::authzen::{Decision, Decisions, ItemError, Question, Questions, Reason, Semantic};
use api::{Code, Problem, excerpt};
use asked::Asked;
use policy::{Action, Denial, Operation, ResourceName, Verdict};

#[derive(serde::Serialize)]
struct About {
    subject: ResourceName,
}

impl Service {
    pub async fn evaluate(&self, caller: &Caller, question: &Question) -> Result<Decision> {
        self.read_quickly(caller, |acting| {
            require_asker(acting)?;
            Ok(decide_and_note(acting, Asked::new(question, question)?))
        })
        .await
    }

    pub async fn evaluate_all(&self, caller: &Caller, batch: &Questions) -> Result<Decisions> {
        if batch.evaluations.is_empty() {
            return self.evaluate(caller, &batch.defaults).await.map(Decisions::One);
        }
        let stops_at = match batch.options.as_ref().and_then(|options| options.evaluations_semantic) {
            Some(Semantic::DenyOnFirstDeny) => Some(false),
            Some(Semantic::PermitOnFirstPermit) => Some(true),
            Some(Semantic::ExecuteAll) | None => None,
        };
        self.read_quickly(caller, |acting| {
            require_asker(acting)?;
            input::at_once("evaluations", batch.evaluations.len())?;
            let mut evaluations = Vec::<Decision>::new();
            for question in &batch.evaluations {
                if evaluations.last().is_some_and(|last| Some(last.decision) == stops_at) {
                    break;
                }
                let asked = Asked::new(question, &batch.defaults);
                evaluations.push(asked.map_or_else(incomplete, |asked| decide_and_note(acting, asked)));
            }
            Ok(Decisions::Many { evaluations })
        })
        .await
    }
}

/// The standard denies such an item, and goes on with the others.
fn incomplete(Problem { code, message, .. }: Problem) -> Decision {
    let error = Some(ItemError { status: code.status(), message });
    Decision { decision: false, context: Some(Reason { code, action: String::new(), error }) }
}

fn require_asker(acting: &Acting) -> Decided<()> {
    acting.authorize(Action::AskDecisions, Resource::Account)
}

/// `Denial::NotFound` also stands for a project, subject or action that isn't there.
fn verdict(asker: &Acting, project: Option<&Project>, subject: Option<Principal>, target: Option<&Target>) -> Verdict {
    let Some(((project, subject), target)) = project.zip(subject).zip(target) else {
        return Verdict::Refuse(Denial::NotFound);
    };
    let ask = |(action, resource)| policy::verdict(asker.facts(), subject, action, resource);
    target.question(project).map_or_else(Verdict::Refuse, ask)
}

fn is_allowed(asker: &Acting, asked: Asked) -> bool {
    let project = asked.project(asker);
    let subject = project.and_then(|project| asked.principal(asker, project));
    verdict(asker, project, subject, asked.target().map(|(target, _)| target).as_ref()).is_allowed()
}

fn decide_and_note(asker: &Acting, asked: Asked) -> Decision {
    let project = asked.project(asker);
    let (target, operation) = asked.target().unzip();
    let operation = operation.unwrap_or(Operation::DecisionAsk);
    let subject = project.filter(|_| target.is_some()).and_then(|project| asked.principal(asker, project));
    let denial = verdict(asker, project, subject, target.as_ref()).denial();

    let mut event = project.into_iter().fold(asker.event(operation, asked.resource_name()), Event::within);
    // The asker acts on the answer, so it counts as a use of the agent's access.
    event.agent = subject.and_then(Principal::agent).map(|agent| agent.name.into());
    if let (Some(project), Some(subject), Some(target @ Target::Call(..))) = (project, subject, &target)
        && let Ok((_, resource)) = target.question(project)
    {
        event = asker.as_if(subject).with_call(event, resource);
    }
    event.denied = denial.map(code_of);
    asker.note(event.creating(About { subject: asked.subject.for_the_log() }));

    let reason = |denial| {
        let action = match code_of(denial) {
            Code::NotFound | Code::FeatureDisabled => excerpt(asked.action),
            _ => refused_operation(denial, operation).name().into(),
        };
        Reason { code: code_of(denial), action, error: None }
    };
    Decision { decision: denial.is_none(), context: denial.map(reason) }
}
