use super::checkout::{Checkout, says};
use super::*;
use sha2::Digest;
use tokio::io::AsyncWriteExt;

const PUSHER: [&str; 3] = ["project.gitops.read", "project.gitops.push", "project.file.write"];

/// Bytes that don't compress.
fn noise(length: usize) -> Vec<u8> {
    (0..length / 32).flat_map(|index| sha2::Sha256::digest(index.to_le_bytes())).collect()
}

#[tokio::test]
async fn a_repository_is_brought_in_by_a_push_and_cloned_by_either_protocol() {
    live(async |live| {
        live.owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q" })).await;
        let remote = live.owner.remote("q");
        let source = Checkout::new(live.owner.remote("q"));
        source.ok("init -b main").await;
        source.commit("beeuni.yaml", "agents: [").await;
        says(&source.push("main").await, &["manifest_invalid", "Line 1"]);
        says(&source.ok(&format!("push {remote} main:master")).await, &["Beeuni reads `main`"]);
        source
            .commit("beeuni.yaml", "\u{feff}agents:\r\n  a: {beeuni_permissions: [slip, project.file.read]}\r\n")
            .await;
        for tag in 0..30 {
            source.commit("large", noise(if tag == 29 { 2 << 20 } else { 32 * tag + 32 })).await;
            source.ok(&format!("tag -a -m Tag v{tag}")).await;
        }
        assert_eq!(source.push("main --tags").await, "ok");
        assert_eq!(live.owner.get("/v1/projects/q/agents/a").await["ignored"], json!(["slip"]));
        for how in ["-c protocol.version=2 clone", "-c protocol.version=0 clone", "clone --filter=blob:none"] {
            let copy = Checkout::new(remote.clone());
            copy.ok(&format!("{how} {remote} .")).await;
            assert_eq!(copy.ok("rev-parse main v7").await, source.ok("rev-parse main v7").await, "{how}");
        }
        let shallow = Checkout::new(remote.clone());
        shallow.ok(&format!("clone --depth 1 {remote} .")).await;
        shallow.commit("more", "").await;
        assert_eq!(shallow.push("main").await, "ok");

        let events = async |action| live.owner.get(&format!("/v1/audit?action={action}")).await["items"].take();
        assert_eq!(events("git.push").await[0]["after"]["refs"]["refs/heads/main"], shallow.ok("rev-parse HEAD").await);
        assert_eq!(events("git.fetch").await[0]["after"]["refs"]["refs/heads/main"], source.ok("rev-parse HEAD").await);
        assert_eq!(live.owner.get("/v1/audit?actor=anonymous").await["items"], json!([]));
    })
    .await;
}

#[tokio::test]
async fn git_shows_a_refusal_with_its_code_action_and_fix() {
    live(async |live| {
        let clone = async |remote: String| Checkout::new(String::new()).git(&format!("clone {remote} .")).await.1;
        let agent = clone(live.member.starts("writer").await.remote("p")).await;
        says(&agent, &["agent_scope_insufficient", "action: project.gitops.read", "fix: Add `project.gitops.read`"]);
        says(&clone(live.member.remote("none")).await, &["not_found"]);
        says(&clone(live.server.with("beeuni_guessed").remote("p")).await, &["Authentication failed"]);
        says(
            &live.member.clones().await.push("HEAD:refs/heads/x").await,
            &["project_role_insufficient", "action: project.gitops.push"],
        );
    })
    .await;
}

