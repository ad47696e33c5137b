//! The real binary on a test's store: killed, starved, copied and loaded.
//!
//! `BEEUNI_TEST_SCALE=N` makes the long ones N times as long, and `BEEUNI_TEST_BINARY` names another build.

mod backups;
mod crashes;
mod faults;
mod fuzz;
mod operating;
mod outages;
mod siege;
mod soak;

use super::checkout::{Checkout, says};
use super::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::{Pid, Signal, kill_process};
use secrecy::ExposeSecret;
use std::path::PathBuf;
use std::process::Stdio;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

const FILE: &str = "GET P/files/beeuni.yaml";

fn scale() -> usize {
    std::env::var("BEEUNI_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

fn seeded() -> StdRng {
    StdRng::seed_from_u64(scale() as u64)
}

/// Where a store is.
#[derive(Clone)]
struct Place {
    data: PathBuf,
    database_url: Option<String>,
}

struct Process {
    child: Child,
    url: String,
    greeting: String,
    log: PathBuf,
}

impl Place {
    fn of(live: &Live) -> Self {
        let config = &live.app.store.config;
        Self {
            data: config.data.clone(),
            database_url: config.database_url.as_ref().map(|url| url.expose_secret().into()),
        }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.command_after("true", arguments)
    }

    /// `setup` is a line of the shell's, such as a `ulimit`.
    fn command_after(&self, setup: &str, arguments: &[&str]) -> Command {
        let binary = std::env::var("BEEUNI_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_beeuni").into());
        // So that a limit on the size of files fails a write, as a full disk does.
        let mut command = Command::new("sh");
        command
            .args(["-c", &format!("trap '' XFSZ; {setup} && exec \"$@\""), "sh", &binary])
            .args(arguments)
            .kill_on_drop(true);
        command.env_clear().env("PATH", std::env::var("PATH").unwrap()).env("BEEUNI_DATA", &self.data);
        command.env("BEEUNI_DATABASE_URL", self.database_url.as_deref().unwrap_or_default());
        command
    }

    /// `ok` or `failed`, then what it printed.
    async fn run(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().await.unwrap();
        let verdict = if output.status.success() { "ok" } else { "failed" };
        format!("{verdict}: {}", String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    async fn serve(&self, flags: &[&str]) -> Process {
        self.serve_with(self.command(&[&["serve"], flags].concat())).await
    }

    async fn serve_with(&self, mut command: Command) -> Process {
        command.args(["--session-rate", "1000000"]);
        self.serve_with_default_rate(command).await
    }

    async fn serve_with_default_rate(&self, mut command: Command) -> Process {
        let port = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap().port();
        // Other tests take ports on 127.0.0.1 meanwhile.
        let host =
            if cfg!(target_os = "linux") { format!("127.1.{}.1", rand::random::<u8>()) } else { "127.0.0.1".into() };
        let log = self.data.join(format!("{port}.log"));
        command.args(["--listen", &format!("{host}:{port}"), "--public-url", TestStore::PUBLIC_URL]);
        let mut child = command.stdout(Stdio::piped()).stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let mut greeting = String::new();
        while !greeting.ends_with("\n\n") {
            assert!(output.read_line(&mut greeting).await.unwrap() > 0, "{}", std::fs::read_to_string(&log).unwrap());
        }
        Process { child, url: format!("http://{host}:{port}"), greeting, log }
    }
}

impl Process {
    fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().unwrap() as i32).unwrap()
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into()
    }

    /// A figure of Linux's about its memory, in kB. Elsewhere 0.
    fn memory(&self, figure: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap_or_default();
        status
            .split_once(&format!("{figure}:"))
            .map_or(0, |(_, rest)| rest.split_whitespace().next().unwrap().parse().unwrap())
    }

    async fn connect(&self) -> tokio::net::TcpStream {
        tokio::net::TcpStream::connect(self.url.trim_start_matches("http://")).await.unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        assert!(std::thread::panicking() || !self.log().contains("panicked"), "{}", self.log());
    }
}

impl Caller {
    /// `None` unless it was answered with success.
    async fn tries(&self, route: &str, body: Value) -> Option<Value> {
        let response = self.request(route).json(&body).send().await.ok()?.error_for_status().ok()?;
        Some(response.text().await.ok()?.parse().unwrap_or_default())
    }

    /// Oldest first.
    async fn events(&self) -> Vec<Value> {
        let text = self.call("GET /v1/audit/export?format=jsonl", NOTHING).await.text;
        text.lines().rev().map(|line| line.parse().unwrap()).collect()
    }
}

/// Each ref is where its events left it, every one of those moves is in its history, and git finds no fault.
/// It suits a history whose pushes bring one commit each, on top of the ref's tip.
async fn expect_git_and_log_to_agree(live: &Live, owner: &Caller) {
    let mut moves = std::collections::BTreeMap::<String, Vec<String>>::new();
    for event in owner.events().await.iter().filter(|event| event["outcome"] == "allowed") {
        let mut moved =
            event["after"]["refs"].as_object().cloned().filter(|_| event["action"] == "git.push").unwrap_or_default();
        if ["manifest.update", "change_request.merge"].contains(&event["action"].as_str().unwrap()) {
            moved.insert("refs/heads/main".into(), event["after"]["commit"].clone());
        }
        for (name, commit) in moved {
            moves.entry(name).or_default().extend(commit.as_str().map(String::from));
        }
    }
    let refs = live.served("for-each-ref --format=%(refname)=%(objectname)").await;
    let tips = moves.iter().map(|(name, commits)| format!("{name}={}", commits.last().unwrap()));
    assert_eq!(Vec::from_iter(refs.lines()), Vec::from_iter(tips));

    // A merge may bring the commits of its branch along, which have their own push.
    let history = live.served("rev-list --min-parents=1 main").await;
    let recorded = std::collections::BTreeSet::from_iter(moves.values().flatten().map(String::as_str));
    assert_eq!(history.lines().find(|commit| !recorded.contains(commit)), None, "a commit without its event");
    assert_eq!(
        moves["refs/heads/main"].iter().find(|commit| !history.contains(*commit)),
        None,
        "an event without its commit"
    );
    assert_eq!(owner.get("P/manifest").await["commit"], history[..40]);
    assert_eq!(live.served("fsck --strict --no-dangling").await, "");
}
