//! One decision in process, the agent found by name: `policy` beside Cedar, once they agree.

use cedar_policy::{Authorizer, Context, Decision, Entities, EntityUid, PolicySet, Request};
use manifest::{ByName, Manifest};
use policy::*;
use serde_json::json;
use std::hash::{BuildHasher, RandomState};
use std::hint::black_box;
use std::time::Instant;

const AGENTS: usize = 1_000;

/// As little as says the same. The ceiling of an agent without one is everything grantable.
const RULES: &str = r#"permit (principal, action, resource) when {
    resource == Permission::"project.read" ||
    principal.declared.contains(resource) && principal.ceiling.contains(resource)
};"#;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let seed = RandomState::new();
    let random = |about: (usize, usize), bound: usize| seed.hash_one(about) as usize % bound;
    let names = Vec::from_iter((0..AGENTS).map(|index| format!("agent-{index}")));
    let all = Permission::ALL;
    let declared = |agent| {
        (0..12).map(|pick| all[random((agent, pick), all.len())]).collect::<PermissionSet>() & PermissionSet::GRANTABLE
    };
    let ceilings: ByName<_> = names.iter().step_by(2).map(|name| (name.clone(), BuiltInRole::MEMBER.key)).collect();
    let text =
        (0..AGENTS).map(|agent| format!("  {}: {{beeuni_permissions: {}}}\n", names[agent], json!(declared(agent))));
    let manifest = Manifest::read_or_nothing(format!("agents:\n{}", text.collect::<String>()).as_bytes());

    let set = |set: PermissionSet| {
        Vec::from_iter(set.with_included().iter().map(|id| json!({ "__entity": { "type": "Permission", "id": id } })))
    };
    let entity = |(agent, name): (usize, &String)| {
        let ceiling =
            if ceilings.contains_key(name) { BuiltInRole::MEMBER.permissions } else { PermissionSet::GRANTABLE };
        let attributes = json!({ "declared": set(declared(agent)), "ceiling": set(ceiling) });
        json!({ "uid": { "type": "Agent", "id": name }, "attrs": attributes, "parents": [] })
    };
    let entities = Entities::from_json_value(names.iter().enumerate().map(entity).collect(), None)?;
    let rules: PolicySet = RULES.parse()?;
    let authorizer = Authorizer::new();

    let questions = Vec::from_iter(
        (0..10_000)
            .map(|index| (names[random((index, 20), AGENTS)].clone(), all[random((index, 21), all.len())].name())),
    );
    let uid = |kind: &str, id: &str| format!("{kind}::\"{id}\"").parse::<EntityUid>().map_err(Box::new);
    let mut requests = Vec::new();
    for (agent, permission) in &questions {
        requests.push(Request::new(
            uid("Agent", agent)?,
            uid("Action", "hold")?,
            uid("Permission", permission)?,
            Context::empty(),
            None,
        )?);
    }
    // Cedar's requests are made beforehand, and so are these.
    let questions =
        Vec::from_iter(questions.into_iter().filter_map(|(agent, name)| Some((agent, Permission::parse(name)?))));
    let theirs =
        |index: usize| authorizer.is_authorized(&requests[index], &rules, &entities).decision() == Decision::Allow;
    let BuiltInRole { key, name, permissions } = BuiltInRole::MEMBER;
    let role = Role {
        id: RoleId::default(),
        key: key.into(),
        name: name.into(),
        permissions,
        bounds: policy::Bounds::OPEN,
        built_in: true,
    };
    let account = OneProject { manifest, ceilings, role };
    let ours = |index: usize| {
        let (name, permission) = &questions[index];
        Agent::named(&account, &account, name).is_some_and(|agent| {
            verdict(account.at(0), Principal::Agent(agent), Action::Under(*permission), Resource::Project(&account))
                .is_allowed()
        })
    };
    if let Some(index) = (0..questions.len()).find(|index| ours(*index) != theirs(*index)) {
        return Err(format!("they disagree on {:?}", questions[index]).into());
    }

    let nanoseconds = |decide: &dyn Fn(usize) -> bool| {
        let mut times = Vec::from_iter((0..21).map(|_| {
            let start = Instant::now();
            (0..questions.len()).for_each(|index| _ = black_box(decide(black_box(index))));
            start.elapsed()
        }));
        times.sort();
        times[10].as_nanos() as f64 / questions.len() as f64
    };
    let theirs = nanoseconds(&theirs);
    let ours = nanoseconds(&ours);
    println!("| One decision in process | Cedar: {theirs:.0} ns | {ours:.0} ns | {:.0}× |\n", theirs / ours);
    Ok(())
}

/// An account that is one project of agents, some under one role as their ceiling.
struct OneProject {
    manifest: Manifest,
    ceilings: ByName<&'static str>,
    role: Role,
}

impl Account for OneProject {
    type Project = Self;

    fn role(&self, key: &str) -> Option<&Role> {
        (self.role.key == key).then_some(&self.role)
    }

    fn project(&self, _: ProjectId) -> Option<&Self> {
        Some(self)
    }

    fn person(&self, _: PersonId) -> Option<&Person> {
        None
    }

    fn credential(&self, _: CredentialId) -> Option<&Credential> {
        None
    }

    fn session(&self, _: SessionId) -> Option<&Session> {
        None
    }
}

impl ProjectFacts for OneProject {
    fn id(&self) -> ProjectId {
        ProjectId::default()
    }

    fn declared(&self, agent: &str) -> Option<Access<'_>> {
        Some(self.manifest.agents.get(agent)?.access(None))
    }

    fn own_ceiling(&self, agent: &str) -> Option<&str> {
        self.ceilings.get(agent).copied()
    }

    fn default_ceiling(&self) -> Option<&str> {
        None
    }

    fn is_suspended(&self, _: &str) -> bool {
        false
    }

    fn member(&self, _: SubjectId) -> Option<&Member> {
        None
    }

    fn run_grants(&self, _: &str) -> Option<&RunGrants> {
        None
    }

    fn has_apps_on(&self) -> bool {
        false
    }

    fn protocol_of(&self, _: OwnerId, _: &str) -> Option<policy::Protocol> {
        None
    }

    fn has_secret(&self, _: OwnerId, _: &str) -> bool {
        false
    }

    fn signs_a_webhook(&self, _: &str) -> bool {
        false
    }
}
