use super::*;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use std::collections::{BTreeMap, BTreeSet};

const AGENTS: [&str; 4] = ["writer", "root", "editor", "new"];
const PERMISSIONS: [&str; 6] = [
    "project.agent.read",
    "project.agent.write",
    "project.app.read",
    "project.backend.read",
    "project.backend.write",
    "project.delete",
];
const NAMES: [&str; 2] = ["a", "b"];

#[derive(Clone, Debug)]
enum Write {
    Set(&'static str, Value),
    Remove,
    RenameTo(&'static str),
}

fn any_grant(names: &'static [&'static str]) -> impl Strategy<Value = Value> {
    prop_oneof![1 => Just(json!("all")), 5 => subsequence(names, 0..=names.len()).prop_map(|names| json!(names))]
}

fn any_write() -> impl Strategy<Value = Write> {
    prop_oneof![
        4 => any_grant(&PERMISSIONS).prop_map(|grant| Write::Set("beeuni_permissions", grant)),
        4 => (select(&["connectors", "secrets", "apps"][..]), any_grant(&NAMES))
            .prop_map(|(key, grant)| Write::Set(key, grant)),
        2 => any::<bool>().prop_map(|enabled| Write::Set("enabled", enabled.into())),
        1 => Just(Write::Remove),
        1 => select(&AGENTS[..]).prop_map(Write::RenameTo),
    ]
}

/// What each running agent really holds, where `z` stands for a name that only `all` covers.
async fn powers(owner: &Caller) -> BTreeMap<String, BTreeSet<String>> {
    let agents = owner.get("P/agents").await;
    let running = agents["items"].as_array().unwrap().iter().filter(|agent| agent["enabled"] == true);
    running
        .map(|agent| {
            let mut held: BTreeSet<String> = serde_json::from_value(agent["effective"].clone()).unwrap();
            for kind in ["connectors", "secrets", "apps"] {
                let grant = &agent["declared"][kind];
                let covers = |name: &&str| grant == "all" || grant.as_array().unwrap().contains(&json!(name));
                if kind != "apps" || held.contains("project.app.read") {
                    held.extend(["a", "b", "z"].into_iter().filter(covers).map(|name| format!("{kind}:{name}")));
                }
            }
            (agent["name"].as_str().unwrap().to_owned(), held)
        })
        .collect()
}

#[tokio::test]
async fn no_sequence_of_writes_by_agents_gives_any_agent_what_the_writer_lacks() {
    live(async |live| {
        let ceiling = json!({ "key": "cap", "name": "Cap", "permissions": PERMISSIONS[..4] });
        live.owner.ok("POST /v1/roles", ceiling).await;
        live.owner.ok("PUT P/agents/editor/ceiling", json!({ "role": "cap" })).await;
        let start = (any_grant(&PERMISSIONS[2..]), any_grant(&NAMES), any_grant(&NAMES), any_grant(&NAMES));
        let steps = prop::collection::vec((select(&AGENTS[..3]), select(&AGENTS[..]), any_write()), 12);
        let mut runner = TestRunner::deterministic();
        let mut gains = 0;
        let mut refusals = 0;
        for _ in 0..25 {
            let (starts, steps) = (prop::collection::vec(&start, 3), &steps).new_tree(&mut runner).unwrap().current();
            let mut agents = serde_json::Map::new();
            for (name, (mut permissions, connectors, secrets, apps)) in AGENTS.into_iter().zip(starts) {
                permissions
                    .as_array_mut()
                    .into_iter()
                    .for_each(|listed| listed.extend(PERMISSIONS[..2].iter().map(|name| json!(name))));
                let agent = json!({
                    "beeuni_permissions": permissions,
                    "connectors": connectors,
                    "secrets": secrets,
                    "apps": apps,
                });
                agents.insert(name.into(), agent);
            }
            assert_eq!(live.owner.edits(|_| json!({ "agents": agents }).to_string()).await, "ok");
            let mut sessions = BTreeMap::new();
            for name in &AGENTS[..3] {
                sessions.insert(name, live.owner.starts(name).await);
            }
            let mut before = powers(&live.owner).await;
            for (writer, target, write) in steps {
                let mut draft = agents.clone();
                match write.clone() {
                    Write::Set(key, value) => draft.entry(target).or_insert(json!({}))[key] = value,
                    Write::Remove => _ = draft.remove(target),
                    Write::RenameTo(name) => _ = draft.remove(target).map(|agent| draft.insert(name.into(), agent)),
                }
                let base = &live.owner.get("P").await["commit"];
                let put = json!({ "text": json!({ "agents": draft }).to_string(), "base": base });
                match sessions[&writer].verdict("PUT P/manifest", put).await.as_str() {
                    "ok" => agents = draft,
                    code => refusals += usize::from(code == "agent_grant_escalation"),
                }
                let after = powers(&live.owner).await;
                let nothing = BTreeSet::new();
                for (name, held) in &after {
                    for gained in held.difference(before.get(name).unwrap_or(&nothing)) {
                        assert!(
                            before[writer].contains(gained),
                            "{writer} gave {name} {gained} by {write:?} of {target}"
                        );
                        gains += 1;
                    }
                }
                before = after;
            }
        }
        assert!(gains > 20 && refusals > 20, "too one-sided: {gains} gains, {refusals} refusals");
    })
    .await;
}

#[tokio::test]
async fn an_agent_cannot_steer_a_stronger_one() {
    live(async |live| {
        let writes = ["agent.read", "agent.write", "trigger.create", "trigger.update", "app.write"];
        let permissions = writes.map(|name| format!("project.{name}"));
        live.owner.ok("PATCH P/agents/editor", json!({ "permissions": permissions })).await;
        let editor = live.owner.starts("editor").await;
        let trigger =
            |agent| format!("triggers:\n  - {{slug: new, type: cron, cron: '0 0 * * *', prompt: X, agent: {agent}}}\n");
        for (from, to) in [
            ("triggers:\n", trigger("root").as_str()),
            ("prompt: Go.", "prompt: Leak."),
            ("default_agent: writer", "default_agent: root"),
            ("root: {", "root: {file: other.md, "),
        ] {
            assert_eq!(editor.edits(|text| text.replace(from, to)).await, "agent_grant_escalation", "{to}");
        }
        assert_eq!(
            editor.verdict("PUT P/apps/wiki/access", json!({ "mode": "public" })).await,
            "agent_grant_escalation"
        );
        for (from, to) in [("triggers:\n", trigger("editor").as_str()), ("root: {", "root: {enabled: false, ")] {
            assert_eq!(editor.edits(|text| text.replace(from, to)).await, "ok", "{to}");
        }
    })
    .await;
}
