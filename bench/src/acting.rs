//! What agents and other services ask while they work, as the project and its sessions grow.

use crate::Result;
use crate::measure::{Table, median, rate};
use crate::server::{OWNER, Server, send};
use reqwest::Method;
use serde_json::json;

const SESSIONS_PER_AGENT: usize = 5;

pub async fn run(server: &Server) -> Result {
    let mut table = Table::default();
    for agents in [10, 1_000] {
        let slug = format!("p{agents}");
        let api = format!("/v1/projects/p{agents}");
        let manifest = crate::saves::manifest(agents).replace("connector.read", "app.read");
        server.api("POST /v1/projects", json!({ "slug": slug, "name": slug, "manifest": manifest })).await?;
        server.api(&format!("PATCH {api}"), json!({ "features": { "apps": true } })).await?;
        server.api(&format!("POST {api}/apps"), json!({ "slug": "a", "name": "A", "url": "http://a.test" })).await?;
        server.api(&format!("PUT {api}/apps/a/access"), json!({ "mode": "project" })).await?;
        let start = async |agent| {
            server.api(&format!("POST {api}/sessions"), json!({ "agent": format!("agent-{agent}") })).await
        };
        let mut tokens = Vec::new();
        for agent in 0..agents {
            server.api(&format!("PUT {api}/agents/agent-{agent}/runners/user:{OWNER}"), json!({})).await?;
            server.api(&format!("PUT {api}/secrets/KEY_{}", agent % 900), json!({ "value": "a value" })).await?;
            for _ in 0..SESSIONS_PER_AGENT {
                tokens.push(start(agent).await?["token"].as_str().ok_or("no token")?.to_owned());
            }
        }
        let as_agent = |path: &str, run: usize| {
            server.http.get(format!("{}{path}", server.url)).bearer_auth(&tokens[run * 7919 % tokens.len()])
        };
        let question = |run: usize| {
            let action = ["project.file.read", "project.delete"][run % 2];
            json!({
                "subject": { "type": "agent", "id": format!("{slug}/agent-{}", run * 7919 % agents) },
                "action": { "name": action },
                "resource": { "type": "project", "id": slug },
            })
        };
        let ask = |path: &str, body| server.request(Method::POST, &format!("/access/v1/{path}")).json(&body);
        let batch = json!({ "evaluations": Vec::from_iter((0..1_000).map(question)) });
        let page = async |path: &str| {
            median(async |_| send(server.page(Method::GET, &format!("/projects/{slug}/{path}"))).await).await
        };

        table.add("Agents, running sessions", format!("{agents}, {}", tokens.len()));
        table.add("One decision", median(async |run| send(ask("evaluation", question(run))).await).await?);
        table.add("Decisions, 32 connections", rate(32, |run| ask("evaluation", question(run))).await?);
        table.add("A batch of 1,000 decisions", median(async |_| send(ask("evaluations", batch.clone())).await).await?);
        table.add("Search for subjects", median(async |_| send(ask("search/subject", question(0))).await).await?);
        table.add("App gate", median(async |run| send(as_agent(&format!("{api}/apps/a/gate"), run)).await).await?);
        table.add(
            "Read beeuni.yaml",
            median(async |run| send(as_agent(&format!("{api}/files/beeuni.yaml"), run)).await).await?,
        );
        table.add("Fetch secrets", median(async |run| send(as_agent("/v1/session/environment", run)).await).await?);
        table.add("Start a session", median(async |run| start(run % agents).await).await?);
        table.add(
            "`beeuni run AGENT -- true`",
            median(async |_| server.cli(&["run", "agent-1", "-p", &slug, "--", "true"])).await?,
        );
        table.add("Sessions page", page("sessions").await?);
        table.add("Secrets page", page("secrets").await?);
        table.add("An agent's Activity", page("customize/agents/agent-1/activity").await?);
    }
    table.print();
    Ok(())
}
