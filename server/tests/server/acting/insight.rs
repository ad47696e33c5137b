//! Explanations, who can, findings and App reviews.

use super::*;

/// With the member in the group `team`, which has the role `reader`, as `root` has for its ceiling.
async fn with_team(live: &Live) {
    let owner = &live.owner;
    owner
        .ok(
            "POST /v1/roles",
            json!({ "key": "reader", "name": "Reader", "permissions": ["project.secret.read", "project.app.read"] }),
        )
        .await;
    owner.ok("POST /v1/groups", json!({ "name": "team" })).await;
    owner.ok("PUT /v1/groups/team/members/member@example.com", NOTHING).await;
    owner.ok("PUT P/members/group:team", json!({ "role": "reader" })).await;
    owner.ok("PUT P/agents/root/ceiling", json!({ "role": "reader" })).await;
}

impl Caller {
    async fn asks(&self, subject: &str, target: &str) -> Value {
        self.get(&format!("P/can?subject={subject}&target={target}")).await
    }
}

#[tokio::test]
async fn an_explanation_names_the_line_the_commit_the_binder_and_the_group() {
    live(async |live| {
        with_team(live).await;
        let commit = live.owner.get("P").await["commit"].as_str().unwrap()[..7].to_owned();
        for (subject, target, code, words) in [
            (
                "writer",
                "file.read",
                NOTHING,
                format!("Line 4 of `beeuni.yaml`, at `{commit}`, lists `project.file.read`"),
            ),
            ("writer", "secret:OTHER", json!("agent_scope_insufficient"), "Line 6".into()),
            (
                "root",
                "project.delete",
                json!("agent_ceiling_insufficient"),
                "Reader, lacks `project.delete`. owner@example.com bound it on".into(),
            ),
            ("root", "project.credentials.issue", json!("agent_human_only_action"), "No manifest".into()),
            (
                "MEMBER@example.com",
                "project.secret.read",
                NOTHING,
                "Reader, held through the group team, includes".into(),
            ),
            ("member@example.com", "app:wiki", json!("app_access_denied"), "neither its owner nor picked".into()),
            ("nobody@example.com", "project.read", json!("not_found"), "no role in this project".into()),
        ] {
            let explanation = live.member.asks(subject, target).await;
            assert!(
                explanation["code"] == code && each(&explanation["layers"], "detail").join(" ").contains(&words),
                "{explanation:#}"
            );
        }
        let typo = live.member.call("GET P/can?subject=writer&target=project.file.raed", NOTHING).await;
        assert!(typo.status == 400 && typo.text.contains("Did you mean `project.file.read`?"), "{}", typo.text);
    })
    .await;
}

