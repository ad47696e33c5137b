//! Decisions for other services, by the very functions that enforce them here.

mod search;
mod target;

pub use search::Sought;
pub use target::Target;

use crate::door::{Acting, Agent, Decided, Principal};
use crate::snapshot::{Id, Project};
use crate::{Caller, Result, Service, input};
use api::authzen::{Decision, Decisions, Entity, Question, Questions, Reason, Semantic};
use api::{Code, Problem, excerpt};
use policy::{GrantKind, Item, Permission};

/// A question with all its parts. Each entity is its type and its id.
#[derive(Clone, Copy)]
struct Asked<'q> {
    subject: (&'q str, &'q str),
    action: &'q str,
    resource: (&'q str, &'q str),
}

#[derive(serde::Serialize)]
struct About {
    subject: String,
}

/// What a resource's type allows, as the question and as the log spell it. A project takes any permission.
const ACTIONS: [(&str, &str, &str); 4] = [
    ("app", "open", "app.open"),
    ("connector", "use", "connector.use"),
    ("secret", "use", "secret.use"),
    ("agent", "run", "agent.run"),
];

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
            let all = batch
                .evaluations
                .iter()
                .map(|question| Asked::new(question, &batch.defaults))
                .collect::<Result<Vec<_>>>()?;
            let mut evaluations = Vec::<Decision>::new();
            for asked in all {
                if evaluations.last().is_some_and(|last| Some(last.decision) == stops_at) {
                    break;
                }
                evaluations.push(decide_and_note(acting, asked));
            }
            Ok(Decisions::Many { evaluations })
        })
        .await
    }
}

impl<'q> Asked<'q> {
    fn new(question: &'q Question, defaults: &'q Question) -> Result<Self> {
        let action = question.action.as_ref().or(defaults.action.as_ref()).ok_or_else(|| missing("action"))?;
        Ok(Self {
            subject: entity("subject", question.subject.as_ref().or(defaults.subject.as_ref()))?,
            action: &action.name,
            resource: entity("resource", question.resource.as_ref().or(defaults.resource.as_ref()))?,
        })
    }

    /// The project's slug, and the resource's name within it.
    fn place(self) -> (&'q str, &'q str) {
        if self.resource.0 == "project" {
            (self.resource.1, self.resource.1)
        } else {
            self.resource.1.split_once('/').unwrap_or_default()
        }
    }

    /// `None` if this type of resource has no such action.
    fn logged_action(self) -> Option<&'static str> {
        match self.resource.0 {
            "project" => Permission::parse(self.action).map(Permission::name),
            kind => ACTIONS
                .into_iter()
                .find(|(known, action, _)| (*known, *action) == (kind, self.action))
                .map(|(.., logged)| logged),
        }
    }
}

fn entity<'q>(part: &str, given: Option<&'q Entity>) -> Result<(&'q str, &'q str)> {
    let given = given.ok_or_else(|| missing(part))?;
    Ok((&given.kind, given.id.as_deref().ok_or_else(|| missing(&format!("{part}.id")))?))
}

fn missing(field: &str) -> Problem {
    Problem::bad_field(field, format!("`{field}` is missing."))
}

fn require_asker(acting: &Acting) -> Decided<()> {
    match acting.principal {
        Principal::ProjectToken(_) => Ok(()),
        _ => acting.require_admin(&acting.event("decision.ask", "account".into())),
    }
}

/// To a project token, another project is one that doesn't exist.
fn project<'s>(asker: &Acting<'s>, slug: &str) -> Option<&'s Project> {
    Some(&**asker.snapshot.projects.find(slug)?).filter(|project| asker.scope().is_none_or(|scope| scope == project.id))
}

fn decide_and_note(asker: &Acting, asked: Asked) -> Decision {
    let mut agent = None;
    let refusal = decide_for(asker, asked, &mut agent).err();
    let mut event = asker.event(
        asked.logged_action().unwrap_or("decision.ask"),
        excerpt(&[asked.resource.0, asked.place().1].join(":")),
    );
    event = project(asker, asked.place().0).into_iter().fold(event, |event, project| event.within(project));
    // The asker acts on the answer, so it counts as a use of the agent's access.
    event.agent = agent;
    event.denied = refusal.as_ref().map(|refusal| refusal.code);
    asker.note(event.creating(About { subject: excerpt(&[asked.subject.0, asked.subject.1].join(":")) }));
    let reason = |refusal: Problem| Reason {
        code: refusal.code,
        action: refusal.action.map_or_else(|| excerpt(asked.action), Into::into),
    };
    Decision { decision: refusal.is_none(), context: refusal.map(reason) }
}

fn decide(asker: &Acting, asked: Asked) -> Result<()> {
    decide_for(asker, asked, &mut None)
}

/// `agent` becomes the subject's name, if that is an agent or a session.
fn decide_for(asker: &Acting, asked: Asked, agent: &mut Option<String>) -> Result<()> {
    let unknown = || Code::NotFound.because("");
    let (slug, name) = asked.place();
    let project = project(asker, slug).filter(|_| asked.logged_action().is_some()).ok_or_else(unknown)?;
    let subject = asker.tersely_as(principal(asker, project, asked.subject).ok_or_else(unknown)?);
    *agent = subject.agent().map(|agent| agent.name.into());
    let target = match asked.resource.0 {
        "project" => Target::Item(Item::new(GrantKind::Permissions, asked.action)),
        "app" => Target::Item(Item::new(GrantKind::Apps, name)),
        "connector" => Target::Item(Item::new(GrantKind::Connectors, name)),
        "secret" => Target::Item(Item::new(GrantKind::Secrets, name)),
        _ => Target::Run(name.into()),
    };
    target.check(&subject, project).map_err(crate::door::Failure::into_problem)
}

fn principal<'s>(asker: &Acting<'s>, project: &'s Project, (kind, id): (&str, &str)) -> Option<Principal<'s>> {
    let snapshot = asker.snapshot;
    match kind {
        "user" => snapshot.person_named(id).ok().filter(|person| person.active).map(Principal::Person),
        "agent" => {
            let (name, _) = project
                .tip
                .manifest
                .agents
                .get_key_value(id.strip_prefix(project.slug.as_str())?.strip_prefix('/')?)?;
            Agent::named(snapshot, project, name).map(Principal::Agent)
        }
        "session" => {
            let session = snapshot
                .sessions
                .get(Id::from_str_radix(id, 16).ok()?)
                .filter(|session| session.project == project.id)?;
            Agent::of_session(snapshot, session, asker.now).map(Principal::Agent)
        }
        _ => None,
    }
}
