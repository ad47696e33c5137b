//! Reads parts of the snapshot from SQL. One query serves for one row and for all, by a range of ids.

use super::{Credential, Group, Id, Member, Person, Project, Role, Snapshot, Time, Tip};
use crate::store::sql;
use manifest::Manifest;
use policy::{AccountRole, BuiltInRole, Permission};
use sqlx::AnyConnection;
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;

/// What a change can touch, each by an id. They load in this order: a project before its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Person,
    Group,
    Role,
    Credential,
    Project,
    Members,
    Ceilings,
}

impl Part {
    pub const ALL: [(Self, &str); 7] = [
        (Self::Person, "person"),
        (Self::Group, "group"),
        (Self::Role, "role"),
        (Self::Credential, "credential"),
        (Self::Project, "project"),
        (Self::Members, "members"),
        (Self::Ceilings, "ceilings"),
    ];

    pub fn key(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|(_, known)| *known == key).map(|(part, _)| part)
    }
}

pub struct Loader<'a> {
    pub snapshot: Snapshot,
    pub connection: &'a mut AnyConnection,
    /// Manifests that this replica has just parsed in order to land them.
    pub landed: HashMap<Id, Arc<Tip>>,
}

impl Loader<'_> {
    pub async fn load_all(&mut self) -> sqlx::Result<()> {
        let built_in = BuiltInRole::ALL.into_iter().zip(-2..).map(|(role, id)| Role {
            id,
            key: role.key.into(),
            name: role.name.into(),
            permissions: role.permissions,
            built_in: true,
        });
        self.snapshot.roles.replace(Id::MIN..=0, built_in);
        for (part, _) in Part::ALL {
            self.load(part, 1..=Id::MAX).await?;
        }
        Ok(())
    }

    pub async fn load(&mut self, part: Part, ids: RangeInclusive<Id>) -> sqlx::Result<()> {
        let (first, last) = (*ids.start(), *ids.end());
        match part {
            Part::Person => {
                let links = sql!(
                    "SELECT person_id, group_id FROM group_members WHERE person_id BETWEEN $1 AND $2",
                    first,
                    last
                );
                let mut groups = by_owner::<_, Vec<Id>>(links.fetch::<(Id, Id)>(self.connection).await?);
                let rows = sql!(
                    "SELECT id, email, name, role, active, password_hash FROM people WHERE id BETWEEN $1 AND $2",
                    first,
                    last
                );
                let rows = rows.fetch::<(Id, String, String, String, i64, Option<String>)>(self.connection).await?;
                let people = rows.into_iter().map(|(id, email, name, role, active, password_hash)| Person {
                    id,
                    email,
                    name,
                    role: AccountRole::parse(&role).unwrap_or(AccountRole::Member),
                    active: active != 0,
                    password_hash,
                    groups: groups.remove(&id).unwrap_or_default(),
                });
                self.snapshot.people.replace(ids, people);
            }
            Part::Group => {
                let rows = sql!("SELECT id, name FROM groups WHERE id BETWEEN $1 AND $2", first, last);
                let rows = rows.fetch::<(Id, String)>(self.connection).await?;
                self.snapshot
                    .groups
                    .replace(ids, rows.into_iter().map(|(id, name)| Group { id, key: name.to_lowercase(), name }));
            }
            Part::Role => {
                let rows = sql!("SELECT id, key, name, permissions FROM roles WHERE id BETWEEN $1 AND $2", first, last);
                let rows = rows.fetch::<(Id, String, String, String)>(self.connection).await?;
                let roles = rows.into_iter().map(|(id, key, name, permissions)| Role {
                    id,
                    key,
                    name,
                    permissions: permissions.split(' ').filter_map(Permission::parse).collect(),
                    built_in: false,
                });
                self.snapshot.roles.replace(ids, roles);
            }
            Part::Credential => {
                let rows = sql!(
                    "SELECT id, digest, kind, person_id, expires_at FROM credentials WHERE id BETWEEN $1 AND $2",
                    first,
                    last
                );
                let rows = rows.fetch(self.connection).await?.into_iter();
                let credentials = rows.map(|(id, digest, kind, person, expires_at)| Credential {
                    id,
                    digest,
                    kind,
                    person,
                    expires_at,
                });
                self.snapshot.credentials.replace(ids, credentials);
            }
            Part::Project => self.load_projects(ids).await?,
            Part::Members => {
                let rows = sql!(
                    "SELECT project_id, subject_id, role, expires_at FROM members WHERE project_id BETWEEN $1 AND $2",
                    first,
                    last
                );
                let rows = rows.fetch::<(Id, Id, String, Option<Time>)>(self.connection).await?.into_iter();
                let members =
                    rows.map(|(project, subject, role, expires_at)| (project, (subject, Member { role, expires_at })));
                self.set_in_projects(ids, members, |project| &mut project.members);
            }
            Part::Ceilings => {
                let rows = sql!(
                    "SELECT project_id, agent, role FROM ceilings WHERE project_id BETWEEN $1 AND $2",
                    first,
                    last
                );
                let rows = rows.fetch::<(Id, String, String)>(self.connection).await?.into_iter();
                let ceilings = rows.map(|(project, agent, role)| (project, (agent, role)));
                self.set_in_projects::<_, BTreeMap<_, _>>(ids, ceilings, |project| &mut project.ceilings);
            }
        }
        Ok(())
    }

    async fn load_projects(&mut self, ids: RangeInclusive<Id>) -> sqlx::Result<()> {
        let rows = sql!(
            "SELECT id, slug, name, apps_enabled, default_ceiling, commit_id
             FROM projects LEFT JOIN manifests ON project_id = id WHERE id BETWEEN $1 AND $2",
            *ids.start(),
            *ids.end(),
        );
        let mut projects = Vec::new();
        for (id, slug, name, apps_enabled, default_ceiling, commit) in
            rows.fetch::<(Id, _, _, i64, _, Option<String>)>(self.connection).await?
        {
            let old = self.snapshot.projects.get(id).map(|old| Project::clone(old)).unwrap_or_default();
            let known =
                [Some(&old.tip), self.landed.get(&id)].into_iter().flatten().find(|tip| tip.commit == commit).cloned();
            let tip = match known {
                Some(tip) => tip,
                None => self.load_tip(id).await?,
            };
            projects.push(Project { id, slug, name, apps_enabled: apps_enabled != 0, default_ceiling, tip, ..old });
        }
        self.snapshot.projects.replace(ids, projects);
        Ok(())
    }

    async fn load_tip(&mut self, project: Id) -> sqlx::Result<Arc<Tip>> {
        let row = sql!("SELECT commit_id, content FROM manifests WHERE project_id = $1", project);
        let (commit, content) = row.fetch_one::<(String, Vec<u8>)>(self.connection).await?;
        let parse = move || Tip {
            commit: Some(commit),
            manifest: Manifest::read_or_nothing(&content),
            text: String::from_utf8_lossy(&content).into_owned(),
        };
        Ok(Arc::new(tokio::task::spawn_blocking(parse).await.map_err(std::io::Error::from)?))
    }

    fn set_in_projects<T, C: Default + Extend<T>>(
        &mut self,
        ids: RangeInclusive<Id>,
        rows: impl IntoIterator<Item = (Id, T)>,
        part: fn(&mut Project) -> &mut Arc<C>,
    ) {
        let mut by_project = by_owner::<T, C>(rows);
        let updated = self.snapshot.projects.within(ids.clone()).into_iter().map(|project| {
            let mut project = Project::clone(&project);
            *part(&mut project) = Arc::new(by_project.remove(&project.id).unwrap_or_default());
            project
        });
        self.snapshot.projects.replace(ids, updated);
    }
}

fn by_owner<T, C: Default + Extend<T>>(rows: impl IntoIterator<Item = (Id, T)>) -> HashMap<Id, C> {
    let mut grouped = HashMap::<Id, C>::new();
    for (owner, row) in rows {
        grouped.entry(owner).or_default().extend([row]);
    }
    grouped
}