#[tokio::test]
async fn the_layers_and_who_can_agree_with_the_decisions() {
    live(async |live| {
        with_team(live).await;
        let owner = &live.owner;
        owner.ok("PUT P/connectors/api", json!({ "url": "http://api.test" })).await;
        owner.ok("PUT P/secrets/HOOK", json!({ "value": "hidden-hook" })).await;
        owner.ok("DELETE P/agents/root/runners/user:member@example.com", NOTHING).await;
        let changes = [
            ("PUT P/apps/wiki/access", json!({ "mode": "restricted", "people": ["group:team"] })),
            ("PUT P/apps/wiki/blocks/writer", NOTHING),
            ("PUT P/apps/wiki/access", json!({ "mode": "project" })),
            ("PUT P/agents/root/suspension", NOTHING),
            ("PUT P/apps/wiki/access", json!({ "mode": "password", "password": "hidden-password" })),
            ("PUT P/apps/wiki/access", json!({ "mode": "public" })),
        ];
        let named = ["app:wiki", "connector:api", "connector:none", "secret:KEY", "secret:HOOK", "agent:root"];
        for (route, body) in changes {
            owner.ok(route, body).await;
            for target in named.into_iter().chain([
                "project.read",
                "project.secret.read",
                "project.backend.read",
                "project.file.read",
                "project.delete",
            ]) {
                let mut holders = Vec::new();
                for subject in
                    ["agent:editor", "agent:root", "agent:writer", "user:member@example.com", "user:owner@example.com"]
                {
                    let explanation = owner.asks(subject, target).await;
                    let all_pass =
                        explanation["layers"].as_array().unwrap().iter().all(|layer| layer["passes"] == true);
                    assert_eq!(explanation["allowed"], all_pass, "after {route}: {explanation:#}");
                    let is_lent = subject.starts_with("user:")
                        && (target.starts_with("secret:") || target.starts_with("connector:"));
                    holders.extend(
                        (all_pass && !is_lent && !(subject.starts_with("agent:") && target.starts_with("agent:")))
                            .then_some(subject),
                    );
                }
                let listed = owner.get(&format!("P/who-can?target={target}")).await["items"].take();
                let direct =
                    listed.as_array().unwrap().iter().filter(|holder| holder["directly"] == true).cloned().collect();
                assert_eq!(each(&direct, "who"), holders, "{target} after {route}");
            }
        }
        owner.ok("DELETE P/agents/root/suspension", NOTHING).await;
        let people = owner.get("P/who-can?target=secret:KEY&cursor=agent:writer").await["items"].take();
        assert_eq!((&people[0]["through"], &people[1]["through"]), (&json!(["writer"]), &json!(["root", "writer"])));
    })
    .await;
}

#[tokio::test]
async fn a_member_learns_nothing_of_which_secrets_exist() {
    live(async |live| {
        live.owner.ok("PATCH P/agents/writer", json!({ "secrets": ["KEY", "NOT"] })).await;
        let answers = [live.member.asks("writer", "secret:KEY").await, live.member.asks("writer", "secret:NOT").await];
        assert_eq!(answers[0].to_string().replace("KEY", "NOT"), answers[1].to_string());
        assert_eq!(live.owner.asks("writer", "secret:NOT").await["allowed"], false);
        assert!(!live.member.get("/v1/findings").await.to_string().contains("NOT"));
    })
    .await;
}

#[tokio::test]
async fn each_kind_of_finding_is_found_and_leads_to_a_drafted_fix() {
    live(async |live| {
        let owner = &live.owner;
        owner.ok("POST /v1/groups", json!({ "name": "team" })).await;
        for number in 0..5 {
            let person = live.app.store.person(&format!("p{number}"), AccountRole::Member).await;
            owner.ok(&format!("PUT /v1/groups/team/members/{}", person.email), NOTHING).await;
        }
        owner.ok("PUT P/members/group:team", json!({ "role": "member" })).await;
        owner.ok("PUT P/agents/root/runners/group:team", NOTHING).await;
        owner.ok("PUT P/agents/editor/ceiling", json!({ "role": "member" })).await;
        // In one commit, the new name would inherit the ceiling.
        let copy = "  editor-2: {beeuni_permissions: [project.agent.write]}\n  editor:";
        assert_eq!(owner.edits(|text| text.replace("  editor:", copy).replace(", project.app.read", "")).await, "ok");
        owner.ok("DELETE P/agents/editor", NOTHING).await;

        let findings = owner.get("/v1/findings").await["items"].take();
        let cookie = live.app.cookie_of("owner").await;
        let expected = [
            ("everything_uncapped", "root", "− project.delete"),
            ("high_risk_for_many", "root", "May no longer run it"),
            ("every_secret", "root", "KEY"),
            ("ceiling_left_behind", "editor", "The ceiling of editor-2"),
            ("app_closed", "writer", "+ App wiki"),
            ("names_nothing", "writer", "− connector api"),
        ];
        assert_eq!(findings.as_array().unwrap().len(), expected.len(), "{findings:#}");
        for (finding, (kind, agent, drafted)) in findings.as_array().unwrap().iter().zip(expected) {
            let page = live.app.get(&cookie, finding["fix_url"].as_str().unwrap()).await.text;
            assert!(
                finding["kind"] == kind
                    && finding["agent"] == agent
                    && page.split("<dialog").last().unwrap().contains(drafted),
                "{finding}"
            );
        }
        let after_the_third = owner.get("/v1/findings?limit=3").await["next"].take();
        owner.ok("PUT P/agents/root/ceiling", json!({ "role": "member" })).await;
        let rest = owner.get(&format!("/v1/findings?cursor={}", after_the_third.as_str().unwrap())).await;
        assert_eq!(rest["items"][0], findings[3], "fixing a finding makes the next page skip none");
        owner.ok("DELETE P/agents/root/ceiling", NOTHING).await;

        owner.ok("PUT P/agents/editor-2/ceiling", json!({ "role": "member" })).await;
        assert_eq!(owner.get("/v1/findings").await["items"][3]["fix"], "Remove the old ceiling");
        owner.ok("DELETE P/agents/editor/ceiling", NOTHING).await;
        assert!(!owner.get("/v1/findings").await.to_string().contains("ceiling_left_behind"));
    })
    .await;
}

