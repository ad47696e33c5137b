//! Runs a command under a session: renews the session, stops the command if the session ends, and ends
//! the session when the command does.

use crate::{Client, Method, Result};
use api::CommandEnd;
use api::{Code, Environment, Problem, Session, StartedSession};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use secrecy::ExposeSecret;
use std::ffi::OsString;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

const CHECK_EVERY: Duration = Duration::from_secs(3);
/// So that a short outage of the server costs no session.
const RENEWALS_IN_A_LIFETIME: u32 = 4;
/// Between asking a command to stop and killing it.
pub const GRACE: Duration = Duration::from_secs(10);

/// The signals that are passed on. From the moment they are listened to, they no longer end this process.
pub struct Signals {
    arrivals: mpsc::UnboundedReceiver<Signal>,
    has_received_any: bool,
}

impl Signals {
    pub fn listen() -> std::io::Result<Self> {
        let (sender, arrivals) = mpsc::unbounded_channel();
        for kind in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
            let mut listener = signal(SignalKind::from_raw(kind.as_raw()))?;
            let sender = sender.clone();
            tokio::spawn(async move { while listener.recv().await.is_some() && sender.send(kind).is_ok() {} });
        }
        Ok(Self { arrivals, has_received_any: false })
    }

    pub async fn next(&mut self) -> Option<Signal> {
        self.arrivals.recv().await.inspect(|_| self.has_received_any = true)
    }

    pub fn has_received_any(&self) -> bool {
        self.has_received_any || !self.arrivals.is_empty()
    }
}

impl Client {
    /// Answers the command's exit code, as a shell would give it.
    pub async fn run_as(
        &self,
        project: &str,
        started: StartedSession,
        command: &[OsString],
        signals: &mut Signals,
    ) -> Result<u8> {
        let outcome = async {
            let environment = self.environment(&started).await?;
            let mcp_config = self.mcp_config(project, &started, &environment.mcp_connectors)?;
            let mut variables = self.variables(project, &started, environment);
            variables.push(("BEEUNI_MCP_CONFIG".into(), mcp_config.path().display().to_string()));
            self.supervise(project, &started.session, self.spawn(variables, command)?, signals).await
        }
        .await;
        let end = outcome.as_ref().map_or(CommandEnd::NEVER_STARTED, |code| CommandEnd::exited(*code));
        self.end_session(project, &started.session, end).await;
        outcome
    }

    pub async fn end_session(&self, project: &str, session: &Session, end: CommandEnd) {
        let request =
            self.request(Method::DELETE, &["projects", project, "sessions", &session.id]).query(&end).timeout(GRACE);
        let Err(error) = self.answer(request).await else { return };
        // A session ends by itself with the token that started it.
        if error.downcast_ref::<Problem>().is_none_or(|problem| problem.code != Code::Unauthenticated) {
            eprintln!("warning: the session could not be stopped, and ends when it expires: {error}");
        }
    }

    /// The variables that make a command act as the session's agent, its secrets among them.
    pub async fn session_variables(&self, project: &str, started: &StartedSession) -> Result<Vec<(String, String)>> {
        Ok(self.variables(project, started, self.environment(started).await?))
    }

    async fn environment(&self, started: &StartedSession) -> Result<Environment> {
        Self { token: started.token.as_str().into(), ..self.clone() }.get(&["session", "environment"]).await
    }