#[tokio::test]
async fn each_pusher_has_its_own_branches_and_one_refused_ref_refuses_all() {
    live(async |live| {
        live.owner.ok("POST /v1/roles", json!({ "key": "pusher", "name": "Pusher", "permissions": PUSHER })).await;
        live.owner.ok("PATCH P/agents/writer", json!({ "permissions": PUSHER })).await;
        live.owner.ok("PUT P/members/user:member@example.com", json!({ "role": "pusher" })).await;
        let session = live.owner.starts("writer").await;
        let agent = session.clones().await;
        let person = live.member.clones().await;
        let owner = live.owner.clones().await;
        for checkout in [&agent, &person, &owner] {
            checkout.commit("file", checkout.folder.path().to_str().unwrap()).await;
        }
        let own = format!("HEAD:refs/heads/session/{}", session.id);
        assert_eq!([agent.push(&own).await, person.push("HEAD:refs/heads/topic").await], ["ok", "ok"]);

        let before = live.served("for-each-ref").await;
        for (checkout, refs, said) in [
            (&agent, "HEAD:refs/heads/other", format!("writes only to `session/{}`", session.id).as_str()),
            (&agent, "HEAD:refs/heads/session/0000000000000001", "action: project.gitops.ref.any"),
            (&person, &format!("+{own}"), "action: project.gitops.ref.any"),
            (&person, "HEAD:main", "action: project.gitops.ref.any"),
            (&person, "HEAD:refs/heads/fine HEAD:refs/tags/v1", "action: project.gitops.ref.any"),
            (&person, ":topic", "action: project.gitops.ref.delete"),
            (&owner, ":main", "never deleted"),
            (&owner, "HEAD:refs/heads/fine HEAD:refs/notes/x", "neither a branch nor a tag"),
            (&owner, "HEAD:refs/beeuni/change-requests/1", "neither a branch nor a tag"),
            (&owner, "HEAD:refs/tags/main", "could be taken for"),
            (&owner, "HEAD:refs/heads/Main", "could be taken for"),
            (&owner, "HEAD:refs/heads/main/x", "could be taken for"),
            (&owner, "HEAD:refs/tags/origin/main", "could be taken for"),
            (&owner, "HEAD:refs/heads/topic/x", "can't stand beside"),
            (&owner, "HEAD:refs/heads/TOPIC", "can't stand beside"),
            (&owner, "HEAD^{tree}:refs/heads/tree", "must point at a commit"),
        ] {
            says(&checkout.push(refs).await, &[said]);
        }
        owner.ok("checkout --orphan rewritten").await;
        owner.commit("other", "").await;
        says(&owner.push("+HEAD:main").await, &["never rewritten"]);
        assert_eq!(live.served("for-each-ref").await, before);
        assert_eq!([owner.push("+HEAD:topic").await, owner.push(":topic HEAD:refs/heads/topic/x").await], ["ok", "ok"]);
        says(&live.served("for-each-ref").await, &["refs/heads/topic/x"]);
    })
    .await;
}

#[tokio::test]
async fn a_bad_push_leaves_every_ref_and_object_as_it_was() {
    live_with(Serving { max_push_bytes: 1 << 20, ..serving() }, async |live| {
        let state = async || {
            (live.served("for-each-ref").await, live.served("cat-file --batch-all-objects --batch-check").await)
        };
        let before = state().await;
        let attempt = async |said: &str, change: &dyn Fn(&std::path::Path)| {
            let checkout = live.owner.clones().await;
            change(&checkout.folder.path().join("beeuni.yaml"));
            checkout.commit("other", "").await;
            says(&checkout.push("HEAD:refs/heads/side main").await, &[said]);
        };
        let write = |content: Vec<u8>| move |file: &std::path::Path| std::fs::write(file, &content).unwrap();
        attempt("too_large: A push is at most 1 MB", &write(noise(3 << 20))).await;
        attempt("manifest_invalid", &write("agents: [".into())).await;
        attempt("UTF-8", &write(b"# \xff".into())).await;
        attempt("Did you mean", &write(MANIFEST.replace("file.read", "file.raed").into())).await;
        attempt("not a regular file", &|file| {
            std::fs::remove_file(file).unwrap();
            std::os::unix::fs::symlink("other", file).unwrap();
        })
        .await;

        let command = format!("{} {} refs/heads/x\0side-band-64k", "0".repeat(40), "1".repeat(40));
        let start = format!("{:04x}{command}0000PACK\0\0\0\x02\0\0\0\x01", command.len() + 4);
        let corrupt = send(
            live.owner.request("POST /git/p.git/git-receive-pack").body(format!("{start}not an object, nor a sum")),
        )
        .await;
        says(&corrupt.text, &["The pack is damaged", "ng refs/heads/x"]);

        let mut socket = tokio::net::TcpStream::connect(&live.owner.url["http://".len()..]).await.unwrap();
        let head = format!(
            "POST /git/p.git/git-receive-pack HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {}\r\n\
            content-length: 9999\r\n\r\n",
            live.owner.token
        );
        socket.write_all((head + &start).as_bytes()).await.unwrap();
        let objects = live.app.store.repository_folder("p").await.unwrap().join("objects");
        let is_receiving = || objects.read_dir().unwrap().any(|entry| entry.unwrap().file_name().len() > "pack".len());
        while !is_receiving() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        drop(socket);
        while is_receiving() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        assert_eq!(state().await, before);
    })
    .await;
}

