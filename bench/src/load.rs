//! A load of HTTP/1.1 requests that are written out beforehand, since it shares the cores with what it measures.

use crate::Result;
use crate::measure::milliseconds;
use reqwest::RequestBuilder;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

pub struct Load {
    address: String,
    requests: Arc<Vec<Vec<u8>>>,
}

#[derive(Default)]
pub struct Measured {
    lasted: Duration,
    /// Of each answer, in order.
    times: Vec<Duration>,
}

impl Measured {
    pub fn add(&mut self, more: Self) {
        self.lasted += more.lasted;
        self.times.extend(more.times);
        self.times.sort();
    }

    pub fn rate(&self) -> f64 {
        self.times.len() as f64 / self.lasted.as_secs_f64()
    }

    pub fn p99(&self) -> Duration {
        self.times[self.times.len() * 99 / 100]
    }
}

impl Load {
    /// They all go to one server.
    pub fn of(requests: impl Iterator<Item = RequestBuilder>) -> Result<Self> {
        let mut address = String::new();
        let mut written = Vec::new();
        for request in requests {
            let request = request.build()?;
            let url = request.url();
            let body = request.body().and_then(|body| body.as_bytes()).unwrap_or_default();
            address = url.authority().into();
            let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
            let mut head = format!(
                "{} {}{query} HTTP/1.1\r\nhost: {address}\r\ncontent-length: {}\r\n",
                request.method(),
                url.path(),
                body.len()
            );
            for (name, value) in request.headers() {
                head += &format!("{name}: {}\r\n", value.to_str()?);
            }
            written.push([head.as_bytes(), b"\r\n", body].concat());
        }
        Ok(Self { address, requests: Arc::new(written) })
    }

    /// Each connection sends its next request once the last is answered. Any answer but 200 is an error.
    pub async fn run(&self, connections: usize, time: Duration) -> Result<Measured> {
        let start = Instant::now();
        let mut tasks = tokio::task::JoinSet::new();
        for first in 0..connections {
            let address = self.address.clone();
            let requests = self.requests.clone();
            let run = async move || -> Result<_> {
                let mut stream = TcpStream::connect(&address).await?;
                let mut buffer = Vec::with_capacity(1 << 16);
                let mut times = Vec::new();
                stream.set_nodelay(true)?;
                for index in (first..).step_by(connections).take_while(|_| start.elapsed() < time) {
                    let sent = Instant::now();
                    stream.write_all(&requests[index % requests.len()]).await?;
                    buffer.clear();
                    while !is_whole(&buffer)? {
                        (stream.read_buf(&mut buffer).await? > 0).then_some(()).ok_or("the server hung up")?;
                    }
                    times.push(sent.elapsed());
                }
                Ok(times)
            };
            tasks.spawn_local(async move { run().await });
        }
        let mut times = tasks.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat();
        let lasted = start.elapsed();
        times.sort_unstable();
        Ok(Measured { lasted, times })
    }
}

fn is_whole(answer: &[u8]) -> Result<bool> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut head = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(length) = head.parse(answer)? else { return Ok(false) };
    if head.code != Some(200) {
        return Err(String::from_utf8_lossy(answer).into());
    }
    Ok(match head.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length")) {
        Some(header) => answer.len() >= length + std::str::from_utf8(header.value)?.parse::<usize>()?,
        None => answer.ends_with(b"\r\n0\r\n\r\n"),
    })
}

impl std::fmt::Display for Measured {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.0}/s, p99 {}", self.rate(), milliseconds(self.p99()))
    }
}
