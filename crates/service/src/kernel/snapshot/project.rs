//! A project, with all that belongs to it. Each part is shared between snapshots until a change touches it.

use api::ConnectionKind;
use manifest::{Files, Manifest, Trigger};
use policy::Protocol;
use policy::{
    Access, App, AppGate, BackendId, Member, OwnerId, ProjectFacts, ProjectId, ResourceName, RunGrants, SessionId,
    SubjectId, Time,
};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[derive(Clone, Default, PartialEq)]
pub struct Project {
    pub id: ProjectId,
    pub slug: String,
    pub name: String,
    pub apps_enabled: bool,
    pub default_ceiling: Option<String>,
    pub tip: Arc<Tip>,
    pub members: Arc<foldhash::HashMap<SubjectId, Member>>,
    /// From an agent's name to a role's key, sorted by name.
    pub ceilings: Arc<manifest::ByName<String>>,
    /// By an agent's name.
    pub runners: Arc<BTreeMap<String, RunGrants>>,
    pub suspended: Arc<BTreeSet<String>>,
    /// By slug.
    pub apps: Arc<BTreeMap<String, App>>,
    /// By owner and name.
    pub secrets: Arc<BTreeMap<(OwnerId, String), Secret>>,
    pub connectors: Arc<BTreeMap<(OwnerId, String), Connector>>,
    pub backends: Arc<BTreeMap<String, Backend>>,
    /// By a trigger's slug.
    pub schedules: Arc<BTreeMap<String, Due>>,
    /// Oldest first.
    pub runs: Arc<Vec<Run>>,
}

/// The manifest at the tip of a project's default branch.
#[derive(Default, PartialEq)]
pub struct Tip {
    pub commit: Option<String>,
    pub files: Files,
    pub manifest: Arc<Manifest>,
}

/// A run that a trigger has queued.
#[derive(PartialEq)]
pub struct Run {
    pub id: SessionId,
    pub trigger: String,
    pub agent: String,
    pub queued_at: Time,
}

/// When a cron trigger next runs.
#[derive(PartialEq)]
pub struct Due {
    /// The expression and time zone that `next_at` was worked out from.
    pub schedule: String,
    pub next_at: Option<Time>,
    /// When that was.
    pub set_at: Option<Time>,
}

#[derive(PartialEq)]
pub struct Secret {
    pub sealed: Vec<u8>,
    pub updated_at: Time,
    /// An agent wrote it last.
    pub by_agent: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Connector {
    /// `None` for one of the project's.
    pub kind: Option<ConnectionKind>,
    pub url: String,
    pub protocol: Protocol,
    pub timeout_seconds: Option<u32>,
    pub limit: Option<api::CallLimit>,
    pub header: Option<String>,
    /// The header's value, or the OAuth client's secret.
    pub sealed: Vec<u8>,
    pub oauth: Option<gateway::oauth::Client>,
    /// New whenever its OAuth credential is.
    pub grant_id: i64,
    /// Why that gives no token.
    pub failure: Option<String>,
    /// By name. `None` until it has listed them.
    pub tools: Option<Arc<Vec<KnownTool>>>,
    /// An agent wrote it last.
    pub by_agent: bool,
}

#[derive(Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct KnownTool {
    pub tool: api::Tool,
    /// The narrowest that allows it.
    pub entry: String,
    /// Of all that the upstream says of it.
    pub digest: String,
}

#[derive(PartialEq)]
pub struct Backend {
    pub id: BackendId,
    pub url: String,
    pub sealed: Vec<u8>,
}

impl Connector {
    pub fn known_tools(&self) -> &[KnownTool] {
        self.tools.as_deref().map_or(&[], Vec::as_slice)
    }
}

impl Tip {
    /// From the content of `beeuni.yaml`, which may be anything that git or the database holds.
    pub fn read(commit: Option<String>, content: &[u8]) -> Self {
        let files = Files::of_root(&String::from_utf8_lossy(content));
        Self { commit, files, manifest: Manifest::read_or_nothing(content).into() }
    }
}

impl Project {
    pub fn resource_name(&self) -> ResourceName {
        ResourceName::Project(self.slug.clone())
    }

    /// `None` if there is no such App, or Apps are off.
    pub fn gate_for(&self, app: &str, agent: &str) -> Option<AppGate> {
        self.apps.get(app).filter(|_| self.apps_enabled).map(|app| app.gate_for(agent))
    }

    /// This project under another manifest, to ask what would be allowed then.
    pub fn declaring(&self, manifest: &Arc<Manifest>) -> Self {
        Self { tip: Arc::new(Tip { manifest: manifest.clone(), ..Tip::default() }), ..self.clone() }
    }

    /// Why a trigger may have no run at all just now.
    pub fn why_stopped(&self, trigger: &Trigger) -> Option<&'static str> {
        match self.tip.manifest.agents.get(&trigger.agent) {
            _ if !trigger.enabled => Some("It is switched off."),
            _ if self.suspended.contains(&trigger.agent) => Some("Its agent is suspended."),
            Some(agent) if agent.enabled => None,
            _ => Some("Its agent is switched off."),
        }
    }
}

impl ProjectFacts for Project {
    fn id(&self) -> ProjectId {
        self.id
    }

    fn member(&self, subject: SubjectId) -> Option<&Member> {
        self.members.get(&subject)
    }

    fn declared(&self, agent: &str) -> Option<Access<'_>> {
        Some(self.tip.manifest.agents.get(agent)?.access(None))
    }

    fn own_ceiling(&self, agent: &str) -> Option<&str> {
        Some(self.ceilings.get(agent)?)
    }

    fn default_ceiling(&self) -> Option<&str> {
        self.default_ceiling.as_deref()
    }

    fn is_suspended(&self, agent: &str) -> bool {
        self.suspended.contains(agent)
    }

    fn run_grants(&self, agent: &str) -> Option<&RunGrants> {
        self.runners.get(agent)
    }

    fn has_apps_on(&self) -> bool {
        self.apps_enabled
    }

    fn protocol_of(&self, owner: OwnerId, slug: &str) -> Option<Protocol> {
        Some(self.connectors.get(&(owner, slug.into()))?.protocol)
    }

    fn has_secret(&self, owner: OwnerId, name: &str) -> bool {
        self.secrets.contains_key(&(owner, name.into()))
    }

    fn signs_a_webhook(&self, secret: &str) -> bool {
        self.tip.manifest.webhook_secrets.contains(secret)
    }
}

/// One owner's secrets or connectors, by name.
pub fn owned_by<T>(rows: &BTreeMap<(OwnerId, String), T>, owner: OwnerId) -> impl Iterator<Item = (&String, &T)> {
    let from_first = rows.range((owner, String::new())..);
    from_first.take_while(move |((id, _), _)| *id == owner).map(|((_, name), row)| (name, row))
}
