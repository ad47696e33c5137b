//! `policy` and rules.cedar answer every question about a generated account alike.

use cedar_policy::{Authorizer, Context, Decision, Entities, EntityUid, PolicySet, Request};
use policy::*;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use std::collections::HashMap;

const NOW: i64 = 100;
/// Of agents, people, groups, roles and Apps each.
const FEW: usize = 3;

#[derive(Debug)]
struct Account {
    roles: Vec<Vec<Permission>>,
    agents: Vec<Agent>,
    people: Vec<Person>,
    /// Each gives the role of that index.
    memberships: Vec<(Given, usize)>,
    apps: Vec<App>,
}

#[derive(Debug)]
struct Agent {
    declared: Declared,
    ceiling: Option<usize>,
    enabled: bool,
    runners: Vec<Given>,
}

#[derive(Debug)]
struct Person {
    role: AccountRole,
    active: bool,
    groups: Vec<usize>,
}

#[derive(Debug)]
struct App {
    mode: AppMode,
    owner: usize,
    people: Vec<Who>,
    blocked: Vec<usize>,
}

type Who = (&'static str, usize);
/// To whom, and until when.
type Given = (Who, Option<i64>);

fn some_of_few() -> impl Strategy<Value = Vec<usize>> {
    subsequence(Vec::from_iter(0..FEW), 0..=FEW)
}

fn any_who() -> impl Strategy<Value = Who> {
    (select(&["Person", "Group"][..]), 0..FEW)
}

fn any_given() -> impl Strategy<Value = Given> {
    (any_who(), proptest::option::of(NOW - 1..NOW + 3))
}

fn any_grant(names: Vec<String>) -> impl Strategy<Value = Grant> {
    let most = names.len();
    prop_oneof![1 => Just(Grant::All), 4 => subsequence(names, 0..=most).prop_map(Grant::only)]
}

fn any_account() -> impl Strategy<Value = Account> {
    use proptest::collection::vec;
    let role = subsequence(&Permission::ALL[1..], 0..34).prop_map(|more| [vec![Permission::Read], more].concat());
    let permissions = any_grant([PermissionSet::ALL.names(), vec!["project.*".into(), "unknown".into()]].concat());
    let apps = any_grant((0..FEW).map(|app| app.to_string()).collect());
    let agent = (permissions, apps, proptest::option::of(0..FEW), prop::bool::weighted(0.9), vec(any_given(), 0..4))
        .prop_map(|(permissions, apps, ceiling, enabled, runners)| Agent {
            declared: Declared { permissions, apps, ..Declared::default() },
            ceiling,
            enabled,
            runners,
        });
    let account_role = prop_oneof![3 => Just(AccountRole::Member), 1 => select(&AccountRole::ALL[..])];
    let person = (account_role, prop::bool::weighted(0.9), some_of_few()).prop_map(|(role, active, groups)| Person {
        role,
        active,
        groups,
    });
    let app = (select(&AppMode::ALL[..]), 0..FEW, vec(any_who(), 0..3), subsequence(Vec::from_iter(0..FEW), 0..2))
        .prop_map(|(mode, owner, people, blocked)| App { mode, owner, people, blocked });
    (vec(role, FEW), vec(agent, FEW), vec(person, FEW), vec((any_given(), 0..FEW), 0..6), vec(app, FEW))
        .prop_map(|(roles, agents, people, memberships, apps)| Account { roles, agents, people, memberships, apps })
}

fn uid(kind: &str, id: impl ToString) -> Value {
    json!({ "type": kind, "id": id.to_string() })
}

fn reference(kind: &str, id: impl ToString) -> Value {
    json!({ "__entity": uid(kind, id) })
}

fn references(kind: &str, ids: impl IntoIterator<Item = impl ToString>) -> Value {
    ids.into_iter().map(|id| reference(kind, id)).collect()
}

impl Account {
    fn names(&self, (kind, id): Who, person: usize) -> bool {
        if kind == "Person" { id == person } else { self.people[person].groups.contains(&id) }
    }

    fn entities(&self) -> Entities {
        let lasts = |until: &Option<i64>| !until.is_some_and(|until| until <= NOW);
        let entity = |uid, attrs, parents: Vec<Value>| json!({ "uid": uid, "attrs": attrs, "parents": parents });
        let permissions = Permission::ALL.iter().map(|permission| {
            let roles = (0..FEW).filter(|role| self.roles[*role].contains(permission)).map(|role| uid("Role", role));
            let lists =
                |agent: &usize| self.agents[*agent].declared.permissions.listed().contains(&permission.to_string());
            let declarations = (0..FEW).filter(lists).map(|agent| uid("Declaration", agent));
            let wider =
                (permission.name() == "project.backend.read").then(|| uid("Permission", "project.backend.write"));
            entity(uid("Permission", permission), json!({}), roles.chain(declarations).chain(wider).collect())
        });
        let agents = self.agents.iter().enumerate().map(|(id, agent)| {
            let runners =
                agent.runners.iter().filter(|(_, until)| lasts(until)).map(|((kind, id), _)| reference(kind, id));
            let mut attributes = json!({
                "declares_all": agent.declared.permissions == Grant::All,
                "declared": reference("Declaration", id),
                "lists_all_apps": agent.declared.apps == Grant::All,
                "apps": references("App", agent.declared.apps.listed()),
                "enabled": agent.enabled,
                "runners": Value::from_iter(runners),
            });
            agent.ceiling.into_iter().for_each(|role| attributes["ceiling"] = reference("Role", role));
            entity(uid("Agent", id), attributes, Vec::new())
        });
        let people = self.people.iter().enumerate().map(|(id, person)| {
            let own = self.memberships.iter().filter(|((who, until), _)| self.names(*who, id) && lasts(until));
            let roles = references("Role", own.map(|(_, role)| role));
            let attributes = json!({ "account_role": person.role.key(), "active": person.active, "roles": roles });
            entity(uid("Person", id), attributes, person.groups.iter().map(|group| uid("Group", group)).collect())
        });
        let apps = self.apps.iter().enumerate().map(|(id, app)| {
            let attributes = json!({
                "mode": app.mode.key(),
                "owner": reference("Person", app.owner),
                "people": Value::from_iter(app.people.iter().map(|(kind, id)| reference(kind, id))),
                "blocked": references("Agent", &app.blocked),
            });
            entity(uid("App", id), attributes, Vec::new())
        });
        Entities::from_json_value(permissions.chain(agents).chain(people).chain(apps).collect(), None).unwrap()
    }
}

struct Model<'a> {
    rules: &'a PolicySet,
    entities: Entities,
}

