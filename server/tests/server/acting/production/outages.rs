//! Two servers on one store, and a store that fails for a while.

use super::*;
use std::sync::Arc;

/// What an agent and a writer are answered.
async fn statuses(owner: &Caller, agent: &Caller) -> [u16; 4] {
    let question = json!({
        "subject": { "type": "agent", "id": "p/writer" },
        "action": { "name": "project.read" },
        "resource": { "type": "project", "id": "p" },
    });
    let replies = tokio::join!(
        agent.call(FILE, NOTHING),
        agent.call("GET /v1/session/environment", NOTHING),
        owner.call("POST /access/v1/evaluation", question),
        owner.call("PATCH P/agents/editor", json!({ "secrets": [format!("K{}", rand::random::<u32>())] })),
    );
    <[Reply; 4]>::from(replies).map(|reply| reply.status)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn each_revocation_on_one_server_is_seen_by_the_next_request_on_another_under_load() {
    live(async |live| {
        let servers = [Place::of(live).serve(&[]).await, Place::of(live).serve(&[]).await];
        let owner = live.owner.at(&servers[0].url);
        let agent = live.member.starts("writer").await.at(&servers[1].url);
        owner.ok("POST /v1/roles", json!({ "key": "empty", "name": "Empty", "permissions": [] })).await;
        let mut load = tokio::task::JoinSet::new();
        for server in servers.iter().cycle().take(6) {
            let other = live.member.starts("root").await.at(&server.url);
            load.spawn(async move {
                loop {
                    other.ok(FILE, NOTHING).await;
                }
            });
        }
        let kinds = [
            (
                FILE,
                ("PUT P/agents/writer/ceiling", json!({ "role": "empty" })),
                ("DELETE P/agents/writer/ceiling", NOTHING),
            ),
            (
                "GET P/apps/wiki/gate",
                ("PUT P/apps/wiki/blocks/writer", NOTHING),
                ("DELETE P/apps/wiki/blocks/writer", NOTHING),
            ),
            (
                FILE,
                ("PATCH P/agents/writer", json!({ "permissions": [] })),
                ("PATCH P/agents/writer", json!({ "permissions": "all" })),
            ),
        ];
        for (probe, revoke, grant) in kinds.iter().cycle().take(25 * scale()).cloned() {
            for ((route, body), status) in [(revoke, 403), (grant, 200)] {
                owner.ok(route, body).await;
                assert_eq!(agent.call(probe, NOTHING).await.status, status, "after {route}");
            }
        }
        assert!(load.try_join_next().is_none(), "a request of the load failed");
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn while_postgres_is_out_of_reach_nothing_is_allowed_and_afterwards_all_is_well() {
    live(async |live| {
        let mut place = Place::of(live);
        let Some(mut url) = place.database_url.as_deref().map(|url| url::Url::parse(url).unwrap()) else { return };
        // Other tests share the server, so this cuts only the way to it.
        let postgres = url.socket_addrs(|| None).unwrap()[0];
        let relay = Arc::new(TcpListener::bind("127.0.0.1:0").await.unwrap());
        url.set_port(Some(relay.local_addr().unwrap().port())).unwrap();
        place.database_url = Some(url.into());
        let relaying = |is_up: bool| {
            let relay = relay.clone();
            tokio::spawn(async move {
                let mut connections = tokio::task::JoinSet::new();
                loop {
                    let (mut near, _) = relay.accept().await.unwrap();
                    if is_up {
                        let mut far = tokio::net::TcpStream::connect(postgres).await.unwrap();
                        connections.spawn(async move { tokio::io::copy_bidirectional(&mut near, &mut far).await });
                    }
                }
            })
        };
        let mut way = relaying(true);
        let server = place.serve(&[]).await;
        let owner = live.owner.at(&server.url);
        let agent = live.member.starts("writer").await.at(&server.url);
        for (is_up, status) in [(false, 503), (true, 200)] {
            way.abort();
            _ = way.await;
            way = relaying(is_up);
            tokio::time::sleep(Duration::from_millis(300)).await;
            assert_eq!(statuses(&owner, &agent).await, [status; 4]);
            assert_eq!(owner.call("GET /healthz", NOTHING).await.status, status);
        }
    })
    .await;
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn while_nothing_can_be_written_nothing_is_allowed_and_afterwards_all_is_well() {
    use rustix::process::{Resource, Rlimit, prlimit};
    live(async |live| {
        let place = Place::of(live);
        let checkout = live.owner.clones().await;
        let server = place.serve(&[]).await;
        let owner = live.owner.at(&server.url);
        let agent = live.member.starts("writer").await.at(&server.url);
        checkout.commit("a", "a").await;
        let push = format!("push {} HEAD:refs/heads/a", owner.remote("p"));
        let limit_files =
            |current| prlimit(Some(server.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap();

        limit_files(Some(0));
        // PostgreSQL has a disk of its own.
        let audited = if place.database_url.is_some() { 200 } else { 503 };
        assert_eq!(statuses(&owner, &agent).await, [audited, audited, audited, 503]);
        says(&checkout.git(&push).await.1, &["unavailable"]);

        limit_files(None);
        assert_eq!(statuses(&owner, &agent).await, [200; 4]);
        checkout.ok(&push).await;
        expect_git_and_log_to_agree(live, &owner).await;
    })
    .await;
}
