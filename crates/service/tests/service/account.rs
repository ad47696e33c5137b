use crate::*;
use api::{ListQuery, PersonPatch};
use beeuni_service::NewPerson;
use jiff::{SignedDuration, Timestamp};

const DEACTIVATE: PersonPatch = PersonPatch { role: None, active: Some(false) };

fn make(role: AccountRole) -> PersonPatch {
    PersonPatch { role: Some(role), active: None }
}

#[tokio::test]
async fn only_an_owner_makes_unmakes_or_deactivates_an_owner() {
    let world = World::new().await;
    let admin = world.person("admin", AccountRole::Admin).await;
    let code = Code::AccountRoleInsufficient;
    refused(world.update_person(&admin, &admin.email, &make(AccountRole::Owner), Mode::Save).await, code);
    refused(world.update_person(&admin, &world.owner.email, &make(AccountRole::Admin), Mode::Save).await, code);
    refused(world.update_person(&admin, &world.owner.email, &DEACTIVATE, Mode::Save).await, code);
    refused(world.delete_person(&admin, &world.owner.email, Mode::Save).await, code);
    refused(world.update_person(&world.manager, &world.member.email, &DEACTIVATE, Mode::Save).await, code);
    world.update_person(&admin, &world.member.email, &make(AccountRole::Admin), Mode::Save).await.unwrap();
    world.update_person(&world.owner, &admin.email, &make(AccountRole::Owner), Mode::Save).await.unwrap();
}

