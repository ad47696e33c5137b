use super::triggers::queued;
use super::*;
use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};

const KEY: &str = "hidden-signing";

fn signed(key: &str, text: &str) -> Vec<u8> {
    Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).unwrap().chain_update(text).finalize().into_bytes().to_vec()
}

/// A delivery of `{}`, signed as Standard Webhooks are.
#[derive(Clone, Copy, Debug)]
struct Standard {
    trigger: &'static str,
    prefix: &'static str,
    id: &'static str,
    age: i64,
    key: &'static str,
}

const FIRST: Standard = Standard { trigger: "hook", prefix: "webhook", id: "1", age: 0, key: KEY };

impl Standard {
    async fn send(self, live: &Live) -> u16 {
        let Self { trigger, prefix, id, age, key } = self;
        let time = (jiff::Timestamp::now().as_second() - age).to_string();
        let signatures = format!("v1,old v1,{}", BASE64_STANDARD.encode(signed(key, &format!("{id}.{time}.{{}}"))));
        let request = live.server.request(&format!("POST P/triggers/{trigger}/webhook")).body("{}");
        let request = request.header(format!("{prefix}-id"), id).header(format!("{prefix}-timestamp"), time);
        send(request.header(format!("{prefix}-signature"), signatures)).await.status
    }
}

async fn set_key(live: &Live) {
    let unpadded = format!("whsec_{}", BASE64_STANDARD_NO_PAD.encode(KEY));
    live.owner.ok("PUT P/secrets/HOOK", json!({ "value": unpadded })).await;
}

#[tokio::test]
async fn a_webhook_counts_once_and_only_if_it_is_signed_and_fresh() {
    live(async |live| {
        assert_eq!(Standard { key: "", ..FIRST }.send(live).await, 401);
        set_key(live).await;
        for (delivery, status) in [
            (Standard { key: "wrong", ..FIRST }, 401),
            (Standard { age: 400, ..FIRST }, 401),
            (Standard { age: -400, ..FIRST }, 401),
            (Standard { trigger: "daily", ..FIRST }, 401),
            (FIRST, 202),
            (Standard { age: 5, ..FIRST }, 200),
            (Standard { key: "wrong", ..FIRST }, 401),
            (Standard { prefix: "svix", ..FIRST }, 200),
            (Standard { prefix: "svix", id: "2", ..FIRST }, 202),
        ] {
            assert_eq!(delivery.send(live).await, status, "{delivery:?}");
        }
        assert_eq!(queued(live, "hook").await, 2);
        let run = live.project_token().await.ok("POST P/sessions/claim", json!({ "agent": "writer" })).await;
        assert_eq!(json!([run["prompt"], run["payload"], run["on_behalf_of"]]), json!(["Look.", "{}", null]));
    })
    .await;
}

#[tokio::test]
async fn a_repeat_counts_once_for_each_trigger_at_once_weeks_later_and_while_it_is_off() {
    live(async |live| {
        set_key(live).await;
        let second = "  - {slug: second, type: webhook, secret_env: HOOK, prompt: See.}\n";
        assert_eq!(live.owner.edits(|text| text.to_owned() + second).await, "ok");
        let mut statuses = futures_util::future::join_all([FIRST; 4].map(|delivery| delivery.send(live))).await;
        statuses.sort();
        assert_eq!(statuses, [200, 200, 200, 202]);

        live.app.store.tamper("UPDATE webhook_deliveries SET time = time - 2592000000000").await;
        assert_eq!(Standard { trigger: "second", ..FIRST }.send(live).await, 202);
        assert_eq!([FIRST.send(live).await.into(), queued(live, "hook").await], [200, 1]);
        assert_eq!(live.owner.edits(|text| text.replace("prompt: Look.", "prompt: Look., enabled: false")).await, "ok");
        assert_eq!([FIRST.send(live).await, Standard { id: "2", ..FIRST }.send(live).await], [200, 409]);
    })
    .await;
}

#[tokio::test]
async fn githubs_signature_passes_and_its_body_counts_once_under_any_id() {
    live(async |live| {
        live.owner.ok("PUT P/secrets/HOOK", json!({ "value": KEY })).await;
        for (id, event, body, key, status) in [
            ("a", "issues", r#"{"number": 1}"#, "wrong", 401),
            ("a", "ping", r#"{"zen": ""}"#, KEY, 200),
            ("a", "issues", r#"{"zen": ""}"#, KEY, 200),
            ("b", "issues", r#"{"number": 1}"#, KEY, 202),
            ("c", "issues", r#"{"number": 1}"#, KEY, 200),
            ("d", "issues", r#"{"number": 2}"#, KEY, 202),
            ("e", "issues", "msg_1.1700000000.{}", KEY, 401),
        ] {
            let digits: String = signed(key, body).iter().map(|byte| format!("{byte:02x}")).collect();
            let request = live.server.request("POST P/triggers/hook/webhook").body(body);
            let request = request.header("x-github-delivery", id).header("x-github-event", event);
            assert_eq!(send(request.header("x-hub-signature-256", format!("sha256={digits}"))).await.status, status);
        }
        assert_eq!(queued(live, "hook").await, 2);
    })
    .await;
}
