//! Every route, page, command and git operation of `wide.txt`, on a small account and on a large one.

use crate::Result;
use crate::measure::{RUNS, Table, median, milliseconds};
use crate::server::{OWNER, Server, send};
use reqwest::Method;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::process::Command;

const STEPS: &str = include_str!("wide.txt");
const BUNDLE: &str = include_str!("../../examples/blueprints/support-digest/caldera.agent.yaml");

struct Size {
    projects: usize,
    agents: usize,
    people: usize,
    events: i64,
}

/// What each run has kept of the earlier steps' answers, and what it drew at random.
type Values = Vec<HashMap<String, String>>;

pub async fn run(binary: &str) -> Result {
    let mut table = Table::default();
    for size in [
        Size { projects: 1, agents: 25, people: 25, events: 1_000 },
        Size { projects: 100, agents: 100, people: 10_000, events: 10_000_000 },
    ] {
        let mut server = Server::start(binary).await?;
        fill(&server, &size).await?;
        table.add(
            "Projects, agents in each, people, events",
            format!("{}, {}, {}, {}", size.projects, size.agents, size.people, size.events),
        );
        table.add("From start to healthy", milliseconds(server.restart().await?));
        let draw = |bound| rand::seq::index::sample(&mut rand::rng(), bound, RUNS).into_vec();
        let agents = draw(size.agents - 1);
        let people = draw(size.people);
        let drawn = |run: usize| {
            let project = format!("p{}", rand::random_range(0..size.projects));
            [
                ("n", run.to_string()),
                ("P", format!("/v1/projects/{project}")),
                ("p", project),
                ("agent", format!("agent-{}", agents[run] + 1)),
                ("email", format!("p{}@example.com", people[run])),
            ]
        };
        let mut values: Values =
            (0..RUNS).map(|run| drawn(run).map(|(name, value)| (name.to_owned(), value)).into()).collect();
        for line in STEPS.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let time = median(async |run| step(&server, line, &mut values[run]).await)
                .await
                .map_err(|error| format!("{line}: {error}"))?;
            table.add(&format!("`{}`", line.split(" | ").next().unwrap_or(line).trim_end_matches(" |")), time);
        }

        table.add("Server's peak memory since its start", server.peak_memory());
    }
    table.print();
    Ok(())
}

async fn step(server: &Server, line: &str, values: &mut HashMap<String, String>) -> Result {
    let line = values.iter().fold(line.to_owned(), |line, (name, value)| line.replace(&format!("<{name}>"), value));
    let mut parts = line.split(" |").map(str::trim);
    let what = parts.next().unwrap_or_default();
    let body = parts.next().unwrap_or_default();
    let keeps = parts.next().unwrap_or_default();
    let (what, token) = what.split_once(" as ").unwrap_or((what, &server.token));
    let request = match what.split_once(' ').ok_or("a step has two words")? {
        ("PAGE", path) => server.page(Method::GET, path),
        (program @ ("beeuni" | "git"), arguments) => {
            let mut command = Command::new(if program == "git" { program } else { &server.binary });
            let url = server.url.replace("//", &format!("//beeuni:{token}@"));
            command.args(arguments.replace("<url>", &url).split(' ')).current_dir(&server.folder);
            let output = command
                .env("BEEUNI_URL", &server.url)
                .env("BEEUNI_TOKEN", token)
                .env("BEEUNI_PROJECT", &values["p"])
                .output()?;
            return output.status.success().then_some(()).ok_or_else(|| String::from_utf8_lossy(&output.stderr).into());
        }
        (method, path) => server
            .http
            .request(method.parse()?, format!("{}{path}", server.url))
            .bearer_auth(token)
            .header("content-type", "application/json")
            .body(body.to_owned()),
    };
    let answer = send(request).await?;
    for (name, field) in keeps.split_whitespace().filter_map(|keep| keep.split_once('=')) {
        values.insert(name.into(), answer.parse::<Value>()?[field].to_string().trim_matches('"').into());
    }
    Ok(())
}

/// Each project has two groups as its members, each of which may run every agent.
async fn fill(server: &Server, size: &Size) -> Result {
    let groups = size.people.div_ceil(50);
    for group in 0..groups {
        let emails =
            Vec::from_iter((group..size.people).step_by(groups).map(|person| format!("p{person}@example.com")));
        for email in &emails {
            server.api("POST /v1/invitations", json!({ "email": email, "role": "member" })).await?;
        }
        server.api("POST /v1/groups", json!({ "name": format!("g{group}") })).await?;
        server.api(&format!("POST /v1/groups/g{group}/members"), json!({ "emails": emails })).await?;
    }
    let agent = |index| {
        let trigger =
            format!("  - {{slug: agent-{index}, type: cron, cron: '0 8 1 1 *', agent: agent-{index}, prompt: Go.}}\n");
        let grants = format!(
            "beeuni_permissions: [project.app.read, project.file.write]\n    secrets: [KEY_{index}]\n    apps: [wiki]"
        );
        (format!("  agent-{index}:\n    blueprint: bundle\n    {grants}\n"), trigger)
    };
    let (agents, triggers): (String, String) = (0..size.agents).map(agent).unzip();
    let manifest = format!("agents:\n{agents}triggers:\n{triggers}");
    let names = Vec::from_iter((0..size.agents).map(|index| format!("agent-{index}")));
    std::fs::write(server.folder.path().join("beeuni.yaml"), &manifest)?;
    for project in 0..size.projects {
        let api = format!("/v1/projects/p{project}");
        server
            .api(
                "POST /v1/projects",
                json!({ "slug": format!("p{project}"), "name": "A project", "manifest": manifest }),
            )
            .await?;
        server.api(&format!("PATCH {api}"), json!({ "features": { "apps": true } })).await?;
        server
            .api(
                &format!("POST {api}/apps"),
                json!({ "slug": "wiki", "name": "Wiki", "url": "https://wiki.example.com" }),
            )
            .await?;
        let members = [
            format!("group:g{}", project * 2 % groups),
            format!("group:g{}", (project * 2 + 1) % groups),
            format!("user:{OWNER}"),
        ];
        server
            .api(&format!("POST {api}/assignments"), json!({ "members": members, "role": "member", "runs": names }))
            .await?;
        send(server.request(Method::PUT, &format!("{api}/files/bundle/caldera.agent.yaml?branch=main")).body(BUNDLE))
            .await?;
    }
    server.add_events(size.events, size.agents as i64).await
}
