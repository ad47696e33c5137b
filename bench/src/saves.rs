//! A save and the pages around it, as the manifest grows.

use crate::Result;
use crate::measure::{Table, median, rate};
use crate::server::{Server, send};
use reqwest::Method;
use serde_json::json;

pub fn manifest(agents: usize) -> String {
    let agent = |index| {
        format!(
            "  # Team {index} owns this one.\n  agent-{index}:\n    description: Does job {index}.\n    \
             beeuni_permissions:\n      - project.file.read\n      - project.connector.read\n    \
             connectors: [api-{index}]\n    secrets: [KEY_{index}]\n"
        )
    };
    format!("default_agent: agent-0\nagents:\n{}", (0..agents).map(agent).collect::<String>())
}

pub async fn run(server: &Server) -> Result {
    let mut table = Table::default();
    for agents in [10, 1_000, 10_000] {
        let slug = format!("p{agents}");
        let text = manifest(agents);
        server.api("POST /v1/projects", json!({ "slug": slug, "name": slug, "manifest": text })).await?;
        // Each run changes another agent, to a value that it hasn't had.
        let agent = |run: usize| format!("agent-{}", run * 7919 % agents);
        let page = |run| format!("/projects/{slug}/customize/agents/{}/permissions", agent(run));
        let get = async |path: &str| send(server.page(Method::GET, path)).await;
        let file = server.folder.path().join("beeuni.yaml");
        std::fs::write(&file, &text)?;

        table.add("Agents", format!("{agents} ({} kB)", text.len() / 1000));
        let by_api = async |run| {
            server
                .api(
                    &format!("PATCH /v1/projects/{slug}/agents/{}", agent(run)),
                    json!({ "secrets": [format!("API_{run}")] }),
                )
                .await
        };
        table.add("Save a grant: API", median(by_api).await?);
        let by_panel = async |run| {
            let grants = json!({ "secrets": [format!("PANEL_{run}")] }).to_string();
            send(server.page(Method::POST, &page(run)).form(&[
                ("do", "agents/commit"),
                ("project", &slug),
                ("agent", &agent(run)),
                ("grants", &grants),
            ]))
            .await
        };
        table.add("Save a grant: panel", median(by_panel).await?);
        let by_cli =
            async |run| server.cli(&["agents", "scope", &agent(run), "-p", &slug, "--secrets", &format!("CLI_{run}")]);
        table.add("Save a grant: `beeuni agents scope`", median(by_cli).await?);
        table.add(
            "Review dialog",
            median(async |run| get(&(page(run) + "?permissions=all&dialog=review")).await).await?,
        );
        let api = format!("/v1/projects/{slug}");
        let requests = std::cell::RefCell::new(Vec::new());
        let propose = async |run| {
            let patch = json!({ "apps": [format!("app-{run}")], "propose": true });
            // Each for an agent of its own, so that they all merge.
            let request = server.api(&format!("PATCH {api}/agents/{}", agent(run)), patch).await?;
            if run < agents {
                requests.borrow_mut().push(request);
            }
            Ok(())
        };
        table.add("Propose", median(propose).await?);
        table.add(
            "Change request page",
            median(async |run| get(&format!("/projects/{slug}/change-requests/{}", run + 1)).await).await?,
        );
        if agents > 10 {
            let merge = async |_| {
                let request = requests.borrow_mut().pop().ok_or("no change request")?;
                server
                    .api(
                        &format!("POST {api}/change-requests/{}/merge", request["number"]),
                        json!({ "head_commit": request["head_commit"] }),
                    )
                    .await
            };
            table.add("Merge", median(merge).await?);
        } else {
            table.add("Merge", "–".into());
        }
        table.add("History tab", median(async |run| get(&page(run).replace("permissions", "history")).await).await?);
        let write = async |run| {
            send(server.request(Method::PUT, &format!("{api}/files/notes/{run}?branch=notes")).body("A note.")).await
        };
        table.add("Write a file to a branch", median(write).await?);
        table.add("Permissions page", median(async |run| get(&page(run)).await).await?);
        table.add("Permissions page, 32 connections", rate(32, |run| server.page(Method::GET, &page(run))).await?);
        table.add(
            "Agents list, searched",
            median(async |run| get(&format!("/projects/{slug}/customize/agents?q=job+{run}9")).await).await?,
        );
        table.add("Manifest page", median(async |_| get(&format!("/projects/{slug}/manifest")).await).await?);
        table.add("`beeuni agents ls`", median(async |_| server.cli(&["agents", "ls", "-p", &slug])).await?);
        table.add("`beeuni validate`", median(async |_| server.cli(&["validate", &file.to_string_lossy()])).await?);
        table.add("Server's peak memory so far", server.peak_memory());
    }
    table.print();
    Ok(())
}
