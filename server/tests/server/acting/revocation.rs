use super::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

/// Keeps `probe` coming at this server and at a replica, and revokes meanwhile.
async fn expect_cut_off(live: &Live, caller: &Caller, probe: &'static str, route: &str, body: Value) {
    let callers = [caller.clone(), caller.at(&live.replica().await)];
    let is_revoked = Arc::new(AtomicBool::new(false));
    let admitted = Arc::new(AtomicUsize::new(0));
    for caller in &callers {
        caller.ok(probe, NOTHING).await;
    }
    let mut traffic = tokio::task::JoinSet::new();
    for caller in [callers.clone(), callers.clone()].concat() {
        let is_revoked = is_revoked.clone();
        let admitted = admitted.clone();
        traffic.spawn(async move {
            loop {
                let was_revoked = is_revoked.load(SeqCst);
                let status = caller.call(probe, NOTHING).await.status;
                if was_revoked {
                    return status;
                }
                admitted.fetch_add(1, SeqCst);
            }
        });
    }
    while admitted.load(SeqCst) < 12 {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    live.owner.ok(route, body).await;
    is_revoked.store(true, SeqCst);
    let mut statuses = vec![callers[1].call(probe, NOTHING).await.status];
    statuses.extend(traffic.join_all().await);
    assert!(statuses.iter().all(|status| matches!(status, 401 | 403 | 404)), "after {route}: {statuses:?}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_first_request_after_a_revocation_is_refused_on_every_replica() {
    const FILE: &str = "GET P/files/beeuni.yaml";
    const GATE: &str = "GET P/apps/wiki/gate";
    let role = |key: &str, permissions: &[&str]| json!({ "key": key, "name": key, "permissions": permissions });
    for (probe, route, body) in [
        (FILE, "PATCH P/agents/writer", json!({ "permissions": [] })),
        (FILE, "DELETE P/agents/root", NOTHING),
        (FILE, "PUT P/agents/writer/ceiling", json!({ "role": "empty" })),
        (FILE, "PUT /v1/roles/cap", role("cap", &[])),
        (FILE, "DELETE P/members/user:member@example.com", NOTHING),
        (FILE, "DELETE P/agents/writer/runners/user:member@example.com", NOTHING),
        (FILE, "PUT P/agents/writer/suspension", NOTHING),
        (FILE, "PATCH /v1/users/member@example.com", json!({ "active": false })),
        (GATE, "PUT P/apps/wiki/blocks/writer", NOTHING),
        (GATE, "PUT P/apps/wiki/access", json!({ "mode": "password", "password": "hidden-password" })),
        (GATE, "PATCH P", json!({ "features": { "apps": false } })),
    ] {
        live(async |live| {
            live.owner.ok("POST /v1/roles", role("empty", &[])).await;
            live.owner.ok("POST /v1/roles", role("cap", &["project.file.read", "project.app.read"])).await;
            live.owner.ok("PUT P/agents/writer/ceiling", json!({ "role": "cap" })).await;
            let session = live.member.starts(if route.ends_with("root") { "root" } else { "writer" }).await;
            expect_cut_off(live, &session, probe, route, body).await;
        })
        .await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_revoked_token_stops_at_once_and_so_do_the_sessions_of_a_project_token() {
    live(async |live| {
        let personal = live.member.makes("POST /v1/tokens", json!({ "name": "laptop" })).await;
        expect_cut_off(live, &personal, "GET P", &format!("DELETE /v1/tokens/{}", personal.id), NOTHING).await;
        let token = live.project_token().await;
        let session = token.starts("writer").await;
        expect_cut_off(live, &session, "GET P/files", &format!("DELETE P/tokens/{}", token.id), NOTHING).await;
        assert_eq!(token.call("GET /v1/whoami", NOTHING).await.status, 401);
    })
    .await;
}
