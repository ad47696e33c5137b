//! Usage, trim and replay, against what the server really allows.

use super::*;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::collections::BTreeMap;

const PERMISSIONS: [&str; 6] =
    ["file.read", "trigger.read", "secret.read", "app.read", "backend.read", "backend.write"];
const MODES: [&str; 4] = ["public", "project", "restricted", "private"];

/// A route, and the action and resource that the summary counts it under.
const ACTIONS: [(&str, &str, &str); 11] = [
    ("P/files/beeuni.yaml", "project.file.read", "file:*"),
    ("P/triggers", "project.trigger.read", "project:p"),
    ("P/secrets", "project.secret.read", "project:p"),
    ("P/backends", "project.backend.read", "project:p"),
    ("P/apps", "project.app.read", "project:p"),
    ("P/apps/wiki/gate", "app.open", "app:wiki"),
    ("P/apps/board/gate", "app.open", "app:board"),
    ("P/connectors/api/call/x", "connector.use", "connector:api"),
    ("P/connectors/mail/call/x", "connector.use", "connector:mail"),
    ("/v1/session/environment", "secret.use", "secret:KEY"),
    ("/v1/session/environment", "secret.use", "secret:OTHER"),
];

type Counts = BTreeMap<(String, String), u64>;

fn below(random: &mut TestRng, bound: usize) -> usize {
    random.next_u32() as usize % bound
}

fn grant(random: &mut TestRng, prefix: &str, names: &[&str]) -> Value {
    match below(random, 5) {
        0 => json!("all"),
        _ => names.iter().filter(|_| below(random, 3) > 0).map(|name| format!("{prefix}{name}")).collect(),
    }
}

fn grants(random: &mut TestRng) -> Value {
    json!({
        "permissions": grant(random, "project.", &PERMISSIONS),
        "connectors": grant(random, "", &["api", "mail"]),
        "secrets": grant(random, "", &["KEY", "OTHER"]),
        "apps": grant(random, "", &["wiki", "board"]),
    })
}

impl Caller {
    /// Takes each route, and counts what was allowed.
    async fn does(&self, routes: &[&str]) -> Counts {
        let mut allowed = Counts::new();
        for route in routes {
            let reply = self.call(&format!("GET {route}"), NOTHING).await;
            let is_handed = |resource: &str| {
                resource.strip_prefix("secret:").is_none_or(|name| reply.text.contains(&format!("\"{name}\"")))
            };
            for (_, action, resource) in ACTIONS
                .iter()
                .filter(|(known, _, resource)| known == route && reply.status == 200 && is_handed(resource))
            {
                *allowed.entry((action.to_string(), resource.to_string())).or_default() += 1;
            }
        }
        allowed
    }

    async fn unused(&self, agent: &str) -> (String, Vec<String>) {
        let usage = self.get(&format!("P/agents/{agent}/usage")).await;
        let unused = usage["grants"].as_array().unwrap().iter().filter(|grant| grant["unused"] == true);
        (usage["observation"].as_str().unwrap().into(), each(&unused.cloned().collect(), "name"))
    }
}

impl Live {
    /// Makes all that has happened so far that much older, and has the summary derived anew.
    async fn pass_days(&self, days: i64) {
        let earlier = format!("SET time = time - {}", days * 86_400_000_000);
        let derived = "DELETE FROM uses; DELETE FROM event_keys; DELETE FROM event_blocks";
        self.app.store.tamper(&format!("UPDATE events {earlier}; UPDATE widenings {earlier}; {derived}")).await;
    }

    /// Moves what has happened so far from the log's tail into the summary.
    async fn summarize(&self) {
        let question = json!({
            "subject": { "type": "user", "id": "-" },
            "action": { "name": "-" },
            "resource": { "type": "-", "id": "-" },
        });
        for _ in 0..2 {
            self.owner.ok("POST /access/v1/evaluations", json!({ "evaluations": vec![&question; 520] })).await;
        }
        assert!(self.app.store.index().await > 0);
    }
}

