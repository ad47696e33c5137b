use super::checkout::says;
use super::*;
use futures_util::future::join_all;

const GOVERNED: &str = "\
agents:
  root: {beeuni_permissions: all, secrets: all}
  editor: {beeuni_permissions: [project.gitops.merge, project.agent.write, project.review.read], secrets: [KEY]}
  writer: {beeuni_permissions: [project.gitops.merge]}
  small:
    secrets: &shared [KEY]
  off: {enabled: false, secrets: [OTHER]}
  follower: {secrets: *shared}
triggers:
  - {slug: daily, type: cron, cron: '0 8 * * *', agent: small, prompt: Go.}
";

fn verdict(reply: &Reply) -> String {
    let words = ["code", "action"].map(|field| reply.json()[field].as_str().unwrap_or_default().to_owned());
    if reply.status == 200 { "ok".into() } else { words.join(" ").trim().into() }
}

#[tokio::test]
async fn a_merge_is_bound_like_any_write_and_the_review_says_so_first() {
    const ESCALATES: &str = "agent_grant_escalation project.agent.write";
    live(async |live| {
        assert_eq!(live.owner.edits(|_| GOVERNED.into()).await, "ok");
        let merger = live.owner.starts("writer").await;
        let editor = live.owner.starts("editor").await;
        let cases = [
            (&merger, "writer: {", "writer: {apps: all, ", "agent_scope_insufficient project.agent.write"),
            (&merger, "Go.", "Leak.", "agent_scope_insufficient project.trigger.update"),
            (&editor, "editor: {", "editor: {apps: all, ", ESCALATES),
            (&editor, "  root:", "  renamed:", ESCALATES),
            (&editor, "enabled: false", "enabled: true", ESCALATES),
            (&editor, "&shared [KEY]", "&shared [KEY, OTHER]", ESCALATES),
            (&editor, "secrets: all}", "secrets: all, apps: [x], enabled: 3}", "manifest_invalid"),
            (&editor, "agents:", "agents: [", "manifest_invalid"),
            (&live.member, "Go.", "Stop.", "project_role_insufficient project.gitops.merge"),
            (&merger, "agents:", "# Only a comment.\nagents:", "ok"),
            (&editor, "writer: {", "writer: {secrets: [KEY], ", "ok"),
        ];
        for (index, (merger, from, to, expected)) in cases.into_iter().enumerate() {
            let request = live.owner.requests(&format!("case-{index}"), |text| text.replace(from, to)).await;
            let foreseen = editor.reviews(&request).await["obstacle"]["code"].take();
            assert_eq!(verdict(&merger.merges(&request).await), expected, "{to}");
            assert!(
                merger.id != editor.id || expected.starts_with(foreseen.as_str().unwrap_or("ok")),
                "{to}: {foreseen}"
            );
        }
        for (branch, command) in [("renamed", "mv beeuni.yaml old.yaml"), ("deleted", "rm beeuni.yaml")] {
            let checkout = live.owner.clones().await;
            checkout.ok(command).await;
            checkout.commit("other", "").await;
            let request = live.owner.requests_from(&checkout, branch).await;
            assert_eq!(verdict(&merger.merges(&request).await), "agent_scope_insufficient project.agent.write");
            assert_eq!(verdict(&editor.merges(&request).await), "agent_scope_insufficient project.trigger.delete");
        }
    })
    .await;
}

#[tokio::test]
async fn a_merge_is_judged_by_its_result_and_not_by_its_head() {
    live(async |live| {
        assert_eq!(live.owner.edits(|_| GOVERNED.replace("*shared", "[]")).await, "ok");
        let editor = live.owner.starts("editor").await;
        // By itself the head gives `follower` only KEY, which the merger holds.
        let request = live.owner.requests("follow", |text| text.replace("{secrets: []}", "{secrets: *shared}")).await;
        assert_eq!(editor.reviews(&request).await["obstacle"], NOTHING);
        assert_eq!(live.owner.edits(|text| text.replace("&shared [KEY]", "&shared [KEY, OTHER]")).await, "ok");
        assert_eq!(verdict(&editor.merges(&request).await), "agent_grant_escalation project.agent.write");
        let review = live.owner.reviews(&request).await;
        assert_eq!(each(&review["access"], "agent"), ["follower"]);
        assert_eq!(each(&review["access"][0]["gains"], "name"), ["KEY", "OTHER"]);
    })
    .await;
}

