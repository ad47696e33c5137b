use super::store::Store;
use super::{Outcome, say};
use crate::http;
use secrecy::ExposeSecret;
use service::{IpNet, Proxies, Service, Serving};
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use url::{Host, Url};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:4747";
/// How long requests in progress get to finish after a signal.
const GRACE: Duration = Duration::from_secs(10);

/// How many connections the address of the metrics takes.
const SCRAPERS: usize = 16;

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    store: Store,
    /// The address to listen on
    #[arg(long, env = "BEEUNI_LISTEN", default_value = DEFAULT_ADDRESS, value_name = "HOST:PORT")]
    listen: String,
    /// Where people reach the panel, if that is through a proxy, such as https://beeuni.example.com
    #[arg(long, env = "BEEUNI_PUBLIC_URL", value_name = "URL", value_parser = origin)]
    public_url: Option<Url>,
    /// A loopback, private or link-local range that connectors and probes may reach, such as 10.1.0.0/16
    #[arg(long, env = "BEEUNI_ALLOW_UPSTREAM", value_name = "CIDR", value_delimiter = ',', value_parser = range)]
    allow_upstream: Vec<IpNet>,
    /// The proxy in HTTPS_PROXY refuses private addresses itself, so give it names that can't be resolved here too
    #[arg(long, env = "BEEUNI_PROXY_GUARDS_NAMES", value_parser = clap::builder::FalseyValueParser::new())]
    proxy_guards_names: bool,
    /// How long nothing may move in a connector's call
    #[arg(
        long,
        env = "BEEUNI_UPSTREAM_TIMEOUT",
        value_name = "SECONDS",
        default_value_t = Serving::default().upstream_timeout.as_secs(),
        value_parser = clap::value_parser!(u64).range(1..=3600)
    )]
    upstream_timeout: u64,
    /// The most requests a second for a session and its children together
    #[arg(long, env = "BEEUNI_SESSION_RATE", value_name = "N", default_value_t = Serving::default().session_rate)]
    session_rate: NonZeroU32,
    /// The most requests that one agent has under way, open calls included. Never over a third of all connections
    #[arg(long, env = "BEEUNI_AGENT_REQUESTS", value_name = "N", default_value_t = Serving::default().agent_requests)]
    agent_requests: NonZeroU32,
    /// How long a session lasts unless its runtime renews it
    #[arg(
        long,
        env = "BEEUNI_SESSION_LIFETIME",
        value_name = "SECONDS",
        default_value_t = Serving::default().session_lifetime.as_secs(),
        value_parser = clap::value_parser!(u64).range(1..=86_400)
    )]
    session_lifetime: u64,
    /// The largest push
    #[arg(long, env = "BEEUNI_MAX_PUSH", value_name = "MB", default_value_t = 1024)]
    max_push: u32,
    /// The largest repository. Agents may fill three quarters of it
    #[arg(long, env = "BEEUNI_MAX_REPOSITORY", value_name = "MB", default_value_t = 8192)]
    max_repository: u32,
    /// A proxy whose X-Forwarded-For is believed [default: loopback, if --public-url is given]
    #[arg(long, env = "BEEUNI_TRUSTED_PROXY", value_name = "CIDR", value_delimiter = ',', value_parser = range)]
    trusted_proxy: Vec<IpNet>,
    /// Remove audit events once they are this old [default: keep them all]
    #[arg(long, env = "BEEUNI_AUDIT_RETENTION", value_name = "DAYS")]
    audit_retention: Option<NonZeroU32>,
    /// Serve Prometheus metrics at /metrics on this address, without a sign-in
    #[arg(long, env = "BEEUNI_METRICS_LISTEN", value_name = "HOST:PORT")]
    metrics_listen: Option<String>,
    /// The log's form. BEEUNI_LOG=info adds a line for each request
    #[arg(long, env = "BEEUNI_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    pub(super) log_format: super::LogFormat,
    /// Serve a made-up account from DIR/demo, on loopback only, and print links that sign in to it
    #[arg(long, env = "BEEUNI_DEMO", value_parser = clap::builder::FalseyValueParser::new())]
    demo: bool,
    #[command(flatten)]
    single_sign_on: super::single_sign_on::Flags,
}