#[tokio::test]
async fn a_refusals_link_drafts_its_fix_or_says_whom_to_send_it_to() {
    live(async |live| {
        with_team(live).await;
        let owner = live.app.cookie_of("owner").await;
        let member = live.app.cookie_of("member").await;
        live.owner.ok("DELETE P/agents/editor/runners/user:member@example.com", NOTHING).await;
        let editor = live.owner.starts("editor").await;
        let root = live.owner.starts("root").await;
        for (refused, drafted, for_member) in [
            (editor.call("GET P/triggers", NOTHING).await, "+ project.trigger.read", "Propose"),
            (editor.call("GET P/connectors/api/call/x", NOTHING).await, "+ connector api", "Propose"),
            (editor.call("GET P/apps/wiki/gate", NOTHING).await, "+ App wiki", "Propose"),
            (root.call("GET P/triggers", NOTHING).await, "+ project.trigger.read", "Only an admin"),
            (
                live.member.call("POST P/sessions", json!({ "agent": "editor" })).await,
                "May now run it",
                "Ask a manager",
            ),
            (live.member.call("GET P/audit", NOTHING).await, "+ project.audit.read", "Ask a manager"),
        ] {
            let url = refused.json()["fix_url"].as_str().unwrap().to_owned();
            for (cookie, words) in [(&owner, drafted), (&member, for_member)] {
                let page = live.app.get(cookie, &url).await;
                assert!(
                    page.status == 200 && page.text.split("<dialog").nth(1).unwrap().contains(words),
                    "{url} lacks {words}"
                );
            }
        }
    })
    .await;
}

#[tokio::test]
async fn a_review_records_what_was_seen_and_the_next_shows_what_changed() {
    live(async |live| {
        let owner = &live.owner;
        let review = "POST P/apps/wiki/review";
        let seen = owner.get("/v1/apps").await["items"][0].take();
        assert_eq!(
            (&seen["agents"], &seen["people"], &seen["last"]),
            (&json!(["root", "writer"]), &json!(2), &NOTHING)
        );
        let version = json!({ "version": seen["version"] });
        assert_eq!(live.member.verdict(review, version.clone()).await, "project_role_insufficient");
        assert_eq!(owner.starts("root").await.verdict(review, version.clone()).await, "agent_human_only_action");
        owner.ok(review, version.clone()).await;
        assert_eq!(owner.get("P/audit?action=app.review").await["items"][0]["after"]["agents"], seen["agents"]);

        owner.starts("writer").await.get("P/apps/wiki/gate").await;
        owner.ok("PUT P/apps/wiki/blocks/root", NOTHING).await;
        owner.ok("PATCH P/agents/editor", json!({ "permissions": ["project.app.read"], "apps": ["wiki"] })).await;
        let formula = live.app.store.person("=1+1", AccountRole::Admin).await;
        owner.ok(&format!("PUT P/agents/editor/runners/{}", formula.who()), NOTHING).await;
        assert_eq!(owner.verdict(review, version).await, "edit_conflict");
        let last = owner.get("P/apps/wiki/review").await["last"].take();
        assert_eq!(
            [&last["by"], &last["new_agents"][0], &last["gone_agents"][0], &last["new_people"]["emails"][0]],
            ["owner@example.com", "editor", "root", &formula.email]
        );

        let csv = owner.call("GET /v1/apps/export", NOTHING).await.text;
        let rows: Vec<Vec<_>> = csv.lines().map(|row| row.trim_matches('"').split("\",\"").collect()).collect();
        let cells: Vec<_> = rows[1..].iter().map(|row| (row[3], row[4], row[7].is_empty(), row[8])).collect();
        assert_eq!(
            cells,
            [("editor", "yes", true, "new"), ("writer", "yes", false, "seen"), ("root", "no", true, "gone")]
        );
        assert!(rows[1][6].starts_with("'=1+1@"), "{csv}");
        assert_eq!(live.member.get("/v1/apps").await["items"], json!([]));
    })
    .await;
}

