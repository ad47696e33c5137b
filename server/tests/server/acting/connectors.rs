use super::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

fn connector(url: &str, value: &str) -> Value {
    json!({ "url": url, "credential": { "header": "X-Key", "value": value } })
}

#[tokio::test]
async fn a_call_carries_the_credential_and_nothing_of_beeunis_and_the_agent_never_sees_it() {
    live(async |live| {
        let upstream = upstream::start().await;
        live.owner.ok("PUT P/connectors/api", connector(&format!("{}/v2", upstream.url), "hidden-credential")).await;
        let session = live.member.starts("writer").await;
        let request = session.request("POST P/connectors/api/call/a%2Fb?q=1").header("cookie", "beeuni=mine");
        let reply = send(request.header("x-key", "forged").header("x-other", &session.token).body("data")).await;
        let received = upstream.received.lock().unwrap().join("\n");
        for wanted in ["POST /v2/a%2Fb?q=1", r#""x-key": "hidden-credential""#, "data"] {
            assert!(received.contains(wanted), "{received}");
        }
        assert!(!received.contains("beeuni") && !received.contains("forged"), "{received}");
        assert_eq!(reply.text, received.replace("hidden-credential", "*****************"));
        assert_eq!(reply.header("set-cookie"), "");

        for caller in [&live.owner, &live.project_token().await, &live.member.starts("editor").await] {
            assert!(matches!(caller.call("GET P/connectors/api/call/x", NOTHING).await.status, 403 | 404));
        }
        for path in ["..%2Fadmin", "%252e%252e/admin"] {
            assert_eq!(session.verdict(&format!("GET P/connectors/api/call/{path}"), NOTHING).await, "bad_input");
        }
        assert_eq!(upstream.received.lock().unwrap().len(), 1);
    })
    .await;
}

#[tokio::test]
async fn a_new_url_drops_the_credential_and_a_personal_connection_takes_the_shared_ones_place() {
    live(async |live| {
        let upstream = upstream::start().await;
        let sent_by = async |session: Caller| {
            session.ok("GET P/connectors/api/call/x", NOTHING).await;
            upstream.received.lock().unwrap().pop().unwrap()
        };
        live.owner.ok("PUT P/connectors/api", connector(&upstream.url, "hidden-shared")).await;
        let own = json!({ "kind": "account", "credential": { "header": "X-Key", "value": "hidden-own" } });
        live.member.ok("PUT P/connections/api", own).await;
        assert!(sent_by(live.member.starts("writer").await).await.contains("hidden-own"));
        assert!(sent_by(live.member.starts_shared("writer").await).await.contains("hidden-shared"));
        assert!(sent_by(live.owner.starts("writer").await).await.contains("hidden-shared"));

        live.owner.ok("PUT P/connectors/api", json!({ "url": format!("{}/moved", upstream.url) })).await;
        assert!(!sent_by(live.owner.starts("writer").await).await.contains(HIDDEN));
        assert!(!sent_by(live.member.starts("writer").await).await.contains(HIDDEN));
    })
    .await;
}

#[tokio::test]
async fn a_bad_upstream_costs_a_bounded_time_and_size() {
    live(async |live| {
        let upstream = upstream::start().await;
        live.owner.ok("PUT P/connectors/api", connector(&upstream.url, "hidden-credential")).await;
        let session = live.member.starts("writer").await;
        let call = |path: &str| session.request(&format!("GET P/connectors/api/call/{path}"));
        let failing = send(call("failing")).await;
        let redirect = send(call("redirect")).await;
        assert_eq!((failing.status, failing.text.as_str(), redirect.status), (500, "its own words", 303));
        assert!(upstream.received.lock().unwrap().is_empty());
        for path in ["hanging", "mute"] {
            let silent = send(call(path)).await;
            assert!(silent.status == 504 && silent.text.contains("`api`"), "{}", silent.text);
        }

        for path in ["stalling", "endless"] {
            let mut response = call(path).send().await.unwrap();
            let mut length = 0;
            while let Ok(chunk) = response.chunk().await {
                length += chunk.expect("an answer that was cut off must not look whole").len();
            }
            assert!((1..=256 << 20).contains(&length), "{path}: {length}");
        }
        assert!(
            String::from_utf8_lossy(&LOG.lock().unwrap())
                .contains("The connector `p/api` answered with more than 256 MB")
        );

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        live.owner.ok("PUT P/connectors/api", connector(&url, "hidden-credential")).await;
        let babble = async {
            let (mut socket, _) = listener.accept().await.unwrap();
            _ = socket.read(&mut [0; 4096]).await;
            socket.write_all(b"not HTTP\r\n\r\n").await.unwrap();
        };
        let (broken, ()) = tokio::join!(send(call("x")), babble);
        assert!(broken.status == 502 && broken.text.contains("`api`"), "{}", broken.text);
    })
    .await;
}

