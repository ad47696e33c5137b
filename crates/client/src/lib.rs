//! The HTTP client of the command line.

mod keeper;
mod mcp;

pub use keeper::{GRACE, Signals, check_command, exit_code, inherited};

use api::{Code, List, ListQuery, Problem};
use reqwest::{RequestBuilder, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::time::Duration;

pub use reqwest::Method;

/// A refusal is the server's own `Problem`; anything else says what went wrong on the way.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    server: Url,
    token: SecretString,
}

/// It follows no redirect, so that a token goes only where it was told to go.
pub fn http_client(server: &Url) -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let builder = builder.connect_timeout(Duration::from_secs(10)).read_timeout(Duration::from_secs(120));
    // Reading the system's certificates takes longer than most commands do.
    if server.scheme() == "https" { builder } else { builder.tls_certs_only([]) }
}

impl Client {
    pub fn new(server: Url, token: SecretString) -> Result<Self> {
        if !matches!(server.scheme(), "http" | "https") {
            return Err(format!("the server's address must begin with https:// or http://, but it is {server}").into());
        }
        Ok(Self { http: http_client(&server).build()?, server, token })
    }

    /// `path` is the segments below `/v1`. Each is escaped.
    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.json(self.request(Method::GET, path)).await
    }

    /// Every page of a list.
    pub async fn list<T: DeserializeOwned>(&self, path: &[&str], filter: &[(&str, &str)]) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.pages(path, filter, |page| {
            items.extend(page);
            Ok(())
        })
        .await?;
        Ok(items)
    }

    /// Hands over each page of a list as it comes.
    pub async fn pages<T: DeserializeOwned>(
        &self,
        path: &[&str],
        filter: &[(&str, &str)],
        mut take: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<()> {
        let mut query = ListQuery { limit: Some(ListQuery::MAX_LIMIT), ..ListQuery::default() };
        loop {
            let page: List<T> = self.json(self.request(Method::GET, path).query(filter).query(&query)).await?;
            take(page.items)?;
            match page.next {
                None => return Ok(()),
                next => query.cursor = next,
            }
        }
    }

    pub async fn send<T: DeserializeOwned>(&self, method: Method, path: &[&str], body: &impl Serialize) -> Result<T> {
        self.json(self.request(method, path).json(body)).await
    }

    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.server.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push("v1").extend(path);
        }
        self.http.request(method, url).bearer_auth(self.token.expose_secret())
    }

    pub async fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        self.json_or_none(request).await?.ok_or_else(|| self.not_beeuni(reqwest::StatusCode::NO_CONTENT))
    }

    /// `None` for 204.
    pub async fn json_or_none<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Option<T>> {
        let response = self.answer(request).await?;
        match response.status() {
            reqwest::StatusCode::NO_CONTENT => Ok(None),
            status => response.json().await.map(Some).map_err(|_| self.not_beeuni(status)),
        }
    }

    /// The response, if it is a success.
    pub async fn answer(&self, request: RequestBuilder) -> Result<reqwest::Response> {
        let response = request.send().await.map_err(|error| {
            let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
            format!("can't reach Beeuni at {}: {}", self.server, cause.unwrap_or(&error))
        })?;
        match response.status() {
            status if status.is_success() => Ok(response),
            status => Err(response.json::<Problem>().await.map_or_else(|_| self.not_beeuni(status), Into::into)),
        }
    }

    fn not_beeuni(&self, status: reqwest::StatusCode) -> Box<dyn std::error::Error> {
        format!("{} answered {status}, but not as Beeuni does. Check the address", self.server).into()
    }
}

/// An outage or a suspension passes. A refused token doesn't.
pub fn may_pass(error: &(dyn std::error::Error + 'static)) -> bool {
    error
        .downcast_ref::<Problem>()
        .is_none_or(|problem| matches!(problem.code, Code::Unavailable | Code::TooManyTries | Code::AgentSuspended))
}
