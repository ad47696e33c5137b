//! A save and a page, beside Gitea on SQLite.

use super::{Peer, free_port};
use crate::Result;
use crate::load::Load;
use crate::measure::{RUNS, Table, median_time, milliseconds};
use crate::server::{Server, send};
use base64::prelude::*;
use reqwest::header::{COOKIE, SET_COOKIE};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

const AGENTS: usize = 1_000;
const PASSWORD: &str = "a benchmark password";
const FILE: &str = "repos/owner/p/contents/beeuni.yaml";
/// Gitea refuses to run as root.
const NOBODY: u32 = 65_534;

struct Gitea<'s> {
    peer: Peer,
    http: &'s reqwest::Client,
    token: String,
    _folder: tempfile::TempDir,
}

pub async fn run(server: &Server, table: &mut Table) -> Result {
    let gitea = Gitea::start(&server.http).await?;
    let mut text = crate::saves::manifest(AGENTS);
    server.api("POST /v1/projects", json!({ "slug": "p", "name": "P", "manifest": text })).await?;
    gitea.api(Method::POST, "user/repos", json!({ "name": "p", "private": true })).await?;
    let mut sha = gitea.api(Method::POST, FILE, json!({ "content": BASE64_STANDARD.encode(&text) })).await?["content"]
        ["sha"]
        .take();

    let agents: Vec<_> = rand::seq::index::sample(&mut rand::rng(), AGENTS, RUNS).into_vec();
    let theirs = median_time(async |run| {
        text = text.replace(&format!("[KEY_{}]", agents[run]), "[OTHER]");
        sha = gitea
            .api(
                Method::PUT,
                FILE,
                json!({
                    "content": BASE64_STANDARD.encode(&text),
                    "sha": sha,
                }),
            )
            .await?["content"]["sha"]
            .take();
        Ok(())
    });
    let theirs = theirs.await?;
    let save = async |run: usize| {
        server.api(&format!("PATCH /v1/projects/p/agents/agent-{}", agents[run]), json!({ "secrets": ["OTHER"] })).await
    };
    let ours = median_time(save).await?;
    if server.api("GET /v1/projects/p/manifest", Value::Null).await?["text"]
        != send(gitea.request(Method::GET, "repos/owner/p/raw/beeuni.yaml")).await?
    {
        return Err("the two saved different files".into());
    }
    table.row(
        "Save one grant among 1,000 agents",
        [
            format!("Gitea's contents API: {}", milliseconds(theirs)),
            milliseconds(ours),
            format!("{:.1}×", theirs.div_duration_f64(ours)),
        ],
    );

    let measure = async |load: Load| {
        load.run(32, Duration::from_secs(2)).await?;
        load.run(32, Duration::from_secs(8)).await
    };
    let page = server
        .http
        .get(format!("{}/owner/p/settings/collaboration", gitea.peer.url))
        .header(COOKIE, gitea.cookie().await?);
    let theirs = measure(Load::of(std::iter::once(page))?).await?;
    drop(gitea);
    // With a log, since the page shows each grant's last use.
    server.add_events(500_000, AGENTS as i64).await?;
    let pages = (0..AGENTS)
        .map(|agent| server.page(Method::GET, &format!("/projects/p/customize/agents/agent-{agent}/permissions")));
    let ours = measure(Load::of(pages)?).await?;
    table.row(
        "The permissions page, signed in",
        [
            format!("Gitea's collaborators page: {theirs}"),
            ours.to_string(),
            format!("{:.1}×", ours.rate() / theirs.rate()),
        ],
    );
    Ok(())
}

impl<'s> Gitea<'s> {
    async fn start(http: &'s reqwest::Client) -> Result<Self> {
        // Unlike /tmp, this is on disk.
        let folder = tempfile::tempdir_in("/var/tmp")?;
        let port = free_port()?;
        let settings = format!(
            "RUN_MODE = prod\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nDISABLE_SSH = true\n\
             OFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\n[security]\n\
             INSTALL_LOCK = true\n[log]\nLEVEL = Error\n[cron.update_checker]\nENABLED = false\n[actions]\n\
             ENABLED = false\n"
        );
        std::fs::write(folder.path().join("app.ini"), settings)?;
        let path = std::env::var_os("PATH").unwrap_or_default();
        let program = std::env::split_paths(&path)
            .map(|folder| folder.join("gitea"))
            .find(|file| file.exists())
            .ok_or("there is no `gitea` on PATH")?;
        std::fs::copy(program, folder.path().join("gitea"))?;
        let is_root = folder.path().metadata()?.uid() == 0;
        for name in [".", "app.ini"].into_iter().filter(|_| is_root) {
            std::os::unix::fs::chown(folder.path().join(name), Some(NOBODY), Some(NOBODY))?;
        }
        let command = |arguments: &[&str]| {
            let mut command = Command::new(folder.path().join("gitea"));
            command
                .args(["--config", "app.ini", "--custom-path", ".", "--work-path"])
                .arg(folder.path())
                .args(arguments)
                .current_dir(&folder)
                .env("HOME", folder.path());
            if is_root {
                command.uid(NOBODY).gid(NOBODY).env("USER", "nobody").env("PATH", "/usr/local/bin:/usr/bin:/bin");
            }
            command
        };
        let said = |arguments: &[&str]| -> Result<String> {
            let output = command(arguments).output()?;
            let [text, errors] =
                [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
            if output.status.success() {
                Ok(text.lines().last().unwrap_or_default().into())
            } else {
                Err((text + &errors).into())
            }
        };
        said(&["migrate"])?;
        said(&[
            "admin",
            "user",
            "create",
            "--admin",
            "--username=owner",
            "--email=owner@example.com",
            "--must-change-password=false",
            "--password",
            PASSWORD,
        ])?;
        let token = said(&["admin", "user", "generate-access-token", "--username=owner", "--scopes=all", "--raw"])?;
        let peer = Peer::start(command(&["web"]).stdout(Stdio::null()), port, http, "/api/healthz").await?;
        Ok(Self { peer, http, token, _folder: folder })
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/api/v1/{path}", self.peer.url)).bearer_auth(&self.token)
    }

    async fn api(&self, method: Method, path: &str, body: Value) -> Result<Value> {
        Ok(send(self.request(method, path).json(&body)).await?.parse()?)
    }

    /// With the token against forged requests, so that no visit makes a new one.
    async fn cookie(&self) -> Result<String> {
        let mut jar = std::collections::BTreeMap::new();
        let sign_in = self
            .http
            .post(format!("{}/user/login", self.peer.url))
            .form(&[("user_name", "owner"), ("password", PASSWORD)]);
        let mut cookie = String::new();
        for request in [sign_in, self.http.get(&self.peer.url)] {
            for set in request.header(COOKIE, &cookie).send().await?.headers().get_all(SET_COOKIE) {
                jar.extend(
                    set.to_str()?
                        .split(';')
                        .next()
                        .and_then(|pair| pair.split_once('='))
                        .map(|(name, value)| (name.to_owned(), value.to_owned())),
                );
            }
            cookie = jar.iter().map(|(name, value)| format!("{name}={value}; ")).collect();
        }
        Ok(cookie)
    }
}
