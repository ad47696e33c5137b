//! Backends: registered services with a probed status and an admin key.

use super::ownership::check_value;
use crate::kernel::input;
use crate::kernel::paging::Pager;
use crate::kernel::snapshot::{Backend, Ids, Loader, Part, Project, locked, new_id, now, timestamp};
use crate::kernel::store::sql;
use crate::{Caller, Result, Service};
use api::{AdminKey, BackendStatus, Code, List, ListQuery, NewBackend, excerpt};
use futures_util::StreamExt;
use policy::{BackendId, Id, Operation, Permission, ProjectId, ResourceName, Time};
use secrecy::ExposeSecret;
use serde_json::json;
use sqlx::FromRow;
use std::collections::HashMap;
use std::sync::Mutex;

const MOST_IN_A_PROJECT: usize = 200;
const PROBE_EVERY: Time = 30_000_000;
const PROBES_AT_ONCE: usize = 16;

/// Each replica probes for itself. No decision depends on it.
pub type Probes = Mutex<HashMap<BackendId, Probed>>;

#[derive(Clone)]
pub struct Probed {
    status: BackendStatus,
    detail: String,
    at: Time,
}

impl Service {
    pub async fn list_backends(&self, caller: &Caller, slug: &str, query: &ListQuery) -> Result<List<api::Backend>> {
        self.read(caller, |acting| {
            let project = acting.project(slug, Permission::BackendRead)?;
            let pager = Pager::new(query)?;
            let found = project.backends.iter().filter(|(name, backend)| pager.wants(name, &[&backend.url]));
            Ok(pager
                .page(found.map(|(name, backend)| self.backend_view(name, backend)), |backend| backend.name.clone()))
        })
        .await
    }

    pub async fn get_backend(&self, caller: &Caller, slug: &str, name: &str) -> Result<api::Backend> {
        self.read(caller, |acting| {
            Ok(self.backend_view(name, find(acting.project(slug, Permission::BackendRead)?, name)?))
        })
        .await
    }

    pub async fn create_backend(&self, caller: &Caller, slug: &str, new: &NewBackend) -> Result<api::Backend> {
        self.change(caller, |acting, plan| {
            let project = acting.project(slug, Permission::BackendWrite)?;
            let id = new_id();
            let name = input::slug("name", &new.name)?;
            let url = String::from(input::web_url(&new.url)?);
            check_value("admin_key", &new.admin_key)?;
            if project.backends.contains_key(&name) {
                return Err(Code::AlreadyExists
                    .because(format!("There is already a Backend `{name}`."))
                    .at("name")
                    .into());
            }
            if project.backends.len() >= MOST_IN_A_PROJECT {
                return Err(Code::TooLarge
                    .because(format!("A project has at most {MOST_IN_A_PROJECT} Backends."))
                    .into());
            }
            let backend = Backend { id, url, sealed: self.vault.seal(&seal_context(id), &new.admin_key)? };
            let insert = sql!(
                "INSERT INTO backends (id, project_id, name, url, sealed) VALUES ($1, $2, $3, $4, $5)",
                id,
                project.id,
                &name,
                &backend.url,
                backend.sealed.clone()
            );
            plan.write(Part::Backends(project.id), insert);
            plan.record(
                acting
                    .attempt(project, Operation::BackendCreate, ResourceName::Backend(name.clone()))
                    .creating(json!({ "url": backend.url })),
            );
            Ok(self.backend_view(&name, &backend))
        })
        .await
    }

    pub async fn delete_backend(&self, caller: &Caller, slug: &str, name: &str) -> Result<()> {
        self.change(caller, |acting, plan| {
            let project = acting.project(slug, Permission::BackendWrite)?;
            let backend = find(project, name)?;
            plan.write(Part::Backends(project.id), sql!("DELETE FROM backends WHERE id = $1", backend.id));
            plan.record(
                acting
                    .attempt(project, Operation::BackendDelete, ResourceName::Backend(name.into()))
                    .deleting(json!({ "url": backend.url })),
            );
            Ok(())
        })
        .await
    }

    pub async fn backend_key(&self, caller: &Caller, slug: &str, name: &str) -> Result<AdminKey> {
        self.read(caller, |acting| {
            let project = acting.project(slug, Permission::BackendWrite)?;
            let backend = find(project, name)?;
            acting.note(acting.attempt(project, Operation::BackendReadKey, ResourceName::Backend(name.into())));
            Ok(AdminKey {
                admin_key: self.vault.unseal(&seal_context(backend.id), &backend.sealed)?.expose_secret().into(),
            })
        })
        .await
    }

    pub(crate) async fn probe_backends(&self) -> Result<()> {
        let snapshot = self.snapshot().await?;
        let all: std::collections::HashMap<_, _> = snapshot
            .projects
            .iter()
            .flat_map(|project| project.backends.values())
            .map(|backend| (backend.id, backend.url.clone()))
            .collect();
        locked(&self.probed).retain(|id, _| all.contains_key(id));
        let due: Vec<_> = all
            .into_iter()
            .filter(|(id, _)| locked(&self.probed).get(id).is_none_or(|probed| (now() - probed.at).abs() > PROBE_EVERY))
            .collect();
        let probe = |(id, url): (BackendId, String)| async move {
            let Ok(url) = url.parse() else { return };
            let (status, detail) = match self.gateway.probe(url).await {
                Ok(status) => (
                    if status < 500 { BackendStatus::Up } else { BackendStatus::Down },
                    format!("It answered {status}."),
                ),
                Err(error @ (gateway::Error::Refused | gateway::Error::Unresolved)) => {
                    (BackendStatus::NotProbed, format!("It {error}."))
                }
                Err(error) => (BackendStatus::Down, format!("It {error}.")),
            };
            locked(&self.probed).insert(id, Probed { status, detail, at: now() });
        };
        futures_util::stream::iter(due).for_each_concurrent(PROBES_AT_ONCE, probe).await;
        Ok(())
    }

    fn backend_view(&self, name: &str, backend: &Backend) -> api::Backend {
        let probed = locked(&self.probed).get(&backend.id).cloned();
        let (status, checked_at) = probed
            .as_ref()
            .map_or((BackendStatus::Unknown, None), |probed| (probed.status, Some(timestamp(probed.at))));
        api::Backend {
            name: name.into(),
            url: backend.url.clone(),
            status,
            status_detail: probed.map(|probed| probed.detail),
            checked_at,
        }
    }
}

fn find<'p>(project: &'p Project, name: &str) -> Result<&'p Backend> {
    project
        .backends
        .get(name)
        .ok_or_else(|| Code::NotFound.because(format!("There is no Backend `{}`.", excerpt(name))))
}

fn seal_context(id: BackendId) -> String {
    format!("backend {}", id.raw())
}

#[derive(FromRow)]
struct BackendRow {
    project_id: ProjectId,
    id: BackendId,
    name: String,
    url: String,
    sealed: Vec<u8>,
}

pub async fn load(loader: &mut Loader<'_>, ids: Ids) -> sqlx::Result<()> {
    let select = "SELECT project_id, id, name, url, sealed FROM backends WHERE project_id BETWEEN $1 AND $2";
    let rows = loader.rows::<BackendRow>(select, &ids).await?;
    let backends = rows
        .into_iter()
        .map(|BackendRow { project_id, id, name, url, sealed }| (project_id, (name, Backend { id, url, sealed })));
    loader.set_in_projects(ids, backends, |project| &mut project.backends);
    Ok(())
}
