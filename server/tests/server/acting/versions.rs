//! `ETag` and `If-Match`.

use super::*;

impl Caller {
    async fn tag_of(&self, path: &str) -> String {
        let response = self.request(&format!("GET {path}")).send().await.unwrap();
        response.headers()["etag"].to_str().unwrap().into()
    }

    async fn puts_if(&self, tag: &str, path: &str, body: &Value) -> Reply {
        send(self.request(&format!("PUT {path}")).header("if-match", tag).json(body)).await
    }
}

#[tokio::test]
async fn a_change_on_a_stale_tag_is_refused_and_undoes_nothing() {
    live(async |live| {
        let owner = &live.owner;
        let wide = json!({ "key": "cap", "name": "Cap", "permissions": ["project.file.read"] });
        let narrow = json!({ "name": "Cap", "permissions": [] });
        owner.ok("POST /v1/roles", wide.clone()).await;
        owner.ok("POST /v1/groups", json!({ "name": "team" })).await;
        owner.ok("PUT /v1/groups/team/members/member@example.com", NOTHING).await;
        owner.ok("PUT P/apps/wiki/access", json!({ "mode": "project" })).await;
        let swap = vec![
            ("DELETE /v1/groups/team/members/member@example.com", NOTHING),
            ("PUT /v1/groups/team/members/owner@example.com", NOTHING),
        ];
        let close = vec![("PUT P/apps/wiki/access", json!({ "mode": "private" }))];
        for (read, meanwhile, written, body) in [
            ("/v1/roles/cap", vec![("PUT /v1/roles/cap", narrow)], "/v1/roles/cap", wide),
            ("/v1/groups/team", swap, "/v1/groups/team/members/member@example.com", NOTHING),
            ("P/apps/wiki", close, "P/apps/wiki/access", json!({ "mode": "project" })),
        ] {
            let stale = owner.tag_of(read).await;
            for (route, body) in meanwhile {
                owner.ok(route, body).await;
            }
            let fresh = owner.tag_of(read).await;
            for tag in [&stale, &format!("W/{fresh}"), "junk"] {
                let reply = owner.puts_if(tag, written, &body).await;
                assert!(reply.status == 412 && reply.text.contains("precondition_failed"), "{read}: {}", reply.text);
            }
            assert_eq!(live.member.puts_if(&stale, written, &body).await.status, 403);
            assert_eq!(owner.tag_of(read).await, fresh);
            assert_eq!(owner.puts_if(&format!("{stale}, {fresh}"), written, &body).await.status, 200);
            assert_ne!(owner.tag_of(read).await, fresh);
            assert_eq!(owner.puts_if("*", written, &body).await.status, 200);
        }
    })
    .await;
}

#[tokio::test]
async fn another_password_is_another_version_of_an_app() {
    live(async |live| {
        let with = |password: &str| json!({ "mode": "password", "password": password });
        live.owner.ok("PUT P/apps/wiki/access", with("hidden-first")).await;
        let stale = live.owner.tag_of("P/apps/wiki").await;
        live.owner.ok("PUT P/apps/wiki/access", with("hidden-second")).await;
        let writes = [
            live.owner.request("PUT P/apps/wiki/access").json(&with("hidden-first")),
            live.owner.request("DELETE P/apps/wiki"),
        ];
        for write in writes {
            assert_eq!(send(write.header("if-match", &stale)).await.status, 412);
        }
    })
    .await;
}
