//! Each limit, by itself. `production::siege` has them all at once.

use super::checkout::says;
use super::*;
use jiff::SignedDuration;

/// `agents` agents that share one list of `names` secrets.
pub fn aliased(agents: usize, names: usize) -> String {
    let list = Vec::from_iter((0..names).map(|index| format!("S{index}"))).join(",");
    let agents: String = (0..agents).map(|index| format!("  a{index}: *x\n")).collect();
    format!("x: &x {{beeuni_permissions: [project.delete], secrets: [{list}]}}\nagents:\n{agents}")
}

pub fn triggers(count: usize, cron: &str) -> String {
    (0..count).map(|index| format!("  - {{slug: t{index}, type: cron, cron: '{cron}', prompt: Go.}}\n")).collect()
}

fn length(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

#[tokio::test]
async fn a_session_and_its_children_share_one_rate_which_connector_calls_count_in() {
    live_with(Serving { session_rate: 5.try_into().unwrap(), ..serving() }, async |live| {
        let upstream = upstream::start().await;
        live.owner.ok("PUT P/connectors/api", json!({ "url": upstream.url })).await;
        let parent = live.member.starts("writer").await;
        let family = [parent.starts("writer").await, parent.starts("writer").await, parent];
        let began = std::time::Instant::now();
        for session in family.iter().cycle().take(60) {
            session.call("GET P/connectors/api/call/x", NOTHING).await;
        }
        let allowed = 5.0 * (1.0 + began.elapsed().as_secs_f64());
        assert!(upstream.received.lock().unwrap().len() as f64 <= allowed);
        live.member.starts("writer").await.ok("GET P/connectors/api/call/x", NOTHING).await;
    })
    .await;
}

#[tokio::test]
async fn an_agent_has_only_so_many_requests_under_way() {
    let serving =
        Serving { agent_requests: 3.try_into().unwrap(), upstream_timeout: Duration::from_secs(60), ..serving() };
    live_with(serving, async |live| {
        live.owner.ok("PUT P/connectors/api", json!({ "url": upstream::start().await.url })).await;
        let child = live.member.starts("writer").await.starts("root").await;
        let mut calls = Vec::new();
        for _ in 0..3 {
            let session = live.member.starts("writer").await;
            calls.push(session.request("GET P/connectors/api/call/dripping").send().await.unwrap());
        }
        let session = live.member.starts("writer").await;
        assert_eq!(session.verdict("GET P", NOTHING).await, "too_many_tries");
        assert_eq!(child.verdict("GET P", NOTHING).await, "too_many_tries", "a child counts for its parent");
        live.member.starts("root").await.get("P").await;
        calls.pop();
        assert!(within(5, async || session.verdict("GET P", NOTHING).await == "ok").await);
    })
    .await;
}

#[tokio::test]
async fn a_session_stores_prompts_only_so_fast_and_a_page_of_them_is_short() {
    live_with(Serving { session_rate: 200.try_into().unwrap(), ..serving() }, async |live| {
        let session = live.member.starts("writer").await;
        let path = format!("P/sessions/{}/prompts", session.id);
        let prompt = json!({ "text": "x".repeat(99_000) });
        let mut stored = 0;
        while session.verdict(&format!("POST {path}"), prompt.clone()).await == "ok" {
            stored += 1;
            assert!(stored < 250);
        }
        assert!(stored > 150);
        live.member.ok(&format!("POST {path}"), prompt).await;
        let page = live.member.get(&format!("{path}?limit=1000")).await;
        assert!(length(&page["items"]) == 10 && page["next"].is_string());
    })
    .await;
}

#[tokio::test]
async fn no_agent_can_keep_a_person_from_starting_a_session() {
    live(async |live| {
        let parent = live.member.starts("writer").await;
        let token = live.project_token().await;
        let copies = |first: usize, last: usize, parent_id: &str| {
            format!(
                "WITH RECURSIVE copies (n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM copies WHERE n < {last})
                 INSERT INTO sessions (id, public_id, project_id, agent, digest, private, initiator, started_by,
                     sponsor_id,
                     parent_id, holds_personal, created_at, expires_at)
                 SELECT n, '', project_id, agent, 'copy ' || n, 0, initiator, started_by, sponsor_id, {parent_id},
                     0,
                     created_at, expires_at FROM copies, sessions WHERE public_id = '{}'",
                parent.id
            )
        };
        let start = async |caller: &Caller, url: &str| {
            caller.at(url).verdict("POST P/sessions", json!({ "agent": "writer" })).await
        };
        live.app.store.tamper(&copies(1, 498, "id")).await;
        let url = live.replica().await;
        assert_eq!([start(&parent, &url).await, start(&parent, &url).await], ["ok", "too_many_tries"]);

        live.app.store.tamper(&copies(501, 9_000, "NULL")).await;
        let url = live.replica().await;
        let verdicts = [start(&token, &url).await, start(&live.member, &url).await, start(&live.owner, &url).await];
        assert_eq!(verdicts, ["too_many_tries", "too_many_tries", "ok"]);
    })
    .await;
}

#[tokio::test]
async fn the_clock_does_bounded_work_and_none_for_a_suspended_agent() {
    live(async |live| {
        let many = |text: &str| {
            text.split("triggers:").next().unwrap().to_owned() + "triggers:\n" + &triggers(150, "* * * * * *")
        };
        assert_eq!(live.owner.edits(many).await, "ok");
        let seconds = std::cell::Cell::new(0);
        // Answers how many events that made.
        let ticks = async |count: usize| {
            let newest = async || live.owner.get("/v1/audit?limit=1").await["items"][0]["id"].as_i64().unwrap();
            let before = newest().await;
            for _ in 0..count {
                TestStore::tick(
                    &live.app.store,
                    jiff::Timestamp::now() + SignedDuration::from_secs(seconds.replace(seconds.get() + 2)),
                )
                .await;
            }
            newest().await - before
        };
        assert_eq!(ticks(1).await, 100);
        assert!(ticks(25).await <= 2_200);
        assert_eq!(ticks(2).await, 0);
        let listed = live.owner.get("P/triggers?limit=1000").await["items"].take();
        assert!(
            listed
                .as_array()
                .unwrap()
                .iter()
                .all(|trigger| trigger["queued"].as_u64() > Some(0) && trigger["problem"].is_string())
        );

        live.owner.ok("PUT P/agents/writer/suspension", NOTHING).await;
        assert_eq!((ticks(2).await, ticks(3).await), (150, 0));
    })
    .await;
}

#[tokio::test]
async fn the_clock_stores_long_prompts_one_at_a_time() {
    live(async |live| {
        let long = triggers(20, "0 0 1 1 *").replace("Go.", &"x".repeat(99_000));
        assert_eq!(live.owner.edits(|text| text.to_owned() + &long).await, "ok");
        TestStore::tick(&live.app.store, jiff::Timestamp::now()).await;
        TestStore::tick(&live.app.store, jiff::Timestamp::now() + SignedDuration::from_hours(24 * 400)).await;
        assert_eq!(length(&live.events("trigger.queue").await), 2, "`daily`, and one of the long ones");
        assert!(length(&live.owner.get("P/triggers?limit=1000").await["items"]) < 20);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_small_delta_counts_as_what_it_takes_to_store() {
    live_with(Serving { max_repository_bytes: 4 << 20, ..serving() }, async |live| {
        let checkout = live.owner.clones().await;
        let noise: String = (0..3 << 20).map(|_| rand::random_range('0'..='z')).collect();
        checkout.commit("noise", &noise).await;
        assert_eq!(checkout.push("HEAD:noise").await, "ok");
        checkout.commit("noise", &noise[10..]).await;
        says(&checkout.push("HEAD:noise").await, &["too_large", "--max-repository"]);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn strangers_who_stall_cost_nobody_else_a_download_or_a_webhook() {
    beeuni::http::connection_capacity();
    live(async |live| {
        send(live.owner.request("PUT P/files/large?branch=large").body(vec![0; 15 << 20])).await;
        let download = live.owner.request("GET P/files/large?branch=large").send().await.unwrap();
        let mut stalled = Vec::new();
        for length in [vec![100_000; 1_000], vec![1 << 20; 20]].concat() {
            stalled.push(live.server.begins("POST /fn/x", &format!("content-length: {length}\r\n")).await);
        }
        let webhook = live.server.request("POST P/triggers/hook/webhook").body("x".repeat(99_000));
        assert_eq!(send(webhook).await.status, 401);
        assert_eq!(download.bytes().await.unwrap().len(), 15 << 20);
    })
    .await;
}

#[tokio::test]
async fn a_change_with_many_aliases_has_a_short_answer_and_a_short_event_or_is_refused() {
    live(async |live| {
        let base = live.owner.get("P/manifest").await["commit"].take();
        let tried = async |text: String| {
            live.member.call("PUT P/manifest", json!({ "text": text, "base": base, "dry_run": true })).await
        };
        let reply = tried(aliased(1_200, 200)).await;
        assert!(reply.text.len() < 1 << 20, "{}", reply.text.len());
        let answer = reply.json();
        assert_eq!(length(&answer["access"]) as u64 + answer["more_agents"].as_u64().unwrap(), 1_203);
        for change in answer["access"].as_array().unwrap().iter().filter(|change| change["transition"] == "added") {
            assert!(each(&change["gains"], "name").contains(&"project.delete".into()));
            assert_eq!(length(&change["gains"]) as u64 + change["more_gains"].as_u64().unwrap(), 202);
        }
        says(&tried(aliased(1_000, 1_300)).await.text, &["too_large", "500000 entries"]);
        says(&tried(aliased(50_001, 0)).await.text, &["too_large", "50000 agents"]);

        assert_eq!(live.owner.edits(|_| aliased(100, 1_000)).await, "ok");
        assert!(live.events("manifest.update").await.to_string().len() < 20_000);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_push_that_unpacks_to_far_more_than_it_weighs_is_refused_or_read_a_page_at_a_time() {
    live(async |live| {
        let checkout = live.owner.clones().await;
        let long_paths = checkout.commit_many_files(200).await;
        says(&checkout.push(&format!("{long_paths}:refs/heads/long")).await, &["too_large", "100 MB of paths"]);
        for (megabytes, limit) in [(2, "is at most 1 MB"), (130, "128 MB")] {
            let wordy = checkout.fed("commit-tree -p HEAD HEAD^{tree}", "x".repeat(megabytes << 20)).await;
            says(&checkout.push(&format!("{wordy}:refs/heads/wordy")).await, &["too_large", limit]);
        }

        assert_eq!(checkout.push(&format!("{}:refs/heads/many", checkout.commit_many_files(2).await)).await, "ok");
        let page = live.owner.get("P/files?branch=many&limit=2&cursor=many/98/99/88").await;
        assert_eq!(each(&page["items"], "path"), ["many/98/99/89", "many/99/00/00"]);
        let request = live.owner.ok("POST P/change-requests", json!({ "title": "Many", "head": "many" })).await;
        let review = live.owner.reviews(&request).await;
        assert_eq!(
            (length(&review["files"]), &review["file_count"], &review["obstacle"]),
            (300, &json!(900_000), &NOTHING)
        );
        live.owner.ok("PATCH P/agents/writer", json!({ "apps": "all" })).await;
        says(&live.owner.merges(&request).await.text, &["too_large", "Merge `main` into its branch"]);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_full_repository_stops_agents_first_and_never_a_persons_save() {
    live_with(Serving { max_repository_bytes: 4 << 20, ..serving() }, async |live| {
        let writes = async |caller: &Caller, kilobytes: usize| {
            let mut noise = vec![0u8; kilobytes << 10];
            rand::fill(&mut noise[..]);
            send(caller.request("PUT P/files/noise?branch=noise").body(noise)).await
        };
        let agent = live.member.starts("root").await;
        assert_eq!(writes(&agent, 2_900).await.status, 200);
        says(&writes(&agent, 500).await.text, &["too_large", "Agents may fill it up to 3 MB"]);
        assert_eq!(writes(&live.owner, 1_000).await.status, 200);
        says(&writes(&live.owner, 500).await.text, &["too_large", "--max-repository"]);
        assert_eq!(agent.verdict("PATCH P/agents/writer", json!({ "apps": "none" })).await, "too_large");
        live.owner.ok("PATCH P/agents/root", json!({ "permissions": "none" })).await;
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn many_refs_make_no_large_event() {
    live(async |live| {
        let checkout = live.owner.clones().await;
        checkout
            .fed("update-ref --stdin", (0..300).map(|index| format!("create refs/heads/b{index} HEAD\n")).collect())
            .await;
        assert_eq!(checkout.push("refs/heads/b*:refs/heads/b*").await, "ok");
        live.owner.clones().await;
        let pushes = live.events("git.push").await;
        let moved = pushes.as_array().unwrap().iter().map(|event| event["after"]["refs"].as_object().unwrap().len());
        assert_eq!(Vec::from_iter(moved), [50; 6]);
        let fetch = live.events("git.fetch").await[0]["after"].take();
        assert!(
            fetch["ref_count"] == 301
                && fetch["refs"]["refs/heads/main"].is_string()
                && fetch.to_string().len() < 2_000
        );
    })
    .await;
}

#[tokio::test]
async fn a_large_body_is_read_only_for_someone_who_is_known() {
    live(async |live| {
        let large = "x".repeat(2 << 20);
        let post = async |route: &str| {
            let mut socket = live.server.begins(route, &format!("content-length: {}\r\n", large.len())).await;
            let mut status = [0; 12];
            tokio::io::AsyncReadExt::read_exact(&mut socket, &mut status).await.unwrap();
            String::from_utf8_lossy(&status[9..]).into_owned()
        };
        for (route, status) in [
            ("POST /fn/x", "413"),
            ("POST /login", "413"),
            ("PUT P/manifest", "401"),
            ("POST P/triggers/hook/webhook", "413"),
        ] {
            assert_eq!(post(route).await, status, "{route}");
        }
        let (name, cookie) = live.app.cookie_of("owner").await.0.unwrap();
        let check = live.server.request("POST /fn/manifest/check").header(name, &cookie);
        assert_eq!(send(check.form(&[("project", "p"), ("text", &format!("# {large}"))])).await.text, "[]");
        let crowded = live.server.request("POST /fn/manifest/check").header(name, &cookie).body("a&".repeat(20_000));
        says(&send(crowded).await.text, &["too_large", "10000 fields"]);
    })
    .await;
}
