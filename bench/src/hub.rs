//! Every page of the Access hub and of Apps, on a large account with all of it in one project.

use crate::Result;
use crate::measure::{Table, median};
use crate::server::{Server, send};
use reqwest::Method;
use serde_json::json;

const PEOPLE: usize = 5_000;
const GROUPS: usize = 200;
const AGENTS: usize = 1_000;
const APPS: usize = 500;

const AGENT: &str = "/projects/big/customize/agents";

pub async fn run(server: &Server) -> Result {
    fill(server).await?;
    let mut table = Table::default();
    table.add("Page", "Time".into());
    let runs: String = (0..200).map(|agent| format!("&runs=agent-{agent}")).collect();
    // `#` stands for another number in each run.
    for (name, path) in [
        ("Projects", "/access".to_owned()),
        ("A project's access", "/access/projects/big".into()),
        (
            "Add: a person, with an agent to run",
            "/access/projects/big?dialog=add&who=user:p#7@example.com&role=manager&runs=agent-#".into(),
        ),
        ("Add: a ceiling, searched", "/access/projects/big?dialog=add&agent=agent-#&role=viewer&find=#99".into()),
        ("Add: a role for the group of everyone", "/access/projects/big?dialog=add&who=group:g0&role=manager".into()),
        ("Project default ceiling", "/access/projects/big?dialog=default&role=viewer".into()),
        ("Suspend", format!("{AGENT}?dialog=suspend&agent=agent-#")),
        ("Members, searched", "/access/members?q=p#9".into()),
        ("A person", "/access/members/p#1@example.com".into()),
        ("Deactivate", "/access/members/p#1@example.com?dialog=deactivate".into()),
        ("Groups", "/access/groups".into()),
        ("A group", "/access/groups/g#".into()),
        ("Add to a group", "/access/groups/g1?dialog=add&who=user:p#2@example.com".into()),
        ("Roles", "/access/roles".into()),
        (
            "Edit a role that half the groups have",
            "/access/roles/viewer?picked=yes&name=Viewer&grant=project.delete".into(),
        ),
        ("All agents", "/access/agents".into()),
        ("Audit log", "/access/audit".into()),
        ("Audit log, filtered", "/access/audit?resource=agent:agent-#".into()),
        ("Agents", AGENT.into()),
        ("An agent's Apps", format!("{AGENT}/agent-#/apps")),
        ("An agent's People", format!("{AGENT}/agent-#/people")),
        ("Let the group of everyone run it", format!("{AGENT}/agent-#1/people?dialog=add&who=group:g0")),
        ("Let it run 200 agents", format!("/access/projects/big?dialog=add&who=group:g0&role=member{runs}")),
        ("Apps", "/projects/big/apps".into()),
        ("An App's Access", "/projects/big/apps?app=app-#".into()),
        ("Open an App to the project", "/projects/big/apps?app=app-#&dialog=mode&mode=project".into()),
        ("Block an agent", "/projects/big/apps?app=app-#&dialog=block&agent=agent-50".into()),
        ("Settings", "/projects/big/settings".into()),
        ("Your settings", "/settings".into()),
    ] {
        table.add(
            name,
            median(async |run| send(server.page(Method::GET, &path.replace('#', &(run + 1).to_string()))).await)
                .await?,
        );
    }
    table.add(
        "Preview and save a role for the group of everyone",
        median(async |run| save_role(server, run).await).await?,
    );
    table.print();
    Ok(())
}

/// With the digest of its preview, which the save checks under the writers' lock.
async fn save_role(server: &Server, run: usize) -> Result<String> {
    let role = ["manager", "member"][run % 2];
    let path = format!("/access/projects/big?dialog=add&who=group:g0&role={role}");
    let dialog = send(server.page(Method::GET, &path)).await?;
    let previewed = dialog.split("name=\"previewed\" value=\"").nth(1).and_then(|rest| rest.split('"').next());
    let assignment = json!({ "members": ["group:g0"], "role": role });
    let change = json!({ "assignment": { "project": "big", "assignment": assignment } }).to_string();
    let form = [("do", "access/change"), ("change", &change), ("previewed", previewed.ok_or("no preview")?)];
    send(server.page(Method::POST, &path).form(&form)).await
}

/// `g0` holds everyone. Each other group has a role, and each agent is run by two of them.
pub async fn fill(server: &Server) -> Result {
    let agent = |index: usize| {
        let apps = if index.is_multiple_of(50) {
            "all".into()
        } else {
            format!("[app-{}, app-{}]", index % APPS, index * 7 % APPS)
        };
        format!(
            "  agent-{index}:\n    beeuni_permissions: [project.app.read, project.file.write]\n    \
             secrets: [KEY_{index}]\n    apps: {apps}\n"
        )
    };
    let manifest = format!("agents:\n{}", (0..AGENTS).map(agent).collect::<String>());
    server.api("POST /v1/projects", json!({ "slug": "big", "name": "Big", "manifest": manifest })).await?;
    server.api("PATCH /v1/projects/big", json!({ "features": { "apps": true } })).await?;
    server
        .api(
            "POST /v1/roles",
            json!({ "key": "viewer", "name": "Viewer", "permissions": ["project.app.read", "project.session.start"] }),
        )
        .await?;
    for group in 0..GROUPS {
        server.api("POST /v1/groups", json!({ "name": format!("g{group}") })).await?;
    }
    let mut members = vec![Vec::new(); GROUPS];
    for person in 0..PEOPLE {
        let email = format!("p{person}@example.com");
        server.api("POST /v1/invitations", json!({ "email": email, "role": "member" })).await?;
        [0, 1 + person % (GROUPS - 1), 1 + person * 13 % (GROUPS - 1)]
            .into_iter()
            .for_each(|group| members[group].push(email.clone()));
    }
    for (group, emails) in members.iter().enumerate() {
        for emails in emails.chunks(1_000) {
            server.api(&format!("POST /v1/groups/g{group}/members"), json!({ "emails": emails })).await?;
        }
        let runs: Vec<_> = (0..AGENTS)
            .filter(|agent| [1 + agent % (GROUPS - 1), 1 + agent * 3 % (GROUPS - 1)].contains(&group))
            .map(|agent| format!("agent-{agent}"))
            .collect();
        let role = if group % 2 == 0 { "viewer" } else { "member" };
        server
            .api(
                "POST /v1/projects/big/assignments",
                json!({ "members": [format!("group:g{group}")], "role": role, "runs": runs }),
            )
            .await?;
    }
    for app in 0..APPS {
        server
            .api(
                "POST /v1/projects/big/apps",
                json!({ "slug": format!("app-{app}"), "name": format!("App {app}"), "url": "https://app.example.com" }),
            )
            .await?;
    }
    Ok(())
}
