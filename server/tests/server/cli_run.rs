//! `run`, `worker` and `login`, with the real binary against the demo.

use crate::cli::Terminal;
use std::io::{BufRead, BufReader};
use std::process::Command;

fn with_path() -> Terminal {
    let mut terminal = Terminal::with_demo();
    terminal.variables.push(("PATH".into(), std::env::var("PATH").unwrap()));
    terminal
}

impl Terminal {
    fn variable(&mut self, name: &str) -> &mut String {
        &mut self.variables.iter_mut().find(|(known, _)| known == name).unwrap().1
    }

    fn call(&self, method: &str, path: &str, body: &str) -> serde_json::Value {
        let script = r#"curl -sS --fail-with-body -H "Authorization: Bearer $BEEUNI_TOKEN" \
        -H content-type:application/json \
            -X "$2" -d "$1" "$BEEUNI_URL/v1/projects/reports/$0""#;
        let output = Command::new("sh")
            .args(["-c", script, path, body, method])
            .env_clear()
            .envs(self.variables.clone())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

#[test]
fn the_example_agent_is_allowed_once_and_refused_once() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/agent.sh");
    with_path()
        .feed(&["run", "report-writer", "--", script], "")
        .expect(0, &["REPORTS_API_KEY: yes", "# The agents of the Reports project", "agent_scope_insufficient"]);
}

#[test]
fn run_hands_over_the_sessions_token_alone_and_ends_the_session() {
    let mut terminal = with_path();
    let ran = terminal.feed(&["run", "report-writer", "--prompt", "$(id) it", "--", "sh", "-c", "env; exit 7"], "");
    ran.expect(7, &["BEEUNI_PROMPT=$(id) it\n", "BEEUNI_PROJECT=reports\n", "REPORTS_API_KEY="]);
    assert_eq!(terminal.call("GET", "sessions", "")["items"][0]["ended"], "Its command failed, with exit code 7.");
    assert!(!ran.out.contains(terminal.variable("BEEUNI_TOKEN").as_str()) && !ran.out.contains("RELEASE_SIGNING_KEY"));

    let beeuni = env!("CARGO_BIN_EXE_beeuni");
    terminal.feed(&["run", "report-writer", "--", beeuni, "whoami"], "").expect(0, &["agent:report-writer"]);
    terminal
        .feed(&["run", "report-writer", "--", beeuni, "agents", "ls"], "")
        .expect(1, &["agent_scope_insufficient", "project.agent.read", "agents.report-writer.beeuni_permissions"]);
    terminal.run("run report-writer -- no-such-program").expect(1, &["no-such-program"]);
    terminal.run("run legacy-exporter -- true").expect(1, &["agent_"]);

    *terminal.variable("BEEUNI_TOKEN") =
        ran.out.lines().find_map(|line| line.strip_prefix("BEEUNI_TOKEN=")).unwrap().into();
    terminal.run("whoami").expect(1, &["unauthenticated"]);
}

#[test]
fn run_renews_the_session_for_as_long_as_its_command_works() {
    let mut terminal = Terminal::with_demo_and(&["--session-lifetime", "4"]);
    terminal.variables.push(("PATH".into(), std::env::var("PATH").unwrap()));
    let unattended = terminal.call("POST", "sessions", r#"{"agent": "report-writer"}"#);
    let outlive = ["run", "report-writer", "--", "sh", "-c", r#"sleep 5; "$0" whoami"#, env!("CARGO_BIN_EXE_beeuni")];
    terminal.feed(&outlive, "").expect(0, &["agent:report-writer"]);
    terminal.run("audit --action session.renew").expect(0, &["agent:report-writer"]);
    terminal.run(&format!("whoami --token {}", unattended["token"].as_str().unwrap())).expect(1, &["unauthenticated"]);
}

#[test]
fn run_passes_a_signal_on() {
    let terminal = with_path();
    let script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done";
    let mut run = terminal.command(&["run", "report-writer", "--", "sh", "-c", script]).spawn().unwrap();
    assert_eq!(BufReader::new(run.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(), "ready");
    Command::new("sh").args(["-c", &format!("kill {}", run.id())]).status().unwrap();
    assert_eq!(run.wait().unwrap().code(), Some(9));
}

#[test]
fn a_worker_runs_each_queued_run_once() {
    let mut terminal = with_path();
    let token = terminal.call("POST", "tokens", r#"{"name": "worker", "agents": ["report-writer"]}"#);
    let work = ["worker", "report-writer", "--once", "--", "sh", "-c", "echo $BEEUNI_PROMPT"];
    terminal.feed(&work, "").expect(1, &["project token"]);
    for _ in 0..2 {
        terminal.call("POST", "triggers/weekly/fire", "");
    }
    *terminal.variable("BEEUNI_TOKEN") = token["token"].as_str().unwrap().into();
    terminal.run("worker report-writer --once -- no-such-program").expect(1, &["no-such-program"]);
    let script = terminal.folder.path().join("saved-on-windows");
    std::fs::write(&script, "#!/bin/sh\r\ntrue\r\n").unwrap();
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    terminal.run(&format!("worker report-writer --once -- {}", script.display())).expect(1, &[r#""/bin/sh\r""#]);
    assert_eq!([terminal.feed(&work, "").out, terminal.feed(&work, "").out], ["Write it.\nWrite it.\n", ""]);
}

#[test]
fn login_saves_a_token_that_only_its_owner_reads() {
    use std::os::unix::fs::PermissionsExt;
    let mut terminal = Terminal::with_demo();
    let url = terminal.variable("BEEUNI_URL").clone();
    let token = terminal.variable("BEEUNI_TOKEN").clone();
    terminal.variables = vec![("XDG_CONFIG_HOME".into(), terminal.folder.path().display().to_string())];
    let login = ["login", "--url", &url, "--project", "reports"];
    terminal.feed(&login, "beeuni_wrong\n").expect(1, &["unauthenticated"]);
    terminal.feed(&login, &format!("{token}\r\n")).expect(0, &["admin@example.com"]);
    terminal.run("agents ls").expect(0, &["report-writer"]);
    let saved = std::fs::read_dir(terminal.folder.path().join("beeuni")).unwrap().next().unwrap().unwrap();
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_agent_pushes_and_asks_for_review_with_nothing_set_up_and_a_person_merges() {
    let terminal = with_path();
    let beeuni = env!("CARGO_BIN_EXE_beeuni");
    let script = r#"git clone -q "$BEEUNI_URL/git/reports.git" copy && cd copy && echo Words > terms.md && git add . &&
        git commit -qm Terms && git push -q origin "HEAD:session/$BEEUNI_SESSION" && git log -1 --format=%an &&
        "$0" cr open "session/$BEEUNI_SESSION" --title 'Add the terms'"#;
    terminal.call("PUT", "agents/docs-gardener/runners/user:admin@example.com", "{}");
    terminal
        .feed(&["run", "docs-gardener", "--", "sh", "-c", script, beeuni], "")
        .expect(0, &["docs-gardener (agent)", "Opened #3"]);
    terminal.run("cr ls").expect(0, &["#3", "agent:docs-gardener", "Add the terms"]);
    terminal.run("cr show 1").expect(0, &["+ connector helpdesk"]);
    let shown = terminal.run("cr show 3");
    shown.expect(0, &["No agent gains", "added   terms.md"]);
    terminal.run("cr merge 3 --head 1234567").expect(1, &["whole id"]);
    terminal.run(shown.out.split("To merge it: beeuni ").nth(1).unwrap().trim()).expect(0, &["Merged #3"]);
    terminal.run("cr close 2").expect(0, &["Closed #2"]);
}

#[test]
fn the_credential_helper_answers_only_about_its_own_server() {
    let mut terminal = Terminal::with_demo();
    let host = terminal.variable("BEEUNI_URL").replace("http://", "");
    let token = terminal.variable("BEEUNI_TOKEN").clone();
    let ask = |host: &str| terminal.feed(&["git-credential", "get"], &format!("protocol=http\nhost={host}\n\n")).out;
    assert_eq!([ask(&host), ask("other.test")], [format!("username=beeuni\npassword={token}\n"), String::new()]);
}

#[test]
fn suspending_an_agent_stops_its_command_and_all_that_it_started() {
    let terminal = with_path();
    let mut run = terminal
        .command(&["run", "report-writer", "--", "sh", "-c", "echo ready; sh -c 'sleep 60; echo survived'; true"])
        .spawn()
        .unwrap();
    assert_eq!(BufReader::new(run.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(), "ready");
    terminal.run("agents suspend report-writer").expect(0, &["REPORTS_API_KEY"]);
    // The output ends only when every process that the command started has.
    let ended = run.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), ended.stdout), (Some(128 + 15), Vec::new()));
}

#[test]
fn an_agent_is_renamed_switched_and_described() {
    let terminal = Terminal::with_demo();
    terminal
        .run("agents rename chart-builder charts --dry-run")
        .expect(0, &["charts (renamed)", "the ceiling `", "+  charts:", "dry run"]);
    terminal.run("agents rename chart-builder charts").expect(0, &["Rename the agent chart-builder to charts"]);
    terminal.run("agents rename charts chart-builder").expect(1, &["in_use", "still has a ceiling"]);
    terminal.call("POST", "sessions", r#"{"agent": "report-writer"}"#);
    terminal
        .run("agents off report-writer")
        .expect(0, &["(can no longer start)", "This ends ", "session", "Switch report-writer off"]);
    terminal.run("agents off report-writer").expect(0, &["nothing was committed"]);
    terminal.run("agents on report-writer").expect(0, &["Switch report-writer on"]);
    terminal.feed(&["agents", "describe", "charts", "Draws: charts"], "").expect(0, &["Describe charts"]);
    terminal.run("agents show charts").expect(0, &["Draws: charts"]);
}

#[test]
fn a_command_is_stopped_once_its_launcher_is_gone_whoever_else_floods_the_server() {
    let terminal = with_path();
    let flood = r#"curl -s -o /dev/null -H 'Authorization: Bearer dead' "$BEEUNI_URL/v1/whoami?[1-230]"; echo flooded
        while sleep 0.1; do curl -s -o /dev/null "$BEEUNI_URL/v1/whoami"; done"#;
    let mut running = terminal.command(&["run", "report-writer", "--", "sh", "-c", flood]).spawn().unwrap();
    BufReader::new(running.stdout.as_mut().unwrap()).lines().find(|line| line.as_ref().unwrap().contains("flooded"));
    terminal
        .feed(&["admin", "reset-password", "admin@example.com", "--data", "beeuni-data/demo"], "a password")
        .expect(0, &["personal token", "Printed by the demo", "session", "report-writer"]);
    let output = running.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(143) && said.contains("has ended") && !said.contains("warning"), "{output:?}");
}