#[tokio::test]
async fn a_trim_keeps_every_allowed_action_and_a_replay_agrees_with_the_real_change() {
    live(async |live| {
        let owner = &live.owner;
        let upstream = upstream::start().await;
        owner.ok("POST P/apps", json!({ "slug": "board", "name": "Board", "url": "http://board.test" })).await;
        owner.ok("PUT P/secrets/OTHER", json!({ "value": "hidden-other" })).await;
        for connector in ["api", "mail"] {
            owner.ok(&format!("PUT P/connectors/{connector}"), json!({ "url": upstream.url })).await;
        }
        let mut trims = 0;
        let mut refusals = 0;
        for seed in 0..24 {
            let random = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
            let name = format!("a{seed}");
            let agent = format!("P/agents/{name}");
            owner.ok("POST P/agents", json!({ "name": name, "let_me_run": true })).await;
            owner.ok(&format!("PATCH {agent}"), grants(random)).await;
            for app in ["wiki", "board"] {
                owner.ok(&format!("PUT P/apps/{app}/access"), json!({ "mode": MODES[below(random, 4)] })).await;
            }
            let session = owner.starts(&name).await;
            session.does(&ACTIONS.map(|(route, ..)| route)).await;
            live.pass_days(33).await;

            let routes: Vec<_> = (0..12).map(|_| ACTIONS[below(random, ACTIONS.len())].0).chain(["P"]).collect();
            let mut done = session.does(&routes[..6]).await;
            if seed % 4 == 0 {
                live.summarize().await;
            }
            session
                .does(&routes[6..])
                .await
                .into_iter()
                .for_each(|(key, times)| *done.entry(key).or_default() += times);

            let (route, mut body) = match seed % 6 {
                0 | 1 => (format!("PATCH {agent}"), owner.get(&format!("{agent}/usage")).await["trim"].take()),
                2 => (format!("PATCH {agent}"), grants(random)),
                3 => {
                    let permissions =
                        PERMISSIONS.iter().filter(|_| below(random, 2) == 0).map(|name| format!("project.{name}"));
                    owner
                        .ok(
                            "POST /v1/roles",
                            json!({ "key": name, "name": name, "permissions": Vec::from_iter(permissions) }),
                        )
                        .await;
                    (format!("PUT {agent}/ceiling"), json!({ "role": name }))
                }
                4 => ("PUT P/apps/wiki/access".into(), json!({ "mode": "private" })),
                _ => (format!("PATCH {agent}"), json!({ "permissions": [], "secrets": ["KEY"] })),
            };
            let tried = match route.starts_with("PATCH") {
                true => {
                    body["dry_run"] = true.into();
                    let tried = owner.ok(&route, body.clone()).await["access"].take();
                    body["dry_run"] = false.into();
                    tried
                }
                false => owner.ok(&format!("{route}?dry_run=true"), body.clone()).await["agents"].take(),
            };
            let own = tried.as_array().unwrap().iter().find(|change| change["agent"] == name).unwrap_or(&NOTHING);
            let groups = own["replay"]["groups"].as_array().into_iter().flatten();
            let text = |value: &Value| value.as_str().unwrap().to_owned();
            let replayed: Counts = groups
                .map(|group| ((text(&group["action"]), text(&group["resource"])), group["times"].as_u64().unwrap()))
                .collect();

            owner.ok(&route, body).await;
            let still = session.does(&routes).await;
            done.retain(|key, _| !still.contains_key(key));
            let with_route = |((action, resource), times): (&(String, String), &u64)| {
                let called = if action == "connector.use" { " GET /x" } else { "" };
                ((action.clone(), format!("{resource}{called}")), *times)
            };
            assert_eq!(replayed, done.iter().map(with_route).collect::<Counts>(), "seed {seed}: {route}");
            refusals += done.len();
            if seed % 6 < 2 {
                assert_eq!((done.len(), &own["gains"]), (0, &json!([])), "seed {seed}");
                assert_eq!(owner.unused(&name).await, ("enough".into(), Vec::new()), "seed {seed}");
                trims += own["losses"].as_array().unwrap().len();
            }
        }
        assert!(trims > 20 && refusals > 10, "the cases test too little: {trims}, {refusals}");
    })
    .await;
}

