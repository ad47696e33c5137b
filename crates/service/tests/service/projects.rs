use crate::*;
use api::{ListQuery, NewAgent, ProjectPatch};
use beeuni_service::{OpenError, Service};

#[tokio::test]
async fn a_project_that_the_caller_cannot_read_looks_like_none() {
    let world = World::new().await;
    let hidden = refused(world.get_manifest(&world.outsider, "p").await, Code::NotFound);
    let absent = refused(world.get_manifest(&world.outsider, "q").await, Code::NotFound);
    assert_eq!(hidden.message.replace("`p`", "`q`"), absent.message);
    assert!(world.list_projects(&world.outsider, &ListQuery::default()).await.unwrap().items.is_empty());
}

#[tokio::test]
async fn an_empty_project_has_no_commit_until_its_first_agent() {
    let world = World::with("").await;
    assert_eq!(world.tip().await, None);
    world.add_agent(&world.manager, "p", NewAgent { name: "first".into(), ..NewAgent::default() }).await.unwrap();
    assert_eq!(world.git(&["rev-parse", "HEAD"]).await, world.tip().await.unwrap());
}

#[tokio::test]
async fn a_refused_creation_leaves_nothing_behind() {
    let world = World::new().await;
    refused(world.create("p", "").await, Code::AlreadyExists);
    refused(world.create("../up", "").await, Code::BadInput);
    refused(world.create("q", "a: b: c").await, Code::ManifestInvalid);
    refused(
        world.create_project(&world.manager, NewProject { slug: "q".into(), name: "Q".into(), manifest: None }).await,
        Code::AccountRoleInsufficient,
    );
    let (first, second) = tokio::join!(world.create("twin", MANIFEST), world.create("twin", MANIFEST));
    assert_ne!(first.is_ok(), second.is_ok());
    assert_eq!(std::fs::read_dir(world.config.data.join("repos")).unwrap().count(), 2);
}

#[tokio::test]
async fn renaming_and_deleting_need_their_permissions_and_events_outlive_the_project() {
    let world = World::new().await;
    let rename = ProjectPatch { name: Some("New".into()), ..ProjectPatch::default() };
    refused(world.update_project(&world.member, "p", &rename).await, Code::ProjectRoleInsufficient);
    refused(world.delete_project(&world.member, "p").await, Code::ProjectRoleInsufficient);
    assert_eq!(world.update_project(&world.manager, "p", &rename).await.unwrap().name, "New");

    let folder = world.repository_folder("p").await.unwrap();
    world.delete_project(&world.manager, "p").await.unwrap();
    assert!(!folder.exists());
    assert_eq!(world.events("project.update").await[0].project.as_deref(), Some("p"));
}

#[tokio::test]
async fn a_list_is_paged_without_gaps_or_repeats() {
    let agents: String = (0..25).map(|index| format!("  a{index:02}:\n")).collect();
    let world = World::with(&format!("agents:\n{agents}")).await;
    let mut query = ListQuery { limit: Some(5), ..ListQuery::default() };
    let mut seen = String::new();
    for page in 1..=5 {
        let list = world.list_agents(&world.member, "p", &query).await.unwrap();
        seen.extend(list.items.iter().map(|agent| format!("  {}:\n", agent.name)));
        assert_eq!(list.next.is_none(), page == 5);
        query.cursor = list.next;
    }
    assert_eq!(seen, agents);
    refused(
        world.list_agents(&world.member, "p", &ListQuery { limit: Some(1_001), ..ListQuery::default() }).await,
        Code::BadInput,
    );
}

#[tokio::test]
async fn a_store_from_a_newer_version_is_refused() {
    let world = World::new().await;
    world.tamper("UPDATE _sqlx_migrations SET version = 9999 WHERE version = 1").await;
    assert!(matches!(Service::open(&world.config).await, Err(OpenError::Newer)));
}

#[tokio::test]
async fn closing_finishes_a_change_whose_caller_has_hung_up() {
    let world = World::new().await;
    let stopping = world.replica().await;
    let new = NewProject { slug: "late".into(), name: "Late".into(), manifest: Some(MANIFEST.into()) };
    assert!(futures_util::FutureExt::now_or_never(stopping.create_project(&world.owner, new)).is_none());
    stopping.close().await;
    world.get_project(&world.owner, "late").await.unwrap();
}
