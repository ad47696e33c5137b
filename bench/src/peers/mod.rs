//! Beeuni beside OPA, nginx and Gitea, one after the other in one run, once they give the same answers.

mod calls;
mod decisions;
mod gitea;

use crate::Result;
use crate::load::{Load, Measured};
use crate::measure::Table;
use crate::server::{Server, send};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

const CONNECTIONS: usize = 64;
const TURN: Duration = Duration::from_secs(3);

/// Another program, serving on loopback until this is dropped.
struct Peer {
    url: String,
    process: Child,
}

pub async fn run(binary: &str, parts: &[&str]) -> Result {
    let mut table = Table::default();
    table.row("Work", ["Peer", "Beeuni", "Ratio"].map(String::from));
    if parts.contains(&"opa") {
        decisions::run(&Server::start(binary).await?, &mut table).await?;
    }
    if parts.contains(&"calls") {
        for agents_at_work in [1, 1_000] {
            calls::run(&Server::start(binary).await?, agents_at_work, &mut table).await?;
        }
    }
    if parts.contains(&"gitea") {
        gitea::run(&Server::start(binary).await?, &mut table).await?;
    }
    table.print();
    Ok(())
}

fn free_port() -> Result<u16> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

/// In turns, since the machine's own speed drifts. The first round only warms up.
async fn in_turns<const SIDES: usize>(loads: &[Load; SIDES]) -> Result<[Measured; SIDES]> {
    const ROUNDS: usize = 5;
    let mut sides = std::array::from_fn(|_| Measured::default());
    for round in 0..=ROUNDS {
        for (load, side) in loads.iter().zip(&mut sides) {
            let measured = load.run(CONNECTIONS, TURN).await?;
            if round > 0 {
                side.add(measured);
            }
        }
    }
    Ok(sides)
}

fn ratio(own: &Measured, peer: &Measured) -> String {
    format!("{:.1}× the rate, {:.2} of the p99", own.rate() / peer.rate(), own.p99().div_duration_f64(peer.p99()))
}

impl Peer {
    /// With its decision log written to a file.
    async fn opa(server: &Server, rego: &str, data: &serde_json::Value) -> Result<Self> {
        let folder = server.folder.path();
        let port = free_port()?;
        std::fs::write(folder.join("policy.rego"), rego)?;
        std::fs::write(folder.join("data.json"), data.to_string())?;
        let mut opa = Command::new("opa");
        opa.args(["run", "--server", "--skip-version-check", "--log-level=error", "--set=decision_logs.console=true"]);
        opa.args([&format!("--addr=127.0.0.1:{port}"), "policy.rego", "data.json"])
            .current_dir(folder)
            .stderr(std::fs::File::create(folder.join("opa.log"))?);
        Self::start(&mut opa, port, &server.http, "/health").await
    }

    async fn start(command: &mut Command, port: u16, http: &reqwest::Client, health: &str) -> Result<Self> {
        let process =
            command.spawn().map_err(|error| format!("can't run {}: {error}", command.get_program().display()))?;
        let peer = Self { url: format!("http://127.0.0.1:{port}"), process };
        let began = Instant::now();
        while let Err(error) = send(http.get(format!("{}{health}", peer.url))).await {
            (began.elapsed() < Duration::from_secs(60)).then_some(()).ok_or(error)?;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(peer)
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // Killed outright, nginx would leave its workers running.
        _ = Command::new("kill").arg(self.process.id().to_string()).status();
        _ = self.process.wait();
    }
}
