//! How a command reaches the one process that may act on an installation: the supervisor, over its
//! socket, or without one the command itself. Either holds the same lock.

use crate::Result;
use crate::home::Home;
use crate::request::{Inbox, Outcome, Reply, Request};
use crate::runner::Runner;
use crate::trial::Trial;
use serde::Serialize;
use std::fs::File;
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

/// Relative to `.caldera`, since a socket's path has room for only about 100 bytes.
const SOCKET: &str = "control.sock";

pub enum Seat {
    Free(File),
    Supervised(UnixStream),
}

/// Waits while another command has it.
pub async fn seat(home: &Home) -> Result<Seat> {
    std::env::set_current_dir(home.own(""))?;
    loop {
        if let Some(lock) = home.try_lock("run.lock")? {
            return Ok(Seat::Free(lock));
        }
        if let Ok(stream) = UnixStream::connect(SOCKET).await {
            return Ok(Seat::Supervised(stream));
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

pub async fn ask(home: &Home, request: Request) -> Result<Reply> {
    match seat(home).await? {
        Seat::Free(_lock) => Runner::for_one_request(home.clone())?.handle(request).await,
        Seat::Supervised(mut stream) => {
            if Trial::is_under_way(home) {
                eprintln!("Waiting for the health check of an update.");
            }
            send(&mut stream, &request).await?;
            Ok(receive::<Outcome>(&mut stream).await.map_err(|_| "`caldera run` ended before it answered")??)
        }
    }
}

/// For whoever holds the seat. Requests reach the inbox in the order of their connections.
pub fn listen(inbox: Inbox) -> Result<impl Future<Output = ()>> {
    _ = std::fs::remove_file(SOCKET);
    let listener = UnixListener::bind(SOCKET)?;
    Ok(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            if let Ok(Ok(request)) = tokio::time::timeout(Duration::from_secs(5), receive(&mut stream)).await {
                _ = send(&mut stream, &inbox.ask(request).await).await;
            }
        }
    })
}

async fn send(stream: &mut UnixStream, message: &impl Serialize) -> Result {
    stream.write_all(&serde_json::to_vec(message)?).await?;
    Ok(stream.shutdown().await?)
}

async fn receive<T: serde::de::DeserializeOwned>(stream: &mut UnixStream) -> Result<T> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).await?;
    Ok(serde_json::from_slice(&bytes)?)
}
