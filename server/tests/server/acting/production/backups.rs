//! Backups, and the stores of earlier versions in `tests/stores`.

use super::*;
use policy::Permission;
use std::fs;
use std::path::Path;

const STORES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores");

/// From a file's content to what is left of it, if anything.
type Spoil = Box<dyn Fn(&[u8]) -> Option<Vec<u8>>>;

/// Gives the store something of every kind, and answers the requests whose answers don't change with time.
async fn furnish(live: &Live) -> Vec<String> {
    let owner = &live.owner;
    let credential = json!({ "header": "X-Key", "value": "hidden-credential" });
    for (route, body) in [
        ("POST /v1/roles", json!({ "key": "cap", "name": "Cap é", "permissions": ["project.file.read"] })),
        ("PUT P/agents/editor/ceiling", json!({ "role": "cap" })),
        ("PUT P/agents/editor/suspension", NOTHING),
        ("POST /v1/groups", json!({ "name": "Ops" })),
        ("PUT /v1/groups/Ops/members/member@example.com", NOTHING),
        ("PUT P/members/group:Ops", json!({ "role": "cap" })),
        ("PUT P/apps/wiki/blocks/root", NOTHING),
        ("PUT P/connectors/api", json!({ "url": "https://api.test", "credential": credential })),
        ("POST P/backends", json!({ "name": "db", "url": "http://127.0.0.1:1", "admin_key": "hidden-admin" })),
        ("PUT P/secrets/LINES", json!({ "value": "hidden-one\r\n\"two\" é" })),
        ("PATCH P/agents/writer", json!({ "secrets": ["KEY", "LINES"] })),
        ("POST P/tokens", json!({ "name": "ci", "agents": ["writer"] })),
        ("POST /v1/projects", json!({ "slug": "empty", "name": "Empty" })),
    ] {
        owner.ok(route, body).await;
    }
    let merged = owner.requests("merged", |text| text.replace("apps: [wiki]", "apps: all")).await;
    assert_eq!(owner.merges(&merged).await.status, 200);
    owner.requests("gone", |text| text.replace("Look.", "See.")).await;
    owner.ok("POST P/change-requests/2/comments", json!({ "text": "Why?" })).await;
    let checkout = owner.clones().await;
    checkout.ok("tag -a v1 -m One").await;
    assert_eq!([checkout.push("v1 :gone").await, checkout.push("HEAD:refs/heads/same").await], ["ok"; 2]);
    let session = owner.starts("writer").await;
    let ended = format!("P/sessions/{}", session.id);
    owner.ok(&format!("POST {ended}/prompts"), json!({ "text": "Go on." })).await;
    assert_eq!(session.call("GET P/secrets", NOTHING).await.status, 403);
    owner.ok(&format!("DELETE {ended}"), NOTHING).await;

    let lists = "/v1/users /v1/groups /v1/roles /v1/projects /v1/tokens P/manifest P/agents P/members P/ceilings \
        P/apps P/secrets P/connectors P/tokens P/backends/db/credentials P/agents/writer/history \
        P/agents/writer/runners P/change-requests/1 P/change-requests/2";
    let log = format!("/v1/audit?limit=1000&until={}", jiff::Timestamp::now());
    lists.split(' ').map(String::from).chain([format!("{ended}/prompts"), ended, log]).collect()
}

async fn answers(owner: &Caller, paths: &[String]) -> Value {
    let mirror = Checkout::new(String::new());
    mirror.ok(&format!("clone --mirror {} .", owner.remote("p"))).await;
    let mut answers = json!({ "git": mirror.ok("log --all --decorate --format=raw").await });
    for path in paths {
        answers[path] = owner.get(path).await;
    }
    let session = owner.starts("writer").await;
    owner.ok(&format!("POST P/sessions/{}/prompts", session.id), json!({ "text": "A new row." })).await;
    answers["secrets"] = session.secrets().await;
    answers
}

