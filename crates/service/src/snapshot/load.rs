//! Reads parts of the snapshot from SQL. One query serves for one row and for all, by a range of ids.

use super::{App, Credential, Group, Id, Member, Person, Project, Role, RunGrants, Snapshot, Time, Tip};
use crate::credentials::Kind;
use crate::store::{Arg, Statement, sql};
use policy::{AccountRole, AppMode, BuiltInRole, Permission};
use serde::de::DeserializeOwned;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, FromRow};
use std::collections::{BTreeMap, HashMap};
use std::ops::RangeInclusive;
use std::sync::Arc;
use tokio::task::JoinSet;

const PARSED_AT_ONCE: usize = 4;

pub(super) type Ids = RangeInclusive<Id>;

macro_rules! parts {
    ($($part:ident $key:literal,)*) => {
        /// What a change can touch, each by an id. They load in this order: a project before its parts.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Part { $($part,)* }

        impl Part {
            const ALL: &[(Self, &str)] = &[$((Self::$part, $key),)*];
        }
    };
}

parts! {
    Person "person",
    Group "group",
    Role "role",
    Credential "credential",
    Project "project",
    Members "members",
    Ceilings "ceilings",
    Runners "runners",
    Suspensions "suspensions",
    Apps "apps",
    Secrets "secrets",
    Connectors "connectors",
    Backends "backends",
    Schedules "schedules",
    Runs "runs",
    Session "session",
    Git "git",
    Orders "orders",
}

