//! Nothing outlasts what it rests on.

use super::checkout::says;
use super::*;

fn ending_names(effect: &Value) -> Vec<String> {
    let endings = effect["endings"].as_array().unwrap().iter();
    endings.map(|ending| format!("{} {}", ending["kind"], ending["name"]).replace('"', "")).collect()
}

fn in_hours(hours: i64) -> String {
    (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours)).to_string()
}

#[tokio::test]
async fn an_invitation_dies_for_good_once_its_sender_could_no_longer_send_it() {
    live(async |live| {
        for (name, route, body) in [
            ("deleted", "DELETE", NOTHING),
            ("deactivated", "PATCH", json!({ "active": false })),
            ("demoted", "PATCH", json!({ "role": "admin" })),
        ] {
            let sender = live.joins(name, AccountRole::Owner, "member").await;
            let as_owner = sender.invites(&format!("spare-{name}"), "owner").await;
            let as_member = sender.invites(&format!("guest-{name}"), "member").await;
            assert!(live.server.opens(&as_owner).await);
            let route = format!("{route} /v1/users/{name}@example.com");
            let preview = live.owner.ok(&format!("{route}?dry_run=true"), body.clone()).await;
            assert!(ending_names(&preview).contains(&format!("invitation spare-{name}@example.com")), "{preview}");
            assert!(live.server.opens(&as_owner).await);

            assert_eq!(live.owner.ok(&route, body).await["endings"], preview["endings"]);
            live.owner
                .call(&format!("PATCH /v1/users/{name}@example.com"), json!({ "role": "owner", "active": true }))
                .await;
            assert!(!live.server.opens(&as_owner).await, "{name}");
            assert_eq!(live.server.opens(&as_member).await, name == "demoted");
            let accept =
                format!("do=invitation&name=Spare&password=a+password&{}", as_owner.split_once('?').unwrap().1);
            assert_eq!(live.app.form(&Default::default(), "/invitation", &accept).await.status, 404);
        }
        assert_eq!(live.events("invitation.end").await.as_array().unwrap().len(), 5);
    })
    .await;
}

#[tokio::test]
async fn revoking_a_token_ends_all_that_it_started_and_made_and_names_each() {
    live(async |live| {
        let stolen = live.owner.makes("POST /v1/tokens", json!({ "name": "stolen" })).await;
        let personal = stolen.makes("POST /v1/tokens", json!({ "name": "second" })).await;
        let project = personal.makes("POST P/tokens", json!({ "name": "ci", "agents": ["writer"] })).await;
        let session = stolen.starts("root").await;
        let child = session.starts("writer").await;
        let unattended = project.starts("writer").await;
        let link = stolen.invites("spare", "owner").await;
        let untouched = live.owner.starts("writer").await;

        let revoke = format!("DELETE /v1/tokens/{}", stolen.id);
        let mut named = ending_names(&live.owner.ok(&format!("{revoke}?dry_run=true"), NOTHING).await);
        named.sort();
        let expected = "invitation spare@example.com, personal_token second, personal_token stolen, project_token ci, \
            session root, session writer, session writer";
        assert_eq!(named.join(", "), expected);
        assert!(!session.has_ended().await);

        assert_eq!(live.owner.call(&revoke, NOTHING).await.status, 204);
        for gone in [&stolen, &personal, &project, &session, &child, &unattended] {
            assert!(gone.has_ended().await);
        }
        assert!(!live.server.opens(&link).await && !untouched.has_ended().await);
        assert_eq!(each(&live.events("token.end").await, "actor"), ["user:owner@example.com"; 2]);
        assert_eq!(live.events("session.end").await.as_array().unwrap().len(), 3);
        assert_eq!(live.owner.get("P/tokens").await["items"], json!([]));
    })
    .await;
}

#[tokio::test]
async fn a_session_ends_when_the_token_that_started_it_expires() {
    live(async |live| {
        let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(3);
        let token = live.member.makes("POST /v1/tokens", json!({ "name": "brief", "expires_at": soon })).await;
        let session = token.starts("writer").await;
        assert!(within(10, async || session.has_ended().await).await);
    })
    .await;
}

