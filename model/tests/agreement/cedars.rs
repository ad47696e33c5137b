//! The made-up account as Cedar reads it.

use crate::calls::{SECRETS, entries_of, every_call, kind_of};
use crate::generate::{Account, FEW, Given, Maker, NOW, Starter, Subject};
use cedar_policy::{Authorizer, Context, Decision, Entities, EntityUid, PolicySet, Request};
use policy::{Grant, Permission, PermissionSet};
use serde_json::{Value, json};

pub struct Cedars<'a> {
    rules: &'a PolicySet,
    entities: Entities,
}

pub fn uid(kind: &str, id: impl ToString) -> Value {
    json!({ "type": kind, "id": id.to_string() })
}

fn reference(kind: &str, id: impl ToString) -> Value {
    json!({ "__entity": uid(kind, id) })
}

pub fn references(kind: &str, ids: impl IntoIterator<Item = impl ToString>) -> Value {
    ids.into_iter().map(|id| reference(kind, id)).collect()
}

fn subject(subject: Subject) -> Value {
    match subject {
        Subject::Person(index) => reference("Person", index),
        Subject::Group(index) => reference("Group", index),
    }
}

fn lasts(given: &Given) -> bool {
    given.until.is_none_or(|until| until > NOW)
}

/// An attribute that is null is left out.
fn entity(uid: Value, mut attributes: Value, parents: Vec<Value>) -> Value {
    attributes.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    json!({ "uid": uid, "attrs": attributes, "parents": parents })
}

impl<'a> Cedars<'a> {
    pub fn new(rules: &'a PolicySet, account: &Account) -> Self {
        let all =
            [permissions, roles, agents, people, apps, tokens, sessions].into_iter().flat_map(|kind| kind(account));
        let all = all.chain(calls()).chain(secrets());
        Self { rules, entities: Entities::from_json_value(all.collect(), None).unwrap() }
    }

    pub fn allows(&self, principal: &Value, action: &str, resource: Value, context: Value) -> bool {
        let [principal, action, resource] =
            [principal.clone(), uid("Action", action), resource].map(|uid| EntityUid::from_json(uid).unwrap());
        let request = Request::new(principal, action, resource, Context::from_json_value(context, None).unwrap(), None);
        let answer = Authorizer::new().is_authorized(&request.unwrap(), self.rules, &self.entities);
        assert_eq!(answer.diagnostics().errors().next(), None);
        answer.decision() == Decision::Allow
    }

    pub fn holds(&self, principal: &Value) -> Vec<String> {
        let holds = |name: &String| self.allows(principal, "hold", uid("Permission", name), json!({}));
        PermissionSet::ALL.names().into_iter().filter(holds).collect()
    }

    /// The agents that they may run.
    pub fn runs(&self, principal: &Value, context: Value) -> Vec<usize> {
        (0..FEW).filter(|agent| self.allows(principal, "run", uid("Agent", agent), context.clone())).collect()
    }
}

fn permissions(account: &Account) -> Vec<Value> {
    let one = |permission: &Permission| {
        let roles =
            (0..FEW).filter(|role| account.roles[*role].permissions.contains(permission)).map(|role| uid("Role", role));
        let lists =
            |agent: &usize| account.agents[*agent].declared.permissions.listed().contains(&permission.to_string());
        let declarations = (0..FEW).filter(lists).map(|agent| uid("Declaration", agent));
        let wider = (permission.name() == "project.backend.read").then(|| uid("Permission", "project.backend.write"));
        entity(uid("Permission", permission), json!({}), roles.chain(declarations).chain(wider).collect())
    };
    Permission::ALL.iter().map(one).collect()
}

/// The lists that a manifest and a ceiling both have.
fn with_lists(mut attributes: Value, [connectors, secrets, ask_first]: [&Grant; 3]) -> Value {
    attributes["connectors"] = entries_of(connectors).into();
    attributes["secrets"] = entries_of(secrets).into();
    attributes["ask_first"] = entries_of(ask_first).iter().map(|entry| entry.to_lowercase()).collect();
    attributes["asked_kinds"] = entries_of(ask_first).iter().map(|entry| kind_of(entry)).collect();
    attributes
}

