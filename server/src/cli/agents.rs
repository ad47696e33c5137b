use super::remote::Remote;
use super::{Outcome, output, say};
use api::{Agent, AgentPatch, List, Saved, short_commit};
use client::Method;
use policy::Grant;
use std::io;

#[derive(clap::Args)]
pub struct Agents {
    #[command(subcommand)]
    command: Command,
    /// Print the API's answer as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    remote: Remote,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the project's agents
    #[command(alias = "list")]
    Ls,
    /// Show what an agent can do, and why
    Show { agent: String },
    /// Replace an agent's grants, in one commit. Each V is `all`, `none` or a list such as `a,b`
    Scope(Scope),
    /// Stop an agent from starting, without touching the manifest. For admins
    Suspend { agent: String },
    /// Let a suspended agent start again. For admins
    Resume { agent: String },
}

#[derive(clap::Args)]
struct Scope {
    agent: String,
    #[command(flatten)]
    grants: Grants,
    /// The commit message [default: made from the change]
    #[arg(long, short)]
    message: Option<String>,
    /// Show the change of access and the diff, and commit nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
#[group(required = true)]
struct Grants {
    /// What it may do in the project, such as project.file.read
    #[arg(long, value_name = "V", value_parser = grant)]
    permissions: Option<Grant>,
    /// The connectors that it may call
    #[arg(long, value_name = "V", value_parser = grant)]
    connectors: Option<Grant>,
    /// The secrets that it receives
    #[arg(long, value_name = "V", value_parser = grant)]
    secrets: Option<Grant>,
    /// The Apps that it may enter
    #[arg(long, value_name = "V", value_parser = grant)]
    apps: Option<Grant>,
}

impl Agents {
    pub async fn run(self) -> Outcome<()> {
        let (client, project) = (self.remote.client()?, &self.remote.project()?);
        match self.command {
            Command::Ls => {
                let items = client.list(&["projects", project, "agents"]).await?;
                if self.json { output::json(&List { items, next: None }) } else { list(&items) }
            }
            Command::Show { agent } => {
                let agent = client.get(&["projects", project, "agents", &agent]).await?;
                if self.json { output::json(&agent) } else { show(&agent) }
            }
            Command::Scope(Scope {
                agent,
                grants: Grants { permissions, connectors, secrets, apps },
                message,
                dry_run,
            }) => {
                let patch =
                    AgentPatch { permissions, connectors, secrets, apps, message, dry_run, ..AgentPatch::default() };
                let saved = client.send(Method::PATCH, &["projects", project, "agents", &agent], &patch).await?;
                if self.json { output::json(&saved) } else { report(&saved, dry_run) }
            }
            Command::Suspend { ref agent } | Command::Resume { ref agent } => {
                let (method, state) = if matches!(self.command, Command::Suspend { .. }) {
                    (Method::PUT, "suspended")
                } else {
                    (Method::DELETE, "resumed")
                };
                let suspension =
                    client.json(client.request(method, &["projects", project, "agents", agent, "suspension"])).await?;
                if self.json {
                    output::json(&suspension)
                } else {
                    report_suspension(&suspension, &format!("{agent} is {state}."))
                }
            }
        }?;
        Ok(())
    }
}

/// An empty value is refused, because it is more often an unset variable than a wish for `none`.
fn grant(typed: &str) -> Result<Grant, &'static str> {
    let names: Vec<_> = typed.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect();
    match names.as_slice() {
        [] => Err("write `all`, `none` or a list such as `a,b`"),
        [word] => Ok(Grant::from_word(word).unwrap_or(Grant::Only(names.clone()))),
        _ if names.iter().any(|name| Grant::from_word(name).is_some()) => {
            Err("`all` and `none` stand alone, not in a list")
        }
        _ => Ok(Grant::Only(names)),
    }
}

fn state(agent: &Agent) -> String {
    let notes = [
        (agent.default, "default"),
        (!agent.enabled, "off"),
        (agent.suspended, "suspended"),
        (agent.errors > 0, "has errors"),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect::<Vec<_>>().join(", ")
}

fn list(agents: &[Agent]) -> io::Result<()> {
    if agents.is_empty() {
        return say!("This project declares no agents.");
    }
    let row = |agent: &Agent| {
        let (effective, blocked) = (agent.effective.len().to_string(), agent.blocked.len().to_string());
        [
            agent.name.clone(),
            agent.ceiling_name.clone(),
            effective,
            blocked,
            state(agent),
            agent.description.clone().unwrap_or_default(),
        ]
    };
    let heading = ["NAME", "CEILING", "EFFECTIVE", "BLOCKED", "STATE", "DESCRIPTION"].map(String::from);
    output::table(std::iter::once(heading).chain(agents.iter().map(row)))
}

fn show(agent: &Agent) -> io::Result<()> {
    let granted =
        |grant: &Grant| if grant.listed().is_empty() { vec![grant.to_string()] } else { grant.listed().to_vec() };
    let declared = &agent.declared;
    let sections = [
        ("Agent", vec![agent.name.clone()]),
        ("Description", agent.description.iter().cloned().collect()),
        ("State", Some(state(agent)).into_iter().filter(|state| !state.is_empty()).collect()),
        ("Declared", granted(&declared.permissions)),
        ("Ignored", agent.ignored.clone()),
        ("Ceiling", vec![agent.ceiling_name.clone()]),
        ("Blocked", agent.blocked.names()),
        ("Effective", agent.effective.names()),
        ("Can run it", vec![api::count_people(agent.runners)]),
        ("Connectors", granted(&declared.connectors)),
        ("Secrets", granted(&declared.secrets)),
        ("Apps", granted(&declared.apps)),
    ];
    output::table(sections.into_iter().flat_map(|(label, values)| {
        std::iter::once(label).chain(std::iter::repeat("")).zip(values).map(|(label, value)| [label.into(), value])
    }))
}

fn report(saved: &Saved, is_dry_run: bool) -> io::Result<()> {
    if !saved.changed {
        return say!("It has these grants already, so nothing was committed.");
    }
    output::access_changes(&saved.access)?;
    saved.missing.iter().for_each(|item| eprintln!("warning: this project has no {}", item.label()));
    match is_dry_run {
        true => say!(
            "\n{}\nThis was a dry run: nothing was committed.",
            saved.diff.replace(|c: char| c.is_control() && c != '\n', "")
        ),
        false => say!(
            "Committed {}: {}",
            short_commit(saved.commit.as_deref().unwrap_or_default()),
            saved.message.lines().next().unwrap_or_default()
        ),
    }
}

fn report_suspension(suspension: &api::Suspension, verdict: &str) -> io::Result<()> {
    output::access_changes(&suspension.effect.agents)?;
    if suspension.ended_sessions > 0 {
        say!("Ended {}.", api::count(suspension.ended_sessions, "session"))?;
    }
    if !suspension.secrets.is_empty() {
        say!("Its sessions were handed these secrets: {}.", suspension.secrets.join(", "))?;
    }
    say!("{verdict}")
}
