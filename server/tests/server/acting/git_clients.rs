//! The less common ways in which people and programs use git.

use super::checkout::{Checkout, says};
use super::*;
use std::io::Write;

#[tokio::test]
async fn a_partial_clone_gets_its_files_by_either_protocol() {
    live(async |live| {
        let remote = live.owner.remote("p");
        for version in [0, 2] {
            let copy = Checkout::new(remote.clone());
            copy.ok(&format!("-c protocol.version={version} clone --filter=blob:none {remote} .")).await;
            assert_eq!(std::fs::read_to_string(copy.folder.path().join("beeuni.yaml")).unwrap(), MANIFEST);
        }
    })
    .await;
}

#[tokio::test]
async fn a_push_with_options_lands() {
    live(async |live| {
        let checkout = live.owner.clones().await;
        checkout.commit("notes", "").await;
        assert_eq!(checkout.push("main main:other -o ci.skip --push-option= -o topic=Köln").await, "ok");
        assert_eq!(live.served("rev-parse main").await, checkout.ok("rev-parse HEAD").await);
        assert_eq!(checkout.push(":other -o ci.skip").await, "ok");
        says(&checkout.push(&format!("main:other{}", " -o many".repeat(101))).await, &["at most 100 options"]);
    })
    .await;
}

#[tokio::test]
async fn a_compressed_push_lands() {
    live(async |live| {
        let checkout = live.owner.clones().await;
        let old = checkout.ok("rev-parse HEAD").await;
        checkout.commit("notes", "").await;
        let new = checkout.ok("rev-parse HEAD").await;
        let name = checkout.fed("pack-objects -q --revs sent", format!("{new}\n^{old}\n")).await;
        let command = format!("{old} {new} refs/heads/main\0report-status");
        let mut body = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        write!(body, "{:04x}{command}0000", command.len() + 4).unwrap();
        body.write_all(&std::fs::read(checkout.folder.path().join(format!("sent-{name}.pack"))).unwrap()).unwrap();

        let push = live.owner.request("POST /git/p.git/git-receive-pack").header("content-encoding", "gzip");
        says(&send(push.body(body.finish().unwrap())).await.text, &["ok refs/heads/main"]);
        assert_eq!(live.served("rev-parse main").await, new);
    })
    .await;
}

#[tokio::test]
async fn the_advised_first_push_works_from_a_detached_head() {
    live(async |live| {
        live.owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q" })).await;
        let remote = live.owner.remote("q");
        let source = Checkout::new(remote.clone());
        source.ok("init -b trunk").await;
        source.commit("notes", "").await;
        source.ok("checkout --detach").await;
        let printed = source.ok(&format!("push {remote} trunk")).await;
        let advised = printed.split_once("git push URL ").unwrap().1.split_whitespace().next().unwrap();
        assert_eq!(source.push(advised).await, "ok");
        assert_eq!(each(&live.owner.get("/v1/projects/q/files").await["items"], "path"), ["notes"]);
    })
    .await;
}

#[tokio::test]
async fn a_name_or_path_that_no_clone_could_check_out_is_refused() {
    live(async |live| {
        let checkout = live.owner.clones().await;
        let blob = checkout.ok("rev-parse HEAD:beeuni.yaml").await;
        let folders = format!("{}/", "f".repeat(255)).repeat(15);
        let cases = [
            ("n".repeat(255), true),
            ("n".repeat(256), false),
            (format!("{}/file", "n".repeat(256)), false),
            (format!("{folders}{}/a", "n".repeat(253)), true),
            (format!("{folders}{}/ab", "n".repeat(253)), false),
        ];
        for (index, (path, fits)) in cases.iter().enumerate() {
            checkout.ok("read-tree HEAD").await;
            checkout.ok(&format!("update-index --add --cacheinfo 100644,{blob},{path}")).await;
            let commit = checkout.ok(&format!("commit-tree -p HEAD -m Long {}", checkout.ok("write-tree").await)).await;
            let pushed = checkout.push(&format!("{commit}:refs/heads/long-{index}")).await;
            let written = send(live.owner.request(&format!("PUT P/files/{path}?branch=put-{index}")).body("")).await;
            if *fits {
                assert_eq!((pushed.as_str(), written.status), ("ok", 200), "{}", written.text);
            } else {
                says(&pushed, &["too_large", "at most 255 bytes, and a path 4095"]);
                assert!((400..500).contains(&written.status), "{}", written.text);
            }
        }
    })
    .await;
}

#[tokio::test]
async fn a_history_with_malformed_authors_is_imported_and_worked_on_but_no_agent_adds_one() {
    live(async |live| {
        live.owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q" })).await;
        let source = Checkout::new(live.owner.remote("q"));
        source.ok("init -b main").await;
        source.commit("beeuni.yaml", MANIFEST).await;
        let tree = source.ok("rev-parse HEAD^{tree}").await;
        let mut parent = String::new();
        let mut tip = String::new();
        for author in [
            "Old 1000000000 +0000",
            "Old<old@example.com> 1000000000 +0000",
            "<old@example.com> 1000000000 +0000",
            "Old> <old@example.com> 1000000000 +0000",
            "Old <<old@example.com>> 1000000000 +0000",
            "Old <old@example.com> 01000000000 +0000",
            "Old <old@example.com> 99999999999999999999 +0000",
            "Old <old@example.com> yesterday",
            "Old <old@example.com",
        ] {
            let text = format!("tree {tree}\n{parent}author {author}\nauthor {author}\ncommitter {author}\n\nOld\n");
            tip = source.fed("hash-object -t commit -w --literally --stdin", text).await;
            parent = format!("parent {tip}\n");
        }
        assert_eq!(source.push(&format!("{tip}:refs/heads/main")).await, "ok");
        source.ok(&format!("reset --hard {tip}")).await;
        source.commit("notes", "").await;
        assert_eq!(source.push("HEAD:refs/heads/topic").await, "ok");
        let project =
            async |method, path: &str, body| live.owner.ok(&format!("{method} /v1/projects/q/{path}"), body).await;
        project("PATCH", "agents/editor", json!({ "secrets": ["KEY"] })).await;
        let request = project("POST", "change-requests", json!({ "title": "Notes", "head": "topic" })).await;
        project("POST", "change-requests/1/merge", json!({ "head_commit": request["head_commit"] })).await;
        assert_eq!(project("GET", "agents/editor/history", NOTHING).await["items"].as_array().unwrap().len(), 2);
        source.ok(&format!("clone {} copy", live.owner.remote("q"))).await;

        let session = live.owner.starts("root").await;
        let pushed = source.ok("rev-parse HEAD").await;
        let push = format!("push {} {pushed}:refs/heads/session/{}", session.remote("p"), session.id);
        says(&source.git(&push).await.1, &["bad_input", "invalid author/committer line"]);
    })
    .await;
}

#[tokio::test]
async fn a_repository_of_sha_256_is_told_why_it_cannot_push() {
    live(async |live| {
        live.owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q" })).await;
        let source = Checkout::new(live.owner.remote("q"));
        source.ok("init -b other --object-format=sha256").await;
        source.commit("notes", "").await;
        says(&source.push("other").await, &["use SHA-1", "git fast-export"]);
        says(&source.git(&format!("push {} other", live.owner.remote("p"))).await.1, &["hash algorithm"]);
    })
    .await;
}
