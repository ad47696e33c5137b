//! Audited decisions, beside OPA with its decision log written to a file.

use super::{CONNECTIONS, Peer, TURN, in_turns, ratio};
use crate::Result;
use crate::load::Load;
use crate::measure::{Table, median};
use crate::server::{Server, send};
use policy::{BuiltInRole, PermissionSet};
use rand::RngExt;
use rand::rngs::ThreadRng;
use rand::seq::IndexedRandom;
use serde_json::{Map, Value, json};

const AGENTS: usize = 1_000;
const QUESTIONS: usize = 20_000;

/// Every lookup is by key. It checks no token, and gives no reason.
const REGO: &str = r#"package beeuni
default allow := false
agent := data.agents[input.subject.id]
allow if { input.resource.type == "project"; agent.project == input.resource.id; holds(input.action.name) }
allow if { input.resource.type == "secret"; input.action.name == "use"; agent.secrets[input.resource.id] }
holds("project.read")
holds(name) if { agent.declared[name]; data.roles[agent.ceiling][name] }
"#;

pub async fn run(server: &Server, table: &mut Table) -> Result {
    let mut random = rand::rng();
    let (data, questions) = fill(server, &mut random).await?;
    let opa = Peer::opa(server, REGO, &data).await?;

    let token = server.api("POST /v1/projects/p/tokens", json!({ "name": "asker" })).await?["token"].take();
    let ours = |question: &Value| {
        server
            .http
            .post(format!("{}/access/v1/evaluation", server.url))
            .bearer_auth(token.as_str().unwrap_or_default())
            .json(question)
    };
    let theirs = |question: &Value| {
        server.http.post(format!("{}/v1/data/beeuni/allow", opa.url)).json(&json!({ "input": question }))
    };
    let mut allowed = 0;
    for question in &questions[..2_000] {
        let own: Value = send(ours(question)).await?.parse()?;
        let other: Value = send(theirs(question)).await?.parse()?;
        (own["decision"] == other["result"])
            .then_some(())
            .ok_or_else(|| format!("{question}: Beeuni says {own}, and OPA {other}"))?;
        allowed += usize::from(own["decision"] == true);
    }
    let loads = [Load::of(questions.iter().map(theirs))?, Load::of(questions.iter().map(ours))?];
    let [peer, own] = in_turns(&loads).await?;
    drop(opa);
    table.row(
        &format!("Audited decisions, {}% allowed", allowed / 20),
        [format!("OPA: {peer}"), own.to_string(), ratio(&own, &peer)],
    );
    table.row("The server's peak memory by then", ["".into(), server.peak_memory(), "".into()]);

    server
        .api(
            "POST /v1/projects",
            json!({ "slug": "other", "name": "Other", "manifest": crate::saves::manifest(AGENTS) }),
        )
        .await?;
    let save = async |run: usize| {
        server
            .api(
                &format!("PATCH /v1/projects/other/agents/agent-{run}"),
                json!({ "secrets": [format!("K{}", rand::random::<u32>())] }),
            )
            .await
    };
    let saves = async {
        loop {
            median(&save).await?;
        }
    };
    let beside: Result<_> =
        tokio::select! { measured = loads[1].run(CONNECTIONS, TURN * 2) => measured, failed = saves => failed };
    table.row("The same, while another project is saved without a pause", ["".into(), beside?.to_string(), "".into()]);
    Ok(())
}

/// Half the agents have a ceiling. Answers the same facts as OPA's data, and questions about them.
async fn fill(server: &Server, random: &mut ThreadRng) -> Result<(Value, Vec<Value>)> {
    let set = |names: Vec<String>| Map::from_iter(names.into_iter().map(|name| (name, true.into())));
    let grantable = Vec::from_iter(PermissionSet::GRANTABLE.iter());
    let mut declared = Map::new();
    let mut data = Map::new();
    for index in 0..AGENTS {
        let permissions = PermissionSet::from_iter(grantable.sample(random, 12).copied());
        let secret = format!("KEY_{}", index % 20);
        let ceiling = ["member", "default"][index % 2];
        let facts = json!({
            "project": "p",
            "declared": set(permissions.with_included().names()),
            "ceiling": ceiling,
            "secrets": set(vec![format!("p/{secret}")]),
        });
        data.insert(format!("p/agent-{index}"), facts);
        declared.insert(format!("agent-{index}"), json!({ "beeuni_permissions": permissions, "secrets": [secret] }));
    }
    server
        .api(
            "POST /v1/projects",
            json!({ "slug": "p", "name": "P", "manifest": json!({ "agents": declared }).to_string() }),
        )
        .await?;
    let capped = Vec::from_iter((0..AGENTS).step_by(2).map(|index| format!("agent-{index}")));
    server.api("POST /v1/projects/p/assignments", json!({ "agents": capped, "role": "member" })).await?;
    for secret in 0..20 {
        server.api(&format!("PUT /v1/projects/p/secrets/KEY_{secret}"), json!({ "value": "a value" })).await?;
    }
    let roles = json!({
        "member": set(BuiltInRole::MEMBER.permissions.names()),
        "default": set(PermissionSet::GRANTABLE.names()),
    });
    let all = PermissionSet::ALL.names();
    let question = |_| {
        let agent = random.random_range(0..AGENTS + 10);
        let (action, resource) = match random.random_range(0..5) {
            0 => (
                "use",
                json!({ "type": "secret", "id": format!("p/KEY_{}", (agent + random.random_range(0..2)) % 20) }),
            ),
            _ => (all[random.random_range(0..all.len())].as_str(), json!({ "type": "project", "id": "p" })),
        };
        json!({
            "subject": { "type": "agent", "id": format!("p/agent-{agent}") },
            "action": { "name": action },
            "resource": resource,
        })
    };
    Ok((json!({ "agents": data, "roles": roles }), (0..QUESTIONS).map(question).collect()))
}