#[tokio::test]
async fn a_reset_of_the_password_ends_every_token_session_and_invitation() {
    live(async |live| {
        let admin = live.joins("admin", AccountRole::Admin, "member").await;
        let project = admin.makes("POST P/tokens", json!({ "name": "ci" })).await;
        let session = admin.starts("writer").await;
        let link = admin.invites("spare", "admin").await;
        let preview = live.app.store.reset_password("admin@example.com", None).await.unwrap();
        assert!(preview.endings.len() == 4 && !admin.has_ended().await);

        let reset = live.app.store.reset_password("admin@example.com", Some("a new password".into())).await.unwrap();
        assert_eq!(reset.endings, preview.endings);
        assert!(admin.has_ended().await && project.has_ended().await && session.has_ended().await);
        assert!(!live.server.opens(&link).await);
    })
    .await;
}

#[tokio::test]
async fn a_project_token_stops_with_its_issuers_access_until_someone_takes_it_over() {
    live(async |live| {
        let manager = live.joins("manager", AccountRole::Member, "manager").await;
        let token = manager.makes("POST P/tokens", json!({ "name": "ci", "agents": ["writer"] })).await;
        let session = token.starts("writer").await;
        let search = json!({
            "subject": { "type": "user" }, "action": { "name": "project.read" },
            "resource": { "type": "project", "id": "p" },
        });
        let searches = async || token.verdict("POST /access/v1/search/subject", search.clone()).await;
        assert_eq!(searches().await, "ok");

        let removed = live.owner.ok("DELETE P/members/user:manager@example.com", NOTHING).await;
        assert_eq!(ending_names(&removed), ["project_token ci", "session writer"]);
        assert_eq!(removed["endings"][0]["for_good"], false);
        assert_eq!(searches().await, "unauthenticated");
        assert_eq!(live.owner.get("P/tokens").await["items"][0]["works"], false);
        assert_eq!(each(&live.events("token.stop").await, "resource"), [format!("token:{}", token.id)]);

        let take_over = format!("POST P/tokens/{}/take-over", token.id);
        assert_eq!(live.member.verdict(&take_over, NOTHING).await, "project_role_insufficient");
        let heir = live.joins("heir", AccountRole::Member, "manager").await;
        live.owner.ok("DELETE P/agents/writer/runners/user:heir@example.com", NOTHING).await;
        assert_eq!(heir.verdict(&take_over, NOTHING).await, "agent_not_accessible");
        let brief = live.owner.makes("POST /v1/tokens", json!({ "name": "brief", "expires_at": in_hours(1) })).await;
        says(&brief.call(&take_over, NOTHING).await.text, &["expires sooner"]);
        for _ in 0..2 {
            assert_eq!(live.owner.ok(&take_over, NOTHING).await["issued_by"], "owner@example.com");
        }
        assert_eq!(live.events("token.take_over").await.as_array().unwrap().len(), 1);
        live.owner.ok("DELETE /v1/users/manager@example.com", NOTHING).await;
        assert_eq!(searches().await, "ok");
        assert!(session.has_ended().await && !token.starts("writer").await.has_ended().await);
    })
    .await;
}

#[tokio::test]
async fn a_preview_of_a_commit_names_the_sessions_that_end_but_not_whose_private_ones_they_are() {
    live(async |live| {
        let private = live.owner.starts("writer").await;
        let own = live.member.starts("writer").await;
        let off = json!({ "enabled": false, "dry_run": true });
        let mut ids = each(&live.member.ok("PATCH P/agents/writer", off.clone()).await["endings"], "id");
        ids.sort();
        assert_eq!(ids, ["-", &own.id]);
        assert!(each(&live.owner.ok("PATCH P/agents/writer", off).await["endings"], "id").contains(&private.id));
        let harmless = live.owner.ok("PATCH P/agents/writer", json!({ "apps": "none", "dry_run": true })).await;
        assert_eq!(harmless["endings"], json!([]));
    })
    .await;
}

#[tokio::test]
async fn a_flood_of_dead_tokens_changes_nobodys_answer() {
    live(async |live| {
        let dead = live.server.with("dead");
        for _ in 0..260 {
            assert_eq!(dead.call("GET P", NOTHING).await.status, 401);
        }
        assert!(live.events("authenticate").await.as_array().unwrap().len() < 260);
    })
    .await;
}

