//! Explain, Who can and an agent's summary against real requests, on seeded random accounts.

use super::*;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::collections::{BTreeMap, BTreeSet};

const AGENTS: [&str; 5] = ["a0", "a1", "a2", "a3", "a4"];
const APPS: [&str; 3] = ["wiki", "board", "shop"];
/// Each with a request that takes it alone, and changes nothing.
const PERMISSIONS: [(&str, &str); 6] = [
    ("project.file.read", "GET P/files"),
    ("project.secret.read", "GET P/secrets"),
    ("project.members.read", "GET P/members"),
    ("project.backend.read", "GET P/backends"),
    ("project.app.read", "GET P/apps"),
    ("project.app.write", "DELETE P/apps/absent"),
];
/// `HOOK` signs a webhook, and the last of each isn't there.
const SECRETS: [&str; 3] = ["KEY", "HOOK", "ABSENT"];
const CONNECTORS: [&str; 2] = ["api", "absent"];

struct Dice(StdRng);

impl Dice {
    fn one_in(&mut self, times: u32) -> bool {
        self.0.random_ratio(1, times)
    }

    fn pick<'a>(&mut self, from: &[&'a str]) -> &'a str {
        from.choose(&mut self.0).unwrap()
    }

    fn some<'a>(&mut self, from: &[&'a str]) -> Vec<&'a str> {
        from.iter().copied().filter(|_| self.0.random_ratio(3, 5)).collect()
    }

    fn grant(&mut self, from: &[&str]) -> Value {
        if self.one_in(5) { json!("all") } else { json!(self.some(from)) }
    }
}

/// Makes the project `p` anew. Answers its tokens. The owner may run every agent.
async fn random_project(owner: &Caller, dice: &mut Dice, upstream: &str, has_apps_on: bool) -> Vec<Caller> {
    let agents = AGENTS.map(|name| {
        let agent = json!({
            "enabled": !dice.one_in(6),
            "beeuni_permissions": dice.grant(&PERMISSIONS.map(|(name, _)| name)),
            "connectors": dice.grant(&CONNECTORS),
            "secrets": dice.grant(&SECRETS),
            "apps": dice.grant(&[&APPS[..], &["absent"]].concat()),
        });
        (name, agent)
    });
    let hook = json!({ "slug": "hook", "type": "webhook", "secret_env": "HOOK", "agent": "a0", "prompt": "Go." });
    let manifest = json!({ "agents": BTreeMap::from(agents), "triggers": [hook] }).to_string();
    owner.ok("DELETE P", NOTHING).await;
    owner.ok("POST /v1/projects", json!({ "slug": "p", "name": "P", "manifest": manifest })).await;
    owner.ok("PATCH P", json!({ "features": { "apps": true } })).await;
    owner.ok("PUT P/connectors/api", json!({ "url": upstream })).await;
    for name in ["KEY", "HOOK"] {
        owner.ok(&format!("PUT P/secrets/{name}"), json!({ "value": "hidden-value" })).await;
    }

    let subjects = ["user:member@example.com", "user:other@example.com", "user:issuer@example.com", "group:team"];
    for who in dice.some(&subjects) {
        let role = dice.pick(&["member", "manager", "narrow"]);
        owner.ok(&format!("PUT P/members/{who}"), json!({ "role": role })).await;
    }
    for app in APPS {
        owner.ok("POST P/apps", json!({ "slug": app, "name": app, "url": "http://app.test" })).await;
        for agent in AGENTS.into_iter().filter(|_| dice.one_in(5)) {
            owner.ok(&format!("PUT P/apps/{app}/blocks/{agent}"), NOTHING).await;
        }
        let mode = dice.pick(&["public", "project", "restricted", "private", "password"]);
        let password = (mode == "password").then_some("hidden-password");
        let access = json!({ "mode": mode, "people": dice.some(&subjects), "password": password });
        owner.ok(&format!("PUT P/apps/{app}/access"), access).await;
    }
    for agent in AGENTS {
        for who in dice.some(&subjects).into_iter().chain(["user:owner@example.com"]) {
            owner.ok(&format!("PUT P/agents/{agent}/runners/{who}"), NOTHING).await;
        }
        if dice.one_in(3) {
            owner
                .ok(&format!("PUT P/agents/{agent}/ceiling"), json!({ "role": dice.pick(&["member", "narrow"]) }))
                .await;
        }
    }
    let declared = owner.get("P/agents").await["items"].take();
    let enabled = declared.as_array().unwrap().iter().filter(|agent| agent["enabled"] == true).cloned().collect();
    let enabled = each(&enabled, "name");
    let mut tokens = Vec::new();
    for _ in 0..2 {
        let agents = dice.some(&Vec::from_iter(enabled.iter().map(String::as_str)));
        tokens.push(owner.makes("POST P/tokens", json!({ "name": "ci", "agents": agents })).await);
    }
    for agent in AGENTS.into_iter().filter(|_| dice.one_in(6)) {
        owner.ok(&format!("PUT P/agents/{agent}/suspension"), NOTHING).await;
    }
    owner.ok("PATCH P", json!({ "features": { "apps": has_apps_on } })).await;
    tokens
}