impl Part {
    pub fn key(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub fn parse(key: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known)| *known == key).map(|(part, _)| *part)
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
        for &(part, _) in Part::ALL {
            self.load(part, 1..=Id::MAX).await?;
        }
        Ok(())
    }

    pub async fn load(&mut self, part: Part, ids: Ids) -> sqlx::Result<()> {
        match part {
            Part::Person => self.load_people(ids).await?,
            Part::Group => {
                let mut members = by_owner::<Id, Vec<_>>(itertools::sorted(
                    self.table("group_members", "group_id, person_id", &ids).await?,
                ));
                let rows = self.table("groups", "id, name", &ids).await?;
                let group = |(id, name): (Id, String)| Group {
                    id,
                    key: name.to_lowercase(),
                    name,
                    members: members.remove(&id).unwrap_or_default(),
                };
                self.snapshot.groups.replace(ids, rows.into_iter().map(group));
            }
            Part::Role => {
                let rows = self.table("roles", "id, key, name, permissions", &ids).await?;
                let role = |(id, key, name, permissions): (_, _, _, String)| Role {
                    id,
                    key,
                    name,
                    permissions: permissions.split(' ').filter_map(Permission::parse).collect(),
                    built_in: false,
                };
                self.snapshot.roles.replace(ids, rows.into_iter().map(role));
            }
            Part::Credential => self.load_credentials(ids).await?,
            Part::Project => self.load_projects(ids).await?,
            Part::Members => {
                let rows = self.table("members", "project_id, subject_id, role, expires_at", &ids).await?;
                let members = rows
                    .into_iter()
                    .map(|(project, subject, role, expires_at)| (project, (subject, Member { role, expires_at })));
                self.set_in_projects(ids, members, |project| &mut project.members);
            }
            Part::Ceilings => {
                let rows = self.table::<(Id, String, String)>("ceilings", "project_id, agent, role", &ids).await?;
                self.set_in_projects(
                    ids,
                    itertools::sorted(rows).map(|(project, agent, role)| (project, (agent, role))),
                    |project| &mut project.ceilings,
                );
            }
            Part::Runners => {
                // A row costs far more to hand over than a name does.
                let select = "SELECT project_id, string_agg(agent, ' '), subject_id, expires_at FROM runners WHERE project_id BETWEEN $1 AND $2
                              GROUP BY project_id, subject_id, expires_at";
                let mut grants = BTreeMap::<(Id, String), RunGrants>::new();
                for (project, agents, subject, expires_at) in self.rows::<(Id, String, _, _)>(select, &ids).await? {
                    for agent in agents.split(' ') {
                        grants.entry((project, agent.into())).or_default().insert(subject, expires_at);
                    }
                }
                self.set_in_projects(
                    ids,
                    grants.into_iter().map(|((project, agent), grants)| (project, (agent, grants))),
                    |project| &mut project.runners,
                );
            }
            Part::Suspensions => {
                let rows = self.table::<(Id, String)>("suspensions", "project_id, agent", &ids).await?;
                self.set_in_projects(ids, rows, |project| &mut project.suspended);
            }
            Part::Apps => self.load_apps(ids).await?,
            Part::Secrets => self.load_secrets(ids).await?,
            Part::Connectors => self.load_connectors(ids).await?,
            Part::Backends => self.load_backends(ids).await?,
            Part::Schedules => self.load_schedules(ids).await?,
            Part::Runs => self.load_runs(ids).await?,
            Part::Session => self.load_sessions(ids).await?,
            // Other refs than the default branch, change requests and orders: no decision reads them.
            Part::Git | Part::Orders => {}
        }
        Ok(())
    }

    pub(super) async fn rows<T: for<'r> FromRow<'r, AnyRow>>(
        &mut self,
        select: &'static str,
        ids: &Ids,
    ) -> sqlx::Result<Vec<T>> {
        Statement::new(select, vec![(*ids.start()).into(), (*ids.end()).into()]).fetch(self.connection).await
    }

    /// Like `rows`, and quicker for a table that has many. `ids` are those of the first column.
    pub(super) async fn table<T: DeserializeOwned>(
        &mut self,
        name: &'static str,
        columns: &'static str,
        ids: &Ids,
    ) -> sqlx::Result<Vec<T>> {
        let mut select = sql!("SELECT ");
        select.push_all(
            [columns, " FROM ", name, " WHERE ", columns.split(',').next().unwrap_or_default()]
                .map(|piece| (piece, [])),
        );
        select.push(" BETWEEN ? AND ?", [*ids.start(), *ids.end()].map(Arg::from));
        select.fetch_many(columns, self.connection).await
    }

    async fn load_people(&mut self, ids: Ids) -> sqlx::Result<()> {
        let mut groups =
            by_owner::<Id, Vec<_>>(itertools::sorted(self.table("group_members", "person_id, group_id", &ids).await?));
        let columns = "id, email, name, role, active, invited, password_hash";
        let rows = self.table::<(Id, _, _, String, i64, i64, _)>("people", columns, &ids).await?;
        let people = rows.into_iter().map(|(id, email, name, role, active, invited, password_hash)| Person {
            id,
            email,
            name,
            role: AccountRole::parse(&role).unwrap_or(AccountRole::Member),
            active: active != 0,
            invited: invited != 0,
            password_hash,
            groups: groups.remove(&id).unwrap_or_default(),
        });
        self.snapshot.people.replace(ids, people);
        Ok(())
    }

    async fn load_credentials(&mut self, ids: Ids) -> sqlx::Result<()> {
        /// In the order of `COLUMNS`.
        #[derive(serde::Deserialize)]
        struct Stored {
            id: Id,
            digest: String,
            kind: String,
            person: Option<Id>,
            made_with: Option<Id>,
            sender: Option<Id>,
            project: Option<Id>,
            name: String,
            agents: String,
            channel: Option<String>,
            created_at: Time,
            expires_at: Option<Time>,
        }
        const COLUMNS: &str = "id, digest, kind, person_id, made_with, sender_id, project_id, name, agents, channel, created_at, expires_at";
        let rows = self.table::<Stored>("credentials", COLUMNS, &ids).await?;
        let credentials = rows.into_iter().map(|row| Credential {
            id: row.id,
            digest: row.digest,
            kind: Kind::parse(&row.kind),
            person: row.person,
            made_with: row.made_with,
            sender: row.sender,
            project: row.project,
            name: row.name,
            agents: row.agents.split_whitespace().map(Into::into).collect(),
            channel: row.channel,
            created_at: row.created_at,
            expires_at: row.expires_at,
        });
        self.snapshot.credentials.replace(ids, credentials);
        Ok(())
    }

    async fn load_apps(&mut self, ids: Ids) -> sqlx::Result<()> {
        let select =
            "SELECT app_id, subject_id FROM app_people JOIN apps ON id = app_id WHERE project_id BETWEEN $1 AND $2";
        let mut people = by_owner::<Id, _>(self.rows(select, &ids).await?);
        let select = "SELECT app_id, agent FROM app_blocks JOIN apps ON id = app_id WHERE project_id BETWEEN $1 AND $2";
        let mut blocked = by_owner::<String, _>(self.rows(select, &ids).await?);
        let columns = "project_id, id, slug, name, url, mode, owner_id, password_hash";
        let rows = self.table::<(Id, Id, String, _, _, String, _, _)>("apps", columns, &ids).await?;
        let apps = rows.into_iter().map(|(project, id, slug, name, url, mode, owner, password_hash)| {
            let (people, blocked) = (people.remove(&id).unwrap_or_default(), blocked.remove(&id).unwrap_or_default());
            let mode = AppMode::parse(&mode).unwrap_or(AppMode::Private);
            (project, (slug.clone(), App { id, slug, name, url, mode, owner, password_hash, people, blocked }))
        });
        self.set_in_projects(ids, apps, |project| &mut project.apps);
        Ok(())
    }

    async fn load_projects(&mut self, ids: Ids) -> sqlx::Result<()> {
        let rows = sql!(
            "SELECT id, slug, name, apps_enabled, default_ceiling, commit_id
             FROM projects LEFT JOIN manifests ON project_id = id WHERE id BETWEEN $1 AND $2",
            *ids.start(),
            *ids.end(),
        );
        let (mut projects, mut parsing) = (Vec::new(), JoinSet::new());
        for (id, slug, name, apps_enabled, default_ceiling, commit) in
            rows.fetch::<(Id, _, _, i64, _, Option<String>)>(self.connection).await?
        {
            let old = self.snapshot.projects.get(id).map(|old| Project::clone(old)).unwrap_or_default();
            let known =
                [Some(&old.tip), self.landed.get(&id)].into_iter().flatten().find(|tip| tip.commit == commit).cloned();
            let project = Project { id, slug, name, apps_enabled: apps_enabled != 0, default_ceiling, ..old };
            if let Some(tip) = known {
                projects.push(Project { tip, ..project });
                continue;
            }
            if parsing.len() == PARSED_AT_ONCE {
                projects.extend(parsing.join_next().await.transpose().map_err(std::io::Error::from)?);
            }
            let (content,): (Vec<u8>,) =
                sql!("SELECT content FROM manifests WHERE project_id = $1", id).fetch_one(self.connection).await?;
            parsing.spawn_blocking(move || Project { tip: Arc::new(Tip::read(commit, &content)), ..project });
        }
        while let Some(project) = parsing.join_next().await {
            projects.push(project.map_err(std::io::Error::from)?);
        }
        self.snapshot.projects.replace(ids, projects);
        Ok(())
    }

    pub(super) fn set_in_projects<T, C: Default + Extend<T>>(
        &mut self,
        ids: Ids,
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
