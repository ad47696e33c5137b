//! Beeuni beside OPA and Gitea, one after the other in one run, once they give the same answers.

mod decisions;
mod gitea;

use crate::Result;
use crate::measure::Table;
use crate::server::{Server, send};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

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
    if parts.contains(&"gitea") {
        gitea::run(&Server::start(binary).await?, &mut table).await?;
    }
    table.print();
    Ok(())
}

fn free_port() -> Result<u16> {
    Ok(std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.port())
}

impl Peer {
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
        _ = (self.process.kill(), self.process.wait());
    }
}
