//! `beeuni run` and `beeuni worker`: any command, as an agent.

use super::Outcome;
use super::remote::Remote;
use api::{AgentChoice, NewSession, StartedSession, Visibility};
use client::{Method, Signals};
use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

const ASK_EVERY: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Run {
    agent: String,
    /// Let others in the project see and prompt the session. It then reaches nothing personal
    #[arg(long)]
    shared: bool,
    /// Given to the command as BEEUNI_PROMPT
    #[arg(long)]
    prompt: Option<String>,
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Args)]
pub struct Worker {
    agent: String,
    /// Exit when no run is queued, with 1 if any run failed
    #[arg(long)]
    once: bool,
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    remote: Remote,
}

impl Run {
    pub async fn run(self) -> Outcome {
        let client = self.remote.client()?;
        let project = self.remote.project()?;
        client::check_command(&self.command)?;
        let mut signals = Signals::listen()?;
        let new = NewSession {
            agent: self.agent,
            visibility: self.shared.then_some(Visibility::Shared),
            channel: None,
            prompt: self.prompt,
        };
        let started = client.send(Method::POST, &["projects", &project, "sessions"], &new).await?;
        Ok(client.run_as(&project, started, &self.command, &mut signals).await?.into())
    }
}

impl Worker {
    pub async fn run(self) -> Outcome {
        let client = self.remote.client()?;
        let project = self.remote.project()?;
        let mut signals = Signals::listen()?;
        let mut has_failed = false;
        let mut was_reachable = true;
        client::check_command(&self.command)?;
        eprintln!("Waiting for runs of {}.", self.agent);
        let choice = AgentChoice { agent: self.agent.clone() };
        while !signals.has_received_any() {
            match client
                .json_or_none::<StartedSession>(
                    client.request(Method::POST, &["projects", &project, "sessions", "claim"]).json(&choice),
                )
                .await
            {
                Ok(Some(started)) => {
                    let name =
                        format!("{} ({})", started.session.trigger.as_deref().unwrap_or_default(), started.session.id);
                    eprintln!("Running {name}.");
                    let code = client.run_as(&project, started, &self.command, &mut signals).await?;
                    eprintln!("{name} exited with {code}.");
                    has_failed |= code != 0;
                    continue;
                }
                Ok(None) if self.once => break,
                Ok(None) => was_reachable = true,
                Err(error) if self.once || !client::may_pass(&*error) => return Err(error),
                Err(error) if std::mem::take(&mut was_reachable) => {
                    eprintln!("{error}. Trying again until that passes.")
                }
                Err(_) => {}
            }
            _ = tokio::time::timeout(ASK_EVERY, signals.next()).await;
        }
        Ok(if self.once && has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

#[derive(clap::Args)]
pub struct Mcp {
    agent: String,
    connector: String,
    #[command(flatten)]
    remote: Remote,
}

impl Mcp {
    pub async fn run(self) -> Outcome<()> {
        let client = self.remote.client()?;
        let project = self.remote.project()?;
        let mut signals = Signals::listen()?;
        let new = NewSession { agent: self.agent, visibility: None, channel: None, prompt: None };
        let started = client.send(Method::POST, &["projects", &project, "sessions"], &new).await?;
        client.serve_mcp(&project, started, &self.connector, &mut signals).await
    }
}