#[tokio::test]
async fn a_temporary_manager_gives_herself_nothing_for_longer() {
    live(async |live| {
        let manager = live.joins("temp", AccountRole::Member, "member").await;
        let end = in_hours(4);
        live.owner.ok("PUT P/members/user:temp@example.com", json!({ "role": "manager", "expires_at": end })).await;
        live.owner.ok("POST /v1/groups", json!({ "name": "hers" })).await;
        live.owner.ok("PUT /v1/groups/hers/members/temp@example.com", NOTHING).await;
        manager.ok("PUT P/agents/root/runners/user:temp@example.com", json!({ "expires_at": in_hours(1) })).await;
        let agent = manager.starts("root").await;

        let assignment = json!({ "members": ["group:hers"], "role": "member", "runs": ["editor"] });
        for (route, body) in [
            ("PUT P/members/user:temp@example.com", json!({ "role": "manager" })),
            ("PUT P/members/user:temp@example.com", json!({ "role": "manager", "expires_at": in_hours(5) })),
            ("PUT P/members/user:temp@example.com", json!({ "role": "member" })),
            ("PUT P/members/group:hers", json!({ "role": "manager" })),
            ("PUT P/agents/editor/runners/user:temp@example.com", NOTHING),
            ("PUT P/agents/root/runners/user:temp@example.com", json!({ "expires_at": in_hours(5) })),
            ("POST P/assignments", assignment),
            ("PUT P/apps/wiki/access", json!({ "mode": "restricted", "people": ["group:hers"] })),
            ("PATCH P/apps/wiki", json!({ "owner": "temp@example.com" })),
        ] {
            for caller in [&manager, &agent] {
                assert_eq!(caller.verdict(route, body.clone()).await, "project_role_insufficient", "{route} {body}");
            }
        }
        manager.ok("PUT P/members/group:hers", json!({ "role": "manager", "expires_at": end })).await;
        manager.ok("PUT P/members/user:member@example.com", json!({ "role": "manager" })).await;
        manager.ok("PUT P/agents/writer/runners/user:temp@example.com", json!({ "expires_at": in_hours(9) })).await;
        manager.ok("POST P/agents", json!({ "name": "own", "let_me_run": true })).await;
        let until = manager.get("P/members?q=temp").await["items"][0]["expires_at"].take();
        assert_eq!(manager.get("P/agents/own/runners").await["items"][0]["expires_at"], until);
    })
    .await;
}

#[tokio::test]
async fn a_temporary_manager_keeps_no_way_back_in_an_agent_that_she_goes_on_running() {
    live(async |live| {
        let manager = live.joins("temp", AccountRole::Member, "member").await;
        live.owner.ok("POST /v1/groups", json!({ "name": "on-call" })).await;
        live.owner.ok("PUT /v1/groups/on-call/members/temp@example.com", NOTHING).await;
        live.owner.ok("PUT P/members/group:on-call", json!({ "role": "manager", "expires_at": in_hours(4) })).await;
        let manages = json!({ "beeuni_permissions": ["project.members.manage"] });
        assert_eq!(manager.verdict("PATCH P/agents/writer", manages.clone()).await, "project_role_insufficient");
        manager.ok("PATCH P/agents/editor", manages.clone()).await;

        live.owner.ok("PATCH P/agents/writer", manages).await;
        let route = "PUT P/members/user:temp@example.com";
        let for_good = json!({ "role": "manager" });
        assert_eq!(manager.starts("writer").await.verdict(route, for_good).await, "project_role_insufficient");
    })
    .await;
}

#[tokio::test]
async fn a_session_that_another_switches_ends_with_that_one() {
    live(async |live| {
        let shared = live.member.starts_shared("writer").await;
        let token = live.project_token().await;
        let unattended = token.starts("writer").await;
        let switch = |session: &Caller| format!("PATCH P/sessions/{}", session.id);
        let taken = unattended.makes(&switch(&shared), json!({ "agent": "writer" })).await;
        assert_eq!(live.owner.get(&format!("P/sessions/{}", shared.id)).await["initiator"], "trigger");
        let back = taken.verdict(&switch(&unattended), json!({ "agent": "writer" })).await;
        assert_eq!(back, "agent_not_accessible");
        assert!(!taken.has_ended().await);
        live.owner.ok(&format!("DELETE P/tokens/{}", token.id), NOTHING).await;
        assert!(taken.has_ended().await);
    })
    .await;
}

#[tokio::test]
async fn another_projects_agent_is_named_with_its_project() {
    live(async |live| {
        let manifest = "agents:\n  writer:\n";
        live.owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q", "manifest": manifest })).await;
        live.owner.ok("PUT /v1/projects/q/agents/writer/runners/user:owner@example.com", NOTHING).await;
        live.owner.ok("PUT P/apps/wiki/access", json!({ "mode": "public" })).await;
        let foreign = live.owner.makes("POST /v1/projects/q/sessions", json!({ "agent": "writer" })).await;
        assert_eq!(foreign.call("GET P/apps/wiki/gate", NOTHING).await.header("x-beeuni-actor"), "agent:q/writer");
        assert_eq!(foreign.call("GET P/files", NOTHING).await.status, 404);
        let log = live.owner.get(&format!("P/audit?session={}", foreign.id)).await;
        assert_eq!(each(&log["items"], "actor"), ["agent:q/writer"; 2]);
        let own = live.owner.starts("writer").await;
        assert_eq!(own.call("GET P/apps/wiki/gate", NOTHING).await.header("x-beeuni-actor"), "agent:writer");
    })
    .await;
}

