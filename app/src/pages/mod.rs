//! One folder a page: what it loads, how it looks, and the server functions that its forms name.

mod agent;
#[cfg(feature = "ssr")]
mod agents;
#[cfg(feature = "ssr")]
mod all_agents;
#[cfg(feature = "ssr")]
mod apps;
#[cfg(feature = "ssr")]
mod audit;
#[cfg(feature = "ssr")]
mod backends;
#[cfg(feature = "ssr")]
mod change;
#[cfg(feature = "ssr")]
mod change_requests;
#[cfg(feature = "ssr")]
mod check;
#[cfg(feature = "ssr")]
mod connectors;
#[cfg(feature = "ssr")]
pub mod failure;
#[cfg(feature = "ssr")]
mod groups;
#[cfg(feature = "ssr")]
mod hub;
mod manifest;
#[cfg(feature = "ssr")]
mod members;
#[cfg(feature = "ssr")]
mod my_resources;
#[cfg(feature = "ssr")]
mod own_settings;
#[cfg(feature = "ssr")]
mod project_access;
#[cfg(feature = "ssr")]
mod projects;
#[cfg(feature = "ssr")]
mod roles;
#[cfg(feature = "ssr")]
mod secrets;
#[cfg(feature = "ssr")]
mod sessions;
#[cfg(feature = "ssr")]
mod settings;
#[cfg(feature = "ssr")]
mod sign_in;
#[cfg(feature = "ssr")]
mod tokens;
#[cfg(feature = "ssr")]
mod triggers;

#[cfg(feature = "ssr")]
macro_rules! routes {
    ($($path:literal $(($public:ident))? => $page:path,)*) => {
        &[$(crate::web::Route {
            path: $path,
            is_public: !stringify!($($public)?).is_empty(),
            load: |visit| Box::pin($page(visit)),
        },)*]
    };
}

#[cfg(feature = "ssr")]
pub static PAGES: &[crate::web::Route] = routes! {
    "/login" (public) => sign_in::login,
    "/login/sso" (public) => sign_in::provider::begin,
    "/login/sso/callback" (public) => sign_in::provider::callback,
    "/login/link" (public) => sign_in::link,
    "/setup" (public) => sign_in::setup,
    "/invitation" (public) => sign_in::invitation,
    "/demo" (public) => sign_in::demo,
    "/" => projects::home,
    "/projects" => projects::list,
    "/projects/{project}" => projects::open,
    "/projects/{project}/customize/agents" => agents::page,
    "/projects/{project}/customize/agents/{agent}" => agent::history::open,
    "/projects/{project}/customize/agents/{agent}/permissions" => agent::page::permissions,
    "/projects/{project}/customize/agents/{agent}/apps" => agent::page::apps,
    "/projects/{project}/customize/agents/{agent}/people" => agent::people::page,
    "/projects/{project}/apps" => apps::page,
    "/projects/{project}/apps/{app}/enter" (public) => apps::enter::page,
    "/projects/{project}/customize/agents/{agent}/connectors" => agent::page::connectors,
    "/projects/{project}/customize/agents/{agent}/secrets" => agent::page::secrets,
    "/projects/{project}/customize/agents/{agent}/activity" => agent::activity::page,
    "/projects/{project}/customize/agents/{agent}/history" => agent::history::page,
    "/projects/{project}/customize/agents/{agent}/blueprint" => agent::blueprint::page,
    "/projects/{project}/customize/agents/{agent}/settings" => agent::settings::page,
    "/projects/{project}/change-requests" => change_requests::list,
    "/projects/{project}/change-requests/{number}" => change_requests::review::page,
    "/projects/{project}/triggers" => triggers::page,
    "/projects/{project}/connectors" => connectors::page,
    "/projects/{project}/connectors/{connector}" => connectors::detail::page,
    "/connect/callback" (public) => connectors::connect::callback,
    "/projects/{project}/secrets" => secrets::page,
    "/projects/{project}/backends" => backends::page,
    "/projects/{project}/sessions" => sessions::list,
    "/projects/{project}/sessions/{session}" => sessions::detail::page,
    "/projects/{project}/my-resources" => my_resources::page,
    "/projects/{project}/settings" => settings::page,
    "/projects/{project}/check" => check::page,
    "/apps" => apps::review::my_apps,
    "/apps/export" => apps::review::export,
    "/settings" => own_settings::page,
    "/projects/{project}/manifest" => manifest::page::page,
    "/access" => projects::hub,
    "/access/projects/{project}" => project_access::page,
    "/access/members" => members::list,
    "/access/members/{email}" => members::person::page,
    "/access/groups" => groups::list,
    "/access/groups/{group}" => groups::page,
    "/access/roles" => roles::list,
    "/access/roles/{role}" => roles::editor::page,
    "/access/new-role" => roles::editor::page,
    "/access/agents" => all_agents::page,
    "/access/audit" => audit::page,
    "/access/audit/export" => audit::export,
};
