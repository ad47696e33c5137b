//! The panel's addresses, for its own links and for the `fix_url` of a refusal.
//!
//! Slugs and agent names hold nothing that a path must escape.

use crate::Code;

pub const LOGIN: &str = "/login";
pub const SETUP: &str = "/setup";
pub const DEMO: &str = "/demo";
pub const PROJECTS: &str = "/projects";
pub const INVITATION: &str = "/invitation";
pub const OWN_SETTINGS: &str = "/settings";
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

pub fn settings(slug: &str) -> String {
    format!("/projects/{slug}/settings")
}

/// A person's, group's or role's own page, below its list.
pub fn below(list: &str, name: &str) -> String {
    format!("{list}/{}", form_urlencoded::byte_serialize(name.as_bytes()).collect::<String>().replace('+', "%20"))
}

/// The screen that fixes a refusal. It is worked out from the event, so the log can link to it too.
pub fn fix(code: Code, project: Option<&str>, actor: &str, action: &str, resource: &str) -> Option<String> {
    let person = actor.strip_prefix("user:");
    let (own, named) = (actor.strip_prefix("agent:"), resource.strip_prefix("agent:"));
    let Some(slug) = project else {
        return (code == Code::AccountRoleInsufficient)
            .then(|| person.map_or(ACCESS.into(), |email| below(MEMBERS, email)));
    };
    Some(match code {
        Code::FeatureDisabled | Code::AgentHumanOnlyAction => settings(slug),
        Code::ProjectRoleInsufficient => with_query(&project_access(slug), person.map(|email| ("q", email))),
        Code::NotFound => with_query(&project_access(slug), [("q", person?)]),
        Code::AccountRoleInsufficient => project_access(slug),
        Code::AgentScopeInsufficient | Code::AgentGrantEscalation => {
            let tab = [("app.open", "apps"), ("connector.use", "connectors"), ("secret.use", "secrets")]
                .into_iter()
                .find(|(known, _)| *known == action);
            agent_tab(slug, own?, tab.map_or("permissions", |(_, tab)| tab))
        }
        Code::AgentCeilingInsufficient => with_query(&project_access(slug), [("q", own?)]),
        Code::AgentNotAccessible => agent_tab(slug, named?, "people"),
        Code::AgentSuspended => with_query(&agents(slug), [("q", named.or(own)?)]),
        Code::AppAccessDenied => app_access(slug, resource.strip_prefix("app:")?),
        _ => return None,
    })
}

/// One of a project's plain lists, such as `secrets`.
pub fn section(slug: &str, name: &str) -> String {
    format!("/projects/{slug}/{name}")
}

/// Where a browser signs in to an App, or gives its password.
pub fn app_entry(slug: &str, app: &str) -> String {
    format!("/projects/{slug}/apps/{app}/enter")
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
