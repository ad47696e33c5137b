use crate::*;
use api::NewAgent;
use std::time::Duration;

fn new_agent(name: String) -> NewAgent {
    NewAgent { name, ..NewAgent::default() }
}

#[tokio::test(flavor = "multi_thread")]
async fn saves_at_once_on_two_replicas_lose_no_update() {
    let world = World::new().await;
    let replicas = [world.replica().await, world.replica().await];
    let mut saves = tokio::task::JoinSet::new();
    for index in 0..20 {
        let service = replicas[index % 2].clone();
        let caller = Caller::clone(&world.manager);
        saves.spawn(async move { service.add_agent(&caller, "p", new_agent(format!("a{index}"))).await.unwrap() });
    }
    saves.join_all().await;
    assert_eq!(world.get_project(&world.owner, "p").await.unwrap().agents, 22);
    assert_eq!(
        (world.git(&["rev-list", "--count", "main"]).await.as_str(), world.events("manifest.update").await.len()),
        ("21", 20)
    );
    assert_eq!(world.git(&["fsck", "--strict"]).await, "");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_save_goes_through_when_its_caller_hangs_up() {
    let world = World::new().await;
    tokio::select! {
        biased;
        _ = world.add_agent(&world.manager, "p", new_agent("late".into())) => panic!("a save takes more than one poll"),
        () = std::future::ready(()) => {}
    }
    for _ in 0..500 {
        if world.git(&["show", "main:beeuni.yaml"]).await.contains("late:") {
            return assert_eq!(world.events("manifest.update").await.len(), 1);
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("the save never landed");
}

#[tokio::test(flavor = "multi_thread")]
async fn authority_is_checked_again_after_waiting_for_the_lock() {
    let world = World::new().await;
    let lock = std::fs::File::create(world.repository_folder("p").await.unwrap().join("beeuni.lock")).unwrap();
    lock.lock().unwrap();
    let demote = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        world.give(&world.manager.who(), "member").await;
        drop(lock);
    };
    let (outcome, ()) = tokio::join!(world.patch_agent(&world.manager, "p", "root", permissions(&[])), demote);
    refused(outcome, Code::ProjectRoleInsufficient);
}

#[tokio::test]
async fn recovery_brings_git_up_to_the_database() {
    let world = World::new().await;
    let first = world.tip().await.unwrap();
    let saved = world.patch_agent(&world.manager, "p", "root", permissions(&[])).await.unwrap();
    world.git(&["update-ref", "refs/heads/main", &first]).await;
    std::fs::write(world.repository_folder("p").await.unwrap().join("refs/heads/main.lock"), "").unwrap();
    world.replica().await.recover().await.unwrap();
    assert_eq!(world.git(&["for-each-ref", "--format=%(objectname)"]).await, saved.commit.unwrap());
}

#[tokio::test]
async fn a_save_that_git_cannot_store_changes_nothing() {
    let world = World::new().await;
    let before = world.tip().await;
    std::fs::remove_dir_all(world.repository_folder("p").await.unwrap().join("objects")).unwrap();
    refused(world.patch_agent(&world.manager, "p", "root", permissions(&[])).await, Code::Unavailable);
    assert_eq!((world.tip().await, world.events("manifest.update").await.len()), (before, 0));
}
