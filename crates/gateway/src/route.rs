//! How a request gets to its upstream: directly, or through the machine's proxy. The guard holds either way.

use crate::{Error, Guard};
use http::header::HOST;
use http::{Method, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use reqwest::{Client, ClientBuilder, RequestBuilder};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use url::{Position, Url};

const MOST_IDLE_CONNECTIONS: usize = 64;
const LONGEST_TO_CONNECT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default)]
pub struct Proxies {
    matcher: Option<Arc<Matcher>>,
    /// Whether the proxy is trusted to refuse a name that leads to a private address.
    guard_names: bool,
}

impl Proxies {
    /// From `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`.
    pub fn from_environment(guard_names: bool) -> Self {
        Self { matcher: Some(Arc::new(Matcher::from_env())), guard_names }
    }
}

pub struct Routes {
    guard: Arc<Guard>,
    proxies: Proxies,
    direct: LazyClient,
    http_by_proxy: LazyClient,
    https_by_proxy: LazyClient,
}

/// Made on first use, because reading the system's certificates would slow every start.
#[derive(Default)]
struct LazyClient(OnceLock<Result<Client, Error>>);

impl LazyClient {
    fn get(&self, finish: impl FnOnce(ClientBuilder) -> reqwest::Result<ClientBuilder>) -> Result<&Client, Error> {
        let build = || {
            let builder = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
            let builder = builder.pool_max_idle_per_host(MOST_IDLE_CONNECTIONS).connect_timeout(LONGEST_TO_CONNECT);
            Ok(finish(builder)?.build()?)
        };
        self.0.get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

impl Routes {
    pub fn new(guard: Guard, proxies: Proxies) -> Self {
        let [direct, http_by_proxy, https_by_proxy] = Default::default();
        Self { guard: Arc::new(guard), proxies, direct, http_by_proxy, https_by_proxy }
    }

    /// A URL that spells its address out is judged here. A name is judged each time it is resolved.
    pub fn check(&self, url: &Url) -> Result<(), Error> {
        let address: std::net::IpAddr = match url.host() {
            Some(url::Host::Ipv4(address)) => address.into(),
            Some(url::Host::Ipv6(address)) => address.into(),
            _ => return Ok(()),
        };
        let is_the_port = url.port().is_some_and(|port| self.guard.allowed_port == Some((address, port).into()));
        (is_the_port || self.guard.allows(address)).then_some(()).ok_or(Error::Refused)
    }

    pub async fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, Error> {
        self.check(url)?;
        let origin = url[..Position::BeforePath].parse::<Uri>().ok();
        let origin = origin.filter(|_| self.guard.allowed_port.is_none_or(|own| own.to_string() != url.authority()));
        match self.proxies.matcher.as_ref().and_then(|matcher| matcher.intercept(&origin?)) {
            Some(proxy) => self.through(&proxy, method, url).await,
            None => {
                let client = self.direct.get(|builder| Ok(builder.dns_resolver(self.guard.clone())))?;
                Ok(client.request(method, url.clone()))
            }
        }
    }

    /// The proxy resolves a name anew, and could be given a private address then. With TLS, no private host has
    /// the certificate of a name that an outsider steers. Without it, the proxy gets the address that was judged.
    async fn through(&self, proxy: &Intercept, method: Method, url: &Url) -> Result<RequestBuilder, Error> {
        let is_https = url.scheme() == "https";
        let client = if is_https { &self.https_by_proxy } else { &self.http_by_proxy }.get(|builder| {
            let via = reqwest::Proxy::all(proxy.uri().to_string())?;
            Ok(builder.proxy(proxy.basic_auth().cloned().into_iter().fold(via, reqwest::Proxy::custom_http_auth)))
        })?;
        let Some(name) = url.domain() else { return Ok(client.request(method, url.clone())) };
        let resolved = tokio::net::lookup_host((name, 0)).await;
        let addresses = Vec::from_iter(resolved.into_iter().flatten().map(|address| address.ip()));
        if !addresses.iter().all(|address| self.guard.allows(*address)) {
            return Err(Error::Refused);
        }
        match addresses.into_iter().min_by_key(std::net::IpAddr::is_ipv6) {
            _ if self.proxies.guard_names => Ok(client.request(method, url.clone())),
            None => Err(Error::Unresolved),
            Some(_) if is_https => Ok(client.request(method, url.clone())),
            Some(address) => {
                let mut pinned = url.clone();
                pinned.set_ip_host(address).map_err(|()| Error::Unresolved)?;
                Ok(client.request(method, pinned).header(HOST, &url[Position::BeforeHost..Position::BeforePath]))
            }
        }
    }
}