/// A later version may add fields.
#[track_caller]
fn expect_kept(old: &Value, new: &Value, place: &str) {
    match (old, new) {
        (Value::Object(old), _) => {
            old.iter().for_each(|(key, old)| expect_kept(old, &new[key], &format!("{place} {key}")))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| expect_kept(old, new, place));
        }
        _ => assert_eq!(old, new, "{place}"),
    }
}

/// A later version may add permissions, which managers and agents that declare `all` then hold.
fn drop_permissions_unknown_to(old_answers: &str, new: &mut Value) {
    let is_unknown = |value: &Value| {
        Permission::ALL.iter().any(|permission| *value == permission.name() && !old_answers.contains(permission.name()))
    };
    match new {
        Value::Object(fields) => fields.values_mut().for_each(|field| drop_permissions_unknown_to(old_answers, field)),
        Value::Array(items) => {
            items.retain(|item| !is_unknown(item));
            items.iter_mut().for_each(|item| drop_permissions_unknown_to(old_answers, item));
        }
        _ => {}
    }
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

async fn empty_place(data: PathBuf) -> Place {
    Place { data, database_url: TestStore::new_database().await }
}

async fn tar(folder: &Path, arguments: &[&str]) {
    assert!(Command::new("tar").current_dir(folder).args(arguments).status().await.unwrap().success());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_restored_backup_gives_the_same_answers_history_and_secrets() {
    live(async |live| {
        let paths = furnish(live).await;
        let folder = tempfile::tempdir().unwrap();
        let backup = folder.path().join("backup");
        says(
            &Place::of(live).run(&["admin", "backup", text(&backup)]).await,
            &["ok: ", "2 people, 2 projects", "backup.key"],
        );
        says(&Place::of(live).run(&["admin", "backup", text(&backup)]).await, &["failed: ", "there already"]);
        let key = fs::read_to_string(folder.path().join("backup.key")).unwrap();
        for file in fs::read_dir(&backup).unwrap() {
            let content = fs::read(file.unwrap().path()).unwrap();
            service::testing::leaks::expect_none("the backup", &content);
            assert!(!String::from_utf8_lossy(&content).contains(key.trim()));
        }
        let before = answers(&live.owner, &paths).await;
        assert_eq!(before["secrets"]["LINES"], "hidden-one\r\n\"two\" é");
        // The second is SQLite whatever the first is.
        for place in
            [empty_place(folder.path().join("a")).await, Place { data: folder.path().join("b"), database_url: None }]
        {
            says(&place.run(&["admin", "restore", text(&backup)]).await, &["ok: Restored"]);
            says(&place.run(&["admin", "restore", text(&backup)]).await, &["failed: ", "not empty"]);
            let server = place.serve(&[]).await;
            assert_eq!(answers(&live.owner.at(&server.url), &paths).await, before);
        }
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_backup_that_is_made_during_saves_is_of_one_moment() {
    live(async |live| {
        let folder = tempfile::tempdir().unwrap();
        let place = Place::of(live);
        let save = async |index: usize| {
            live.owner.ok("PATCH P/agents/editor", json!({ "secrets": [format!("K{index}")] })).await
        };
        save(0).await;
        let backup = folder.path().join("backup");
        let is_done = std::cell::Cell::new(false);
        let saves = async {
            for index in (1..).take_while(|_| !is_done.get()) {
                save(index).await;
            }
        };
        tokio::join!(saves, async {
            (says(&place.run(&["admin", "backup", text(&backup)]).await, &["ok: "]), is_done.set(true))
        });

        let restored = empty_place(folder.path().join("new")).await;
        says(&restored.run(&["admin", "restore", text(&backup)]).await, &["ok: "]);
        let server = restored.serve(&[]).await;
        let owner = live.owner.at(&server.url);
        let saved = owner.events().await.into_iter().filter(|event| event["action"] == "manifest.update");
        let history = owner.clones().await.ok("rev-list --reverse --min-parents=1 HEAD").await;
        assert_eq!(
            Vec::from_iter(saved.map(|event| event["after"]["commit"].clone())),
            Vec::from_iter(history.lines())
        );
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_project_that_is_deleted_during_a_backup_is_in_it_whole_and_its_folder_goes_afterwards() {
    live(async |live| {
        let folder = tempfile::tempdir().unwrap();
        live.owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q", "manifest": MANIFEST })).await;
        let repository = live.app.store.repository_folder("q").await.unwrap();
        // This git waits, so that the deletion comes after the tables are read and before the packs are made.
        let [waits, go_on] = ["waits", "go-on"].map(|name| folder.path().join(name));
        let script = format!(
            "#!/bin/sh\n: > {waits:?}; until [ -e {go_on:?} ]; do sleep 0.05; done; PATH=${{PATH#*:}} exec git \"$@\""
        );
        let setup = format!("cd {:?} && cp script git && chmod +x git && PATH=$PWD:$PATH", folder.path());
        fs::write(folder.path().join("script"), script).unwrap();
        let mut backup = Place::of(live).command_after(&setup, &["admin", "backup", "backup"]);
        let delete = async {
            assert!(within(30, async || waits.exists()).await);
            live.owner.ok("DELETE /v1/projects/q", NOTHING).await;
            fs::write(&go_on, "").unwrap();
        };
        let (output, ()) = tokio::join!(backup.output(), delete);
        assert!(output.as_ref().unwrap().status.success(), "{output:?}");

        let restored = empty_place(folder.path().join("new")).await;
        says(&restored.run(&["admin", "restore", text(&folder.path().join("backup"))]).await, &["ok: ", "2 projects"]);
        let _server = Place::of(live).serve(&[]).await;
        assert!(within(30, async || !repository.exists()).await);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_faulty_backup_is_refused_by_its_cause_and_the_store_stays_empty() {
    live(async |live| {
        let folder = tempfile::tempdir().unwrap();
        let backup = folder.path().join("backup");
        let place = empty_place(folder.path().join("new")).await;
        says(&place.run(&["admin", "backup", text(&backup)]).await, &["failed: ", "no store"]);
        says(&Place::of(live).run(&["admin", "backup", text(&backup)]).await, &["ok: "]);
        let repository = live.app.store.repository_folder("p").await.unwrap();
        let pack = format!("{}.pack", repository.file_name().unwrap().display());
        let edit = |from: &'static str, to: &'static str| -> Spoil {
            Box::new(move |content| Some(String::from_utf8_lossy(content).replacen(from, to, 1).into()))
        };
        for (file, spoil, cause) in [
            ("backup.json", edit("\"schema\": ", "\"schema\": 99"), "newer Beeuni"),
            ("backup.json", edit("\"format\": 2", "\"format\": 3"), "newer Beeuni"),
            ("backup.json", Box::new(|_| None), "not a backup"),
            ("backup.json", edit("\"people\": 2", "\"people\": 3"), "backup.json"),
            ("backup.json", edit("\"format\": 2", "\"format\": 1"), "backup.json"),
            ("people.jsonl", edit("member@", "mamber@"), "people.jsonl, which doesn't match"),
            ("SHA256SUMS", Box::new(|_| None), "SHA256SUMS"),
            ("SHA256SUMS", Box::new(|content| Some(content[..70].into())), "damaged"),
            ("events.jsonl", Box::new(|content| Some(content[..content.len() - 9].into())), "events.jsonl"),
            ("members.jsonl", Box::new(|_| None), "members.jsonl"),
            (pack.as_str(), Box::new(|content| Some(content[..content.len() - 9].into())), ".pack, which"),
            ("../backup.key", Box::new(|_| None), "--key"),
            ("../backup.key", Box::new(|_| Some("ab".repeat(32).into())), "not the one"),
        ] {
            let whole = fs::read(backup.join(file)).unwrap();
            let file = backup.join(file);
            spoil(&whole).map_or_else(|| fs::remove_file(&file), |spoilt| fs::write(&file, spoilt)).unwrap();
            says(&place.run(&["admin", "restore", text(&backup)]).await, &["failed: ", cause]);
            fs::write(file, whole).unwrap();
        }
        says(&place.run(&["admin", "restore", text(&backup)]).await, &["ok: "]);

        fs::write(place.data.join("encryption.key"), "ab".repeat(32)).unwrap();
        says(
            &place.run(&["admin", "backup", text(&folder.path().join("again"))]).await,
            &["ok: ", "no copy of the encryption key"],
        );
        _ = fs::remove_file(place.data.join("beeuni.db"));
        let without_its_database = Place { database_url: None, ..place };
        for arguments in [["admin", "unlink", "owner@example.com"], ["serve", "--listen", "127.0.0.1:0"]] {
            says(&without_its_database.run(&arguments).await, &["failed: ", "--database-url"]);
        }
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_store_of_a_newer_version_is_refused_untouched() {
    live(async |live| {
        let store = &live.app.store;
        store
            .tamper(
                "INSERT INTO _sqlx_migrations SELECT 9999, description, installed_on, success, checksum, 0
            FROM _sqlx_migrations WHERE version = 1",
            )
            .await;
        let before = store.dump().await;
        let backup = store.config.data.join("backup");
        for arguments in [
            &["serve", "--listen", "127.0.0.1:0"][..],
            &["admin", "sign-in-link", "owner@example.com"],
            &["admin", "backup", text(&backup)],
        ] {
            says(&Place::of(live).run(arguments).await, &["failed: ", "newer Beeuni"]);
        }
        assert_eq!((store.dump().await, backup.exists()), (before, false));
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_earlier_store_and_its_backup_open_whole() {
    live(async |live| {
        let archives = Vec::from_iter(fs::read_dir(STORES).unwrap().map(|entry| entry.unwrap().path()));
        assert!(!archives.is_empty());
        for archive in archives {
            let folder = tempfile::tempdir().unwrap();
            tar(folder.path(), &["-xzf", text(&archive), "--no-same-owner"]).await;
            let kept: Value = serde_json::from_slice(&fs::read(folder.path().join("answers.json")).unwrap()).unwrap();
            let paths: Vec<String> = serde_json::from_value(kept["paths"].clone()).unwrap();
            let restored = empty_place(folder.path().join("restored")).await;
            says(&restored.run(&["admin", "restore", text(&folder.path().join("backup"))]).await, &["ok: "]);
            for place in [Place { data: folder.path().join("store"), database_url: None }, restored] {
                let server = place.serve(&[]).await;
                let owner = live.owner.with(kept["token"].as_str().unwrap()).at(&server.url);
                let mut answers = answers(&owner, &paths).await;
                drop_permissions_unknown_to(&kept["answers"].to_string(), &mut answers);
                expect_kept(&kept["answers"], &answers, text(&archive));
            }
        }
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "run it on SQLite after adding a migration, and commit the archive"]
async fn keep_a_store_of_this_version() {
    live(async |live| {
        let paths = furnish(live).await;
        let folder = tempfile::tempdir().unwrap();
        let place = Place::of(live);
        says(&place.run(&["admin", "backup", text(&folder.path().join("backup"))]).await, &["ok: "]);
        assert!(
            Command::new("cp")
                .arg("-R")
                .arg(&place.data)
                .arg(folder.path().join("store"))
                .status()
                .await
                .unwrap()
                .success()
        );
        let kept = json!({ "token": live.owner.token, "answers": answers(&live.owner, &paths).await, "paths": paths });
        fs::write(folder.path().join("answers.json"), kept.to_string()).unwrap();
        let contents: Value =
            serde_json::from_slice(&fs::read(folder.path().join("backup/backup.json")).unwrap()).unwrap();
        let archive = format!("{STORES}/schema-{}.tar.gz", contents["schema"]);
        assert!(!Path::new(&archive).exists(), "a kept store is never replaced");
        tar(folder.path(), &["-czf", &archive, "answers.json", "backup", "backup.key", "store"]).await;
    })
    .await;
}