/// Every target that a request of theirs is allowed, found by making it.
async fn really_allowed(caller: &Caller) -> BTreeSet<String> {
    let mut allowed = BTreeSet::new();
    let permissions = PERMISSIONS.map(|(name, route)| (name.to_owned(), route.to_owned()));
    let apps = APPS.map(|app| (format!("app:{app}"), format!("GET P/apps/{app}/gate")));
    let connectors = CONNECTORS.map(|slug| (format!("connector:{slug}"), format!("GET P/connectors/{slug}/call/echo")));
    for (target, route) in permissions.into_iter().chain(apps).chain(connectors) {
        let reply = caller.call(&route, NOTHING).await;
        if reply.status == 200 || reply.text.contains("has no App `absent`") {
            allowed.insert(target);
        }
    }
    let environment = caller.call("GET /v1/session/environment", NOTHING).await.json();
    allowed.extend(environment["secrets"].as_object().into_iter().flatten().map(|(name, _)| format!("secret:{name}")));
    allowed
}

/// What one agent, token or person really gets.
#[derive(Default)]
struct Truth {
    directly: BTreeSet<String>,
    /// By agent, what the session that they started gets.
    by_running: BTreeMap<&'static str, BTreeSet<String>>,
}

impl Truth {
    async fn of(caller: &Caller) -> Self {
        let mut truth = Self { directly: really_allowed(caller).await, ..Self::default() };
        for agent in AGENTS {
            if let Some(token) =
                caller.call("POST P/sessions", json!({ "agent": agent })).await.json()["token"].as_str()
            {
                truth.directly.insert(format!("agent:{agent}"));
                truth.by_running.insert(agent, really_allowed(&caller.with(token)).await);
            }
        }
        truth
    }

    fn through(&self, target: &str) -> Vec<&str> {
        self.by_running.iter().filter(|(_, gets)| gets.contains(target)).map(|(agent, _)| *agent).collect()
    }
}

fn targets() -> Vec<String> {
    let named = |kind: &str, names: &[&str]| Vec::from_iter(names.iter().map(|name| format!("{kind}{name}")));
    let permissions = PERMISSIONS.map(|(name, _)| name);
    [
        named("", &permissions),
        named("app:", &APPS),
        named("connector:", &CONNECTORS),
        named("secret:", &SECRETS),
        named("agent:", &AGENTS),
    ]
    .concat()
}

/// The chips of the first list in one layer of the summary.
fn chips(page: &str, layer: &str) -> BTreeSet<String> {
    let Some(start) = page.find(&format!("aria-label=\"{layer}\"")) else { return BTreeSet::new() };
    let layer = page[start..].split("role=\"group\"").next().unwrap();
    let lists = layer.split("<ul class=\"chips\">").skip(1).map(|list| list.split("</ul>").next().unwrap());
    let lists = lists.take(if layer.contains("unreached") { usize::MAX } else { 1 });
    let texts = lists.flat_map(|list| list.split("</li>")).filter_map(|chip| chip.rsplit('>').next());
    texts.filter(|text| !text.is_empty()).map(String::from).collect()
}

