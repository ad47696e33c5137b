use crate::*;
use api::Outcome;
use serde_json::json;

#[tokio::test]
async fn a_change_records_who_did_it_with_its_before_and_after() {
    let world = World::new().await;
    let base = world.tip().await;
    let saved = world.patch_agent(&world.manager, "p", "root", permissions(&["project.write"])).await.unwrap();
    let event = world.events("manifest.update").await.remove(0);
    assert_eq!(
        (event.actor.as_str(), event.resource.as_str(), event.initiator.as_str(), event.outcome),
        ("user:manager@example.com", "agent:root", "human", Outcome::Allowed)
    );
    assert_eq!((&event.before["commit"], &event.after["commit"]), (&json!(base), &json!(saved.commit)));
    assert_eq!(event.before["agents"]["root"]["declared"]["permissions"], "all");
    assert_eq!(event.after["agents"]["root"]["declared"]["permissions"], json!(["project.write"]));
    assert!(
        world
            .events("token.create")
            .await
            .iter()
            .any(|created| created.resource == format!("token:{}", event.token.as_ref().unwrap()))
    );
}

#[tokio::test]
async fn every_refusal_is_recorded_before_it_is_answered() {
    let world = World::new().await;
    refused(world.patch_agent(&world.member, "p", "root", permissions(&[])).await, Code::ProjectRoleInsufficient);
    refused(world.create_group(&world.member, "a\0b").await, Code::AccountRoleInsufficient);
    refused(world.get_project(&world.outsider, "p").await, Code::NotFound);
    refused(world.get_project(&Caller::with_token("guess"), "p").await, Code::Unauthenticated);

    let denied = world
        .audit_log(&world.owner, None, &AuditQuery { outcome: Some(Outcome::Denied), ..AuditQuery::default() })
        .await
        .unwrap();
    assert_eq!(
        denied
            .items
            .iter()
            .map(|event| format!("{} {} {}", event.actor, event.action, event.code.as_ref().unwrap()))
            .collect::<Vec<_>>(),
        [
            "anonymous authenticate unauthenticated",
            "user:outsider@example.com project.read not_found",
            "user:member@example.com group.create account_role_insufficient",
            "user:member@example.com project.agent.write project_role_insufficient",
        ]
    );
}

