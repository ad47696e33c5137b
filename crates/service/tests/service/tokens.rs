use crate::*;
use api::{ListQuery, NewToken};
use jiff::{SignedDuration, Timestamp};

fn token(project: Option<&str>) -> NewToken {
    NewToken { name: "t".into(), project: project.map(Into::into), expires_at: None }
}

#[tokio::test]
async fn a_token_for_one_project_does_nothing_beyond_it() {
    let world = World::new().await;
    world.create("other", "").await.unwrap();
    refused(world.create_token(&world.member, &token(Some("p"))).await, Code::ProjectRoleInsufficient);
    let scoped = Caller::with_token(&world.create_token(&world.owner, &token(Some("p"))).await.unwrap().token);

    world.patch_agent(&scoped, "p", "root", permissions(&[])).await.unwrap();
    refused(world.get_project(&scoped, "other").await, Code::NotFound);
    refused(world.create_token(&scoped, &token(Some("p"))).await, Code::AccountRoleInsufficient);
    refused(world.create_group(&scoped, "g").await, Code::AccountRoleInsufficient);
    refused(world.assign(&scoped, "p", &cap("root", Some("manager"))).await, Code::AccountRoleInsufficient);
    refused(world.get_person(&scoped, &world.owner.email).await, Code::AccountRoleInsufficient);

    world.delete_project(&world.owner, "p").await.unwrap();
    refused(world.get_project(&scoped, "other").await, Code::Unauthenticated);
}

#[tokio::test]
async fn a_token_is_revoked_by_its_person_or_an_admin_on_every_replica() {
    let world = World::new().await;
    let replica = world.replica().await;
    for revoker in [&world.member, &world.owner] {
        let issued = world.create_token(&world.member, &token(None)).await.unwrap();
        replica.get_project(&Caller::with_token(&issued.token), "p").await.unwrap();
        refused(world.revoke_token(&world.manager, &issued.id, Mode::Save).await, Code::NotFound);
        world.revoke_token(revoker, &issued.id, Mode::Save).await.unwrap();
        refused(replica.get_project(&Caller::with_token(&issued.token), "p").await, Code::Unauthenticated);
    }
}

#[tokio::test]
async fn a_token_expires_and_so_do_those_that_it_made() {
    let world = World::new().await;
    let brief = world
        .create_token(
            &world.member,
            &NewToken { expires_at: Some(Timestamp::now() + SignedDuration::from_secs(2)), ..token(None) },
        )
        .await
        .unwrap();
    let child = world.create_token(&Caller::with_token(&brief.token), &token(None)).await.unwrap();
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    for issued in [brief, child] {
        refused(world.get_project(&Caller::with_token(&issued.token), "p").await, Code::Unauthenticated);
    }
    assert_eq!(
        world
            .list_tokens(&world.member, &ListQuery::default())
            .await
            .unwrap()
            .items
            .iter()
            .filter(|token| token.expired)
            .count(),
        2
    );
}
