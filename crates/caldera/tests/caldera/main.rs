//! The real binary, with real processes.
#![cfg(test)]

mod bundles;
mod running;
mod updates;

use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// Writes its environment and process id into the state, and waits.
const AGENT: &str = r#"env -0 > data/env.new; mv data/env.new data/env; echo $$ > data/pid
echo "$(cat VERSION) $CALDERA_SETTING_SIZE" >> data/log
trap 'echo poked >> data/log' USR1; while :; do : > data/beat; sleep 0.05; done 2>/dev/null"#;

const MANIFEST: &str = "\
name: a
version: VERSION
runtime: {type: process, command: [sh, agent.sh]}
settings:
  schema: [{key: size, label: Size, type: number, max: 9}, {key: note, label: Note, type: text}]
  defaults: {size: 1}
state: [data/, memory.txt]
status: data/status
controls: [pause, resume, run_now]
logs: [{name: main, path: data/log}]
health: {command: [sh, check.sh], timeout_seconds: 2}
";

/// A folder with bundles in it, and the installation `home`.
struct Machine {
    folder: tempfile::TempDir,
    variables: Vec<(&'static str, String)>,
}

struct Running(Child);

impl Machine {
    fn new() -> Self {
        // Longer than a socket's path may be.
        Self {
            folder: tempfile::Builder::new().prefix(&"a long name ".repeat(10)).tempdir().unwrap(),
            variables: Vec::new(),
        }
    }

    /// With version 1 installed.
    fn installed() -> Self {
        let machine = Self::new();
        machine.bundle("1", "");
        machine.expect("init 1", 0, "Installed a 1");
        machine
    }

    fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// In the folder of its version's name. Its check waits until it has started.
    fn bundle(&self, version: &str, more: &str) {
        let check = format!("until tail -n 1 data/log | grep -q '^{version} '; do sleep 0.02; done");
        let manifest = MANIFEST.replace("VERSION", version) + more;
        for (name, text) in [
            ("caldera.agent.yaml", manifest.as_str()),
            ("agent.sh", AGENT),
            ("check.sh", &check),
            ("VERSION", version),
            ("data/seed", version),
        ] {
            self.write(&format!("{version}/{name}"), text);
        }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_caldera"));
        command.args(line.split(' ')).current_dir(&self.folder).env_clear().envs(self.variables.clone());
        command
            .env("PATH", std::env::var("PATH").unwrap())
            .env("CALDERA_DIR", "home")
            .env("HOME", self.folder.path())
            .stdin(Stdio::null());
        command
    }

    #[track_caller]
    fn expect(&self, line: &str, code: i32, words: &str) -> String {
        let output = self.command(line).output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.code() == Some(code) && printed.contains(words), "{line}: {}\n{printed}", output.status);
        printed
    }

    fn status(&self) -> Value {
        serde_json::from_slice(&self.command("status --json").output().unwrap().stdout).unwrap()
    }

    fn run(&self) -> Running {
        let running = Running(self.command("run").stderr(Stdio::null()).spawn().unwrap());
        eventually("it is supervised", || self.status()["state"] != "stopped");
        running
    }

    #[track_caller]
    fn logs(&self, last_line: &str) {
        eventually(last_line, || self.read("home/state/data/log").lines().last() == Some(last_line));
    }

    fn is_alive(&self) -> bool {
        // A dead process may linger unreaped, so this looks for its beat.
        _ = fs::remove_file(self.path("home/state/data/beat"));
        std::thread::sleep(Duration::from_millis(400));
        self.path("home/state/data/beat").exists()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(20), "never: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn link(target: impl AsRef<Path>, at: PathBuf) {
    std::os::unix::fs::symlink(target, at).unwrap();
}