#[tokio::test]
async fn a_tree_that_repeats_itself_without_bound_is_refused() {
    live(async |live| {
        let checkout = live.owner.clones().await;
        let script = r#"tree=$(git rev-parse HEAD^{tree}); for level in 1 2 3 4 5 6 7 8 9; do
            tree=$(for name in 0 1 2 3 4 5 6 7 8 9; do
                printf '040000 tree %s\t%s\n' $tree $name; done | git mktree)
            done; printf $tree"#;
        let tree = std::process::Command::new("sh")
            .args(["-c", script])
            .current_dir(&checkout.folder)
            .output()
            .unwrap()
            .stdout;
        let commit = checkout.ok(&format!("commit-tree -m Wide {}", String::from_utf8(tree).unwrap())).await;
        says(&checkout.push(&format!("{commit}:refs/heads/wide")).await, &["too_large", "1000000 files"]);
    })
    .await;
}

#[tokio::test]
async fn an_agents_push_to_main_lands_only_if_it_holds_everything() {
    live(async |live| {
        let checkout = live.owner.starts("root").await.clones().await;
        checkout.commit("first", "").await;
        assert_eq!(checkout.push("main").await, "ok");
        let all_but_one: Vec<_> = policy::PermissionSet::GRANTABLE.without(policy::Permission::Delete).names();
        for (number, patch, code) in [
            (1, json!({ "permissions": all_but_one }), "agent_scope_insufficient"),
            (2, json!({ "permissions": "all", "secrets": ["KEY"] }), "agent_grant_escalation"),
            (3, json!({ "permissions": PUSHER, "secrets": "all" }), "action: project.gitops.ref.any"),
        ] {
            let tip = live.owner.ok("PATCH P/agents/root", patch).await["commit"].take();
            checkout.ok("pull --rebase").await;
            checkout.commit("file", code).await;
            for more in 0..2 {
                checkout.commit("more", format!("{number}.{more}")).await;
                says(
                    &checkout.push("main").await,
                    &[code, &format!("http://beeuni.test/projects/p/change-requests/{number}")],
                );
            }
            let request = &live.owner.get("P/change-requests").await["items"][0];
            assert_eq!((&request["number"], &request["author"]), (&json!(number), &json!("agent:root")));
            assert_eq!(
                live.served(&format!("rev-parse {}", request["head"].as_str().unwrap())).await,
                checkout.ok("rev-parse HEAD").await
            );
            assert_eq!(live.served("rev-parse main").await, tip);
        }
        assert_eq!(live.owner.merges(&live.owner.get("P/change-requests/3").await).await.status, 200);
        assert_eq!(live.owner.call("GET P/files/file", NOTHING).await.text, "action: project.gitops.ref.any");
    })
    .await;
}

