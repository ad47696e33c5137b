//! A question in the words of AuthZEN, and what those name here.

use crate::Result;
use crate::insight::Target;
use crate::kernel::door::{Acting, Agent, Principal};
use crate::kernel::snapshot::Project;
use api::authzen::{Action, Entity, Question};
use api::{Problem, excerpt};
use policy::Call;
use policy::{Account, GrantKind, Id, Item, Operation, Permission, ResourceName, SessionId};

/// A question with all its parts.
#[derive(Clone, Copy)]
pub struct Asked<'q> {
    pub subject: Named<'q>,
    pub action: &'q str,
    pub resource: Named<'q>,
    /// If the resource is a connector.
    pub call: Call<'q>,
}

/// An entity's `type` and `id`.
#[derive(Clone, Copy)]
pub struct Named<'q> {
    pub kind: &'q str,
    pub id: &'q str,
}

/// The actions other than permissions.
pub const ACTIONS: [&str; 3] = ["open", "use", "run"];

impl<'q> Named<'q> {
    pub fn new(part: &str, given: Option<&'q Entity>) -> Result<Self> {
        let Self { kind, .. } = Self::sought(part, given)?;
        let id = given.and_then(|given| given.id.as_deref());
        Ok(Self { kind, id: id.ok_or_else(|| missing(&format!("{part}.id")))? })
    }

    /// With an empty id.
    pub fn sought(part: &str, given: Option<&'q Entity>) -> Result<Self> {
        match given.ok_or_else(|| missing(part))?.kind.as_str() {
            "" => Err(missing(&format!("{part}.type"))),
            kind => Ok(Self { kind, id: "" }),
        }
    }

    /// As the caller typed it, made short and printable.
    pub fn for_the_log(self) -> ResourceName {
        ResourceName::Other(excerpt(&[self.kind, self.id].join(":")))
    }
}

impl<'q> Asked<'q> {
    pub fn new(question: &'q Question, defaults: &'q Question) -> Result<Self> {
        let action = action_name(question.action.as_ref().or(defaults.action.as_ref()))?;
        Ok(Self {
            subject: Named::new("subject", question.subject.as_ref().or(defaults.subject.as_ref()))?,
            action,
            call: call_in(question.resource.as_ref().or(defaults.resource.as_ref()))?,
            resource: Named::new("resource", question.resource.as_ref().or(defaults.resource.as_ref()))?,
        })
    }

    /// The project's slug, and the resource's name within it.
    fn slug_and_name(self) -> (&'q str, &'q str) {
        let id = self.resource.id;
        if self.resource.kind == "project" { (id, id) } else { id.split_once('/').unwrap_or_default() }
    }

    pub fn project<'s>(self, asker: &Acting<'s>) -> Option<&'s Project> {
        let project = asker.snapshot.projects.find(self.slug_and_name().0)?;
        // To a project token, another project is one that doesn't exist.
        asker.principal.is_in_scope(project).then_some(project)
    }

    /// With the operation that the log gives it. `None` if this type of resource has no such action.
    pub fn target(self) -> Option<(Target, Operation)> {
        let name = self.slug_and_name().1;
        let item = |kind| Target::Item(Item::new(kind, name));
        Some(match (self.resource.kind, self.action) {
            ("project", action) => Permission::parse(action).map(|asked| (Target::Item(asked.into()), asked.into()))?,
            ("app", "open") => (item(GrantKind::Apps), Operation::AppOpen),
            ("connector", "use") => (Target::of_call(name, self.call), Operation::ConnectorUse),
            ("secret", "use") => (item(GrantKind::Secrets), Operation::SecretUse),
            ("agent", "run") => (Target::Run(name.into()), Operation::AgentRun),
            _ => return None,
        })
    }

    pub fn resource_name(self) -> ResourceName {
        ResourceName::parse(&excerpt(&[self.resource.kind, self.slug_and_name().1].join(":")))
    }

    pub fn principal<'s>(self, asker: &Acting<'s>, project: &'s Project) -> Option<Principal<'s>> {
        let snapshot = asker.snapshot;
        let id = self.subject.id;
        match self.subject.kind {
            "user" => snapshot.person_named(id).ok().filter(|person| person.active).map(Principal::of_person),
            "agent" => {
                let name = id.strip_prefix(project.slug.as_str())?.strip_prefix('/')?;
                let (name, _) = project.tip.manifest.agents.get_key_value(name)?;
                Agent::named(snapshot, project, name).map(Principal::Agent)
            }
            "session" => {
                let session =
                    snapshot.session(SessionId::from_public(id)?).filter(|found| found.project == project.id)?;
                Agent::of_session(asker.facts(), session).map(Principal::Agent)
            }
            _ => None,
        }
    }
}

pub fn call_in(resource: Option<&Entity>) -> Result<Call<'_>> {
    let properties =
        resource.filter(|resource| resource.kind == "connector").and_then(|resource| resource.properties.as_ref());
    let given = ["tool", "method", "path"].map(|name| properties?.0.get(name).map(serde_json::Value::as_str));
    match given {
        [None, None, None] => Ok(Call::Every),
        [Some(Some(tool)), None, None] => Ok(Call::Tool(tool)),
        [None, Some(Some(method)), Some(Some(path))] if path.starts_with('/') => {
            let (path, query) = path.split_once(['?', '#']).unwrap_or((path, ""));
            Ok(if gateway::query_overrides_method(query) { Call::Every } else { Call::Route { method, path } })
        }
        _ => Err(Problem::bad_field(
            "resource.properties",
            "Name a `tool`, or a `method` and a `path` that begins with `/`.",
        )),
    }
}

pub fn action_name(given: Option<&Action>) -> Result<&str> {
    let name = &given.ok_or_else(|| missing("action"))?.name;
    if name.is_empty() { Err(missing("action.name")) } else { Ok(name) }
}

fn missing(field: &str) -> Problem {
    Problem::bad_field(field, format!("`{field}` is missing."))
}