/// The targets that an agent's page says that it gets.
fn summarized(page: &str) -> BTreeSet<String> {
    let shown = &chips(page, "Effective permissions") | &chips(page, "It also reaches");
    let unreached = chips(page, "Listed, but not reached");
    let is_shown = |target: &String| {
        let label = target.replace("app:", "App ").replace(':', " ");
        let wildcard = target.split_once(':').map(|(kind, _)| format!("every {kind}"));
        let is_under_all =
            wildcard.is_some_and(|every| shown.contains(&every)) && !label.to_lowercase().ends_with("absent");
        shown.contains(&label) || is_under_all && !unreached.contains(&label)
    };
    assert!(!shown.contains("App absent"), "{shown:?}");
    targets().into_iter().filter(is_shown).collect()
}

#[tokio::test]
async fn explain_who_can_and_the_summary_equal_real_requests() {
    live(async |live| {
        let owner = &live.owner;
        let upstream = upstream::start().await;
        let cookie = live.app.cookie_of("owner").await;
        let mut people = vec![("owner", owner.clone()), ("member", live.member.clone())];
        for name in ["other", "issuer"] {
            people.push((name, live.server.with(&live.app.store.person(name, AccountRole::Member).await.token)));
        }
        owner.ok("POST /v1/groups", json!({ "name": "team" })).await;
        owner.ok("PUT /v1/groups/team/members/other@example.com", NOTHING).await;
        let narrow = json!({ "key": "narrow", "name": "Narrow", "permissions": ["project.secret.read"] });
        owner.ok("POST /v1/roles", narrow).await;

        for seed in 0..6 {
            let mut dice = Dice(StdRng::seed_from_u64(seed));
            let tokens = random_project(owner, &mut dice, &upstream.url, seed % 3 != 0).await;
            let mut truths = BTreeMap::new();
            let mut outsiders = Vec::new();
            for (name, person) in &people {
                let who = format!("user:{name}@example.com");
                outsiders.extend((person.verdict("GET P", NOTHING).await != "ok").then(|| who.clone()));
                truths.insert(who, Truth::of(person).await);
            }
            for token in &tokens {
                truths.insert(format!("token:{}", token.id), Truth::of(token).await);
            }
            // An agent that can't start has no token, so it gets what a stranger does.
            let without_token = really_allowed(&live.server).await;
            for agent in AGENTS {
                let gets = truths["user:owner@example.com"].by_running.get(agent).cloned();
                if let Some(gets) = &gets {
                    let page =
                        live.app.get(&cookie, &format!("/projects/p/customize/agents/{agent}/permissions")).await;
                    assert_eq!(summarized(&page.text), *gets, "the summary of {agent}, with seed {seed}");
                }
                let directly = gets.unwrap_or(without_token.clone());
                truths.insert(format!("agent:{agent}"), Truth { directly, ..Truth::default() });
            }

            for target in targets() {
                let mut holders = Vec::new();
                let is_asked = |who: &str| !(who.starts_with("agent:") && target.starts_with("agent:"));
                for (who, truth) in truths.iter().filter(|(who, _)| is_asked(who)) {
                    let directly = truth.directly.contains(&target);
                    let through = truth.through(&target);
                    if (directly || !through.is_empty()) && !outsiders.contains(who) {
                        holders.push(json!([who, directly, through]));
                    }
                    if !who.starts_with("token:") {
                        let is_lent =
                            !through.is_empty() && (target.starts_with("secret:") || target.starts_with("connector:"));
                        let explained = owner.get(&format!("P/can?subject={who}&target={target}")).await;
                        let said = json!([explained["allowed"], explained["through"]]);
                        assert_eq!(said, json!([directly || is_lent, through]), "seed {seed}: {explained:#}");
                    }
                }
                let listed = owner.get(&format!("P/who-can?target={target}")).await["items"].take();
                let listed = listed
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|holder| json!([holder["who"], holder["directly"], holder["through"]]));
                assert_eq!(Vec::from_iter(listed), holders, "who can {target}, with seed {seed}");
            }
        }
    })
    .await;
}
