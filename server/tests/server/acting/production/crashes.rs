use super::*;

/// Saves, merges, pushes and ceiling changes at once, each until it fails. Answers the commits that were confirmed.
async fn write(owner: &Caller, checkouts: &[Checkout; 2], round: usize, ceilings: &mut Vec<String>) -> Vec<String> {
    let remote = owner.remote("p");
    let commit = |answer: Value| answer["commit"].as_str().unwrap().to_owned();
    let new_commit = async |checkout: &Checkout, name: &str| {
        checkout.git(&format!("fetch {remote} main")).await.0.then_some(())?;
        checkout.ok("reset --hard FETCH_HEAD").await;
        checkout.commit(name, name).await;
        Some(checkout.ok("rev-parse HEAD").await)
    };
    let saves = async {
        let mut confirmed = Vec::new();
        while let Some(saved) =
            owner.tries("PATCH P/agents/editor", json!({ "secrets": [format!("K{round}_{}", confirmed.len())] })).await
        {
            confirmed.push(commit(saved));
            // A push to main would otherwise never find the tip that it fetched.
            tokio::time::sleep(Duration::from_millis(confirmed.len() as u64 % 4 * 40)).await;
        }
        confirmed
    };
    let pushes = async {
        let mut confirmed = Vec::new();
        while let Some(head) = new_commit(&checkouts[0], &format!("push-{round}-{}", confirmed.len())).await {
            confirmed.extend(checkouts[0].git(&format!("push {remote} HEAD:main")).await.0.then_some(head));
        }
        confirmed
    };
    let merge = async |branch: String| {
        let head = new_commit(&checkouts[1], &branch).await?;
        checkouts[1].git(&format!("push {remote} HEAD:refs/heads/{branch}")).await.0.then_some(())?;
        let request = owner.tries("POST P/change-requests", json!({ "title": "T", "head": branch })).await?;
        owner
            .tries(&format!("POST P/change-requests/{}/merge", request["number"]), json!({ "head_commit": head }))
            .await
    };
    let merges = async {
        let mut confirmed = Vec::new();
        while let Some(merged) = merge(format!("merge-{round}-{}", confirmed.len())).await {
            confirmed.push(commit(merged));
        }
        confirmed
    };
    let caps = async {
        for step in 0.. {
            let role = format!("r{round}-{step}");
            let made = owner.tries("POST /v1/roles", json!({ "key": role, "name": role, "permissions": [] })).await;
            if made.and(owner.tries("PUT P/agents/root/ceiling", json!({ "role": role })).await).is_none() {
                break;
            }
            ceilings.push(role);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let (saves, pushes, merges, ()) = tokio::join!(saves, pushes, merges, caps);
    [saves, pushes, merges].concat()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_killed_server_loses_no_answered_write_and_leaves_none_half_done() {
    live(async |live| {
        live.owner.ok("PATCH P/agents/editor", json!({ "secrets": ["FIRST"] })).await;
        let place = Place::of(live);
        let mut random = seeded();
        let checkouts = [live.owner.clones().await, live.owner.clones().await];
        let mut commits = Vec::new();
        let mut ceilings = Vec::new();
        for round in 0..5 * scale() {
            let mut server = place.serve(&[]).await;
            let owner = live.owner.at(&server.url);
            let life = Duration::from_millis(random.random_range(20..900));
            let kill = async {
                tokio::time::sleep(life).await;
                server.child.kill().await.unwrap();
            };
            commits.extend(tokio::join!(write(&owner, &checkouts, round, &mut ceilings), kill).0);
        }
        let server = place.serve(&[]).await;
        let owner = live.owner.at(&server.url);
        expect_git_and_log_to_agree(live, &owner).await;
        let history = live.served("rev-list main").await;
        assert_eq!(commits.iter().find(|commit| !history.contains(*commit)), None, "an answered commit is lost");

        let events = owner.events().await;
        let bound: Vec<_> = events.iter().filter(|event| event["action"] == "ceiling.set").collect();
        assert!(bound.windows(2).all(|pair| pair[0]["after"] == pair[1]["before"]), "a ceiling without its event");
        assert!(ceilings.iter().all(|role| bound.iter().any(|event| event["after"]["role"] == *role)));
        assert_eq!(
            owner.get("P/agents/root").await["ceiling"],
            bound.last().map_or(NOTHING, |event| event["after"]["role"].clone())
        );
        let count = |action: &str| {
            events.iter().filter(|event| event["action"] == action && event["outcome"] == "allowed").count()
        };
        println!(
            "{:?}",
            ["manifest.update", "git.push", "change_request.merge", "ceiling.set"]
                .map(|action| (action, count(action)))
        );
    })
    .await;
}
