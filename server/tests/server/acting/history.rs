//! What is kept of the past: an agent's History, a project's log, and why a session ended.

use super::*;

#[tokio::test]
async fn history_has_a_commit_that_changed_no_access_and_says_what_a_revert_leaves() {
    live(async |live| {
        let owner = &live.owner;
        let newest = async |agent: &str| owner.get(&format!("P/agents/{agent}/history")).await["items"].take();
        owner.ok("PUT P/agents/editor/ceiling", json!({ "role": "member" })).await;
        owner.ok("PATCH P/agents/editor", json!({ "permissions": ["project.agent.read"] })).await;
        let trim = newest("editor").await[0].take();
        assert_eq!(each(&trim["undeclared_in_vain"], "name"), ["project.agent.write"]);
        assert_eq!(trim["revert"]["permissions"], json!(["project.agent.read", "project.agent.write"]));

        owner.ok("PATCH P/agents/root", json!({ "secrets": ["KEY"], "apps": [] })).await;
        owner.ok("PATCH P/agents/root", json!({ "secrets": ["OTHER"] })).await;
        let narrowing = newest("root").await[1].take();
        assert_eq!(json!([narrowing["revert"]["apps"], narrowing["not_reverted"]]), json!(["all", ["secrets"]]));
    })
    .await;
}

#[tokio::test]
async fn a_change_of_a_role_or_a_group_is_in_the_log_of_each_project_that_uses_it() {
    live(async |live| {
        let owner = &live.owner;
        owner.ok("POST /v1/groups", json!({ "name": "team" })).await;
        for key in ["used", "unused"] {
            owner.ok("POST /v1/roles", json!({ "key": key, "name": key, "permissions": [] })).await;
        }
        owner.ok("PUT P/agents/root/ceiling", json!({ "role": "used" })).await;
        owner.ok("PUT P/agents/root/runners/group:team", NOTHING).await;
        for key in ["used", "unused"] {
            owner.ok(&format!("PUT /v1/roles/{key}"), json!({ "name": key, "permissions": ["project.delete"] })).await;
        }
        owner.ok("PUT /v1/groups/team/members/member@example.com", NOTHING).await;
        owner.ok("DELETE /v1/groups/team", NOTHING).await;
        let log = owner.get("P/audit?limit=4").await["items"].take();
        assert_eq!(each(&log, "action"), ["group.delete", "group.add_member", "role.update", "runner.set"]);
        assert_eq!(log[1]["after"], json!({ "members": ["member@example.com"] }));
        assert_eq!(log[2]["after"]["permissions"], json!(["project.read", "project.delete"]));
    })
    .await;
}

#[tokio::test]
async fn a_session_says_how_its_command_ended_only_by_the_word_of_its_starter() {
    live(async |live| {
        for (is_starter, query, reason) in [
            (true, "exit_code=0", "Its command finished."),
            (true, "exit_code=3", "Its command failed, with exit code 3."),
            (true, "never_started=true", "Its command could not be started."),
            (false, "exit_code=0", "It was stopped."),
        ] {
            let session = live.member.starts("writer").await;
            let stopper = if is_starter { &live.member } else { &session };
            stopper.ok(&format!("DELETE P/sessions/{}?{query}", session.id), NOTHING).await;
            assert_eq!(live.member.get(&format!("P/sessions/{}", session.id)).await["ended"], reason);
        }
    })
    .await;
}
