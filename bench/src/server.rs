//! A server on an empty store, with its owner signed in. `BEEUNI_DATABASE_URL` is passed on.

use crate::Result;
use reqwest::header::{COOKIE, SET_COOKIE};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const OWNER: &str = "owner@example.com";
const PASSWORD: &str = "a benchmark password\n";

pub struct Server {
    pub url: String,
    pub http: reqwest::Client,
    pub token: String,
    pub folder: tempfile::TempDir,
    pub binary: String,
    cookie: String,
    process: Child,
}

impl Server {
    pub async fn start(binary: &str) -> Result<Self> {
        // Beside the binary, because the system's temporary folder may be in memory, where a sync is free.
        let folder = tempfile::tempdir_in(std::path::Path::new(binary).parent().ok_or("give the binary's path")?)?;
        let command = || {
            let mut command = Command::new(binary);
            command.env("BEEUNI_DATA", folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
            command
        };
        let add_user = command().args(["admin", "add-user", OWNER, "--role", "owner"]).spawn()?;
        add_user.stdin.as_ref().ok_or("no input")?.write_all(PASSWORD.as_bytes())?;
        let token = String::from_utf8(add_user.wait_with_output()?.stdout)?.trim().to_owned();

        let mut process =
            command().args(["serve", "--listen", "127.0.0.1:0", "--allow-upstream", "127.0.0.1"]).spawn()?;
        let greeting = BufReader::new(process.stdout.as_mut().ok_or("no output")?)
            .lines()
            .next()
            .ok_or("the server didn't start")??;
        let url = greeting.rsplit(' ').next().unwrap_or_default().to_owned();
        let http = client::http_client(&url.parse()?).no_proxy().build()?;

        let signed_in = http
            .post(format!("{url}/login"))
            .form(&[("do", "sign-in"), ("email", OWNER), ("password", PASSWORD.trim())])
            .send()
            .await?;
        let cookie = signed_in
            .headers()
            .get(SET_COOKIE)
            .ok_or("no cookie")?
            .to_str()?
            .split(';')
            .next()
            .unwrap_or_default()
            .to_owned();
        Ok(Self { url, http, token, folder, binary: binary.into(), cookie, process })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token)
    }

    /// `route` is such as `PUT /v1/projects/p`.
    pub async fn api(&self, route: &str, body: Value) -> Result<Value> {
        let (method, path) = route.split_once(' ').ok_or("a route is a method and a path")?;
        Ok(serde_json::from_str(&send(self.request(method.parse()?, path).json(&body)).await?).unwrap_or_default())
    }

    pub fn page(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).header(COOKIE, &self.cookie)
    }

    pub fn cli(&self, arguments: &[&str]) -> Result {
        let output = Command::new(&self.binary)
            .args(arguments)
            .env("BEEUNI_URL", &self.url)
            .env("BEEUNI_TOKEN", &self.token)
            .output()?;
        output.status.success().then_some(()).ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
    }

    /// The most memory that it has held. Only Linux tells.
    pub fn peak_memory(&self) -> String {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap_or_default();
        let kilobytes =
            status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse::<u64>().ok());
        kilobytes.map_or("unknown".into(), |kilobytes| format!("{} MB", kilobytes / 1024))
    }

    /// Stops it, starts it again, and answers how long it took from then to be healthy.
    pub async fn restart(&mut self) -> Result<Duration> {
        _ = (self.process.kill(), self.process.wait());
        let began = Instant::now();
        let address = self.url.trim_start_matches("http://");
        self.process = Command::new(&self.binary)
            .args(["serve", "--listen", address])
            .env("BEEUNI_DATA", self.folder.path())
            .stdout(Stdio::null())
            .spawn()?;
        while send(self.http.get(format!("{}/healthz", self.url))).await.is_err() {
            (began.elapsed() < Duration::from_secs(60)).then_some(()).ok_or("the server didn't start again")?;
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        Ok(began.elapsed())
    }
}

/// The whole body. An error status is an error, so that no refusal is timed as an answer.
pub async fn send(request: RequestBuilder) -> Result<String> {
    let response = request.send().await?;
    let status = response.status();
    let url = response.url().clone();
    let is_sent_to_sign_in =
        response.headers().get("location").is_some_and(|location| location.as_bytes().starts_with(b"/login"));
    let body = response.text().await?;
    if status.as_u16() >= 400 || is_sent_to_sign_in {
        return Err(format!("{url} answered {status}: {body}").into());
    }
    Ok(body)
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = (self.process.kill(), self.process.wait());
    }
}
