//! The command line.

mod admin;
mod agents;
mod apps;
mod audit;
mod change_requests;
mod diff;
mod insight;
mod output;
mod remote;
mod run;
mod serve;
mod single_sign_on;
mod store;
mod validate;

use clap::{CommandFactory, Parser, Subcommand};
use std::process::ExitCode;
use terminal::say;

type Outcome<T = ExitCode> = Result<T, Box<dyn std::error::Error>>;

/// Decides, shows and enforces what AI agents may do in a project.
#[derive(Parser)]
#[command(name = "beeuni", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the panel and the API
    Serve(Box<serve::Serve>),
    /// Work on the store itself, with or without a running server
    Admin(admin::Admin),
    /// Check a manifest, offline. Exits 0 if it is valid, 1 if not, 2 if it can't be read
    Validate(validate::Validate),
    /// Show what a change of a manifest does to access, offline. Exits 2 if a file can't be read
    Diff(diff::Diff),
    /// Print the JSON Schema of beeuni.yaml, for editors
    Schema,
    /// See and change what agents may do
    Agents(agents::Agents),
    /// Say whether an agent or a person can do something, and why. Exits 0 if so, 1 if not, 2 on an error
    Can(insight::Can),
    /// List the agents that hold something, and the people who do, directly or by running one
    WhoCan(insight::WhoCan),
    /// List what is worth fixing in the agents of every project that you can see
    Findings(remote::Printing),
    /// Review which agents reach your Apps
    Apps(apps::Apps),
    /// List, review, open, merge and close change requests
    Cr(change_requests::ChangeRequests),
    /// A credential helper for git: git config --global credential.SERVER.helper '!beeuni git-credential'
    GitCredential {
        operation: String,
        #[command(flatten)]
        remote: remote::Remote,
    },
    /// Run a command as an agent, and exit as it does
    Run(run::Run),
    /// Serve one of an agent's MCP connectors over standard input and output, in a session of its own
    Mcp(run::Mcp),
    /// With a project token: run a command as an agent for each of its queued trigger runs
    Worker(run::Worker),
    /// Save a server, a token and a project for the other commands. The token comes from a prompt or standard input
    Login(remote::Remote),
    /// Show whom the token acts as
    Whoami(remote::Printing),
    /// Read or export the audit log
    Audit(audit::Audit),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    /// One object a line
    Json,
}

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    start_log(if let Command::Serve(serve) = &command { serve.log_format } else { LogFormat::Text });
    run(command).unwrap_or_else(|error| terminal::report(&*error))
}

fn start_log(format: LogFormat) {
    let filter = tracing_subscriber::EnvFilter::try_from_env("BEEUNI_LOG")
        .unwrap_or_else(|_| "warn,tower_sessions_core=error,sqlx_postgres::options::pgpass=error,rmcp=off".into());
    // A log on a full disk must not take requests down with it.
    let log = tracing_subscriber::fmt().with_env_filter(filter).log_internal_errors(false).with_writer(std::io::stderr);
    match format {
        LogFormat::Text => log.with_ansi(std::io::IsTerminal::is_terminal(&std::io::stderr())).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
}

fn run(command: Command) -> Outcome {
    let runtime = || tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(8 << 20).build();
    match command {
        Command::Serve(serve) => return runtime()?.block_on(serve.run()),
        Command::Admin(admin) => runtime()?.block_on(admin.run())?,
        Command::Validate(validate) => return validate.run(),
        Command::Schema => terminal::json(&manifest::json_schema())?,
        Command::Agents(agents) => runtime()?.block_on(agents.run())?,
        Command::Cr(requests) => runtime()?.block_on(requests.run())?,
        Command::GitCredential { operation, remote } => remote.git_credential(&operation)?,
        Command::Run(run) => return runtime()?.block_on(run.run()),
        Command::Mcp(mcp) => runtime()?.block_on(mcp.run())?,
        Command::Worker(worker) => return runtime()?.block_on(worker.run()),
        Command::Login(remote) => runtime()?.block_on(remote.login())?,
        Command::Whoami(printing) => runtime()?.block_on(printing.whoami())?,
        Command::Diff(diff) => return diff.run(),
        Command::Can(can) => return runtime()?.block_on(can.run()),
        Command::WhoCan(who_can) => runtime()?.block_on(who_can.run())?,
        Command::Findings(printing) => runtime()?.block_on(insight::findings(printing))?,
        Command::Apps(apps) => runtime()?.block_on(apps.run())?,
        Command::Audit(audit) => runtime()?.block_on(audit.run())?,
        Command::Completions { shell } => terminal::completions(shell, &mut Cli::command())?,
    }
    Ok(ExitCode::SUCCESS)
}