#[tokio::test]
async fn a_file_is_written_under_the_rules_of_a_push() {
    live(async |live| {
        live.owner
            .ok("PATCH P/agents/writer", json!({ "permissions": ["project.file.write", "project.file.read"] }))
            .await;
        let session = live.member.starts("writer").await;
        let write = async |caller: &Caller, path: &str| {
            send(caller.request(&format!("PUT P/files/{path}")).body("agents: [")).await.json()
        };
        let landed = write(&session, "a/b.md").await;
        assert_eq!(landed["branch"], format!("session/{}", session.id));
        assert_eq!(
            session.call(&format!("GET P/files/a/b.md?branch=session/{}", session.id), NOTHING).await.text,
            "agents: ["
        );
        assert_eq!(live.served(&format!("log -1 --format=%an session/{}", session.id)).await, "writer (agent)");
        for (caller, path, code) in [
            (&session, "x?branch=main", "agent_scope_insufficient"),
            (&session, "x?branch=other", "agent_scope_insufficient"),
            (&session, "x?base=0000000", "edit_conflict"),
            (&session, "a", "bad_input"),
            (&session, "a/b.md/c", "bad_input"),
            (&session, ".git/config", "bad_input"),
            (&session, "a%5C.git%5Cx", "bad_input"),
            (&session, ".g%E2%80%8Cit/config", "bad_input"),
            (&session, "a%2F..%2Fx", "bad_input"),
            (&live.member, "x?branch=other", "project_role_insufficient"),
            (&live.owner, "x", "bad_input"),
            (&live.owner, "x?branch=a..b", "ref_refused"),
            (&live.owner, "beeuni.yaml?branch=main", "manifest_invalid"),
        ] {
            assert_eq!(write(caller, path).await["code"], code, "{path}");
        }
        let submodules =
            session.request("PUT P/files/.gitmodules").body("[submodule \"x\"]\npath = x\nurl = -option\n");
        says(&send(submodules).await.text, &["bad_input", "gitmodulesUrl"]);
        assert_eq!(live.served("fsck --strict").await, "");
        assert_eq!(live.owner.get("P/change-requests").await["items"], json!([]));
        assert_eq!(write(&live.owner, "x?branch=main").await["commit"], live.owner.get("P").await["commit"]);
    })
    .await;
}

#[tokio::test]
async fn the_packs_of_many_pushes_are_joined_and_nothing_is_lost() {
    live(async |live| {
        let checkout = live.owner.clones().await;
        for index in 0..52 {
            checkout.commit("file", index.to_string()).await;
            assert_eq!(checkout.push("main").await, "ok");
        }
        let packs = live.app.store.repository_folder("p").await.unwrap().join("objects/pack");
        tokio::time::timeout(Duration::from_secs(30), async {
            while packs.read_dir().unwrap().count() > 100 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        })
        .await
        .unwrap();
        live.owner.ok("PATCH P/agents/writer", json!({ "apps": [] })).await;
        let copy = live.owner.clones().await;
        assert_eq!([copy.ok("rev-list --count main").await, copy.ok("fsck --strict").await], ["54", ""]);
    })
    .await;
}

#[tokio::test]
async fn a_folder_whose_name_is_not_utf8_is_listed() {
    live(async |live| {
        let checkout = live.owner.clones().await;
        let script =
            r#"git update-index --add --cacheinfo "100644,$(git rev-parse HEAD:beeuni.yaml),$(printf 'caf\351/x')""#;
        std::process::Command::new("sh").args(["-c", script]).current_dir(&checkout.folder).status().unwrap();
        checkout.ok("commit -m Folder").await;
        assert_eq!(checkout.push("main").await, "ok");
        assert_eq!(each(&live.owner.get("P/files").await["items"], "path"), ["beeuni.yaml", "caf\u{fffd}/x"]);
    })
    .await;
}

#[tokio::test]
async fn a_folder_too_deep_to_clone_is_refused_anywhere_in_a_history() {
    live(async |live| {
        let checkout = live.owner.starts("root").await.clones().await;
        let blob = checkout.ok("rev-parse HEAD:beeuni.yaml").await;
        for (depth, refs, words) in [
            (256, "HEAD:refs/heads/a", "ok"),
            (257, "HEAD:refs/heads/b", "256 folders deep"),
            (0, "HEAD:refs/tags/c", "256 folders deep"),
        ] {
            for step in [
                &format!("update-index --add --cacheinfo 100644,{blob},{}f", "d/".repeat(depth)),
                "commit -m Deep",
                "read-tree HEAD~",
                "commit -m Flat",
            ] {
                checkout.ok(step).await;
            }
            says(&checkout.push(refs).await, &[words]);
        }
    })
    .await;
}
