use crate::*;
use api::CommitOptions;

#[tokio::test]
async fn a_save_is_one_commit_by_its_person_and_an_unchanged_one_is_none() {
    let world = World::new().await;
    let saved = world.patch_agent(&world.manager, "p", "writer", permissions(&["project.file.read"])).await.unwrap();
    assert_eq!(
        world.git(&["log", "-1", "--format=%H %ae %s"]).await,
        format!("{} manager@example.com Take project.file.write from writer", saved.commit.as_ref().unwrap())
    );
    assert_eq!(world.git(&["show", "main:beeuni.yaml"]).await, MANIFEST.replace(", project.file.write", "").trim());

    let again = world.patch_agent(&world.manager, "p", "writer", permissions(&["project.file.read"])).await.unwrap();
    assert_eq!((again.changed, again.commit, world.events("manifest.update").await.len()), (false, saved.commit, 1));
}

#[tokio::test]
async fn a_dry_run_shows_both_diffs_and_commits_nothing() {
    let world = World::new().await;
    let before = world.tip().await;
    let preview = world
        .patch_agent(&world.member, "p", "writer", AgentPatch { dry_run: true, ..permissions(&["project.delete"]) })
        .await
        .unwrap();
    assert!(preview.diff.contains("\n+    beeuni_permissions: [project.delete] # both\n"));
    assert_eq!((preview.effect.access[0].change.gains.len(), preview.effect.access[0].change.losses.len()), (1, 2));
    assert_eq!(world.tip().await, before);
}

#[tokio::test]
async fn a_write_needs_the_permission_for_each_thing_that_it_changes() {
    let world = World::new().await;
    let missing = |outcome| refused::<api::Saved>(outcome, Code::ProjectRoleInsufficient).action.unwrap().into_string();
    assert_eq!(missing(world.patch_agent(&world.member, "p", "writer", permissions(&[])).await), "project.agent.write");
    assert_eq!(missing(world.put(&world.member, &format!("{MANIFEST}# a comment\n")).await), "project.agent.write");

    world.role("agents", &["agent.read", "agent.write"]).await;
    world.give(&world.member.who(), "agents").await;
    assert_eq!(missing(world.put(&world.member, &MANIFEST.replace("Go.", "Stop.")).await), "project.trigger.update");
    assert_eq!(missing(world.put(&world.member, "").await), "project.trigger.delete");
    assert_eq!(
        missing(world.put(&world.member, &format!("{MANIFEST}  - {{slug: broken}}\n")).await),
        "project.trigger.create",
        "this comes before validation"
    );
    world.put(&world.member, &MANIFEST.replace("[KEY]", "all")).await.unwrap();
}

#[tokio::test]
async fn a_project_begins_with_its_errors_but_no_write_adds_one() {
    let world = World::with("agents:\n  a: {beeuni_permissions: [project.read, oops]}\n  b:\n").await;
    assert_eq!(world.agent("a").await.ignored, ["oops"]);
    assert_eq!(
        world
            .patch_agent(&world.manager, "p", "a", permissions(&["oops", "project.write"]))
            .await
            .unwrap()
            .issues
            .len(),
        1
    );

    let before = world.tip().await;
    for entry in ["oops", "project.credentials.issue", "project.*"] {
        let problem =
            refused(world.patch_agent(&world.manager, "p", "b", permissions(&[entry])).await, Code::ManifestInvalid);
        assert_eq!((problem.issues[0].path.as_str(), problem.issues[0].line), ("agents.b.beeuni_permissions[0]", 4));
    }
    assert_eq!(refused(world.put(&world.manager, "agents:\n  a: [\n").await, Code::ManifestInvalid).issues[0].line, 2);
    refused(world.put(&world.manager, &"#".repeat(5 << 20)).await, Code::TooLarge);
    assert_eq!(world.tip().await, before);
}

#[tokio::test]
async fn an_edit_conflicts_only_with_a_change_of_what_it_edits() {
    let world = World::new().await;
    let base = world.tip().await;
    let from_base = |patch| AgentPatch { base: base.clone(), ..patch };
    world.patch_agent(&world.owner, "p", "root", permissions(&[])).await.unwrap();
    world
        .patch_agent(&world.owner, "p", "writer", AgentPatch { secrets: Some(Grant::NONE), ..AgentPatch::default() })
        .await
        .unwrap();
    world.patch_agent(&world.manager, "p", "writer", from_base(permissions(&["project.write"]))).await.unwrap();

    let tip = world.tip().await;
    refused(
        world.patch_agent(&world.manager, "p", "root", from_base(permissions(&["project.write"]))).await,
        Code::EditConflict,
    );
    refused(
        world
            .remove_agent(&world.manager, "p", "root", CommitOptions { base: base.clone(), ..CommitOptions::default() })
            .await,
        Code::EditConflict,
    );
    for base in [base, None, Some("f".repeat(40)), Some("nonsense".into())] {
        refused(
            world
                .put_manifest(
                    &world.manager,
                    "p",
                    ManifestPut { text: MANIFEST.into(), base, ..ManifestPut::default() },
                )
                .await,
            Code::EditConflict,
        );
    }
    assert_eq!(world.tip().await, tip);
}

#[tokio::test]
async fn a_manifest_that_no_longer_parses_grants_nothing_and_can_be_repaired() {
    let world = World::new().await;
    let garbage = if world.config.database_url.is_some() { r"'\x5b'" } else { "x'5b'" };
    world.tamper(&format!("UPDATE manifests SET content = {garbage}")).await;
    let restarted = world.replica().await;
    refused(restarted.get_agent(&world.manager, "p", "root").await, Code::NotFound);

    let broken = restarted.get_manifest(&world.manager, "p").await.unwrap();
    assert_eq!((broken.text.as_str(), broken.issues.len()), ("[", 1));
    restarted
        .put_manifest(
            &world.manager,
            "p",
            ManifestPut { text: "agents: {root: }".into(), base: broken.commit, ..ManifestPut::default() },
        )
        .await
        .unwrap();
    assert_eq!(world.agent("root").await.effective.len(), 1);
}

#[tokio::test]
async fn a_commit_message_stays_a_message() {
    let world = World::new().await;
    let with = |message: &str| AgentPatch { message: Some(message.into()), ..permissions(&[]) };
    refused(world.patch_agent(&world.manager, "p", "root", with("a\0b")).await, Code::BadInput);
    world
        .patch_agent(&world.manager, "p", "root", with("--amend $(id)\n\nauthor Other <other@example.com>"))
        .await
        .unwrap();
    assert_eq!(world.git(&["log", "-1", "--format=%ae|%s"]).await, "manager@example.com|--amend $(id)");
}
