//! The rules, through the service. They run on SQLite, and on PostgreSQL when the test script has one.
#![cfg(test)]

mod account;
mod apps;
mod audit;
mod ceilings;
mod claims;
mod clock;
mod findings;
mod landing;
mod manifests;
mod projects;
mod runners;
mod tokens;

use api::{AgentPatch, Assignment, AuditQuery, Code, Event, ManifestPut, NewProject, Problem, RolePut};
use beeuni_service::testing::{TestPerson, TestStore};
use beeuni_service::{Caller, Mode, Result};
use policy::{AccountRole, Grant};
use std::ops::Deref;
use std::process::Command;

const MANIFEST: &str = "\
# Ours.
default_agent: writer
agents:
  writer:
    beeuni_permissions: [project.file.read, project.file.write] # both
    secrets: [KEY]
  root:
    beeuni_permissions: all
triggers:
  - {slug: daily, type: cron, cron: '0 8 * * *', prompt: Go.}
";

/// The project `p`, with a manager, a member, and someone who has no role in it.
struct World {
    store: TestStore,
    owner: TestPerson,
    manager: TestPerson,
    member: TestPerson,
    outsider: TestPerson,
}

impl Deref for World {
    type Target = TestStore;

    fn deref(&self) -> &TestStore {
        &self.store
    }
}

impl World {
    async fn new() -> Self {
        Self::with(MANIFEST).await
    }

    async fn with(manifest: &str) -> Self {
        let store = TestStore::new().await;
        let world = Self {
            owner: store.person("owner", AccountRole::Owner).await,
            manager: store.person("manager", AccountRole::Member).await,
            member: store.person("member", AccountRole::Member).await,
            outsider: store.person("outsider", AccountRole::Member).await,
            store,
        };
        world.create("p", manifest).await.unwrap();
        world.give(&world.manager.who(), "manager").await;
        world.give(&world.member.who(), "member").await;
        world
    }

    async fn create(&self, slug: &str, manifest: &str) -> Result<api::Project> {
        self.create_project(
            &self.owner,
            NewProject { slug: slug.into(), name: "P".into(), manifest: Some(manifest.into()) },
        )
        .await
    }

    async fn give(&self, who: &str, role: &str) {
        self.assign(
            &self.owner,
            "p",
            &Assignment { members: vec![who.into()], role: Some(role.into()), ..Assignment::default() },
        )
        .await
        .unwrap();
    }

    /// `permissions` are without their `project.`.
    async fn role(&self, key: &str, permissions: &[&str]) -> api::Role {
        self.create_role(&self.owner, &role_put(key, permissions), Mode::Save).await.unwrap()
    }

    async fn let_run(&self, who: &str, agent: &str) -> api::Effect {
        self.set_runners(&self.manager, "p", agent, &[who.into()], Some(Default::default()), Mode::Save).await.unwrap()
    }

    /// The group `team`, of the member and the outsider.
    async fn team(&self) {
        self.create_group(&self.owner, "team").await.unwrap();
        self.set_group_members(
            &self.owner,
            "team",
            &[self.member.email.clone(), self.outsider.email.clone()],
            true,
            Mode::Save,
        )
        .await
        .unwrap();
    }

    async fn agent(&self, name: &str) -> api::Agent {
        self.get_agent(&self.owner, "p", name).await.unwrap().agent
    }

    async fn tip(&self) -> Option<String> {
        self.get_manifest(&self.owner, "p").await.unwrap().commit
    }

    async fn put(&self, caller: &Caller, text: &str) -> Result<api::Saved> {
        self.put_manifest(
            caller,
            "p",
            ManifestPut { text: text.into(), base: self.tip().await, ..ManifestPut::default() },
        )
        .await
    }

    async fn events(&self, action: &str) -> Vec<Event> {
        let query = AuditQuery { action: Some(action.into()), limit: Some(1_000), ..AuditQuery::default() };
        self.audit_log(&self.owner, None, &query).await.unwrap().items
    }

    async fn git(&self, arguments: &[&str]) -> String {
        let output = Command::new("git")
            .arg("-C")
            .arg(self.repository_folder("p").await.unwrap())
            .args(arguments)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| item.to_string()).collect()
}

fn role_put(key: &str, permissions: &[&str]) -> RolePut {
    RolePut {
        key: Some(key.into()),
        name: key.into(),
        permissions: permissions.iter().map(|name| format!("project.{name}")).collect(),
        ..RolePut::default()
    }
}

fn permissions(names: &[&str]) -> AgentPatch {
    AgentPatch { permissions: Some(Grant::only(strings(names))), ..AgentPatch::default() }
}

fn cap(agent: &str, role: Option<&str>) -> Assignment {
    Assignment { agents: vec![agent.into()], role: role.map(Into::into), ..Assignment::default() }
}

#[track_caller]
fn refused<T>(outcome: Result<T>, code: Code) -> Problem {
    let Err(problem) = outcome else { panic!("it was allowed, but should be {code}") };
    assert_eq!(problem.code, code, "{problem:?}");
    assert_eq!(
        code.status() == 403,
        problem.action.is_some() && problem.fix.is_some() && problem.fix_url.is_some(),
        "{problem:?}"
    );
    problem
}
