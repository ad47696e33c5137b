use crate::*;
use api::{CommitOptions, ListQuery, NewAgent, RunnerPut};
use jiff::{SignedDuration, Timestamp};
use rand::prelude::*;
use std::collections::BTreeSet;

#[tokio::test]
async fn agents_are_closed_until_a_grant_names_someone_who_can_start_sessions() {
    let world = World::new().await;
    assert_eq!(world.agent("writer").await.runners, 0, "not even managers and admins");
    refused(
        world
            .set_runners(&world.member, "p", "writer", &[world.member.who()], Some(RunnerPut::default()), Mode::Save)
            .await,
        Code::ProjectRoleInsufficient,
    );

    world.team().await;
    let change = world.let_run("group:team", "writer").await.runs.remove(0);
    assert_eq!(change.gained.emails, ["member@example.com"], "the outsider has no role");
    assert_eq!(change.lends.iter().map(policy::Item::label).collect::<Vec<_>>(), ["project.file.write", "secret KEY"]);
    let grant = world.list_runners(&world.member, "p", "writer", &ListQuery::default()).await.unwrap().items.remove(0);
    assert_eq!((grant.named, grant.able), (2, 1));
    assert_eq!(
        world.list_loans(&world.member, "p", "writer", &ListQuery::default()).await.unwrap().items[0].lends,
        change.lends
    );

    world.role("idle", &[]).await;
    let demoted = Assignment { members: vec![world.member.who()], role: Some("idle".into()), ..Assignment::default() };
    assert_eq!(world.assign(&world.owner, "p", &demoted).await.unwrap().runs[0].lost.count, 1);
}

#[tokio::test]
async fn a_change_of_a_group_shows_who_may_newly_run_what() {
    let world = World::new().await;
    world.team().await;
    world.let_run("group:team", "root").await;
    let joined = world
        .set_group_members(&world.owner, "team", std::slice::from_ref(&world.manager.email), true, Mode::Preview)
        .await
        .unwrap();
    assert_eq!(
        (joined.runs[0].agent.as_str(), &joined.runs[0].gained.emails),
        ("root", &strings(&["manager@example.com"]))
    );
    assert_eq!(
        world.delete_group(&world.owner, "team", Mode::Save).await.unwrap().runs[0].lost.emails,
        ["member@example.com"]
    );
    world.team().await;
    assert_eq!(world.agent("root").await.runners, 0);
}

#[tokio::test]
async fn a_list_counts_each_runner_once_and_by_their_role_in_that_project() {
    let world = World::new().await;
    world.team().await;
    world.create("q", MANIFEST).await.unwrap();
    for (who, agent) in [
        ("group:team", "root"),
        ("group:team", "writer"),
        (&world.member.who(), "root"),
        (&world.manager.who(), "root"),
    ] {
        world.let_run(who, agent).await;
    }
    let team = ["group:team".to_owned()];
    world.set_runners(&world.owner, "q", "writer", &team, Some(RunnerPut::default()), Mode::Save).await.unwrap();
    let all = world.list_all_agents(&world.owner, &ListQuery::default()).await.unwrap().items;
    let counts = all.iter().map(|found| format!("{}/{} {}", found.project, found.agent.name, found.agent.runners));
    assert_eq!(counts.collect::<Vec<_>>(), ["p/root 2", "q/root 0", "p/writer 1", "q/writer 0"]);
}

#[tokio::test]
async fn any_change_reports_just_those_who_then_can_or_cannot_run_an_agent() {
    let world = World::new().await;
    let mut random = StdRng::seed_from_u64(1);
    world.team().await;
    world.role("idle", &[]).await;
    let people = [&world.manager, &world.member, &world.outsider];
    let subjects = [people[0].who(), people[1].who(), people[2].who(), "group:team".into()];
    let able = async || {
        let mut pairs = BTreeSet::new();
        for agent in ["root", "writer"] {
            let loans = world.list_loans(&world.owner, "p", agent, &ListQuery::default()).await.unwrap().items;
            pairs.extend(loans.into_iter().map(|loan| (agent.to_owned(), loan.email)));
        }
        pairs
    };
    let mut before = able().await;
    let mut moves = 0;
    for _ in 0..150 {
        let who = subjects.sample(&mut random, 1).cloned().collect::<Vec<_>>();
        let is_given = random.random::<bool>();
        let effect = match random.random_range(0..3) {
            0 => {
                let email = [people.choose(&mut random).unwrap().email.clone()];
                world.set_group_members(&world.owner, "team", &email, is_given, Mode::Save).await
            }
            1 => {
                let role = Some(if is_given { "member" } else { "idle" }.into());
                world.assign(&world.owner, "p", &Assignment { members: who, role, ..Assignment::default() }).await
            }
            _ => {
                let agent = ["root", "writer"].choose(&mut random).unwrap();
                world.set_runners(&world.owner, "p", agent, &who, is_given.then(RunnerPut::default), Mode::Save).await
            }
        };
        let runs = effect.map(|effect| effect.runs).unwrap_or_default();
        let after = able().await;
        let reported = |side: fn(&api::RunChange) -> &api::Crowd| -> BTreeSet<_> {
            runs.iter()
                .flat_map(|run| side(run).emails.iter().map(|email| (run.agent.clone(), email.clone())))
                .collect()
        };
        assert_eq!([reported(|run| &run.gained), reported(|run| &run.lost)], [&after - &before, &before - &after]);
        (before, moves) = (after, moves + runs.len());
    }
    assert!(moves > 30, "{moves}");
}

