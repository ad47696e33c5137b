//! The panel's addresses, for its own links and for the `fix_url` of a refusal.
//!
//! Slugs and agent names hold nothing that a path must escape.

use crate::Code;
use policy::{Actor, GrantKind, Item, Operation, Permission, ResourceName};

pub const LOGIN: &str = "/login";
pub const SINGLE_SIGN_ON: &str = "/login/sso";
pub const SINGLE_SIGN_ON_CALLBACK: &str = "/login/sso/callback";
pub const SIGN_IN_LINK: &str = "/login/link";
pub const CONNECT_CALLBACK: &str = "/connect/callback";
pub const SETUP: &str = "/setup";
pub const DEMO: &str = "/demo";
pub const PROJECTS: &str = "/projects";
pub const INVITATION: &str = "/invitation";
pub const OWN_SETTINGS: &str = "/settings";
pub const MY_APPS: &str = "/apps";
pub const ACCESS: &str = "/access";
pub const MEMBERS: &str = "/access/members";
pub const GROUPS: &str = "/access/groups";
pub const ROLES: &str = "/access/roles";
pub const NEW_ROLE: &str = "/access/new-role";
pub const ALL_AGENTS: &str = "/access/agents";
pub const AUDIT: &str = "/access/audit";

pub fn project(slug: &str) -> String {
    format!("/projects/{slug}")
}

pub fn agents(slug: &str) -> String {
    format!("/projects/{slug}/customize/agents")
}

pub fn permissions(slug: &str, agent: &str) -> String {
    agent_tab(slug, agent, "permissions")
}

pub fn agent_tab(slug: &str, agent: &str, tab: &str) -> String {
    format!("/projects/{slug}/customize/agents/{agent}/{tab}")
}

pub fn apps(slug: &str) -> String {
    format!("/projects/{slug}/apps")
}

pub fn app_access(slug: &str, app: &str) -> String {
    with_query(&apps(slug), [("app", app)])
}

pub fn connector(slug: &str, connector: &str) -> String {
    format!("/projects/{slug}/connectors/{connector}")
}

pub fn settings(slug: &str) -> String {
    format!("/projects/{slug}/settings")
}

/// A person's, group's or role's own page, below its list.
pub fn below(list: &str, name: &str) -> String {
    format!("{list}/{}", form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20"))
}

/// The screen that fixes a refusal. It is worked out from the event, so the log can link to it too.
pub fn fix(
    code: Code,
    project: Option<&str>,
    actor: &Actor,
    operation: Operation,
    resource: &ResourceName,
) -> Option<String> {
    let person = actor.email();
    let own = actor.agent();
    let named = resource.agent();
    let permission = if let Operation::Permission(permission) = operation { Some(permission) } else { None };
    let who = actor.to_string();
    let Some(slug) = project else {
        return (code == Code::AccountRoleInsufficient)
            .then(|| person.map_or(ACCESS.into(), |email| below(MEMBERS, email)));
    };
    Some(match code {
        Code::FeatureDisabled | Code::AgentHumanOnlyAction => settings(slug),
        Code::ProjectRoleInsufficient if operation == Operation::SessionClaim => settings(slug),
        Code::ProjectRoleInsufficient | Code::NotFound if person.is_some() && permission.is_some() => {
            with_query(&project_access(slug), [("dialog", "add"), ("who", &who), ("needs", operation.name())])
        }
        Code::ProjectRoleInsufficient | Code::AccountRoleInsufficient => project_access(slug),
        Code::AgentScopeInsufficient => {
            // At an App's gate, the fix is all that the gate asks for.
            let item = resource.item().filter(|item| permission.is_none() || item.kind == GrantKind::Apps);
            draft(slug, own?, GRANT, &item.or(permission.map(Item::from))?)
        }
        Code::AgentGrantEscalation => permissions(slug, own?),
        Code::AgentCeilingInsufficient => {
            permission.map_or(change_ceiling(slug, own?), |needs| raise_ceiling(slug, own.unwrap_or_default(), needs))
        }
        Code::ApprovalRequired => agent_tab(slug, own?, grant_tab(GrantKind::AskFirst)),
        Code::AgentNotAccessible => {
            let drafted = person.map(|_| [("dialog", "add"), ("who", who.as_str())]);
            with_query(&agent_tab(slug, named?, "people"), drafted.into_iter().flatten())
        }
        Code::AgentSuspended => {
            // A permission fails on the state of the agent that acts, and a run on that of the agent to be run.
            let inactive = if permission.is_some() { own.or(named) } else { named.or(own) };
            with_query(&agents(slug), [("q", inactive?)])
        }
        Code::AppAccessDenied => app_access(slug, &resource.item()?.name),
        _ => return None,
    })
}

/// The fields that draft the addition of an item to an agent's grants, and its removal.
pub const GRANT: &str = "allow";
pub const TAKE: &str = "drop";

pub fn grant_tab(kind: GrantKind) -> &'static str {
    ["permissions", "connectors", "secrets", "apps", "connectors"][kind as usize]
}

/// An agent's tab, with one edit drafted and open for review.
pub fn draft(slug: &str, agent: &str, field: &str, item: &Item) -> String {
    with_query(&agent_tab(slug, agent, grant_tab(item.kind)), [(field, item.address().as_str()), ("dialog", "review")])
}

/// The ceiling's dialog, at the narrowest role that adds a permission.
pub fn raise_ceiling(slug: &str, agent: &str, needs: Permission) -> String {
    format!("{}&needs={needs}", change_ceiling(slug, agent))
}

/// Why a subject can or can't do something. Without a subject, who can.
pub fn check(slug: &str, subject: &str, target: &str) -> String {
    with_query(
        &section(slug, "check"),
        [("subject", subject), ("target", target)].into_iter().filter(|(_, value)| !value.is_empty()),
    )
}

/// One of a project's plain lists, such as `secrets`.
pub fn section(slug: &str, name: &str) -> String {
    format!("/projects/{slug}/{name}")
}

/// Where a browser signs in to an App, or gives its password.
pub fn app_entry(slug: &str, app: &str) -> String {
    // A proxy may ask about an App that isn't there, so these two can hold anything.
    format!("{}/enter", below(&format!("{}/apps", below(PROJECTS, slug)), app))
}

pub fn change_request(slug: &str, number: i64) -> String {
    format!("/projects/{slug}/change-requests/{number}")
}

pub fn git(slug: &str) -> String {
    format!("/git/{slug}.git")
}

pub fn manifest(slug: &str) -> String {
    format!("/projects/{slug}/manifest")
}

pub fn manifest_line(slug: &str, line: usize) -> String {
    format!("/projects/{slug}/manifest?line={line}#L{line}")
}

pub fn project_access(slug: &str) -> String {
    format!("/access/projects/{slug}")
}

/// The Add dialog, with one agent picked.
pub fn change_ceiling(slug: &str, agent: &str) -> String {
    with_query(&project_access(slug), [("dialog", "add"), ("agent", agent)])
}

pub fn with_query<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}
