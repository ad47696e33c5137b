//! `caldera`: installs, updates and runs a bundle, the folder of a packaged agent.

mod adapter;
mod bundle;
mod control;
mod environment;
mod home;
mod install;
mod logs;
mod panel;
mod process;
mod request;
mod runner;
mod secrets;
mod spare;
mod state;
mod status;
mod supervisor;
mod trial;

use blueprint::{Control, Order, Values};
use bundle::Bundle;
use clap::{CommandFactory, Parser};
use home::Home;
use request::{Reply, Request};
use std::path::PathBuf;
use std::process::ExitCode;
use terminal::say;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Installs, updates and runs a packaged agent.
#[derive(Parser)]
#[command(name = "caldera", version, max_term_width = 100)]
enum Command {
    /// Check a bundle. Exits 0 if it is valid, 1 if not, 2 if it can't be read
    Validate {
        /// Its folder, or its caldera.agent.yaml
        #[arg(default_value = ".")]
        bundle: PathBuf,
        /// Print {valid, issues} as JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the JSON Schema of caldera.agent.yaml, for editors
    Schema,
    /// Install a bundle. Each secret comes from a prompt, or from CALDERA_SECRET_<NAME>
    Init {
        bundle: PathBuf,
        #[command(flatten)]
        at: At,
    },
    /// Replace the code and instructions, keeping state, settings and secrets. If the health check fails, the
    /// present version stays
    Update {
        bundle: PathBuf,
        #[command(flatten)]
        at: At,
    },
    /// Run the agent, and start it again when it fails. With BEEUNI_URL and a project token in BEEUNI_TOKEN, connect
    /// to the panel
    Run {
        /// Its name in beeuni.yaml [default: the bundle's name]
        #[arg(long, env = "BEEUNI_AGENT")]
        agent: Option<String>,
        #[command(flatten)]
        at: At,
    },
    /// Change settings, all or none. KEY= clears one
    Set {
        #[arg(required = true, value_name = "KEY=VALUE", value_parser = assignment)]
        changes: Vec<(String, String)>,
        #[command(flatten)]
        at: At,
    },
    /// Show the version, the state, what the agent says, and its settings
    Status {
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        at: At,
    },
    /// Print the end of one of the agent's logs
    Logs(logs::Logs),
    /// Stop the agent until it is resumed
    Pause(At),
    /// Start a paused agent again
    Resume(At),
    /// Have the agent do its work at once
    RunNow(At),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(clap::Args)]
struct At {
    /// Where it is installed
    #[arg(long, env = "CALDERA_DIR", default_value = ".")]
    dir: PathBuf,
}

fn assignment(typed: &str) -> std::result::Result<(String, String), &'static str> {
    typed.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write KEY=VALUE, or KEY= to clear it")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    tokio::task::LocalSet::new()
        .run_until(run(Command::parse()))
        .await
        .unwrap_or_else(|error| terminal::report(&*error))
}

async fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Validate { bundle, json } => {
            let opened = Bundle::open(&bundle, None).inspect_err(|error| eprintln!("error: {error}"));
            return opened.map_or(Ok(ExitCode::from(2)), |bundle| Ok(bundle.validated().print(json)?));
        }
        Command::Schema => terminal::json(&blueprint::json_schema())?,
        Command::Init { bundle, at } => install::init(&bundle, &at.dir)?,
        Command::Update { bundle, at } => install::update(&bundle, &at.dir).await?,
        Command::Run { agent, at } => supervisor::run(Home::open(&at.dir)?, agent).await?,
        Command::Set { changes, at } => {
            let mut values = Values::new();
            if let Some((key, _)) =
                changes.into_iter().find(|(key, value)| values.insert(key.clone(), value.as_str().into()).is_some())
            {
                return Err(format!("`{key}` is given twice, so nothing was changed").into());
            }
            order(&at, Order::Set(values)).await?;
        }
        Command::Status { json, at } => match control::ask(&Home::open(&at.dir)?, Request::Status).await? {
            Reply::Report(report) if json => terminal::json(&report)?,
            Reply::Report(report) => status::show(&report)?,
            Reply::Done(message) => say!("{message}")?,
        },
        Command::Logs(logs) => logs.run().await?,
        Command::Pause(at) => order(&at, Order::Control(Control::Pause)).await?,
        Command::Resume(at) => order(&at, Order::Control(Control::Resume)).await?,
        Command::RunNow(at) => order(&at, Order::Control(Control::RunNow)).await?,
        Command::Completions { shell } => terminal::completions(shell, &mut Command::command())?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn order(at: &At, order: Order) -> Result {
    Ok(say!("{}", control::ask(&Home::open(&at.dir)?, Request::Order(order)).await?.message())?)
}