#[tokio::test]
async fn what_was_used_under_all_is_named_only_to_those_who_may_list_it_and_never_if_personal() {
    live(async |live| {
        live.owner.ok("PUT P/secrets/UNLISTED", json!({ "value": "hidden-unlisted" })).await;
        live.owner.ok("PUT P/secrets/PERSONAL", json!({ "value": "hidden-own", "personal": true })).await;
        let session = live.owner.starts("root").await;
        assert!(session.secrets().await["PERSONAL"].is_string());
        for (asker, sees_shared) in [(&live.owner, true), (&live.member, false)] {
            let replay =
                asker.ok("PATCH P/agents/root", json!({ "secrets": [], "dry_run": true })).await["access"].take();
            assert_eq!(replay[0]["replay"]["refused"], 3);
            for shown in [replay, asker.get("P/agents/root/usage").await].map(|answer| answer.to_string()) {
                assert_eq!((shown.contains("UNLISTED"), shown.contains("PERSONAL")), (sees_shared, false), "{shown}");
            }
        }
        let search = json!({
            "subject": { "type": "session", "id": session.id },
            "action": { "name": "use" },
            "resource": { "type": "secret" },
        });
        assert_eq!(
            each(&live.owner.ok("POST /access/v1/search/resource", search).await["results"], "id"),
            ["p/KEY", "p/UNLISTED"]
        );
    })
    .await;
}

#[tokio::test]
async fn the_fix_for_a_suspension_leads_to_the_agent_that_is_suspended() {
    live(async |live| {
        live.owner.ok("PUT P/agents/writer/suspension", NOTHING).await;
        let asked = [("writer", "agent:root"), ("writer", "file.read"), ("owner@example.com", "agent:writer")];
        for (subject, target) in asked {
            let explanation = live.owner.asks(subject, target).await;
            assert_eq!(explanation["code"], "agent_suspended");
            assert!(explanation["fix_url"].as_str().unwrap().ends_with("/agents?q=writer"), "{explanation:#}");
        }
    })
    .await;
}

#[tokio::test]
async fn a_personal_secret_counts_when_its_owner_asks_and_for_nobody_else() {
    live(async |live| {
        let other = live.joins("other", AccountRole::Admin, "member").await;
        live.owner.ok("PUT P/secrets/MINE", json!({ "value": "hidden-own", "personal": true })).await;
        assert_eq!(live.owner.asks("owner@example.com", "secret:MINE").await["through"], json!(["root"]));
        assert_eq!(
            each(&live.owner.get("P/who-can?target=secret:MINE").await["items"], "who"),
            ["user:owner@example.com"]
        );
        assert_eq!(other.asks("owner@example.com", "secret:MINE").await["allowed"], false);
    })
    .await;
}
