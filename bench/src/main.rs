//! Times a release binary on loopback, through each of its interfaces, and prints Markdown tables.

mod acting;
mod caldera;
mod events;
mod git;
mod hub;
mod measure;
mod saves;
mod server;
mod usage;

use server::Server;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: beeuni-bench BINARY [SUITE…]";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let mut arguments = std::env::args().skip(1);
    let binary = arguments.next().ok_or(USAGE)?;
    let named: Vec<_> = arguments.collect();
    let is_wanted = |suite: &str| named.is_empty() || named.iter().any(|name| name == suite);

    if is_wanted("saves") {
        saves::run(&Server::start(&binary).await?).await?;
    }
    if is_wanted("acting") {
        acting::run(&Server::start(&binary).await?).await?;
    }
    if is_wanted("git") {
        git::run(&Server::start(&binary).await?).await?;
    }
    if is_wanted("hub") {
        hub::run(&Server::start(&binary).await?).await?;
    }
    if is_wanted("usage") {
        usage::run(&Server::start(&binary).await?).await?;
    }
    if is_wanted("caldera") {
        caldera::run(std::path::Path::new(&binary).parent().ok_or(USAGE)?).await?;
    }
    Ok(())
}