impl Serve {
    pub async fn run(mut self) -> Outcome {
        let cannot_listen =
            |error| format!("can't listen on {}: {error}. Choose another address with --listen", self.listen);
        let addresses: Vec<_> = tokio::net::lookup_host(&self.listen).await.map_err(cannot_listen)?.collect();
        if self.demo {
            self.check_demo(&addresses)?;
            self.store.data.push("demo");
        }
        let listener = TcpListener::bind(addresses.as_slice()).await.map_err(cannot_listen)?;
        let public_url = match (&self.public_url, listener.local_addr()?) {
            (Some(url), _) => url.origin().ascii_serialization(),
            (None, address) if address.ip().is_unspecified() => format!("http://localhost:{}", address.port()),
            (None, address) => format!("http://{address}"),
        };
        let capacity = http::connection_capacity();
        let share_of_an_agent = NonZeroU32::new(capacity as u32 / 3).unwrap_or(NonZeroU32::MIN);
        let demo_upstream = if self.demo { Some(serve_demo_upstream().await?) } else { None };
        let serving = Serving {
            demo_upstream,
            encryption_key: super::store::encryption_key(),
            allow_upstream: self.allow_upstream.clone(),
            proxies: Proxies::from_environment(self.proxy_guards_names),
            upstream_timeout: Duration::from_secs(self.upstream_timeout),
            session_rate: self.session_rate,
            agent_requests: self.agent_requests.min(share_of_an_agent),
            max_repository_bytes: u64::from(self.max_repository) << 20,
            session_lifetime: Duration::from_secs(self.session_lifetime),
            max_push_bytes: u64::from(self.max_push) << 20,
            single_sign_on: self.single_sign_on.settings()?,
            takes_passwords: self.single_sign_on.takes_passwords()?,
            audit_retention: self.audit_retention,
        };
        let service = Service::open(&self.store.config(public_url, Some(serving))).await?;
        service.recover().await?;
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let metrics = self.metrics_listen.as_ref().map(|_| Arc::<http::Metrics>::default());
        let mut scraped_at = None;
        if let Some((address, metrics)) = self.metrics_listen.as_ref().zip(metrics.clone()) {
            let listener = TcpListener::bind(address)
                .await
                .map_err(|error| format!("can't serve metrics on {address}: {error}"))?;
            scraped_at = Some(listener.local_addr()?);
            tokio::spawn(http::serve(
                listener,
                service.clone(),
                metrics.router(service.clone()),
                SCRAPERS,
                std::future::pending(),
            ));
        }
        self.greet(&service, scraped_at, demo_upstream).await?;
        let housekeeping = tokio::spawn(service.clone().run_background_jobs());

        let router = http::router(&service, http::Options { is_demo: self.demo, proxies: self.proxies()?, metrics });
        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        let server =
            tokio::spawn(http::serve(listener, service.clone(), router, capacity, async { _ = stopped.await }));
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
        drop(stop);
        housekeeping.abort();
        _ = tokio::time::timeout(GRACE, async { (housekeeping.await, server.await, service.close().await) }).await;
        Ok(ExitCode::SUCCESS)
    }

    fn proxies(&self) -> Result<Vec<IpNet>, &'static str> {
        match self.trusted_proxy.is_empty() && self.public_url.is_some() {
            true => ["127.0.0.0/8", "::1"].into_iter().map(range).collect(),
            false => Ok(self.trusted_proxy.clone()),
        }
    }

    fn check_demo(&self, addresses: &[SocketAddr]) -> Result<(), &'static str> {
        if !addresses.iter().all(|address| address.ip().is_loopback()) || !self.public_url.iter().all(is_local) {
            return Err("the demo's links sign in without a password, so --demo works on loopback only");
        }
        match self.store.database_url() {
            Some(_) => Err(
                "the demo keeps its made-up data apart, in SQLite. Leave out --database-url and BEEUNI_DATABASE_URL",
            ),
            None => Ok(()),
        }
    }

    async fn greet(
        &self,
        service: &Service,
        metrics: Option<SocketAddr>,
        demo_upstream: Option<SocketAddr>,
    ) -> Outcome<()> {
        let url = service.public_url();
        let mut greeting = format!("Beeuni is running at {url}\n");
        greeting.extend(metrics.map(|address| format!("Its metrics are at http://{address}/metrics\n")));
        if let Some(upstream) = demo_upstream {
            let demo = service.start_demo(&format!("http://{upstream}")).await?;
            greeting += "\nThis is a demo with made-up data. Open a link to sign in:\n\n";
            greeting.extend(demo.links.iter().map(|(name, link)| format!("  {name:<14}{link}\n")));
            let token = demo.token.expose_secret();
            greeting += &format!(
                "\nFor the command line, as the admin:\n\n  \
                 export BEEUNI_URL={url} BEEUNI_PROJECT={} BEEUNI_TOKEN={token}\n",
                demo.project
            );
            if let Ok(folder) = service.repository_folder(demo.project).await {
                greeting += &format!(
                    "\nEach save is a commit:\n\n  git -C '{}' log -p\n",
                    std::path::absolute(folder)?.display()
                );
            }
        } else if let Some(link) = service.issue_setup_link().await? {
            greeting += &format!(
                "\nIt has no owner yet. Open this link to become it. It works once, for 24 hours:\n\n  {link}\n"
            );
        }
        Ok(say!("{greeting}")?)
    }
}

async fn serve_demo_upstream() -> std::io::Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, crate::demo_upstream::router()).into_future());
    Ok(address)
}

pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

pub fn origin(typed: &str) -> Result<Url, String> {
    let url = Url::parse(typed)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("it must begin with https:// or http://")?;
    match url.as_str().trim_end_matches('/') == url.origin().ascii_serialization() {
        true => Ok(url),
        false => Err("Beeuni needs a host of its own, so give the URL without a path".into()),
    }
}

fn range(typed: &str) -> Result<IpNet, &'static str> {
    typed
        .parse()
        .or_else(|_| typed.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "write an address, or a range such as 10.1.0.0/16")
}
