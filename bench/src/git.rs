//! A full push and a full clone, beside `git http-backend` behind the thinnest server that streams.

use crate::Result;
use crate::measure::{Table, milliseconds};
use crate::server::Server;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::Response;
use futures_util::TryStreamExt;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio_util::io::{ReaderStream, StreamReader};

const RUNS: usize = 5;

pub async fn run(server: &Server) -> Result {
    let mut table = Table::default();
    let root = server.folder.path().canonicalize()?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let plain = format!("http://{}", listener.local_addr()?);
    let backend = async |State(root), request| http_backend(root, request).await.map_err(|error| error.to_string());
    let listener = axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true));
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(backend).with_state(root.clone())).into_future());

    for commits in [1_000, 10_000, 100_000] {
        let source = format!("source-{commits}");
        git(&root, &["init", "--bare", "-b", "main", &source], "").await?;
        git(&root.join(&source), &["fast-import", "--quiet"], &history(commits)).await?;
        git(&root.join(&source), &["repack", "-adf"], "").await?;
        let mut times: [Vec<Duration>; 4] = Default::default();
        for run in 0..RUNS {
            let slug = format!("p{commits}-{run}");
            server.api("POST /v1/projects", json!({ "slug": slug, "name": slug })).await?;
            git(&root, &["init", "--bare", "-b", "main", &slug], "").await?;
            let ours = format!("{}/git/{slug}.git", server.url.replace("//", &format!("//any:{}@", server.token)));
            for (side, url) in [ours, format!("{plain}/{slug}")].iter().enumerate() {
                times[side].push(git(&root.join(&source), &["push", url, "main"], "").await?);
                times[2 + side].push(git(&root, &["clone", "--bare", url, "copy"], "").await?);
                std::fs::remove_dir_all(root.join("copy"))?;
            }
        }
        times.iter_mut().for_each(|times| times.sort());
        table.add("Commits", commits.to_string());
        for (what, sides) in ["Push", "Clone"].into_iter().zip(times.chunks(2)) {
            let ours = sides[0][RUNS / 2];
            let theirs = sides[1][RUNS / 2];
            table.add(
                &format!("{what}: Beeuni"),
                format!("{} ({:.2}×)", milliseconds(ours), ours.div_duration_f64(theirs)),
            );
            table.add(&format!("{what}: `git http-backend`"), milliseconds(theirs));
        }
        table.add("Server's peak memory so far", server.peak_memory());
    }
    table.print();
    Ok(())
}

/// For `git fast-import`. Each commit rewrites one of 1,000 files.
fn history(commits: usize) -> String {
    let commit = |index: usize| {
        let lines = (0..40).map(|line| format!("{:x}\n", (index * 40 + line).wrapping_mul(0x9e37_79b9_7f4a_7c15)));
        let content = lines.collect::<String>();
        let file = index * 7919 % 1_000;
        format!(
            "commit refs/heads/main\ncommitter Bench <bench@example.com> {} +0000\ndata 6\nChange\n\
             M 644 inline d{}/f{file}\ndata {}\n{content}\n",
            1_700_000_000 + index,
            file % 30,
            content.len()
        )
    };
    (0..commits).map(commit).collect()
}

async fn git(folder: &Path, arguments: &[&str], input: &str) -> Result<Duration> {
    let began = Instant::now();
    let mut git = Command::new("git");
    git.current_dir(folder).env_clear().envs(std::env::var("PATH").map(|path| ("PATH", path))).args(arguments);
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    git.stdin.take().ok_or("no input")?.write_all(input.as_bytes()).await?;
    let output = git.wait_with_output().await?;
    if output.status.success() { Ok(began.elapsed()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

/// With the syncs and the checks of objects that Beeuni makes.
async fn http_backend(root: PathBuf, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let mut backend = Command::new("git");
    backend.args([
        "-c",
        "core.fsync=all",
        "-c",
        "receive.fsckObjects=true",
        "-c",
        "receive.autoGc=false",
        "-c",
        "http.receivepack=true",
        "http-backend",
    ]);
    backend.env("GIT_PROJECT_ROOT", root).env("GIT_HTTP_EXPORT_ALL", "1").env("REQUEST_METHOD", head.method.as_str());
    backend.env("PATH_INFO", head.uri.path()).env("QUERY_STRING", head.uri.query().unwrap_or_default());
    for (header, variable) in [
        ("content-type", "CONTENT_TYPE"),
        ("content-encoding", "HTTP_CONTENT_ENCODING"),
        ("git-protocol", "GIT_PROTOCOL"),
    ] {
        backend.envs(head.headers.get(header).and_then(|value| Some((variable, value.to_str().ok()?))));
    }
    let mut backend = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = backend.stdin.take().zip(backend.stdout.take()).ok_or("no pipes")?;
    let mut body = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
    tokio::spawn(async move { tokio::io::copy_buf(&mut body, &mut input).await });
    let mut lines = BufReader::new(output).lines();
    let mut response = Response::builder();
    while let Some((name, value)) = lines.next_line().await?.as_deref().and_then(|line| line.split_once(": ")) {
        response = response.header(name, value);
    }
    Ok(response.body(Body::from_stream(ReaderStream::with_capacity(lines.into_inner(), 64 << 10)))?)
}