#[tokio::test]
async fn a_grant_expires() {
    let world = World::new().await;
    let grant = async |seconds| {
        let put = RunnerPut { expires_at: Some(Timestamp::now() + SignedDuration::from_secs(seconds)) };
        world.set_runners(&world.manager, "p", "root", &[world.member.who()], Some(put), Mode::Save).await
    };
    refused(grant(-1).await, Code::BadInput);
    grant(2).await.unwrap();
    assert_eq!(world.agent("root").await.runners, 1);
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert_eq!(world.agent("root").await.runners, 0);
}

#[tokio::test]
async fn the_add_dialog_gives_a_role_and_agents_to_run_all_or_nothing() {
    let world = World::new().await;
    let add = |runs: &[&str]| Assignment {
        members: vec![world.outsider.who()],
        role: Some("member".into()),
        runs: strings(runs),
        ..Assignment::default()
    };
    refused(world.assign(&world.manager, "p", &add(&["root", "nobody"])).await, Code::NotFound);
    refused(world.get_project(&world.outsider, "p").await, Code::NotFound);
    assert_eq!(world.assign(&world.manager, "p", &add(&["root", "writer"])).await.unwrap().runs.len(), 2);
}

#[tokio::test]
async fn runners_and_a_suspension_stay_with_the_name() {
    let world = World::new().await;
    refused(world.set_suspended(&world.manager, "p", "root", true, Mode::Save).await, Code::AccountRoleInsufficient);
    world.let_run(&world.member.who(), "root").await;
    let tip = world.tip().await;
    let effect = world.set_suspended(&world.owner, "p", "root", true, Mode::Save).await.unwrap();
    assert_eq!(
        (effect.effect.agents[0].change.losses.len(), effect.effect.agents[0].runners, world.tip().await),
        (33, 1, tip)
    );

    world.remove_agent(&world.manager, "p", "root", CommitOptions::default()).await.unwrap();
    let left = world.list_ceilings(&world.owner, "p", &ListQuery::default(), &[]).await.unwrap().items.remove(0);
    assert_eq!((left.in_manifest, left.suspended, left.runners), (false, true, 1));
    world
        .add_agent(&world.manager, "p", NewAgent { name: "root".into(), let_me_run: true, ..NewAgent::default() })
        .await
        .unwrap();
    let back = world.agent("root").await;
    assert_eq!((back.suspended, back.runners), (true, 2));
}

#[tokio::test]
async fn the_overview_has_the_riskiest_first_and_only_what_the_caller_may_see() {
    let world = World::new().await;
    world
        .create(
            "a",
            "agents: {mild: , risky: {beeuni_permissions: [project.delete]}, off: {enabled: false, \
        beeuni_permissions: all}}",
        )
        .await
        .unwrap();
    let names = async |caller: &Caller, cursor| {
        let page = world.list_all_agents(caller, &ListQuery { limit: Some(3), cursor, q: None }).await.unwrap();
        (page.items.into_iter().map(|item| item.agent.name).collect::<Vec<_>>(), page.next)
    };
    let (first, next) = names(&world.owner, None).await;
    assert_eq!(
        (first, names(&world.owner, next).await.0),
        (strings(&["root", "risky", "writer"]), strings(&["mild", "off"]))
    );
    assert_eq!(names(&world.member, None).await.0, ["root", "writer"]);
}

#[tokio::test]
async fn the_list_has_just_the_sessions_that_can_be_opened() {
    let world = World::new().await;
    let admin = world.person("admin", AccountRole::Admin).await;
    world.give(&admin.who(), "member").await;
    let mut ids = Vec::new();
    for person in [&world.member, &world.manager, &admin] {
        world.let_run(&person.who(), "writer").await;
        for visibility in [api::Visibility::Private, api::Visibility::Shared] {
            let new = api::NewSession { agent: "writer".into(), visibility: Some(visibility), ..Default::default() };
            ids.push(world.start_session(person, "p", &new).await.unwrap().session.id);
        }
    }
    // The member's private session now lives by the right of someone who is then no admin any more.
    world.switch_session(&admin, "p", &ids[0], "writer").await.unwrap();
    let demote = api::PersonPatch { role: Some(AccountRole::Member), ..Default::default() };
    world.update_person(&world.owner, &admin.email, &demote, Mode::Save).await.unwrap();

    for (person, count) in [(&world.owner, 6), (&world.manager, 4), (&world.member, 4), (&admin, 5)] {
        let listed = world.list_sessions(person, "p", None, &Default::default()).await.unwrap().items;
        assert_eq!(listed.len(), count, "{}", person.email);
        for id in &ids {
            assert_eq!(
                world.get_session(person, "p", id).await.is_ok(),
                listed.iter().any(|session| session.id == *id)
            );
        }
    }
}
