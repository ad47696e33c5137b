//! One folder a page: what it loads, how it looks, and the server functions that its forms name.

mod agent;
#[cfg(feature = "ssr")]
mod agents;
#[cfg(feature = "ssr")]
pub mod failure;
mod manifest;
#[cfg(feature = "ssr")]
mod project_access;
#[cfg(feature = "ssr")]
mod projects;
#[cfg(feature = "ssr")]
mod sign_in;

#[cfg(feature = "ssr")]
macro_rules! routes {
    ($($path:literal $(($public:ident))? => $page:path,)*) => {
        &[$(crate::web::Route { path: $path, is_public: !stringify!($($public)?).is_empty(), load: |visit| Box::pin($page(visit)) },)*]
    };
}

#[cfg(feature = "ssr")]
pub static PAGES: &[crate::web::Route] = routes! {
    "/login" (public) => sign_in::login,
    "/setup" (public) => sign_in::setup,
    "/demo" (public) => sign_in::demo,
    "/" => projects::home,
    "/projects" => projects::list,
    "/projects/{project}" => projects::open,
    "/projects/{project}/customize/agents" => agents::page,
    "/projects/{project}/customize/agents/{agent}" => agent::page::open,
    "/projects/{project}/customize/agents/{agent}/permissions" => agent::page::permissions,
    "/projects/{project}/manifest" => manifest::page::page,
    "/access" => projects::hub,
    "/access/projects/{project}" => project_access::page,
};
