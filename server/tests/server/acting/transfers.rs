//! A call, clone or push is cut once its right is gone. The promise is two seconds; a busy test machine gets more.

use super::*;
use tokio::io::AsyncReadExt;

const PATIENCE: u64 = 8;

/// Without a limit on silence that could end a call first.
fn patient() -> Serving {
    Serving { upstream_timeout: Duration::from_secs(60), ..serving() }
}

async fn is_closed(socket: &mut TcpStream) -> bool {
    let drain = async { while socket.read(&mut [0; 64 << 10]).await.is_ok_and(|length| length > 0) {} };
    tokio::time::timeout(Duration::from_secs(PATIENCE), drain).await.is_ok()
}

/// How many run in the project's repository.
async fn processes(live: &Live) -> usize {
    let folder = live.app.store.repository_folder("p").await.unwrap().canonicalize().unwrap();
    let all = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    all.filter(|process| std::fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd == folder)).count()
}

/// A push to the branch `x`, which stalls in its pack.
async fn begin_push(session: &Caller, tip: &str) -> TcpStream {
    let command = format!("{:040} {tip} refs/heads/x\n", 0);
    let mut push = session.begins("POST /git/p.git/git-receive-pack", "content-length: 9999\r\n").await;
    push.write_all(format!("{:04x}{command}0000PACK", command.len() + 4).as_bytes()).await.unwrap();
    push
}

#[tokio::test]
async fn a_streamed_answer_is_cut_by_any_change_that_no_longer_allows_it_on_any_replica() {
    live_with(patient(), async |live| {
        let upstream = upstream::start().await;
        let replica = live.replica().await;
        for (route, body) in [
            ("PUT P/agents/writer/suspension", NOTHING),
            ("PATCH P/agents/writer", json!({ "connectors": "none" })),
            ("PUT P/connectors/api", json!({ "url": format!("{}/other", upstream.url) })),
            ("DELETE P/connectors/api", NOTHING),
            ("DELETE P/agents/writer/runners/user:member@example.com", NOTHING),
        ] {
            live.owner.ok("DELETE P/agents/writer/suspension", NOTHING).await;
            live.owner.ok("PATCH P/agents/writer", json!({ "connectors": ["api"] })).await;
            live.owner.ok("PUT P/connectors/api", json!({ "url": upstream.url })).await;
            let session = live.member.starts("writer").await.at(&replica);
            let mut response = session.request("GET P/connectors/api/call/dripping").send().await.unwrap();
            for _ in 0..8 {
                assert!(response.chunk().await.unwrap().is_some());
            }
            live.owner.ok(route, body).await;
            let rest = tokio::time::timeout(Duration::from_secs(PATIENCE), response.bytes()).await;
            assert!(rest.expect(route).is_err(), "an answer that was cut must not look whole");
        }
        let cuts = async || {
            each(&live.events("connector.use").await, "outcome").iter().filter(|outcome| *outcome == "denied").count()
        };
        assert!(within(PATIENCE, async || cuts().await == 5).await);
    })
    .await;
}

#[tokio::test]
async fn a_body_that_is_sent_after_a_suspension_never_reaches_the_upstream() {
    live_with(patient(), async |live| {
        let upstream = TcpListener::bind("127.0.0.1:0").await.unwrap();
        live.owner
            .ok("PUT P/connectors/api", json!({ "url": format!("http://{}", upstream.local_addr().unwrap()) }))
            .await;
        let session = live.member.starts("writer").await;
        let mut call = session.begins("POST P/connectors/api/call/x", "content-length: 9\r\n").await;
        call.write_all(b"early").await.unwrap();
        let (mut reached, _) = upstream.accept().await.unwrap();
        live.owner.ok("PUT P/agents/writer/suspension", NOTHING).await;

        let mut status = [0; 12];
        call.read_exact(&mut status).await.unwrap();
        assert_eq!(&status, b"HTTP/1.1 401");
        _ = call.write_all(b"late").await;
        let mut received = String::new();
        reached.read_to_string(&mut received).await.unwrap();
        assert!(!received.contains("late"), "{received}");
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_stalled_clone_and_a_stalled_push_lose_their_git_processes() {
    live(async |live| {
        let checkout = live.owner.clones().await;
        let mut noise = vec![0u8; 24 << 20];
        rand::fill(&mut noise[..]);
        checkout.commit("noise", noise).await;
        assert_eq!(checkout.push("HEAD:refs/heads/large").await, "ok");
        let tip = checkout.ok("rev-parse HEAD").await;

        let session = live.member.starts("root").await;
        let want = format!("0032want {tip}\n00000009done\n");
        let mut clone =
            session.begins("POST /git/p.git/git-upload-pack", &format!("content-length: {}\r\n", want.len())).await;
        clone.write_all(want.as_bytes()).await.unwrap();
        let mut push = begin_push(&session, &tip).await;
        assert!(
            cfg!(not(target_os = "linux")) || within(PATIENCE, async || processes(live).await == 3).await,
            "{}",
            processes(live).await
        );

        live.owner.ok("PUT P/agents/root/suspension", NOTHING).await;
        assert!(within(PATIENCE, async || processes(live).await == 0).await);
        assert!(is_closed(&mut clone).await && is_closed(&mut push).await);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_push_is_cut_once_the_right_to_its_ref_is_gone() {
    live(async |live| {
        let _push = begin_push(&live.member.starts("root").await, &"1".repeat(40)).await;
        assert!(cfg!(not(target_os = "linux")) || within(PATIENCE, async || processes(live).await == 1).await);

        live.owner.ok("PATCH P/agents/root", json!({ "permissions": ["project.gitops.push"] })).await;
        assert!(within(PATIENCE, async || processes(live).await == 0).await);
        let refused = async || each(&live.events("git.push").await, "code") == ["agent_scope_insufficient"];
        assert!(within(PATIENCE, refused).await);
    })
    .await;
}
