//! Outbound HTTP to addresses that users chose. It goes nowhere private unless the operator allows
//! it, follows no redirect, and is bounded in silence and size.

mod guard;
mod headers;
mod links;
mod mask;
pub mod mcp;
pub mod oauth;
mod overrides;
mod route;
mod silence;
mod target;
mod unpack;

pub use guard::Guard;
pub use headers::holds_a_token;
pub use ipnet::IpNet;
pub use mask::Mask;
pub use overrides::{is_form, overrides_its_method, query_overrides_method};
pub use route::Proxies;
pub use target::below;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use http::{HeaderName, HeaderValue, Method, Request, Response, header};
use route::Routes;
use secrecy::{ExposeSecret, SecretString};
use silence::Silence;
use std::io;
use std::time::Duration;
use url::Url;

pub const MAX_ANSWER_BYTES: u64 = 256 << 20;

const OWN_REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// Each completes "The connector …". None holds the URL's query or a credential.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "is at a loopback, private or link-local address, which this Beeuni refuses unless `--allow-upstream` names it"
    )]
    Refused,
    #[error(
        "has a name that this Beeuni can't resolve, and so can't judge. \
         If the proxy refuses private addresses itself, `--proxy-guards-names` leaves that to it"
    )]
    Unresolved,
    #[error("didn't answer in time")]
    TimedOut,
    #[error("answered with more than {} MB", MAX_ANSWER_BYTES >> 20)]
    TooLarge,
    #[error("answered in an encoding that Beeuni can't search for the credential")]
    Encoded,
    #[error("doesn't answer as an MCP server does: {0}")]
    NotMcp(String),
    #[error("answered with an MCP message of more than {} MB", mcp::LARGEST_MESSAGE >> 20)]
    MessageTooLarge,
    #[error("refused its credential, or needs one")]
    Unauthorized,
    #[error("failed: {0}")]
    Failed(String),
}

#[derive(Clone)]
pub struct Credential {
    pub header: HeaderName,
    pub value: SecretString,
}

impl Credential {
    fn header_value(&self) -> Result<HeaderValue, Error> {
        let value = HeaderValue::from_str(self.value.expose_secret());
        let mut value = value.map_err(|_| Error::Failed("its credential is not a header value".into()))?;
        value.set_sensitive(true);
        Ok(value)
    }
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
    /// In place of the gateway's own.
    pub silence: Option<Duration>,
}

impl Destination {
    /// For a request of Beeuni's own, whose links nobody follows.
    pub fn at(url: &Url, credential: Option<Credential>) -> Self {
        Self {
            base: url.clone(),
            url: url.clone(),
            credential,
            address: String::new(),
            silence: Some(OWN_REQUEST_TIMEOUT),
        }
    }
}

/// The body of an upstream's answer.
pub enum Answer {
    /// All of it came at once, as most do.
    Whole(Bytes),
    Streamed(BoxStream<'static, Result<Bytes, Error>>),
}

impl Answer {
    pub fn into_stream(self) -> BoxStream<'static, Result<Bytes, Error>> {
        match self {
            Self::Whole(bytes) => stream::iter([Ok(bytes)]).boxed(),
            Self::Streamed(chunks) => chunks,
        }
    }
}

#[derive(Clone)]
pub struct Gateway {
    routes: std::sync::Arc<Routes>,
    silence: Duration,
}

impl Gateway {
    /// `silence` is how long nothing may move in a call.
    pub fn new(guard: Guard, proxies: Proxies, silence: Duration) -> Self {
        Self { routes: Routes::new(guard, proxies).into(), silence }
    }

    /// Refuses a URL that spells out an address which no call could reach.
    pub fn check(&self, url: &Url) -> Result<(), Error> {
        self.routes.check(url)
    }

    /// Passes a request on with the credential added, and streams the answer back with it masked.
    pub async fn forward<B>(&self, to: Destination, request: Request<B>) -> Result<Response<Answer>, Error>
    where
        B: Stream<Item = io::Result<Bytes>> + Send + 'static,
    {
        let (head, body) = request.into_parts();
        let mut sent = headers::outbound(&head.headers);
        let mask = Mask::new(to.credential.as_ref().map_or("", |credential| credential.value.expose_secret()));
        if let Some(credential) = &to.credential {
            sent.insert(&credential.header, credential.header_value()?);
        }
        let has_body =
            [header::CONTENT_LENGTH, header::TRANSFER_ENCODING].iter().any(|name| head.headers.contains_key(name));
        let silence = Silence::new(to.silence.unwrap_or(self.silence));
        let body = reqwest::Body::wrap_stream(silence.broken_by(body));
        let send = async {
            let request = self.routes.request(head.method, &to.url).await?.headers(sent);
            Ok(if has_body { request.body(body) } else { request }.send().await?)
        };
        let upstream = silence.wait_for(send).await?;
        if upstream.content_length().is_some_and(|length| length > MAX_ANSWER_BYTES) {
            return Err(Error::TooLarge);
        }

        let status = upstream.status();
        let mut length = upstream.content_length();
        let codings = headers::codings(upstream.headers());
        let mut received = headers::inbound(upstream.headers(), &mask);
        links::rewrite(&mut received, &to, &mask);
        let next_chunk = |(mut upstream, silence): (reqwest::Response, Silence)| async {
            let chunk = silence.wait_for(async { Ok(upstream.chunk().await?) }).await?;
            Ok(chunk.map(|chunk| (chunk, (upstream, silence))))
        };
        let mut upstream = stream::try_unfold((upstream, silence), next_chunk).boxed();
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
        let mut chunks = chunks.boxed().fuse();
        let mut answer = Response::new(if headers::is_live(&received) {
            // Or nginx, in front of Beeuni, would hold events back.
            received.insert("x-accel-buffering", HeaderValue::from_static("no"));
            Answer::Streamed(chunks.boxed())
        } else {
            // The status waits for the first of the body, so that until then a failure can take its place.
            let first = chunks.next().await.transpose()?.unwrap_or_default();
            match length == Some(first.len() as u64) {
                true => Answer::Whole(first),
                false => Answer::Streamed(stream::iter([Ok(first)]).chain(chunks).boxed()),
            }
        });
        (*answer.status_mut(), *answer.headers_mut()) = (status, received);
        Ok(answer)
    }

    /// The status of a `GET`, without its body.
    pub async fn probe(&self, url: Url) -> Result<u16, Error> {
        let send = async { Ok(self.routes.request(Method::GET, &url).await?.send().await?.status().as_u16()) };
        Silence::new(PROBE_TIMEOUT).wait_for(send).await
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