impl Model<'_> {
    fn allows(&self, principal: &Value, action: &str, resource: Value, context: Value) -> bool {
        let [principal, action, resource] =
            [principal.clone(), uid("Action", action), resource].map(|uid| EntityUid::from_json(uid).unwrap());
        let request = Request::new(principal, action, resource, Context::from_json_value(context, None).unwrap(), None);
        let answer = Authorizer::new().is_authorized(&request.unwrap(), self.rules, &self.entities);
        assert_eq!(answer.diagnostics().errors().next(), None);
        answer.decision() == Decision::Allow
    }

    fn holds(&self, principal: &Value) -> Vec<String> {
        let holds = |name: &String| self.allows(principal, "hold", uid("Permission", name), json!({}));
        PermissionSet::ALL.names().into_iter().filter(holds).collect()
    }
}

fn allowed(decide: impl Fn(Permission) -> bool) -> Vec<String> {
    PermissionSet::ALL.iter().filter(|permission| decide(*permission)).collect::<PermissionSet>().names()
}

#[test]
fn policy_agrees_with_the_cedar_model() {
    let rules: PolicySet = include_str!("../rules.cedar").parse().unwrap();
    let verdicts = std::cell::RefCell::new(HashMap::new());
    let agree = |question: &'static str, ours: bool, cedars: bool| {
        *verdicts.borrow_mut().entry((question, ours)).or_insert(0) += 1;
        assert_eq!(ours, cedars, "{question}");
    };
    let config =
        ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 100, failure_persistence: None, ..Default::default() };
    proptest!(config, |(account in any_account(), knows_password: bool)| {
        let model = Model { rules: &rules, entities: account.entities() };
        let role = |role: usize| PermissionSet::of(&account.roles[role]);
        for (id, agent) in account.agents.iter().enumerate() {
            let (principal, access) = (uid("Agent", id), Access::new(&agent.declared, agent.ceiling.map(role), agent.enabled));
            let holds = model.holds(&principal);
            prop_assert_eq!(&allowed(|permission| access.permissions.decide(permission).is_ok()), &holds);
            for (slug, app) in account.apps.iter().enumerate() {
                let door = AppDoor { mode: app.mode, is_blocked: app.blocked.contains(&id) };
                let cedars = model.allows(&principal, "open", uid("App", slug), json!({ "holds": holds }));
                agree("an agent opens", door.admit(access, &slug.to_string()).is_ok(), cedars);
            }
        }
        for (id, person) in account.people.iter().enumerate() {
            let own = account.memberships.iter().filter(|((who, _), _)| account.names(*who, id));
            let memberships = own.map(|((_, expires_at), given)| Membership { role: role(*given), expires_at: *expires_at });
            let permissions = PersonPermissions::new(person.active.then_some(person.role), memberships, NOW);
            let principal = uid("Person", id);
            let holds = model.holds(&principal);
            prop_assert_eq!(&allowed(|permission| permissions.decide(permission).is_ok()), &holds);
            let context = json!({ "holds": holds, "knows_password": knows_password });
            for (name, agent) in account.agents.iter().enumerate() {
                let grants = agent.runners.iter().filter(|(who, _)| account.names(*who, id)).map(|(_, until)| *until);
                let cedars = model.allows(&principal, "run", uid("Agent", name), context.clone());
                agree("a person runs", permissions.may_run(grants, NOW).is_ok(), cedars);
            }
            for (slug, app) in account.apps.iter().enumerate() {
                let is_listed = app.people.iter().any(|who| account.names(*who, id));
                let visitor = AppVisitor { permissions, is_owner: app.owner == id, is_listed };
                let cedars = model.allows(&principal, "open", uid("App", slug), context.clone());
                agree("a person opens", app.mode.admit_person(Some(visitor), knows_password).is_ok(), cedars);
            }
        }
    });
    let verdicts = verdicts.into_inner();
    assert!(verdicts.len() == 6 && verdicts.values().all(|count| *count > 100), "too one-sided: {verdicts:?}");
}
