//! A fault at each step of a landing, for each way of landing.

use super::*;
use std::fs;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Lock,
    Objects,
    /// A statement of the transaction, by what it does.
    Sql(&'static str, &'static str),
    Commit,
    /// After the transaction, when the change stands.
    GitRef,
}

impl Fault {
    async fn set(self, live: &Live, is_on: bool) {
        let store = &live.app.store;
        let folder = live.app.store.repository_folder("p").await.unwrap();
        let block = |path: &str| match is_on {
            true => (fs::remove_file(folder.join(path)), fs::create_dir(folder.join(path)).unwrap()).1,
            false => fs::remove_dir(folder.join(path)).unwrap(),
        };
        let trigger = async |doing: &str, table: &str, statement: &str| {
            let head = format!("CREATE TRIGGER fault BEFORE {doing} ON {table} FOR EACH ROW");
            let sql = match (is_on, store.config.database_url.is_some()) {
                (true, false) => format!("{head} BEGIN {statement}; END"),
                (true, true) => format!(
                    "CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {statement}; RETURN NEW;
                     END'; {head} EXECUTE FUNCTION fault()"
                ),
                (false, false) => "DROP TRIGGER fault".into(),
                (false, true) => "DROP FUNCTION fault CASCADE".into(),
            };
            store.tamper(&sql).await;
        };
        match self {
            Self::Lock => block("beeuni.lock"),
            Self::GitRef => block("refs/heads/main.lock"),
            Self::Objects => {
                let names = if is_on { ["objects", "away"] } else { ["away", "objects"] };
                fs::rename(folder.join(names[0]), folder.join(names[1])).unwrap();
            }
            Self::Sql(doing, table) => trigger(doing, table, "INSERT INTO faults VALUES (NULL)").await,
            Self::Commit => trigger("UPDATE", "refs", "INSERT INTO faults VALUES (0)").await,
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_landing_is_whole_or_not_at_all_whichever_step_fails() {
    live(async |live| {
        // A null fails at once, and a 0 at the commit.
        live.app
            .store
            .tamper(
                "CREATE TABLE faults (project BIGINT NOT NULL REFERENCES projects (id) DEFERRABLE INITIALLY DEFERRED)",
            )
            .await;
        let owner = &live.owner;
        let checkout = live.owner.clones().await;
        let statements = [
            ("UPDATE", "revision"),
            ("UPDATE", "refs"),
            ("INSERT", "manifests"),
            ("INSERT", "touched"),
            ("INSERT", "events"),
        ];
        let faults = [Fault::Lock, Fault::Objects, Fault::Commit, Fault::GitRef].into_iter();
        for (index, fault) in faults.chain(statements.map(|(doing, table)| Fault::Sql(doing, table))).enumerate() {
            for way in ["save", "push", "merge"] {
                checkout.ok("pull --quiet").await;
                let before = owner.get("P/manifest").await["commit"].take();
                let mut request = NOTHING;
                if way != "save" {
                    checkout.edit(|text| format!("{text}# {way} {index}\n")).await;
                }
                if way == "merge" {
                    request = owner.requests_from(&checkout, &format!("b{index}")).await;
                }
                let land = async || match way {
                    "save" => {
                        owner.call("PATCH P/agents/editor", json!({ "secrets": [format!("K{index}")] })).await.status
                    }
                    "merge" => owner.merges(&request).await.status,
                    _ => match checkout.push("HEAD:main").await {
                        printed if printed == "ok" => 200,
                        printed => (says(&printed, &["unavailable"]), 503).1,
                    },
                };
                fault.set(live, true).await;
                let status = land().await;
                fault.set(live, false).await;
                let has_landed = owner.get("P/manifest").await["commit"] != before;
                let stands = fault == Fault::GitRef;
                assert_eq!((status, has_landed), (if stands { 200 } else { 503 }, stands), "{way}, {fault:?}");
                if !stands {
                    assert_eq!(land().await, 200, "{way}, after {fault:?}");
                }
                checkout.ok("ls-remote").await;
                expect_git_and_log_to_agree(live, owner).await;
            }
        }
    })
    .await;
}
