use crate::*;
use api::{CommitOptions, ListQuery, NewAgent};
use policy::CeilingSource;

#[tokio::test]
async fn a_ceiling_cuts_down_what_is_declared_and_its_preview_changes_nothing() {
    let world = World::new().await;
    let mut preview =
        world.assign(&world.owner, "p", &Assignment { dry_run: true, ..cap("writer", Some("member")) }).await.unwrap();
    assert_eq!(preview.agents[0].change.losses[0].name, "project.file.write");
    assert_eq!((world.agent("writer").await.ceiling, world.events("ceiling.set").await.len()), (None, 0));

    assert_eq!(preview.agents[0].replay.take(), Some(api::Replay::default()));
    preview.overwritten.clear();
    assert_eq!(world.assign(&world.owner, "p", &cap("writer", Some("member"))).await.unwrap(), preview);
    let agent = world.agent("writer").await;
    assert_eq!(
        (agent.effective.names(), agent.blocked.names()),
        (strings(&["project.read", "project.file.read"]), strings(&["project.file.write"]))
    );
    assert_eq!(agent.declared.secrets, Grant::only(strings(&["KEY"])));
    assert!(world.assign(&world.owner, "p", &cap("writer", None)).await.unwrap().agents[0].change.widens());
}

#[tokio::test]
async fn only_an_admin_binds_a_ceiling() {
    let world = World::new().await;
    for role in [Some("manager"), None] {
        refused(world.assign(&world.manager, "p", &cap("root", role)).await, Code::AccountRoleInsufficient);
        refused(world.set_default_ceiling(&world.manager, "p", role, Mode::Save).await, Code::AccountRoleInsufficient);
        refused(world.assign(&world.outsider, "p", &cap("root", role)).await, Code::NotFound);
    }
    let expiring = Assignment { expires_at: Some(jiff::Timestamp::MAX), ..cap("root", Some("member")) };
    refused(world.assign(&world.owner, "p", &expiring).await, Code::BadInput);
}

#[tokio::test]
async fn the_project_default_caps_new_agents_but_not_those_with_their_own() {
    let world = World::new().await;
    assert_eq!(world.agent("root").await.effective, policy::PermissionSet::GRANTABLE);
    world.assign(&world.owner, "p", &cap("writer", Some("manager"))).await.unwrap();
    world.set_default_ceiling(&world.owner, "p", Some("member"), Mode::Save).await.unwrap();
    world.put(&world.manager, &MANIFEST.replace("root:", "renamed:\n    ceiling: manager")).await.unwrap();

    let renamed = world.agent("renamed").await;
    assert_eq!(
        (renamed.ceiling_source, renamed.ceiling.as_deref(), renamed.effective),
        (CeilingSource::Project, Some("member"), policy::BuiltInRole::MEMBER.permissions)
    );
    assert!(world.agent("writer").await.blocked.is_empty());
}

#[tokio::test]
async fn a_ceiling_stays_with_the_name() {
    let world = World::new().await;
    world.assign(&world.owner, "p", &cap("root", Some("member"))).await.unwrap();
    world.remove_agent(&world.manager, "p", "root", CommitOptions::default()).await.unwrap();
    let listed = world.list_ceilings(&world.member, "p", &ListQuery::default(), &[]).await.unwrap().items;
    assert_eq!(
        listed.iter().map(|ceiling| (ceiling.agent.as_str(), ceiling.in_manifest)).collect::<Vec<_>>(),
        [("root", false), ("writer", true)]
    );
    world.add_agent(&world.manager, "p", NewAgent { name: "root".into(), ..NewAgent::default() }).await.unwrap();
    assert_eq!(world.agent("root").await.ceiling.as_deref(), Some("member"));
}

#[tokio::test]
async fn an_assignment_is_all_or_nothing() {
    let world = World::new().await;
    let both = |agent| Assignment { members: vec![world.outsider.who()], ..cap(agent, Some("member")) };
    assert!(
        refused(world.assign(&world.owner, "p", &both("rot")).await, Code::NotFound)
            .message
            .contains("Did you mean `root`?")
    );
    refused(world.assign(&world.manager, "p", &both("root")).await, Code::AccountRoleInsufficient);
    refused(world.get_project(&world.outsider, "p").await, Code::NotFound);
}

#[tokio::test]
async fn an_edit_of_a_role_shows_and_reaches_everyone_who_has_it() {
    let world = World::new().await;
    world.role("files", &["file.read", "file.write"]).await;
    world
        .assign(&world.owner, "p", &Assignment { members: vec![world.outsider.who()], ..cap("root", Some("files")) })
        .await
        .unwrap();
    let replica = world.replica().await;
    let effect =
        world.update_role(&world.owner, "files", &role_put("files", &["file.read"]), Mode::Save).await.unwrap().effect;
    assert_eq!(
        (effect.people[0].losses.names(), effect.agents[0].change.losses[0].name.as_str()),
        (strings(&["project.file.write"]), "project.file.write")
    );
    assert_eq!(replica.get_agent(&world.owner, "p", "root").await.unwrap().agent.effective.len(), 2);
}
