use super::remote::Printing;
use super::{Outcome, output, say};
use api::{Agent, AgentPatch, AgentRename, AgentWithReach, Assignment, Effect, Saved, Unreached, Usage, short_commit};
use client::Method;
use policy::Grant;
use std::io;

#[derive(clap::Args)]
pub struct Agents {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    printing: Printing,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the project's agents
    #[command(alias = "list")]
    Ls,
    /// Show what an agent can do, and why
    Show { agent: String },
    /// Replace an agent's grants, in one commit. Each V is `all`, `none` or a list such as `a,b`
    Scope(Box<Scope>),
    /// Give an agent another name, in one commit. Its restrictions, runners, tokens and triggers go along
    Rename {
        agent: String,
        new_name: String,
        /// The commit message [default: made from the change]
        #[arg(long, short)]
        message: Option<String>,
        /// Show what it would do, and commit nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Switch an agent off, in one commit. It can't start, and its sessions end
    #[command(visible_alias = "disable")]
    Off {
        agent: String,
        #[command(flatten)]
        commit: Commit,
    },
    /// Switch an agent on again, in one commit
    #[command(visible_alias = "enable")]
    On {
        agent: String,
        #[command(flatten)]
        commit: Commit,
    },
    /// Set an agent's description, in one commit. An empty one removes it
    Describe {
        agent: String,
        description: String,
        #[command(flatten)]
        commit: Commit,
    },
    /// Show when each of an agent's grants was last used
    Usage { agent: String },
    /// Narrow an agent's grants to what it used in the last 30 days, in one commit
    Trim {
        agent: String,
        #[command(flatten)]
        commit: Commit,
    },
    /// Bind a role as an agent's ceiling. For admins
    Cap {
        agent: String,
        /// A role's key
        #[arg(required_unless_present = "remove")]
        role: Option<String>,
        /// Put it back under the default ceiling
        #[arg(long, conflicts_with = "role")]
        remove: bool,
        /// Show the change of access and what it would have refused, and save nothing
        #[arg(long)]
        dry_run: bool,
    },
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
    #[command(flatten)]
    commit: Commit,
}

#[derive(clap::Args)]
struct Commit {
    /// The commit message [default: made from the change]
    #[arg(long, short)]
    message: Option<String>,
    /// Show the change of access, what it would have refused, and the diff, and commit nothing
    #[arg(long)]
    dry_run: bool,
    /// Open a change request in place of committing
    #[arg(long, conflicts_with = "dry_run")]
    propose: bool,
}

#[derive(clap::Args)]
#[group(required = true)]
struct Grants {
    /// What it may do in the project, such as project.file.read
    #[arg(long, value_name = "V", value_parser = grant)]
    permissions: Option<Grant>,
    /// What it may call, such as 'warehouse,files read_*,github GET /repos/acme/**'
    #[arg(long, value_name = "V", value_parser = grant)]
    connectors: Option<Grant>,
    /// The secrets that it receives
    #[arg(long, value_name = "V", value_parser = grant)]
    secrets: Option<Grant>,
    /// The Apps that it may enter
    #[arg(long, value_name = "V", value_parser = grant)]
    apps: Option<Grant>,
    /// Those of its calls that a person must approve
    #[arg(long, value_name = "V", value_parser = grant)]
    ask_first: Option<Grant>,
}

impl Agents {
    pub async fn run(self) -> Outcome<()> {
        let Self { command, printing } = self;
        let client = printing.remote.client()?;
        let project = &printing.remote.project()?;
        let of = |method, agent: &str, below: &[&str]| {
            client.request(method, &[&["projects", project, "agents", agent], below].concat())
        };
        let save = async |agent: &str, patch: AgentPatch, Commit { message, dry_run, propose }| {
            let request = of(Method::PATCH, agent, &[]).json(&AgentPatch {
                message: message.or(patch.message.clone()),
                dry_run,
                propose,
                ..patch
            });
            match propose {
                true => printing.show(&client.json(request).await?, super::change_requests::opened),
                false => printing.show(&client.json(request).await?, |saved| report(saved, dry_run)),
            }
        };
        let suspend = async |method, agent: &str, state| {
            printing.show(&client.json(of(method, agent, &["suspension"])).await?, |suspension| {
                report_suspension(suspension, &format!("{agent} is {state}."))
            })
        };
        match command {
            Command::Ls => {
                let heading = ["NAME", "CEILING", "EFFECTIVE", "BLOCKED", "STATE", "DESCRIPTION"];
                printing.list(
                    client.list(&["projects", project, "agents"], &[]).await?,
                    "This project declares no agents.",
                    heading,
                    row,
                )
            }
            Command::Show { agent } => printing.show(&client.json(of(Method::GET, &agent, &[])).await?, show),
            Command::Scope(scope) => {
                let Scope { agent, grants: Grants { permissions, connectors, secrets, apps, ask_first }, commit } =
                    *scope;
                save(
                    &agent,
                    AgentPatch { permissions, connectors, secrets, apps, ask_first, ..AgentPatch::default() },
                    commit,
                )
                .await
            }
            Command::Rename { agent, new_name, message, dry_run } => {
                let rename = AgentRename { name: new_name, base: None, message, dry_run };
                printing.show(&client.json(of(Method::POST, &agent, &["rename"]).json(&rename)).await?, |saved| {
                    report(saved, dry_run)
                })
            }
            Command::Off { agent, commit } => {
                save(&agent, AgentPatch { enabled: Some(false), ..AgentPatch::default() }, commit).await
            }
            Command::On { agent, commit } => {
                save(&agent, AgentPatch { enabled: Some(true), ..AgentPatch::default() }, commit).await
            }
            Command::Describe { agent, description, commit } => {
                save(&agent, AgentPatch { description: Some(description), ..AgentPatch::default() }, commit).await
            }
            Command::Usage { agent } => {
                printing.show(&client.json(of(Method::GET, &agent, &["usage"])).await?, super::insight::show_usage)
            }
            Command::Trim { agent, commit } => {
                let usage: Usage = client.json(of(Method::GET, &agent, &["usage"])).await?;
                match usage.trim.clone() {
                    Some(patch) => save(&agent, patch, commit).await,
                    None => printing.show(&usage, |usage| {
                        say!("Nothing was trimmed. {}", usage.why_untrimmed().unwrap_or_default())
                    }),
                }
            }
            Command::Cap { agent, role, dry_run, .. } => {
                let role = role.map(|key| key.to_lowercase());
                let assignment = Assignment { agents: vec![agent], role, dry_run, ..Assignment::default() };
                printing.show(
                    &client.send(Method::POST, &["projects", project, "assignments"], &assignment).await?,
                    |effect: &Effect| {
                        output::access_changes(&effect.agents)?;
                        say!("{}", if dry_run { "This was a dry run: nothing was saved." } else { "Saved." })
                    },
                )
            }
            Command::Suspend { agent } => suspend(Method::PUT, &agent, "suspended").await,
            Command::Resume { agent } => suspend(Method::DELETE, &agent, "resumed").await,
        }
    }
}

/// An empty value is refused, because it is more often an unset variable than a wish for `none`.
fn grant(typed: &str) -> Result<Grant, &'static str> {
    let names: Vec<_> = typed.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect();
    match names.as_slice() {
        [] => Err("write `all`, `none` or a list such as `a,b`"),
        [word] => Ok(Grant::from_word(word).unwrap_or(Grant::only(names.clone()))),
        _ if names.iter().any(|name| Grant::from_word(name).is_some()) => {
            Err("`all` and `none` stand alone, not in a list")
        }
        _ => Ok(Grant::only(names)),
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

fn row(agent: &Agent) -> [String; 6] {
    let effective = agent.effective.len().to_string();
    let blocked = agent.blocked.len().to_string();
    [
        agent.name.clone(),
        agent.ceiling_name.clone(),
        effective,
        blocked,
        state(agent),
        agent.description.clone().unwrap_or_default(),
    ]
}

fn show(AgentWithReach { agent, unreached }: &AgentWithReach) -> io::Result<()> {
    let with_reason = |Unreached { item, reason }: &Unreached| format!("{}: {reason}", item.label());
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
        ("Asks first", if declared.ask_first == Grant::NONE { Vec::new() } else { granted(&declared.ask_first) }),
        ("Secrets", granted(&declared.secrets)),
        ("Apps", granted(&declared.apps)),
        ("Not reached", unreached.iter().map(with_reason).collect()),
        ("Its runtime's", agent.runtime_keys.clone()),
    ];
    terminal::table(sections.into_iter().flat_map(|(label, values)| {
        std::iter::once(label).chain(std::iter::repeat("")).zip(values).map(|(label, value)| [label.into(), value])
    }))
}

fn report(saved: &Saved, is_dry_run: bool) -> io::Result<()> {
    if !saved.changed {
        return say!("It is like this already, so nothing was committed.");
    }
    output::manifest_effect(&saved.effect)?;
    saved.missing.iter().for_each(|item| eprintln!("warning: this project has no {}", item.label()));
    saved.withheld.iter().for_each(|name| eprintln!("warning: {name} signs a webhook, so it goes to no session"));
    match is_dry_run {
        true => say!("\n{}\nThis was a dry run: nothing was committed.", saved.diff),
        false => say!(
            "Committed {}: {}",
            short_commit(saved.commit.as_deref().unwrap_or_default()),
            saved.message.lines().next().unwrap_or_default()
        ),
    }
}

fn report_suspension(suspension: &api::Suspension, verdict: &str) -> io::Result<()> {
    output::access_changes(&suspension.effect.agents)?;
    output::endings(&suspension.effect.endings)?;
    if !suspension.secrets.is_empty() {
        say!("Its sessions were handed these secrets: {}.", suspension.secrets.join(", "))?;
    }
    say!("{verdict}")
}
