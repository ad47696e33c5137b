//! One of the example configurations, filled in for an App.

use api::Problem;
use url::Url;

/// What stands in the examples.
pub const EXAMPLE_APP_ADDRESS: &str = "127.0.0.1:3000";
pub const EXAMPLE_BEEUNI_ADDRESS: &str = "127.0.0.1:4747";

#[derive(Clone, Copy, PartialEq)]
pub enum Proxy {
    Nginx,
    Caddy,
    Traefik,
}

pub struct Filling<'a> {
    pub project: &'a str,
    pub app: &'a str,
    /// Where people reach the App.
    pub url: &'a str,
    /// Where the proxy reaches these two, as `host:port`.
    pub app_address: &'a str,
    pub beeuni_address: &'a str,
}

impl Proxy {
    pub const ALL: [Self; 3] = [Self::Nginx, Self::Caddy, Self::Traefik];

    pub fn name(self) -> &'static str {
        match self {
            Self::Nginx => "nginx",
            Self::Caddy => "Caddy",
            Self::Traefik => "Traefik",
        }
    }

    pub fn configuration(self, filling: &Filling) -> Result<String, Problem> {
        let Filling { project, app, .. } = filling;
        let url = Url::parse(filling.url).ok().filter(|url| url.host_str().is_some_and(is_plain));
        let url = url.ok_or_else(|| Problem::bad_field("url", "The App's URL has no plain host. Edit it first."))?;
        let (example, listening) = self.example(&url);
        let common = [
            ("reports.reports-dashboard", format!("{project}.{app}")),
            ("reports/apps/reports-dashboard", format!("{project}/apps/{app}")),
            (EXAMPLE_APP_ADDRESS, checked_address("app_address", filling.app_address)?),
            (EXAMPLE_BEEUNI_ADDRESS, checked_address("beeuni_address", filling.beeuni_address)?),
        ];
        Ok(replace_each(example, &[&common[..], &listening].concat()))
    }

    /// Its example, and what to replace there so that it serves `url`.
    fn example(self, url: &Url) -> (&'static str, Vec<(&'static str, String)>) {
        let host = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or_default();
        let is_https = url.scheme() == "https";
        match self {
            Self::Nginx => {
                let secured = format!(
                    " ssl;\n    ssl_certificate /etc/ssl/{host}.crt;\n    ssl_certificate_key /etc/ssl/{host}.key"
                );
                let interface = if url.domain().is_some() { String::new() } else { format!("{host}:") };
                let tls = if is_https { secured.as_str() } else { "" };
                let listen = format!("listen {interface}{port}{tls};\n    server_name {host};");
                (include_str!("../../../../examples/nginx.conf"), vec![("listen 127.0.0.1:8080;", listen)])
            }
            Self::Caddy => {
                let site = url.origin().ascii_serialization();
                (include_str!("../../../../examples/Caddyfile"), vec![("http://127.0.0.1:8080", site)])
            }
            Self::Traefik => {
                let tls = if is_https { "tls: {}\n      " } else { "" };
                let rule = format!("{tls}rule: Host(`{}`)", host.trim_matches(['[', ']']));
                (include_str!("../../../../examples/traefik.yaml"), vec![("rule: Host(`127.0.0.1`)", rule)])
            }
        }
    }
}

/// A URL's host may hold quotes and semicolons, which a proxy would read as its own.
fn is_plain(host: &str) -> bool {
    host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:[]".contains(c))
}

fn checked_address(field: &str, typed: &str) -> Result<String, Problem> {
    let address = typed.trim().trim_start_matches("http://").trim_end_matches('/');
    match address.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && is_plain(host) && port.parse::<u16>().is_ok() => Ok(address.into()),
        _ => Err(Problem::bad_field(field, "Give a host and a port, such as `10.0.0.5:3000`.")),
    }
}

/// In one pass, so that what was put in isn't replaced again.
fn replace_each(text: &str, replacements: &[(&str, String)]) -> String {
    match replacements.split_first() {
        Some(((old, new), others)) => Vec::from_iter(text.split(old).map(|part| replace_each(part, others))).join(new),
        None => text.into(),
    }
}