#[tokio::test]
async fn what_cannot_be_recorded_does_not_happen() {
    let world = World::new().await;
    let before = world.tip().await;
    world.tamper("ALTER TABLE events RENAME TO elsewhere").await;
    refused(world.patch_agent(&world.manager, "p", "root", permissions(&[])).await, Code::Unavailable);
    refused(world.assign(&world.owner, "p", &cap("root", Some("member"))).await, Code::Unavailable);
    refused(world.get_project(&world.outsider, "p").await, Code::Unavailable);
    assert_eq!(
        (world.agent("root").await.effective.len(), Some(world.git(&["rev-parse", "main"]).await)),
        (33, before)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn anonymous_callers_cannot_fill_the_log_but_people_are_not_limited() {
    let world = World::new().await;
    let mut requests = tokio::task::JoinSet::new();
    for caller in [Caller::ANONYMOUS, Caller::clone(&world.outsider)].into_iter().cycle().take(800) {
        let service = beeuni_service::Service::clone(&world);
        requests.spawn(async move { service.get_project(&caller, "p").await.unwrap_err().code });
    }
    let codes = requests.join_all().await;
    let answered = |code| codes.iter().filter(|answer| **answer == code).count();
    assert_eq!(answered(Code::Unauthenticated), 400);
    assert!((200..300).contains(&world.events("authenticate").await.len()));
    assert_eq!((world.events("project.read").await.len(), answered(Code::NotFound)), (400, 400));
}

#[tokio::test]
async fn the_log_is_filtered_paged_and_closed_to_those_without_the_permission() {
    let world = World::new().await;
    refused(world.audit_log(&world.member, Some("p"), &AuditQuery::default()).await, Code::ProjectRoleInsufficient);
    refused(world.audit_log(&world.manager, None, &AuditQuery::default()).await, Code::AccountRoleInsufficient);

    let mut query =
        AuditQuery { actor: Some("user:Owner@example.com".into()), limit: Some(2), ..AuditQuery::default() };
    let first = world.audit_log(&world.manager, Some("p"), &query).await.unwrap();
    query.cursor = first.next;
    let second = world.audit_log(&world.manager, Some("p"), &query).await.unwrap();
    let actions: Vec<_> = first.items.iter().chain(&second.items).map(|event| event.action.as_str()).collect();
    assert_eq!((actions, second.next), (vec!["member.set", "member.set", "project.create"], None));

    let since =
        AuditQuery { since: Some(first.items[0].time), action: Some("member.set".into()), ..AuditQuery::default() };
    assert_eq!(world.audit_log(&world.owner, None, &since).await.unwrap().items, first.items[..1]);
}

#[tokio::test]
async fn the_index_changes_no_answer() {
    let world = World::new().await;
    let fill = "INSERT INTO events (time, actor, initiator, action, resource, code)
        WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 5000)
        SELECT CAST(n AS BIGINT) * 1000000, 'agent:a' || (n % 7), 'trigger', 'act' || (n / 900),
            'thing' || (n % 1500), CASE WHEN n % 11 = 0 THEN 'not_found' END FROM numbers";
    world.tamper(fill).await;
    let text = |text: &str| Some(text.to_owned());
    let second = |seconds| jiff::Timestamp::from_second(seconds).ok();
    let queries = [
        AuditQuery::default(),
        AuditQuery { actor: text("agent:a3"), outcome: Some(Outcome::Denied), ..AuditQuery::default() },
        AuditQuery { action: text("act2"), outcome: Some(Outcome::Allowed), ..AuditQuery::default() },
        AuditQuery { resource: text("thing1023"), ..AuditQuery::default() },
        AuditQuery { actor: text("owner@example.com"), ..AuditQuery::default() },
        AuditQuery { since: second(1000), until: second(2050), ..AuditQuery::default() },
    ];
    let answers = async || {
        let mut all = Vec::new();
        for (project, query) in queries.iter().map(|query| (None, query)).chain([(Some("p"), &queries[0])]) {
            let mut query = AuditQuery { limit: Some(700), ..query.clone() };
            let mut ids = Vec::new();
            while ids.is_empty() || query.cursor.is_some() {
                let page = world.audit_log(&world.owner, project, &query).await.unwrap();
                assert!(!page.items.is_empty(), "{query:?}");
                ids.extend(page.items.iter().map(|event| event.id));
                query.cursor = page.next;
            }
            all.push(ids);
        }
        all
    };
    let before = answers().await;
    assert_eq!((before[3].len(), before[5].len()), (3, 1050));
    assert_eq!(world.index().await, 4, "whole blocks");
    assert_eq!(answers().await, before);
}

#[tokio::test]
async fn replicas_that_summarize_at_once_count_each_event_once() {
    let world = World::new().await;
    let fill = format!(
        "INSERT INTO events (time, project_id, actor, agent, initiator, action, resource)
        WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 30000)
        SELECT {}, id, 'agent:writer', 'writer', 'trigger', 'project.file.read', 'file:' || n FROM numbers, projects",
        jiff::Timestamp::now().as_microsecond()
    );
    world.tamper(&fill).await;
    let replica = world.replica().await;
    tokio::join!(TestStore::index_on(&world), TestStore::index_on(&replica));
    assert_eq!(world.index().await, 29);
    assert_eq!(
        world.usage(&world.owner, "p", "writer", beeuni_service::Detail::Totals).await.unwrap().grants[0].times,
        30_000
    );
}

#[tokio::test]
async fn retention_removes_whole_old_days_and_their_keys_and_says_so_once() {
    const DAY: i64 = 86_400;
    let world = World::new().await;
    // 100 events on each of the first 35 days of 1970, of which the index covers about 30.
    let fill = "DELETE FROM events; INSERT INTO events (time, actor, initiator, action, resource)
        WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < 3499)
        SELECT CAST(n AS BIGINT) * 864000000, 'agent:a', 'trigger', 'old', 'thing-' || n FROM numbers";
    world.tamper(fill).await;
    world.index().await;
    let mut config = world.config.clone();
    config.serving.as_mut().unwrap().audit_retention = 10.try_into().ok();
    let pruning = beeuni_service::Service::open(&config).await.unwrap();
    let oldest_after = async |service, day: i64| {
        TestStore::prune(service, jiff::Timestamp::from_second(day * DAY + 5).unwrap()).await;
        let mut query = AuditQuery { action: Some("old".into()), limit: Some(1000), ..AuditQuery::default() };
        loop {
            let mut page = world.audit_log(&world.owner, None, &query).await.unwrap();
            if page.next.is_none() {
                return page.items.pop().map(|event| event.resource);
            }
            query.cursor = page.next;
        }
    };
    assert_eq!(oldest_after(&world, 900).await.unwrap(), "thing-0", "by default all is kept");
    for _ in 0..2 {
        assert_eq!(oldest_after(&pruning, 25).await.unwrap(), "thing-1500");
    }
    assert_eq!(world.events("audit.prune").await.len(), 1);
    let stored = world.dump().await;
    assert!(!stored.contains("thing-1499\n") && stored.contains("resource thing-1500\n"));
    assert_eq!(oldest_after(&pruning, 43).await.unwrap(), "thing-3300", "in the tail too");
    assert_eq!(oldest_after(&pruning, 900).await, None);
    assert!(!world.dump().await.contains("thing-"));
}
