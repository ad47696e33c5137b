//! Names as people type them, in the log's filters and in Check access.

use super::*;

#[tokio::test]
async fn a_name_finds_what_its_internal_spelling_does() {
    live(async |live| {
        live.owner.starts("writer").await.get("P/files").await;
        for (typed, spelled) in [
            ("actor=Writer", "actor=agent:writer"),
            ("actor=OWNER@example.com", "actor=user:owner@example.com"),
            ("action=File.Read", "action=project.file.read"),
            ("action=App.Create", "action=app.create"),
            ("resource=wiki", "resource=app:wiki"),
            ("resource=key", "resource=secret:KEY"),
        ] {
            let found = live.owner.get(&format!("P/audit?{typed}")).await;
            assert!(found["items"][0].is_object(), "{typed}");
            assert_eq!(found, live.owner.get(&format!("P/audit?{spelled}")).await, "{typed}");
        }
        for (typed, target) in [("Wiki", "app:wiki"), ("key", "secret:KEY"), ("read files", "project.file.read")] {
            let answer = live.owner.get(&format!("P/can?subject=WRITER&target={typed}")).await;
            assert_eq!([&answer["subject"], &answer["target"]], ["agent:writer", target]);
        }
    })
    .await;
}

#[tokio::test]
async fn a_name_of_two_things_is_refused_and_one_that_the_asker_may_not_list_names_nothing() {
    live(async |live| {
        live.owner.ok("PUT P/secrets/WIKI", json!({ "value": "hidden-wiki" })).await;
        let twofold = live.owner.call("GET P/can?subject=writer&target=wiki", NOTHING).await;
        assert!(twofold.status == 400 && twofold.text.contains("`app:wiki` or `secret:WIKI`"), "{}", twofold.text);
        assert_eq!(live.member.get("P/can?subject=writer&target=wiki").await["target"], "app:wiki");
        let page = live.app.get(&live.app.cookie_of("member").await, "/projects/p/check?target=wik").await.text;
        assert!(page.contains("app:wiki") && !page.contains("WIKI"));
        let page = live.app.get(&live.app.cookie_of("owner").await, "/access/audit?actor=membr").await.text;
        assert!(page.contains("actor=user%3Amember%40example.com"));
    })
    .await;
}

#[tokio::test]
async fn nobody_takes_anothers_place_by_calling_themselves_so() {
    live(async |live| {
        for (name, subject) in [("owner@example.com", "user:owner@example.com"), ("writer", "agent:writer")] {
            live.app.store.rename_self(&service::Caller::with_token(&live.member.token), name).await.unwrap();

            assert_eq!(live.owner.get(&format!("P/can?subject={name}&target=read")).await["subject"], subject);
        }
    })
    .await;
}