#[tokio::test]
async fn neither_a_new_or_idle_agent_nor_a_young_grant_is_called_unused() {
    live(async |live| {
        let owner = &live.owner;
        let session = live.owner.starts("writer").await;
        assert_eq!(owner.unused("writer").await, ("not_run".into(), Vec::new()));
        session.does(&["P/files/beeuni.yaml", "P/apps/wiki/gate", "P/secrets"]).await;
        assert_eq!(owner.unused("writer").await, ("too_new".into(), Vec::new()));
        live.pass_days(32).await;
        live.summarize().await;
        assert_eq!(owner.unused("writer").await, ("not_run".into(), Vec::new()));

        // Today takes the slot of those first actions, and an answer to another service counts as a use.
        owner.ok("PATCH P/agents/writer", json!({ "connectors": ["api", "young"] })).await;
        session.does(&["P/files/beeuni.yaml", "P/secrets"]).await;
        let question = json!({
            "subject": { "type": "agent", "id": "p/writer" },
            "action": { "name": "use" },
            "resource": { "type": "secret", "id": "p/KEY" },
        });
        owner.ok("POST /access/v1/evaluation", question).await;
        for is_summarized in [false, true] {
            if is_summarized {
                live.summarize().await;
            }
            let unused = ["project.session.read", "project.session.start", "project.app.read", "api", "wiki"];
            assert_eq!(owner.unused("writer").await, ("enough".into(), unused.map(String::from).into()));
            let usage = live.member.get("P/agents/writer/usage").await;
            assert_eq!((&usage["days"][30]["allowed"], &usage["days"][30]["refused"]), (&json!(2), &json!(1)));
            let wiki = usage["grants"].as_array().unwrap().last().unwrap();
            assert!(wiki["last_used"].is_string() && wiki["times"] == 0, "{wiki}");
        }
    })
    .await;
}

#[tokio::test]
async fn what_an_agent_must_hold_to_give_it_counts_as_used() {
    live(async |live| {
        let root = live.owner.starts("root").await;
        root.get("P").await;
        live.pass_days(40).await;
        let gift = json!({ "permissions": ["project.trigger.read"], "secrets": ["KEY"] });
        root.ok("PATCH P/agents/editor", gift.clone()).await;
        let narrower = json!({ "secrets": [], "dry_run": true });
        assert_eq!(live.owner.ok("PATCH P/agents/root", narrower).await["access"][0]["replay"]["refused"], 1);

        let trim = live.owner.get("P/agents/root/usage").await["trim"].take();
        assert_eq!(trim["permissions"], json!(["project.agent.write", "project.trigger.read"]));
        live.owner.ok("PATCH P/agents/root", trim).await;
        live.owner.ok("PATCH P/agents/editor", json!({ "permissions": [], "secrets": [] })).await;
        root.ok("PATCH P/agents/editor", gift).await;
    })
    .await;
}

#[tokio::test]
async fn a_review_replays_its_merge_and_a_namesake_elsewhere_is_not_counted() {
    live(async |live| {
        live.owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q", "manifest": MANIFEST })).await;
        live.owner.starts("writer").await.does(&["P/files/beeuni.yaml", "P/files/beeuni.yaml", "/v1/projects/q"]).await;
        assert_eq!(live.owner.get("/v1/projects/q/agents/writer/usage").await["days"][30]["refused"], 0);
        live.member.ok("PATCH P/agents/writer", json!({ "enabled": false, "propose": true })).await;
        assert_eq!(live.member.get("P/change-requests/1").await["access"][0]["replay"]["refused"], 2);
    })
    .await;
}