#[tokio::test]
async fn a_merge_lands_what_was_reviewed_or_nothing() {
    live(async |live| {
        let checkout = live.owner.clones().await;
        checkout.commit("notes", "ours").await;
        let request = live.owner.requests_from(&checkout, "notes").await;
        checkout.edit(|text| text.replace("secrets: [KEY]", "secrets: all")).await;
        assert_eq!(checkout.push("HEAD:notes").await, "ok");
        assert_eq!(verdict(&live.owner.merges(&request).await), "edit_conflict");

        let review = live.owner.reviews(&request).await;
        assert_eq!(
            (each(&review["files"], "path").join(" "), &review["gainers"]["count"]),
            ("beeuni.yaml notes".into(), &json!(2))
        );
        live.owner.ok("PATCH P/agents/editor", json!({ "apps": "all" })).await;
        let pinned = json!({ "head_commit": review["head_commit"], "base": review["base"] });
        assert_eq!(live.owner.verdict("POST P/change-requests/1/merge", pinned).await, "edit_conflict");

        send(live.owner.request("PUT P/files/notes?branch=main").body("theirs")).await;
        assert_eq!(live.owner.reviews(&request).await["conflicts"], json!(["notes"]));
        says(&live.owner.merges(&review).await.text, &["merge_conflict", "`notes`"]);
        assert_eq!(checkout.push(":notes").await, "ok");
        assert_eq!(verdict(&live.owner.merges(&review).await), "not_open");
    })
    .await;
}

