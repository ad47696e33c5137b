//! Stopping, the log, metrics, and the operator's way in.

use super::*;
use crate::app::Credential;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_request_under_way_is_answered_before_the_server_stops() {
    live(async |live| {
        let mut server = Place::of(live).serve(&[]).await;
        let _idle = server.connect().await;
        let mut writing = server.connect().await;
        let body = r#"{"secrets": ["LATE"]}"#;
        let head = format!(
            "PATCH /v1/projects/p/agents/editor HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {}\r\n\
             content-type: application/json\r\nexpect: 100-continue\r\ncontent-length: {}\r\n\r\n",
            live.owner.token,
            body.len()
        );
        writing.write_all(head.as_bytes()).await.unwrap();
        writing.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).await.unwrap();
        kill_process(server.pid(), Signal::TERM).unwrap();
        while live.server.at(&server.url).request("GET /healthz").send().await.is_ok() {}

        writing.write_all(body.as_bytes()).await.unwrap();
        let mut answer = String::new();
        writing.read_to_string(&mut answer).await.unwrap();
        says(&answer, &["HTTP/1.1 200", "LATE"]);
        assert!(server.child.wait().await.unwrap().success());
        assert_eq!(server.log(), "");
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_log_and_the_metrics_tell_of_each_request_and_hold_none_of_its_data() {
    live(async |live| {
        let mut command =
            Place::of(live).command(&["serve", "--log-format", "json", "--metrics-listen", "127.0.0.1:0"]);
        command.env("BEEUNI_LOG", "info");
        let server = Place::of(live).serve_with(command).await;
        let stranger = live.server.at(&server.url);
        let agent = live.member.starts("writer").await.at(&server.url);
        let id = agent.call(FILE, NOTHING).await.header("x-request-id").to_owned();
        agent.call("GET P/secrets", NOTHING).await;
        stranger.call("GET /invitation?token=hidden-link", NOTHING).await;
        live.app.store.tamper("ALTER TABLE refs RENAME TO away").await;
        let failed = send(
            live.owner
                .at(&server.url)
                .request("GET /git/p.git/info/refs?service=git-receive-pack")
                .header("x-request-id", "a\"b"),
        )
        .await;
        live.app.store.tamper("ALTER TABLE away RENAME TO refs").await;
        assert_eq!((failed.status, failed.header("x-request-id")), (503, "a\"b"));

        let lines = Vec::from_iter(server.log().lines().map(|line| line.parse::<Value>().unwrap()));
        let of = |id: &str| Vec::from_iter(lines.iter().filter(|line| line["span"]["id"] == id));
        assert_eq!(
            (&of(&id)[0]["route"], &of(&id)[0]["status"]),
            (&json!("/v1/projects/{slug}/files/{*path}"), &json!(200))
        );
        assert_eq!(
            Vec::from_iter(of("a\"b").iter().map(|line| &line["level"])),
            ["ERROR", "WARN"],
            "its cause, and its end"
        );

        let address = server.greeting.split_whitespace().find_map(|word| word.strip_suffix("/metrics")).unwrap();
        let metrics = live.server.at(address).call("GET /metrics", NOTHING).await.text;
        says(
            &metrics,
            &[
                "beeuni_requests_total{route=\"/v1/projects/{slug}/secrets\",status=\"403\"} 1\n",
                "beeuni_request_seconds_count{route=\"/invitation\"} 1\n",
                "beeuni_audited_checks_total{outcome=\"denied\"} 2\n",
                "beeuni_agents 3\n",
                "beeuni_store_up 1\n",
            ],
        );
        assert_ne!(stranger.call("GET /metrics", NOTHING).await.status, 200);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn with_passwords_off_only_the_operators_link_signs_in_and_only_once() {
    live_with(Serving { takes_passwords: false, ..serving() }, async |live| {
        let app = &live.app;
        let nobody = &Credential::default();
        assert_eq!(app.sign_in("owner", crate::app::PASSWORD, nobody).await.status, 400);
        let invited =
            live.owner.ok("POST /v1/invitations", json!({ "email": "new@example.com", "role": "admin" })).await;
        let token = invited["link"].as_str().unwrap().split_once('?').unwrap().1;
        assert_eq!(
            app.form(nobody, "/fn/invitation", &format!("{token}&name=New&password=long enough")).await.status,
            400
        );

        let printed = Place::of(live).run(&["admin", "sign-in-link", "Owner@example.com"]).await;
        let token = printed.lines().next().unwrap().strip_prefix("ok: http://127.0.0.1:4747/login/link?").unwrap();
        assert_eq!(app.get(nobody, &format!("/login/link?{token}")).await.status, 200);
        let form = format!("do=sign-in-link&{token}");
        let cookie = app.form(nobody, "/login/link", &form).await.cookie();
        assert_eq!(app.get(&cookie, "/access/members").await.status, 200);
        assert_eq!(app.form(nobody, "/login/link", &form).await.status, 404);
        says(
            &Place::of(live).run(&["serve", "--listen", "127.0.0.1:0", "--no-passwords"]).await,
            &["failed: ", "--oidc-issuer"],
        );
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_git_settings_of_the_servers_user_are_not_read() {
    live(async |live| {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(home.path().join(".config/git")).unwrap();
        for file in [".gitconfig", ".config/git/config"] {
            std::fs::write(home.path().join(file), "[broken").unwrap();
        }
        let mut command = Place::of(live).command(&["serve"]);
        command.env("HOME", home.path());
        let server = Place::of(live).serve_with(command).await;
        let owner = live.owner.at(&server.url);
        owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q" })).await;
        let checkout = owner.clones().await;
        checkout.commit("notes", "").await;
        assert_eq!(checkout.push("main").await, "ok");
        assert_eq!(server.log(), "");
    })
    .await;
}

/// As under systemd's `ProtectHome`. Root is kept out too, once it has lost its capabilities.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_home_that_cannot_be_entered_hinders_nothing() {
    live(async |live| {
        let home = tempfile::tempdir().unwrap();
        let as_root = "{ [ $(id -u) != 0 ] || set -- setpriv --bounding-set=-all --inh-caps=-all \"$@\"; }";
        let mut command = Place::of(live).command_after(&format!("chmod 0 $HOME && {as_root}"), &["serve"]);
        command.env("HOME", home.path());
        let server = Place::of(live).serve_with(command).await;
        let owner = live.owner.at(&server.url);
        owner.ok("POST /v1/projects", json!({ "slug": "q", "name": "Q" })).await;
        assert_eq!(owner.clones().await.ok("ls-files").await, "beeuni.yaml");
        assert_eq!(server.log(), "");
    })
    .await;
}

/// Only root can give a folder away.
#[tokio::test]
async fn a_repository_that_another_user_owns_is_served() {
    if !rustix::process::geteuid().is_root() {
        return;
    }
    live(async |live| {
        let folder = live.app.store.repository_folder("p").await.unwrap();
        assert!(Command::new("chown").args(["-R", "65534"]).arg(folder).status().await.unwrap().success());
        live.owner.ok("PATCH P/agents/editor", json!({ "secrets": ["KEY"] })).await;
        assert_eq!(live.owner.clones().await.ok("rev-list --count HEAD").await, "2");
    })
    .await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_repository_that_git_cannot_open_fails_to_clone_and_the_log_says_why() {
    live(async |live| {
        let server = Place::of(live).serve(&[]).await;
        let remote = live.owner.at(&server.url).remote("p");
        let head = live.app.store.repository_folder("p").await.unwrap().join("HEAD");
        let sound = std::fs::read_to_string(&head).unwrap();
        // libgit2 doesn't read it, and git does.
        std::fs::write(&head, "broken").unwrap();
        for version in [0, 2] {
            let clone = format!("-c protocol.version={version} clone {remote} .");
            let (succeeded, printed) = Checkout::new(remote.clone()).git(&clone).await;
            assert!(!succeeded && printed.contains("503"), "{printed}");
        }
        says(&server.log(), &["git can't open a repository", "git repository"]);
        std::fs::write(&head, sound).unwrap();
    })
    .await;
}