#[tokio::test]
async fn a_call_lasts_while_anything_flows_and_an_event_stream_begins_with_its_headers() {
    live_with(Serving { upstream_timeout: Duration::from_millis(600), ..serving() }, async |live| {
        let upstream = upstream::start().await;
        live.owner.ok("PUT P/connectors/api", connector(&upstream.url, "hidden-credential")).await;
        let session = live.member.starts("writer").await;
        let upload = async {
            let headers = "content-length: 20\r\nx-table: beeuni_events\r\n";
            let mut socket = session.begins("POST P/connectors/api/call/x", headers).await;
            for _ in 0..20 {
                tokio::time::sleep(Duration::from_millis(100)).await;
                socket.write_all(b"u").await.unwrap();
            }
            let mut status = [0; 12];
            socket.read_exact(&mut status).await.unwrap();
            assert_eq!(&status, b"HTTP/1.1 200");
            assert!(upstream.received.lock().unwrap()[0].contains("beeuni_events"));
        };
        let download = async {
            let mut response = session.request("GET P/connectors/api/call/dripping").send().await.unwrap();
            for _ in 0..65 {
                assert!(response.chunk().await.unwrap().is_some());
            }
        };
        tokio::join!(upload, download);

        let mut events = session.request("GET P/connectors/api/call/events").send().await.unwrap();
        assert_eq!(events.status(), 200);
        assert!(events.chunk().await.is_err(), "a silent stream is cut");
    })
    .await;
}

#[tokio::test]
async fn loopback_is_refused_by_default_also_behind_a_name() {
    live_with(Serving::default(), async |live| {
        let upstream = upstream::start().await;
        let session = live.member.starts("writer").await;
        for url in [upstream.url.clone(), upstream.url.replace("127.0.0.1", "localhost")] {
            let mut reply = live.owner.call("PUT P/connectors/api", connector(&url, "hidden-credential")).await;
            if reply.status == 200 {
                reply = session.call("GET P/connectors/api/call/x", NOTHING).await;
            }
            assert!(reply.status >= 400 && reply.text.contains("--allow-upstream"), "{url}: {}", reply.text);
        }
        assert!(upstream.received.lock().unwrap().is_empty());
    })
    .await;
}

#[tokio::test]
async fn a_compressed_answer_is_searched_for_the_credential_or_refused() {
    live(async |live| {
        live.owner.ok("PUT P/connectors/api", connector(&upstream::start().await.url, "hidden-credential")).await;
        let session = live.member.starts("writer").await;
        let plain = session.call("GET P/connectors/api/call/encoded/gzip", NOTHING).await;
        assert_eq!((plain.text.as_str(), plain.header("content-encoding")), ("wrong key \"*****************\"", ""));
        assert_eq!(session.call("HEAD P/connectors/api/call/encoded/gzip", NOTHING).await.status, 200);
        for coding in ["br", "deflate", "gzip,gzip", "gzip+gzip"] {
            let route = format!("GET P/connectors/api/call/encoded/{coding}");
            assert_eq!(session.verdict(&route, NOTHING).await, "upstream_failed");
        }
    })
    .await;
}

#[tokio::test]
async fn an_address_in_an_answer_leads_through_the_connector_or_nowhere() {
    live(async |live| {
        let url = upstream::start().await.url;
        live.owner.ok("PUT P/connectors/api", connector(&format!("{url}/headers"), "hidden-credential")).await;
        let session = live.member.starts("writer").await;
        let answering = async |name: &str, value: &str| {
            send(session.request("GET P/connectors/api/call").query(&[(name, value)])).await
        };
        let through = format!("{}/v1/projects/p/connectors/api/call", TestStore::PUBLIC_URL);

        let pages = format!(
            r#"<{url}/headers/a,b?page=2>; rel="next", <https://other.test/>; rel="up", </headers?page=9>; rel="last""#
        );
        let expected = format!(r#"<{through}/a,b?page=2>; rel="next", <{through}?page=9>; rel="last""#);
        assert_eq!(answering("link", &pages).await.header("link"), expected);
        assert_eq!(answering("location", &format!("{url}/headers/7")).await.header("location"), format!("{through}/7"));
        assert_eq!(answering("content-location", "?a=1").await.header("content-location"), format!("{through}?a=1"));
        let echo = answering("link", "<?key=hidden-credential>; rel=next").await;
        assert_eq!(echo.header("link"), format!("<{through}?key=*****************>; rel=next"));
        for (away, meant) in [
            ("/x?hidden-credential", format!("{url}/x?*****************")),
            ("/v1/projects/p/secrets", format!("{url}/v1/projects/p/secrets")),
            ("/headers/../x", format!("{url}/x")),
            ("/headers-not", format!("{url}/headers-not")),
            ("//other.test/headers", "http://other.test/headers".into()),
        ] {
            let reply = answering("location", away).await;
            assert_eq!((reply.header("location"), reply.header("x-beeuni-location")), ("", meant.as_str()));
        }
    })
    .await;
}
