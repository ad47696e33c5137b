//! Outbound HTTP to addresses that users chose. It goes nowhere private unless the operator allows
//! it, follows no redirect, uses no proxy, and is bounded in time and size.

mod guard;
mod headers;
mod links;
mod mask;
mod target;
mod unpack;

pub use guard::Guard;
pub use ipnet::IpNet;
pub use mask::Mask;
pub use reqwest::Body;
pub use target::below;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use http::{HeaderName, HeaderValue, Request, Response, header};
use secrecy::{ExposeSecret, SecretString};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use url::Url;

pub const MAX_ANSWER_BYTES: u64 = 256 << 20;
/// A whole call may take this many times as long as a silence.
const TOTAL_TIMEOUTS: u32 = 10;
const MOST_IDLE_CONNECTIONS: usize = 64;
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// Each completes "The connector …". None holds the URL's query or a credential.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "is at a loopback, private or link-local address, which this Beeuni refuses unless `--allow-upstream` names it"
    )]
    Refused,
    #[error("didn't answer in time")]
    TimedOut,
    #[error("answered with more than {} MB", MAX_ANSWER_BYTES >> 20)]
    TooLarge,
    #[error("answered in an encoding that Beeuni can't search for the credential")]
    Encoded,
    #[error("failed: {0}")]
    Failed(String),
}

pub struct Credential {
    pub header: HeaderName,
    pub value: SecretString,
}

/// Where one call goes.
pub struct Destination {
    /// The connector's URL.
    pub base: Url,
    /// At or below `base`.
    pub url: Url,
    pub credential: Option<Credential>,
    /// Where the caller reaches `base` through Beeuni, without a `/` at the end.
    pub address: String,
}

/// The body of an upstream's answer.
pub enum Answer {
    /// All of it came at once, as most do.
    Whole(Bytes),
    Streamed(BoxStream<'static, Result<Bytes, Error>>),
}

pub struct Gateway {
    guard: Arc<Guard>,
    silence: Duration,
    /// Made on first use, because reading the system's certificates would slow every start.
    client: OnceLock<Result<reqwest::Client, Error>>,
}

impl Gateway {
    /// `silence` is how long an upstream may send nothing.
    pub fn new(guard: Guard, silence: Duration) -> Self {
        Self { guard: Arc::new(guard), silence, client: OnceLock::new() }
    }

    /// A URL that spells its address out is judged here. A name is judged each time it is resolved.
    pub fn check(&self, url: &Url) -> Result<(), Error> {
        let address = match url.host() {
            Some(url::Host::Ipv4(address)) => address.into(),
            Some(url::Host::Ipv6(address)) => address.into(),
            _ => return Ok(()),
        };
        self.guard.allows(address).then_some(()).ok_or(Error::Refused)
    }

    /// Passes a request on with the credential added, and streams the answer back with it masked.
    pub async fn forward(&self, to: Destination, request: Request<Body>) -> Result<Response<Answer>, Error> {
        self.check(&to.url)?;
        let (head, body) = request.into_parts();
        let mut sent = headers::outbound(&head.headers);
        let mask = Mask::new(to.credential.as_ref().map_or("", |credential| credential.value.expose_secret()));
        if let Some(Credential { header, value }) = &to.credential {
            let mut value = HeaderValue::from_str(value.expose_secret())
                .map_err(|_| Error::Failed("its credential is not a header value".into()))?;
            value.set_sensitive(true);
            sent.insert(header, value);
        }
        let has_body =
            [header::CONTENT_LENGTH, header::TRANSFER_ENCODING].iter().any(|name| head.headers.contains_key(name));
        let request =
            self.client()?.request(head.method, to.url.clone()).headers(sent).timeout(self.silence * TOTAL_TIMEOUTS);
        let upstream = if has_body { request.body(body) } else { request }.send().await?;
        if upstream.content_length().is_some_and(|length| length > MAX_ANSWER_BYTES) {
            return Err(Error::TooLarge);
        }

        let status = upstream.status();
        let mut length = upstream.content_length();
        let codings = headers::codings(upstream.headers());
        let mut received = headers::inbound(upstream.headers(), &mask);
        links::rewrite(&mut received, &to, &mask);
        let mut upstream = upstream.bytes_stream().map_err(Error::from).boxed();
        if to.credential.is_some() && !codings.is_empty() && length != Some(0) {
            upstream = unpack::unpack(&codings, upstream)?;
            length = None;
            received.remove(header::CONTENT_ENCODING);
            received.remove(header::CONTENT_LENGTH);
        }
        let chunks = stream::try_unfold(Some((upstream, mask, 0)), |state| async {
            let Some((mut upstream, mut mask, total)) = state else { return Ok(None) };
            match upstream.try_next().await? {
                Some(chunk) if total + chunk.len() as u64 > MAX_ANSWER_BYTES => Err(Error::TooLarge),
                Some(chunk) => Ok(Some((mask.pass(&chunk), Some((upstream, mask, total + chunk.len() as u64))))),
                None => Ok(Some((mask.finish(), None))),
            }
        });
        // The status waits for the first of the body, so that until then a failure can take its place.
        let mut chunks = chunks.boxed().fuse();
        let first = chunks.next().await.transpose()?.unwrap_or_default();
        let mut answer = Response::new(match length == Some(first.len() as u64) {
            true => Answer::Whole(first),
            false => Answer::Streamed(stream::iter([Ok(first)]).chain(chunks).boxed()),
        });
        (*answer.status_mut(), *answer.headers_mut()) = (status, received);
        Ok(answer)
    }

    /// The status of a `GET`, without its body.
    pub async fn probe(&self, url: Url) -> Result<u16, Error> {
        self.check(&url)?;
        Ok(self.client()?.get(url).timeout(PROBE_TIMEOUT).send().await?.status().as_u16())
    }

    fn client(&self) -> Result<&reqwest::Client, Error> {
        let build = || {
            let builder = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
            Ok(builder
                .dns_resolver(self.guard.clone())
                .pool_max_idle_per_host(MOST_IDLE_CONNECTIONS)
                .connect_timeout(self.silence)
                .read_timeout(self.silence)
                .build()?)
        };
        self.client.get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let root = std::iter::successors(Some(&error as &(dyn std::error::Error + 'static)), |error| error.source())
            .last()
            .unwrap_or(&error);
        match root.downcast_ref::<Self>() {
            Some(own) => own.clone(),
            None if error.is_timeout() => Self::TimedOut,
            None => Self::Failed(root.to_string()),
        }
    }
}