fn roles(account: &Account) -> Vec<Value> {
    let all = account.roles.iter().enumerate().map(|(id, role)| {
        let lists = [&role.bounds.connectors, &role.bounds.secrets, &role.bounds.ask_first];
        entity(uid("Role", id), with_lists(json!({}), lists), Vec::new())
    });
    all.collect()
}

fn calls() -> impl Iterator<Item = Value> {
    every_call().into_iter().enumerate().map(|(id, call)| {
        let attributes = json!({
            "fits_a_connector": call.fits_a_connector,
            "is_ambiguous": call.is_ambiguous,
            "entries": call.entries,
            "lenient_entries": call.lenient_entries,
            "other_kinds": call.other_kinds,
        });
        entity(uid("Call", id), attributes, Vec::new())
    })
}

fn secrets() -> [Value; 3] {
    SECRETS.map(|(name, exists)| {
        entity(uid("Secret", name), json!({ "exists": exists, "entries": ["*", name] }), Vec::new())
    })
}

fn agents(account: &Account) -> Vec<Value> {
    let all = account.agents.iter().enumerate().map(|(id, agent)| {
        let runners = agent.runners.iter().filter(|given| lasts(given)).map(|given| subject(given.to));
        let attributes = json!({
            "declares_all": agent.declared.permissions == Grant::All,
            "declared": reference("Declaration", id),
            "ceiling": agent.ceiling.map(|role| reference("Role", role)),
            "lists_all_apps": agent.declared.apps == Grant::All,
            "apps": references("App", agent.declared.apps.listed()),
            "enabled": agent.enabled && !agent.suspended,
            "runners": Value::from_iter(runners),
        });
        let lists = [&agent.declared.connectors, &agent.declared.secrets, &agent.declared.ask_first];
        entity(uid("Agent", id), with_lists(attributes, lists), Vec::new())
    });
    all.collect()
}

fn people(account: &Account) -> Vec<Value> {
    let all = account.people.iter().enumerate().map(|(id, person)| {
        let is_theirs = |given: &Given| match given.to {
            Subject::Person(index) => index == id,
            Subject::Group(index) => person.groups.contains(&index),
        };
        let own = account.memberships.iter().filter(|(given, _)| is_theirs(given) && lasts(given));
        let roles = references("Role", own.map(|(_, role)| role));
        let attributes = json!({ "account_role": person.role.key(), "active": person.active, "roles": roles });
        entity(uid("Person", id), attributes, person.groups.iter().map(|group| uid("Group", group)).collect())
    });
    all.collect()
}

fn apps(account: &Account) -> Vec<Value> {
    let all = account.apps.iter().enumerate().map(|(id, app)| {
        let attributes = json!({
            "mode": app.mode.key(),
            "owner": reference("Person", app.owner),
            "people": Value::from_iter(app.people.iter().copied().map(subject)),
            "blocked": references("Agent", &app.blocked),
        });
        entity(uid("App", id), attributes, Vec::new())
    });
    all.collect()
}

fn tokens(account: &Account) -> Vec<Value> {
    let all = account.tokens.iter().enumerate().map(|(id, token)| {
        let attributes = json!({
            "person": reference("Person", token.person),
            "is_for_project": token.is_for_project,
            "agents": references("Agent", &token.agents),
            "expired": token.expired,
        });
        let maker = token.maker.map(|maker| match maker {
            Maker::Token(index) => uid("Token", index),
            Maker::Revoked => uid("Token", "revoked"),
        });
        entity(uid("Token", id), attributes, Vec::from_iter(maker))
    });
    all.collect()
}

fn sessions(account: &Account) -> Vec<Value> {
    let all = account.sessions.iter().enumerate().map(|(id, session)| {
        let creator = session.creator.map(|person| reference("Person", person));
        let mut attributes = json!({
            "agent": reference("Agent", session.agent),
            "private": session.private,
            "expired": session.expired,
            "creator": creator,
            "on_behalf_of": creator.clone().filter(|_| session.acts_for_creator),
            "source": session.source.map(|token| reference("Token", token)),
            "parent": session.parent.map(|parent| reference("Session", parent)),
        });
        match session.starter {
            Some(Starter::Person(person)) => attributes["sponsor"] = reference("Person", person),
            Some(Starter::Token(token)) => attributes["token"] = reference("Token", token),
            None => {}
        }
        entity(uid("Session", id), attributes, Vec::new())
    });
    all.collect()
}