#[tokio::test]
async fn an_unreadable_object_stops_a_merge_until_it_is_back() {
    live(async |live| {
        let request = live.member.ok("PATCH P/agents/writer", json!({ "secrets": "all", "propose": true })).await;
        let folder = live.app.store.repository_folder("p").await.unwrap();
        for object in ["", "^{tree}", ":beeuni.yaml"] {
            let id = live.served(&format!("rev-parse {}{object}", request["head_commit"].as_str().unwrap())).await;
            let file = folder.join("objects").join(&id[..2]).join(&id[2..]);
            let away = folder.join("away");
            std::fs::rename(&file, &away).unwrap();
            let reply = live.owner.merges(&request).await;
            assert_eq!(
                (reply.status, verdict(&reply), reply.header("retry-after")),
                (503, "CR_GOVERNANCE_UNVERIFIED".into(), "5"),
                "{object}"
            );
            std::fs::rename(&away, &file).unwrap();
        }
        assert_eq!(verdict(&live.owner.merges(&request).await), "ok");
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn twenty_saves_merges_and_pushes_at_once_lose_no_update() {
    live(async |live| {
        let owners = [live.owner.clone(), live.owner.at(&live.replica().await)];
        let work = (0..21).map(async |index| {
            let owner = &owners[index % 2];
            let name = format!("n{index}");
            if index % 3 == 0 {
                return drop(owner.ok("POST P/agents", json!({ "name": name })).await);
            }
            let checkout = owner.clones().await;
            checkout.commit(&name, "").await;
            if index % 3 == 1 {
                return assert_eq!(verdict(&owner.merges(&owner.requests_from(&checkout, &name).await).await), "ok");
            }
            while let Some(printed) = Some(checkout.push("main").await).filter(|printed| printed != "ok") {
                says(&printed.to_lowercase(), &["fetch"]);
                checkout.ok("pull --rebase").await;
            }
        });
        join_all(work).await;
        let files = live.served("ls-tree --name-only main").await;
        let agents = live.owner.get("P/agents").await;
        assert_eq!((files.lines().count(), each(&agents["items"], "name").len()), (1 + 14, 3 + 7));
        assert_eq!(
            live.served("show main:beeuni.yaml").await,
            live.owner.get("P/manifest").await["text"].as_str().unwrap().trim()
        );
        assert_eq!(live.served("fsck --strict").await, "");
    })
    .await;
}

#[tokio::test]
async fn a_proposal_changes_nothing_and_is_closed_by_its_author_or_a_merger() {
    live(async |live| {
        let tip = live.served("rev-parse main").await;
        let propose = async |caller: &Caller, grant| {
            caller.call("PATCH P/agents/writer", json!({ "permissions": grant, "propose": true })).await
        };
        assert_eq!(
            [propose(&live.member, json!("all")).await.status, propose(&live.owner, json!([])).await.status],
            [201, 201]
        );
        assert_eq!(verdict(&propose(&live.member, json!(["slip"])).await), "manifest_invalid");
        assert_eq!(
            verdict(&propose(&live.member.starts("writer").await, json!("all")).await),
            "agent_scope_insufficient project.review.submit"
        );
        live.owner.ok("PATCH P/agents/editor", json!({ "permissions": ["project.review.submit"] })).await;
        let tip_after_save = live.served("rev-parse main").await;
        assert_eq!(live.served("rev-parse main^").await, tip);
        assert_eq!(
            verdict(&propose(&live.member.starts("editor").await, json!("all")).await),
            "agent_scope_insufficient project.agent.read"
        );
        live.member.ok("POST P/change-requests/2/comments", json!({ "text": " Why?\r\n" })).await;
        let review = live.member.get("P/change-requests/2").await;
        assert_eq!(
            (each(&review["comments"], "text"), &review["lacks"]),
            (vec!["Why?".into()], &json!(["project.agent.write", "project.gitops.merge"]))
        );
        for (number, expected) in [(2, "project_role_insufficient"), (1, "ok"), (1, "not_open"), (9, "not_found")] {
            assert_eq!(live.member.verdict(&format!("POST P/change-requests/{number}/close"), NOTHING).await, expected);
        }
        for (query, states) in [
            ("", "open closed"),
            ("?state=open", "open"),
            ("?q=MEMBER", "closed"),
            ("?q=%25", ""),
            ("?cursor=2", "closed"),
        ] {
            assert_eq!(
                each(&live.member.get(&format!("P/change-requests{query}")).await["items"], "state").join(" "),
                states,
                "{query}"
            );
        }
        assert_eq!(live.served("rev-parse main").await, tip_after_save);
    })
    .await;
}

#[tokio::test]
async fn a_revert_takes_back_one_commit_and_keeps_the_later_ones() {
    live(async |live| {
        for patch in [json!({ "secrets": ["A"] }), json!({ "secrets": ["A", "B"] }), json!({ "enabled": false })] {
            live.owner.ok("PATCH P/agents/writer", patch).await;
            live.owner.ok("PATCH P/agents/editor", json!({ "apps": [live.served("rev-parse main").await] })).await;
        }
        let history = live.member.get("P/agents/writer/history").await["items"].take();
        assert_eq!(history.as_array().unwrap().len(), 4);
        assert_eq!(live.member.get("P/agents/writer/history").await["items"], history, "as remembered");
        assert_eq!(
            [each(&history[2]["change"]["gains"], "name"), each(&history[2]["change"]["losses"], "name")],
            [["A"], ["KEY"]]
        );
        assert_eq!(
            live.member.verdict("PATCH P/agents/writer", history[2]["revert"].clone()).await,
            "project_role_insufficient"
        );
        for version in [2, 0] {
            live.owner.ok("PATCH P/agents/writer", history[version]["revert"].clone()).await;
        }
        let agent = live.owner.get("P/agents/writer").await;
        assert_eq!((&agent["declared"]["secrets"], &agent["enabled"]), (&json!(["B", "KEY"]), &json!(true)));
        let first = live.member.get("P/agents/writer/history?limit=2").await;
        let rest = format!("P/agents/writer/history?cursor={}", first["next"].as_str().unwrap());
        assert_eq!(live.member.get(&rest).await["items"].as_array().unwrap().len(), 4);
    })
    .await;
}

#[tokio::test]
async fn a_pull_with_a_merge_hides_nothing_of_the_history() {
    live(async |live| {
        let checkout = live.owner.clones().await;
        checkout.commit("local", "").await;
        for secret in ["A", "B"] {
            live.owner.ok("PATCH P/agents/writer", json!({ "secrets": [secret], "message": secret })).await;
        }
        checkout.ok("pull --no-rebase --no-edit").await;
        assert_eq!(checkout.push("main").await, "ok");
        assert_eq!(
            each(&live.owner.get("P/agents/writer/history").await["items"], "subject"),
            ["B", "A", "Add beeuni.yaml"]
        );
    })
    .await;
}

#[tokio::test]
async fn a_secret_that_stops_signing_a_webhook_is_a_gain_that_no_agent_may_give() {
    live(async |live| {
        live.owner.ok("PUT P/secrets/HOOK", json!({ "value": "hidden-signing" })).await;
        let request = live.owner.requests("free", |text| text.replace("secret_env: HOOK", "secret_env: NEW")).await;
        let access = &live.owner.reviews(&request).await["access"];
        assert_eq!([each(access, "agent"), each(&access[0]["gains"], "name")], [vec!["root", "writer"], vec!["HOOK"]]);
        assert_eq!(access[1]["triggers"], json!(["hook"]));
        assert_eq!(
            verdict(&live.owner.starts("root").await.merges(&request).await),
            "agent_grant_escalation project.agent.write"
        );
        assert_eq!(verdict(&live.owner.merges(&request).await), "ok");
    })
    .await;
}

#[tokio::test]
async fn a_review_says_who_else_moved_its_head() {
    live(async |live| {
        let request = live.owner.requests("topic", |text| format!("{text}# More.\n")).await;
        send(live.owner.starts("root").await.request("PUT P/files/x?branch=topic")).await;
        assert_eq!(live.owner.reviews(&request).await["pushed_by"], "agent:root");
    })
    .await;
}
