//! Times a release binary on loopback, through each of its interfaces, and prints Markdown tables.

mod acting;
mod caldera;
mod events;
mod git;
mod hub;
mod load;
mod measure;
mod peers;
mod saves;
mod server;
mod usage;
mod wide;

use server::Server;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: beeuni-bench BINARY SUITE…";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (binary, suites) = arguments.split_first().ok_or(USAGE)?;
    let binary = &std::path::absolute(binary)?.display().to_string();
    for suite in suites {
        tokio::task::LocalSet::new().run_until(run(binary, suite)).await?;
    }
    Ok(())
}

async fn run(binary: &str, suite: &str) -> Result {
    match suite {
        "peers" => peers::run(binary, &["opa", "calls", "gitea"]).await,
        "opa" | "calls" | "gitea" => peers::run(binary, &[suite]).await,
        "wide" => wide::run(binary).await,
        "saves" => saves::run(&Server::start(binary).await?).await,
        "acting" => acting::run(&Server::start(binary).await?).await,
        "git" => git::run(&Server::start(binary).await?).await,
        "hub" => hub::run(&Server::start(binary).await?).await,
        "usage" => usage::run(&Server::start(binary).await?).await,
        "caldera" => caldera::run(std::path::Path::new(binary).parent().ok_or(USAGE)?).await,
        _ => Err(format!("there is no suite `{suite}`").into()),
    }
}
