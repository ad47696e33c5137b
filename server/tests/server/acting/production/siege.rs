//! One agent and one stranger misbehave in every way at once, under a cap on memory and on open files.

use super::super::checkout::Checkout;
use super::super::limits::{aliased, triggers};
use super::*;
use futures_util::future::{join_all, pending};
use std::time::Instant;

const MEGABYTE: usize = 1 << 20;

/// Sends all but the last byte of each body, and then nothing.
async fn leave_unfinished(caller: &Caller, route: &str, connections: usize, length: usize) {
    let post = async |_| {
        let headers = format!("content-type: application/json\r\ncontent-length: {length}\r\n");
        let mut socket = caller.begins(route, &headers).await;
        _ = tokio::io::copy(&mut tokio::io::repeat(b' ').take(length as u64 - 1), &mut socket).await;
        pending::<()>().await;
    };
    join_all((0..connections).map(post)).await;
}

/// Asks, and reads nothing.
async fn leave_unread(caller: &Caller, route: &str, connections: usize) {
    let mut sockets = Vec::new();
    for _ in 0..connections {
        sockets.push(caller.begins(route, "").await);
    }
    pending::<()>().await;
}

async fn repeat(caller: &Caller, route: &str, body: Value, at_once: usize) {
    let again = async |_| loop {
        caller.tries(route, body.clone()).await;
        tokio::time::sleep(Duration::from_millis(20)).await;
    };
    join_all((0..at_once).map(again)).await;
}

/// Ten folders of 7 MB, one within the other.
async fn commit_large_folders(checkout: &Checkout) -> String {
    let blob = checkout.ok("rev-parse HEAD:beeuni.yaml").await;
    let files: String = (0..30_000).map(|index| format!("100644 blob {blob}\tf{index:0200}\n")).collect();
    let mut folder = String::new();
    for _ in 0..10 {
        folder = format!("040000 tree {}\td\n", checkout.fed("mktree", format!("{files}{folder}")).await);
    }
    checkout.ok(&format!("commit-tree -p HEAD -m Deep {}", checkout.fed("mktree", folder).await)).await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn another_projects_decisions_and_pages_go_on_and_memory_stays_bounded() {
    beeuni::http::connection_capacity();
    live(async |live| {
        let upstream = upstream::start().await;
        live.owner.ok("PUT P/connectors/api", json!({ "url": upstream.url })).await;
        live.owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q", "manifest": MANIFEST })).await;
        let checkout = live.owner.clones().await;
        assert_eq!(checkout.push(&format!("{}:refs/heads/many", checkout.commit_many_files(30).await)).await, "ok");
        assert_eq!(checkout.push(&format!("{}:refs/heads/deep", commit_large_folders(&checkout).await)).await, "ok");
        live.owner.ok("POST P/change-requests", json!({ "title": "Many", "head": "many" })).await;
        assert_eq!(
            send(live.owner.request("PUT P/files/large?branch=large").body(vec![0; 15 * MEGABYTE])).await.status,
            200
        );
        let timed = triggers(3_000, "0 0 30 2 *") + &triggers(3_000, "* * * * * *").replace("slug: t", "slug: s");
        assert_eq!(live.owner.edits(|text| text.to_owned() + &timed).await, "ok");
        let base = live.owner.get("P/manifest").await["commit"].take();

        let place = Place::of(live);
        let caps = if cfg!(target_os = "linux") { "ulimit -n 1024 && ulimit -d 3000000" } else { "ulimit -n 1024" };
        let server =
            place.serve_with_default_rate(place.command_after(caps, &["serve", "--allow-upstream", "127.0.0.1"])).await;
        let stranger = live.server.at(&server.url);
        let owner = live.owner.at(&server.url);
        let agent = owner.starts("root").await;
        let prompts = format!("POST P/sessions/{}/prompts", agent.id);
        let misbehaving = async {
            tokio::join!(
                leave_unfinished(&stranger, "POST /fn/x", 128, 16 * MEGABYTE),
                leave_unfinished(&stranger, "POST /fn/x", 128, MEGABYTE),
                leave_unfinished(&stranger, "POST /login", 1_030, 1),
                repeat(&stranger, "GET P", NOTHING, 4),
                leave_unfinished(&agent, "PUT P/manifest", 16, 16 * MEGABYTE),
                leave_unread(&agent, "GET P/connectors/api/call/endless", 24),
                leave_unread(&agent, "GET P/files/large?branch=large", 40),
                repeat(&agent, "GET P/files?branch=many&limit=1", NOTHING, 2),
                repeat(&agent, "GET P/files/d/d/d/d/d/d/d/d/d/d/f00000?branch=deep", NOTHING, 12),
                repeat(&agent, "GET P/triggers?limit=1000", NOTHING, 4),
                repeat(&agent, "GET P/change-requests/1", NOTHING, 2),
                repeat(&agent, "POST P/sessions", json!({ "agent": "root" }), 4),
                repeat(&agent, &prompts, json!({ "text": "x".repeat(60_000) }), 4),
                repeat(
                    &agent,
                    "PUT P/manifest",
                    json!({
                        "text": aliased(450, 1_000),
                        "base": base,
                        "dry_run": true,
                    }),
                    2
                ),
            )
        };

        let (name, cookie) = live.app.cookie_of("owner").await.0.unwrap();
        let question = json!({
            "subject": { "type": "agent", "id": "q/root" }, "action": { "name": "project.delete" },
            "resource": { "type": "project", "id": "q" },
        });
        let working = async {
            let began = Instant::now();
            let mut waits = Vec::new();
            while began.elapsed() < Duration::from_secs(15 * scale() as u64) {
                let decision = owner.request("POST /access/v1/evaluation").json(&question);
                let page =
                    stranger.request("GET /projects/q/customize/agents/writer/permissions").header(name, &cookie);
                for request in [decision, page] {
                    let asked = Instant::now();
                    let reply = send(request.header("connection", "close").timeout(Duration::from_secs(20))).await;
                    assert_eq!(reply.status, 200, "{}", reply.text);
                    waits.push(asked.elapsed());
                }
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            owner.starts("writer").await;
            waits
        };
        let mut waits = tokio::select! {
            waits = working => waits,
            _ = misbehaving => unreachable!(),
        };
        waits.sort();
        let peak = server.memory("VmHWM");
        println!(
            "{} answers; median {:?}, slowest {:?}; peak memory {peak} kB",
            waits.len(),
            waits[waits.len() / 2],
            waits.last()
        );
        assert!(peak < 500_000, "{peak} kB");
    })
    .await;
}