#[tokio::test]
async fn an_upgrade_finds_in_the_log_what_each_token_session_and_invitation_rests_on() {
    live(async |live| {
        let admin = live.joins("admin", AccountRole::Admin, "member").await;
        let [kept, revoked] = [(); 2].map(|()| admin.makes("POST /v1/tokens", json!({ "name": "maker" })));
        let kept = kept.await;
        let revoked = revoked.await;
        let made = kept.makes("POST P/tokens", json!({ "name": "ci" })).await;
        let orphan = revoked.makes("POST P/tokens", json!({ "name": "orphan" })).await;
        let sessions = [kept.starts("writer").await, revoked.starts("writer").await];
        let gone = live.joins("gone", AccountRole::Admin, "member").await;
        let links = [admin.invites("a", "admin").await, gone.invites("b", "admin").await];
        let grants = json!({ "permissions": ["project.agent.write", "project.secret.write"], "secrets": "all" });
        live.owner.ok("PATCH P/agents/editor", grants).await;
        live.owner.ok("PATCH P/agents/root", json!({ "secrets": [] })).await;
        let editor = live.member.starts("editor").await;
        editor.ok("PUT P/secrets/BY_AGENT", json!({ "value": "hidden-value" })).await;
        live.owner.ok("PUT P/secrets/BY_PERSON", json!({ "value": "hidden-value" })).await;
        let before_sources = format!(
            "DELETE FROM credentials WHERE id = {}; DELETE FROM people WHERE email = 'gone@example.com';
             ALTER TABLE credentials DROP COLUMN made_with; ALTER TABLE credentials DROP COLUMN sender_id;
             ALTER TABLE sessions DROP COLUMN source_id; DROP TABLE renames;
             ALTER TABLE secrets DROP COLUMN by_agent; ALTER TABLE connectors DROP COLUMN by_agent;
             DELETE FROM _sqlx_migrations WHERE version = 7",
            i64::from_str_radix(&revoked.id, 16).unwrap()
        );
        live.app.store.tamper(&before_sources).await;

        let url = live.replica().await;
        let works = async |caller: &Caller| !caller.at(&url).has_ended().await;
        let opens = async |link: &String| live.server.at(&url).opens(link).await;
        assert!(works(&made).await && works(&orphan).await && works(&sessions[0]).await && opens(&links[0]).await);
        assert!(!works(&sessions[1]).await && !opens(&links[1]).await);
        let grants = async |name| editor.at(&url).verdict("PATCH P/agents/root", json!({ "secrets": [name] })).await;
        assert_eq!([grants("BY_AGENT").await, grants("BY_PERSON").await], ["agent_grant_escalation", "ok"]);
        admin.at(&url).ok(&format!("DELETE /v1/tokens/{}", kept.id), NOTHING).await;
        assert!(!works(&made).await && !works(&sessions[0]).await && works(&orphan).await);
        live.owner.at(&url).ok("PATCH /v1/users/admin@example.com", json!({ "role": "member" })).await;
        assert!(!opens(&links[0]).await);
    })
    .await;
}

#[tokio::test]
async fn a_project_token_names_as_stopped_only_what_its_issuer_may_no_longer_run() {
    live(async |live| {
        let manager = live.joins("manager", AccountRole::Member, "manager").await;
        for agent in ["writer", "editor"] {
            live.owner.ok(&format!("PUT P/agents/{agent}/runners/user:manager@example.com"), NOTHING).await;
        }
        manager.makes("POST P/tokens", json!({ "name": "ci", "agents": ["writer", "editor"] })).await;
        live.owner.ok("DELETE P/agents/editor", NOTHING).await;
        assert_eq!(live.owner.get("P/tokens").await["items"][0]["stopped"], json!([]));
        live.owner.ok("DELETE P/agents/writer/runners/user:manager@example.com", NOTHING).await;
        assert_eq!(live.owner.get("P/tokens").await["items"][0]["stopped"], json!(["writer"]));
    })
    .await;
}
