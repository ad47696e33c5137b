//! The real binary, in an empty folder.

use serde_json::{Value, json};
use service::testing::leaks;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

pub struct Terminal {
    pub folder: tempfile::TempDir,
    pub variables: Vec<(String, String)>,
    server: Option<Child>,
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Terminal {
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new(), server: None }
    }

    /// With the demo running, and the variables that it prints exported.
    pub fn with_demo() -> Self {
        Self::with_demo_and(&[])
    }

    pub fn with_demo_and(flags: &[&str]) -> Self {
        let mut terminal = Self::new();
        let mut serve = terminal.command(&["serve", "--demo", "--listen", "127.0.0.1:0"]);
        let log = std::fs::File::create(terminal.folder.path().join("serve.log")).unwrap();
        let started = serve.args(flags).env("BEEUNI_LOG", "debug").stderr(log).spawn().unwrap();
        let server = terminal.server.insert(started);
        let export = BufReader::new(server.stdout.as_mut().unwrap())
            .lines()
            .map(Result::unwrap)
            .find(|line| line.contains("export"))
            .unwrap();
        terminal.variables = export
            .split(' ')
            .filter_map(|pair| pair.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        terminal
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_beeuni"));
        command.args(arguments).current_dir(&self.folder).env_clear().envs(self.variables.clone());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.feed(&line.split(' ').collect::<Vec<_>>(), "")
    }

    pub fn feed(&self, arguments: &[&str], input: &str) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        Ran {
            code: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Some(server) = &mut self.server {
            _ = (server.kill(), server.wait());
        }
        leaks::expect_none_in_store(self.folder.path());
    }
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{}{}", self.out, self.err))
    }

    #[track_caller]
    pub fn expect(&self, code: i32, texts: &[&str]) {
        let printed = format!("{}{}", self.out, self.err);
        assert!(self.code == code && texts.iter().all(|text| printed.contains(text)), "exit {}:\n{printed}", self.code);
    }
}

#[test]
fn validate_shows_each_issue_in_its_line_and_exits_by_the_verdict() {
    let terminal = Terminal::new();
    terminal.run("validate").expect(2, &["can't read beeuni.yaml"]);
    std::fs::write(terminal.folder.path().join("beeuni.yaml"), "agents:\n  a: {beeuni_cli: []}\n").unwrap();
    terminal.run("validate").expect(0, &["deprecated", "is valid: 1 agent, 0 triggers, 1 warning."]);

    let broken = "\u{feff}agents:\r\n  é:\r\n    beeuni_permissions: [project.file.raed]\r\n";
    terminal
        .feed(&["validate", "-"], broken)
        .expect(1, &["3 |     beeuni_permissions: [project.file.raed]", "Did you mean `project.file.read`?"]);
    terminal.feed(&["validate", "-"], "a: \u{1b}[2J").expect(1, &["control character", "1 | a: \u{fffd}[2J"]);
    let report = terminal.feed(&["validate", "-", "--json"], broken).json();
    let issue = &report["issues"][1];
    assert_eq!(
        (&report["valid"], &issue["severity"], &issue["line"], &issue["column"]),
        (&json!(false), &json!("error"), &json!(3), &json!(26))
    );
}

#[test]
fn the_schema_lists_every_permission_that_can_be_granted() {
    assert_eq!(
        Terminal::new().run("schema").json()["definitions"]["permission"]["anyOf"].as_array().unwrap().len(),
        33
    );
}

#[test]
fn add_user_prints_only_a_token_and_keeps_no_secret_in_the_clear() {
    let terminal = Terminal::new();
    let add = ["admin", "add-user", "one@example.com", "--role", "owner", "--data", "store"];
    terminal.feed(&["admin", "reset-password", "one@example.com"], "a password\n").expect(1, &["no store"]);
    terminal.feed(&add, "short\n").expect(1, &["from 8"]);
    let added = terminal.feed(&add, "first password\n");
    assert!(added.out.starts_with("beeuni_") && added.out.lines().count() == 1, "{}", added.err);
    terminal.feed(&add, "first password\n").expect(1, &["already has an account"]);
    terminal
        .feed(&["admin", "reset-password", "ONE@example.com", "--data", "store"], "second password")
        .expect(0, &["is set"]);

    let stored =
        String::from_utf8_lossy(&std::fs::read(terminal.folder.path().join("store/beeuni.db")).unwrap()).into_owned();
    assert!(stored.contains("$argon2id$") && !stored.contains(added.out.trim()) && !stored.contains("second password"));
}

#[test]
fn the_demo_stays_on_loopback_and_out_of_a_real_database() {
    let terminal = Terminal::new();
    terminal.run("serve --demo --listen 0.0.0.0:0").expect(1, &["loopback only"]);
    terminal.run("serve --demo --listen 127.0.0.1:0 --public-url https://beeuni.test").expect(1, &["loopback only"]);
    terminal
        .run("serve --demo --listen 127.0.0.1:0 --database-url postgres://127.0.0.1/real")
        .expect(1, &["Leave out"]);
    assert_eq!(std::fs::read_dir(&terminal.folder).unwrap().count(), 0);
}

#[test]
fn agents_are_listed_shown_and_scoped() {
    let terminal = Terminal::with_demo();
    assert_eq!(terminal.run("agents ls --json").json()["items"].as_array().unwrap().len(), 8);
    terminal.run("agents ls").expect(0, &["ops-assistant", "Default agent ceiling"]);
    terminal
        .run("agents scope chart-builder --permissions all --dry-run")
        .expect(0, &["+    beeuni_permissions: all", "nothing was committed"]);
    let scope = "agents scope chart-builder --permissions project.delete,project.review.read --apps none";
    terminal.run(scope).expect(
        0,
        &["+ project.review.read", "- App reports-dashboard", "project.delete is declared, but blocked", "Committed"],
    );
    terminal.run(scope).expect(0, &["nothing was committed"]);
    terminal.run("agents scope chart-builder --secrets TICKET_HOOK,GONE").expect(0, &["TICKET_HOOK signs a webhook"]);
    let shown =
        ["Blocked      project.delete", "Not reached  secret TICKET_HOOK: It signs a webhook", "GONE: The project"];
    terminal.run("agents show chart-builder").expect(0, &shown);

    terminal
        .run("agents scope chart-builder --permissions review.read")
        .expect(1, &["manifest_invalid", "Did you mean `project.review.read`?"]);
    terminal.feed(&["agents", "scope", "chart-builder", "--secrets", ""], "").expect(2, &["`none`"]);
    terminal.run("agents show chart-bilder").expect(1, &["Did you mean `chart-builder`?"]);
    terminal.run("agents ls --token wrong").expect(1, &["unauthenticated"]);
}

#[test]
fn an_agent_is_suspended_and_the_log_shows_it() {
    let terminal = Terminal::with_demo();
    terminal.run("agents suspend report-writer").expect(0, &["- secret REPORTS_API_KEY", "is suspended"]);
    terminal.run("agents ls").expect(0, &["default, suspended"]);
    terminal
        .run("audit --action agent.suspend --since 1h --actor admin@example.com")
        .expect(0, &["agent:report-writer", "allowed"]);
    terminal.run("audit --until 2001-01-01").expect(0, &["No event matches"]);
    terminal.run("audit --account --action group.create --export csv").expect(0, &["group:Analysts"]);
    terminal.run("agents resume report-writer").expect(0, &["+ secret REPORTS_API_KEY"]);
    terminal
        .run("agents scope ops-assistant --apps reports-dashboard,salary-planner")
        .expect(0, &["- every App", "Committed"]);
}
