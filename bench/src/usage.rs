//! The least-privilege views of 1,000 agents, as the log grows tenfold.

use crate::Result;
use crate::measure::{Table, median};
use crate::server::{Server, send};
use reqwest::Method;
use serde_json::json;

const AGENT: &str = "/projects/big/customize/agents/agent-#";

pub async fn run(server: &Server) -> Result {
    crate::hub::fill(server).await?;
    let mut table = Table::default();
    for (added, total) in [(500_000, "500,000"), (4_500_000, "5,000,000")] {
        server.add_events(added, 1_000).await?;
        table.add("Events", total.into());
        // `#` stands for another number in each run.
        for (name, path) in [
            ("Explain, with who can", "/projects/big/check?subject=agent-#&target=project.file.write".to_owned()),
            ("Who can open an App", "/projects/big/check?target=app:app-#".into()),
            ("Permissions, with last uses", format!("{AGENT}/permissions")),
            ("Activity, with its chart", format!("{AGENT}/activity")),
            ("Replay: a save", format!("{AGENT}/permissions?drop=project.file.write&dialog=review")),
            ("Replay: a ceiling", "/access/projects/big?dialog=add&agent=agent-#&role=viewer".into()),
            ("Replay: the default ceiling of all", "/access/projects/big?dialog=default&role=viewer".into()),
            ("Findings", "/access/agents".into()),
            ("My Apps", "/apps".into()),
            ("An App's review", "/projects/big/apps?app=app-#".into()),
            ("An App's CSV", "/apps/export?project=big&app=app-#".into()),
        ] {
            table.add(
                name,
                median(async |run| send(server.page(Method::GET, &path.replace('#', &(run + 1).to_string()))).await)
                    .await?,
            );
        }
        let commands: [&[&str]; 3] = [
            &["can", "agent-1", "project.file.write"],
            &["agents", "usage", "agent-1"],
            &["agents", "trim", "agent-1", "--dry-run"],
        ];
        for command in commands {
            table.add(
                &format!("`beeuni {}`", command.join(" ")),
                median(async |_| server.cli(&[command, &["-p", "big"]].concat())).await?,
            );
        }
        let tried =
            server.api("PATCH /v1/projects/big/agents/agent-1", json!({ "permissions": [], "dry_run": true })).await?;
        table.add("Actions that one agent's replay counts", tried["access"][0]["replay"]["refused"].to_string());
    }
    table.print();
    Ok(())
}
