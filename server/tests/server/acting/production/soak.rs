use super::*;
use std::time::Instant;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn mixed_load_with_dropped_connections_leaves_no_request_hanging_and_memory_flat() {
    live(async |live| {
        let server = Place::of(live).serve(&[]).await;
        let (name, cookie) = live.app.cookie_of("owner").await.0.unwrap();
        let owner = live.owner.at(&server.url);
        let began = Instant::now();
        let length = Duration::from_secs(3 * scale() as u64);
        let answered = AtomicUsize::new(0);
        let tip = live.served("rev-parse main").await;
        let question = json!({
            "subject": { "type": "agent", "id": "p/writer" },
            "action": { "name": "project.delete" },
            "resource": { "type": "project", "id": "p" },
        });
        let work = async |seed: u64| {
            let mut random = StdRng::seed_from_u64(seed);
            while began.elapsed() < length {
                let agent = owner.starts("writer").await;
                for _ in 0..200 {
                    let request = match random.random_range(0..40) {
                        0 => owner
                            .request("PATCH P/agents/editor")
                            .json(&json!({ "secrets": [format!("K{}", random.random::<u16>())] })),
                        1 => owner.request("PUT P/agents/root/ceiling").json(&json!({
                            "role": if random.random() { "member" } else { "manager" },
                        })),
                        2 => owner
                            .request("POST /git/p.git/git-upload-pack")
                            .body(format!("0032want {tip}\n00000009done\n")),
                        3 => owner
                            .request("POST /git/p.git/git-receive-pack")
                            .body(format!("0063{:040} {tip} refs/heads/x\n0000PACK", 0)),
                        4..8 => {
                            owner.request("GET /projects/p/customize/agents/writer/permissions").header(name, &cookie)
                        }
                        8 => owner.request("GET /v1/audit?outcome=denied"),
                        9..16 => agent.request(FILE),
                        16..20 => agent.request("GET P/secrets"),
                        20..26 => agent.request("GET P/apps/wiki/gate"),
                        _ => owner.request("POST /access/v1/evaluation").json(&question),
                    };
                    if random.random_ratio(1, 8) {
                        _ = request.timeout(Duration::from_micros(random.random_range(0..3_000))).send().await;
                        let cut = format!(
                            "PUT /v1/projects/p/manifest HTTP/1.1\r\nauthorization: Bearer {}\r\n\
                            content-type: application/json\r\ncontent-length: 999\r\n\r\n{{",
                            owner.token
                        );
                        server
                            .connect()
                            .await
                            .write_all(&cut.as_bytes()[..random.random_range(0..=cut.len())])
                            .await
                            .unwrap();
                    } else {
                        let reply = send(request.timeout(Duration::from_secs(60))).await;
                        assert!(matches!(reply.status, 200 | 403), "{}", reply.text);
                        answered.fetch_add(1, Ordering::Relaxed);
                    }
                    if began.elapsed() > length {
                        break;
                    }
                }
                owner.ok(&format!("DELETE P/sessions/{}", agent.id), NOTHING).await;
            }
        };
        let watch = async {
            let mut samples = Vec::new();
            for _ in 0..10 {
                tokio::time::sleep(length / 10).await;
                samples.push(server.memory("RssAnon"));
            }
            samples
        };
        let (_, samples) = tokio::join!(futures_util::future::join_all((0..8).map(work)), watch);
        println!("{answered:?} answers; memory in kB: {samples:?}");
        assert!(samples[9] <= samples[..5].iter().max().unwrap() + 40_000, "{samples:?}");
        assert_eq!((server.log().as_str(), live.served("fsck --strict --no-dangling").await.as_str()), ("", ""));
    })
    .await;
}