#[tokio::test]
async fn the_last_active_owner_stays() {
    let world = World::new().await;
    let dormant = world.person("dormant", AccountRole::Owner).await;
    world.update_person(&world.owner, &dormant.email, &DEACTIVATE, Mode::Save).await.unwrap();
    for patch in [make(AccountRole::Admin), DEACTIVATE] {
        refused(world.update_person(&world.owner, &world.owner.email, &patch, Mode::Save).await, Code::LastOwner);
    }
    refused(world.delete_person(&world.owner, &world.owner.email, Mode::Save).await, Code::LastOwner);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_owners_who_demote_each_other_at_once_leave_one() {
    let world = World::new().await;
    let replica = world.replica().await;
    let other = world.person("other", AccountRole::Owner).await;
    let demote = make(AccountRole::Admin);
    for _ in 0..20 {
        let (first, second) = tokio::join!(
            world.update_person(&world.owner, &other.email, &demote, Mode::Save),
            replica.update_person(&other, &world.owner.email, &demote, Mode::Save),
        );
        assert_ne!(first.is_ok(), second.is_ok());
        let people = world.list_people(&other, None, &ListQuery::default()).await.unwrap().items;
        assert_eq!(people.iter().filter(|person| person.role == AccountRole::Owner).count(), 1);
        let (winner, loser) = if first.is_ok() { (&world.owner, &other) } else { (&other, &world.owner) };
        world.update_person(winner, &loser.email, &make(AccountRole::Owner), Mode::Save).await.unwrap();
    }
}

#[tokio::test]
async fn deactivation_ends_tokens_for_good() {
    let world = World::new().await;
    let effect = world.update_person(&world.owner, " Member@Example.COM ", &DEACTIVATE, Mode::Save).await.unwrap();
    assert_eq!(effect.people[0].losses, policy::BuiltInRole::MEMBER.permissions);
    world
        .update_person(&world.owner, &world.member.email, &PersonPatch { role: None, active: Some(true) }, Mode::Save)
        .await
        .unwrap();
    refused(world.get_project(&world.member, "p").await, Code::Unauthenticated);
}

#[tokio::test]
async fn a_person_holds_the_union_of_their_roles_until_each_expires() {
    let world = World::new().await;
    world.role("auditor", &["audit.read"]).await;
    world.create_group(&world.owner, "Audit Team").await.unwrap();
    world
        .set_group_members(&world.owner, "audit team", std::slice::from_ref(&world.member.email), true, Mode::Save)
        .await
        .unwrap();
    let until = |seconds| Assignment {
        members: strings(&["group:Audit Team"]),
        role: Some("auditor".into()),
        expires_at: Some(Timestamp::now() + SignedDuration::from_secs(seconds)),
        ..Assignment::default()
    };
    assert_eq!(
        refused(world.assign(&world.manager, "p", &until(-1)).await, Code::BadInput).field.as_deref(),
        Some("expires_at")
    );
    world.assign(&world.manager, "p", &until(2)).await.unwrap();

    let held = async || world.get_project(&world.member, "p").await.unwrap().permissions;
    assert_eq!(held().await, policy::BuiltInRole::MEMBER.permissions.with(policy::Permission::AuditRead));
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_eq!(held().await, policy::BuiltInRole::MEMBER.permissions);
}

#[tokio::test]
async fn a_namesake_inherits_nothing() {
    let world = World::new().await;
    world.delete_person(&world.owner, &world.manager.email, Mode::Save).await.unwrap();
    let namesake = world.person("manager", AccountRole::Member).await;
    refused(world.get_project(&namesake, "p").await, Code::NotFound);

    world.create_group(&world.owner, "team").await.unwrap();
    world.give("group:team", "manager").await;
    world.delete_group(&world.owner, "team", Mode::Save).await.unwrap();
    world.create_group(&world.owner, "team").await.unwrap();
    world
        .set_group_members(&world.owner, "team", std::slice::from_ref(&namesake.email), true, Mode::Save)
        .await
        .unwrap();
    refused(world.get_project(&namesake, "p").await, Code::NotFound);

    let replica = world.replica().await;
    world.assign(&world.owner, "p", &cap("root", Some("member"))).await.unwrap();
    world.delete_project(&world.owner, "p").await.unwrap();
    world.create("p", MANIFEST).await.unwrap();
    refused(replica.get_project(&world.member, "p").await, Code::NotFound);
    assert_eq!(replica.get_agent(&world.owner, "p", "root").await.unwrap().agent.ceiling, None);
    assert_eq!(
        world.audit_log(&world.owner, Some("p"), &AuditQuery::default()).await.unwrap().items.len(),
        2,
        "its creation, and the refusal"
    );
}

#[tokio::test]
async fn a_custom_role_is_completed_and_kept_while_in_use() {
    let world = World::new().await;
    assert_eq!(
        world.role("apps", &["app.read"]).await.permissions.names(),
        ["project.read", "project.app.read", "project.backend.read"]
    );
    refused(world.update_role(&world.owner, "member", &role_put("member", &[]), Mode::Save).await, Code::BuiltInRole);
    refused(world.delete_role(&world.owner, "manager").await, Code::BuiltInRole);
    refused(world.create_role(&world.owner, &role_put("member", &[]), Mode::Save).await, Code::AlreadyExists);
    assert!(
        refused(world.create_role(&world.owner, &role_put("typo", &["app.raed"]), Mode::Save).await, Code::BadInput)
            .message
            .contains("`project.app.read`?")
    );

    world.give(&world.outsider.who(), "apps").await;
    refused(world.delete_role(&world.owner, "apps").await, Code::InUse);
    world.give(&world.outsider.who(), "member").await;
    world.assign(&world.owner, "p", &cap("root", Some("apps"))).await.unwrap();
    refused(world.delete_role(&world.owner, "apps").await, Code::InUse);
    world.assign(&world.owner, "p", &cap("root", None)).await.unwrap();
    world.set_default_ceiling(&world.owner, "p", Some("apps"), Mode::Save).await.unwrap();
    refused(world.delete_role(&world.owner, "apps").await, Code::InUse);
    world.set_default_ceiling(&world.owner, "p", None, Mode::Save).await.unwrap();
    world.delete_role(&world.owner, "apps").await.unwrap();
}

#[tokio::test]
async fn a_new_person_is_checked_field_by_field() {
    let world = World::new().await;
    for (email, name, password, field) in [
        ("no-at-sign", "N", "long enough", "email"),
        ("a<b@example.com", "N", "long enough", "email"),
        (" OWNER@example.com", "N", "long enough", "email"),
        ("new@example.com", "A <b@example.com>", "long enough", "name"),
        ("new@example.com", "A\nB", "long enough", "name"),
        ("new@example.com", "N", "short", "password"),
    ] {
        let new = NewPerson {
            email: email.into(),
            name: Some(name.into()),
            role: AccountRole::Member,
            password: Some(password.into()),
        };
        assert_eq!(world.add_person(new).await.unwrap_err().field.as_deref(), Some(field), "{email} {name}");
    }
}

#[tokio::test]
async fn an_invitation_cannot_be_turned_into_more_than_it_was_made_for() {
    let world = World::new().await;
    let admin = world.person("admin", AccountRole::Admin).await;
    let invite = async |caller: &Caller, role| {
        let made = world.invite(caller, &api::NewInvitation { email: " New@Example.com ".into(), role }).await?;
        Result::Ok(made.link.split_once("token=").unwrap().1.to_owned())
    };
    refused(invite(&world.manager, AccountRole::Member).await, Code::AccountRoleInsufficient);
    refused(invite(&admin, AccountRole::Owner).await, Code::AccountRoleInsufficient);
    let first = invite(&admin, AccountRole::Member).await.unwrap();
    let second = invite(&admin, AccountRole::Member).await.unwrap();
    refused(world.check_invitation(&first).await, Code::NotFound);
    assert_eq!(world.check_invitation(&second).await.unwrap(), "new@example.com");

    world.update_person(&world.owner, "new@example.com", &make(AccountRole::Owner), Mode::Save).await.unwrap();
    refused(world.check_invitation(&second).await, Code::NotFound);
    refused(invite(&admin, AccountRole::Member).await, Code::AccountRoleInsufficient);
    refused(world.update_person(&world.owner, &world.owner.email, &DEACTIVATE, Mode::Save).await, Code::LastOwner);
    refused(
        world
            .invite(&admin, &api::NewInvitation { email: world.member.email.clone(), role: AccountRole::Member })
            .await,
        Code::AlreadyExists,
    );

    let third = invite(&world.owner, AccountRole::Owner).await.unwrap();
    world.tamper("UPDATE credentials SET expires_at = 1 WHERE kind = 'invitation'").await;
    refused(world.replica().await.check_invitation(&third).await, Code::NotFound);
}

#[tokio::test]
async fn a_person_sees_where_each_of_their_accesses_comes_from() {
    let world = World::new().await;
    world.team().await;
    world.give("group:team", "manager").await;
    world.let_run("group:team", "root").await;
    let access = world.get_person(&world.member, &world.member.email).await.unwrap().projects.remove(0);
    let sources: Vec<_> =
        access.sources.iter().map(|source| format!("{} {}", source.role_name, source.through)).collect();
    assert_eq!(
        (sources, access.runs),
        (strings(&["Member user:member@example.com", "Manager group:team"]), strings(&["root"]))
    );
    for email in [world.owner.email.as_str(), "ghost@example.com"] {
        refused(world.get_person(&world.member, email).await, Code::AccountRoleInsufficient);
    }
}