    fn variables(
        &self,
        project: &str,
        started: &StartedSession,
        Environment { secrets, .. }: Environment,
    ) -> Vec<(String, String)> {
        let own = [
            ("BEEUNI_URL", Some(self.server.as_str().trim_end_matches('/'))),
            ("BEEUNI_TOKEN", Some(&started.token)),
            ("BEEUNI_PROJECT", Some(project)),
            ("BEEUNI_AGENT", Some(&started.session.agent)),
            ("BEEUNI_SESSION", Some(&started.session.id)),
            ("BEEUNI_PROMPT", started.prompt.as_deref()),
            ("BEEUNI_PAYLOAD", started.payload.as_deref()),
        ];
        let own = own.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into())));
        secrets.into_iter().chain(self.git_variables(&started.session.agent)).chain(own).collect()
    }

    fn spawn(&self, variables: Vec<(String, String)>, command: &[OsString]) -> Result<Child> {
        let (program, arguments) = command.split_first().ok_or("no command")?;
        let mut child = Command::new(program);
        child.args(arguments).env_clear().envs(inherited(Some(self.token.expose_secret())));
        child.envs(variables).kill_on_drop(true);
        if !is_in_front() {
            child.process_group(0);
        }
        Ok(child.spawn().map_err(|error| format!("can't run {}: {error}", program.display()))?)
    }

    /// Makes git act as the agent. The empty helper keeps the launcher's own from answering for this
    /// server, or storing the session's token.
    fn git_variables(&self, agent: &str) -> Vec<(String, String)> {
        const HELPER: &str =
            r#"!f() { test "$1" != get || printf 'username=beeuni\npassword=%s\n' "$BEEUNI_TOKEN"; }; f"#;
        let first: usize = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        let key = format!("credential.{}.helper", self.server.origin().ascii_serialization());
        let mut variables = vec![("GIT_CONFIG_COUNT".into(), (first + 2).to_string())];
        for (index, helper) in (first..).zip(["", HELPER]) {
            variables.extend([
                (format!("GIT_CONFIG_KEY_{index}"), key.clone()),
                (format!("GIT_CONFIG_VALUE_{index}"), helper.into()),
            ]);
        }
        let (name, email) = api::agent_signature(agent);
        for role in ["AUTHOR", "COMMITTER"] {
            variables
                .extend([(format!("GIT_{role}_NAME"), name.clone()), (format!("GIT_{role}_EMAIL"), email.clone())]);
        }
        variables
    }

    async fn supervise(&self, project: &str, session: &Session, mut child: Child, signals: &mut Signals) -> Result<u8> {
        let pid = child.id().and_then(|id| Pid::from_raw(id as i32)).ok_or("the command has no process id")?;
        let shares_terminal = is_in_front();
        let send =
            |signal| _ = if shares_terminal { kill_process(pid, signal) } else { kill_process_group(pid, signal) };
        let has_ended = std::cell::Cell::new(false);
        let watch = async {
            let reason = self.keep_until_ended(project, session).await;
            eprintln!("The session has ended, so its command is being stopped. {reason}");
            has_ended.set(true);
            send(Signal::TERM);
            tokio::time::sleep(GRACE).await;
            send(Signal::KILL);
            std::future::pending::<()>().await;
        };
        tokio::pin!(watch);
        let status = loop {
            tokio::select! {
                status = child.wait() => break status?,
                Some(signal) = signals.next() => {
                    // A terminal sends its own two to the whole foreground group, the command included.
                    if !(shares_terminal && [Signal::INT, Signal::QUIT].contains(&signal)) {
                        send(signal);
                    }
                }
                () = &mut watch => {}
            }
        };
        if has_ended.get() && !shares_terminal {
            send(Signal::KILL);
        }
        Ok(exit_code(status))
    }

    /// Answers why it ended. While the server is out of reach the command goes on, with a token that does nothing.
    pub async fn keep_until_ended(&self, project: &str, session: &Session) -> String {
        let path = &["projects", project, "sessions", &session.id][..];
        let renew_every = session.expires_at.duration_since(session.created_at).unsigned_abs() / RENEWALS_IN_A_LIFETIME;
        let mut renewed = Instant::now();
        loop {
            tokio::time::sleep(CHECK_EVERY.min(renew_every)).await;
            let is_due = renewed.elapsed() >= renew_every;
            let request = if is_due {
                self.request(Method::POST, &[path, &["renewal"]].concat())
            } else {
                self.request(Method::GET, path)
            };
            match self.json::<Session>(request).await.map_err(|error| error.downcast::<Problem>()) {
                Ok(Session { ended: Some(reason), .. }) => return reason,
                Ok(_) if is_due => renewed = Instant::now(),
                Err(Ok(problem)) if !matches!(problem.code, Code::Unavailable | Code::TooManyTries) => {
                    return problem.message;
                }
                Ok(_) | Err(_) => {}
            }
        }
    }
}

/// As a shell gives it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// For before a session is started or a queued run is taken up, which a mistyped command would waste.
pub fn check_command(command: &[OsString]) -> Result<()> {
    let program = command.first().ok_or("no command")?;
    let file =
        which::which(program).map_err(|_| format!("can't run {}: there is no such executable", program.display()))?;
    match interpreter_of(&file).filter(|interpreter| which::which(interpreter).is_err()) {
        Some(missing) => {
            Err(format!("can't run {}: its first line names {missing:?}, which isn't there", program.display()).into())
        }
        None => Ok(()),
    }
}

/// What the `#!` line of a script names. As for the kernel, a carriage return is part of it.
fn interpreter_of(file: &Path) -> Option<String> {
    let mut line = String::new();
    BufReader::new(File::open(file).ok()?.take(256)).read_line(&mut line).ok()?;
    Some(line.strip_prefix("#!")?.split([' ', '\t', '\n']).find(|word| !word.is_empty())?.into())
}

/// A command that may read the terminal must stay in its foreground group. Any other gets a group of its
/// own, so that a signal reaches all that it started.
fn is_in_front() -> bool {
    rustix::termios::tcgetpgrp(std::io::stdin()).is_ok_and(|front| front == rustix::process::getpgrp())
}

/// This process's variables, without Beeuni's own or any that holds the launcher's token.
pub fn inherited(token: Option<&str>) -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().filter(move |(name, value)| {
        !name.to_string_lossy().starts_with("BEEUNI_")
            && token.is_none_or(|token| !value.to_string_lossy().contains(token))
    })
}
