//! The server, token and project that a client command works on.

use super::Outcome;
use super::serve::DEFAULT_ADDRESS;
use client::Client;
use url::Url;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Remote {
    /// The server [default: http://127.0.0.1:4747]
    #[arg(long, env = "BEEUNI_URL", global = true)]
    url: Option<Url>,
    /// A personal token. Prefer the variable: other users of this machine can see a flag
    #[arg(long, env = "BEEUNI_TOKEN", hide_env_values = true, global = true)]
    token: Option<String>,
    /// The project's slug
    #[arg(long, short, env = "BEEUNI_PROJECT", global = true)]
    project: Option<String>,
}

impl Remote {
    pub fn client(&self) -> Outcome<Client> {
        let token = self
            .token
            .as_deref()
            .map(str::trim)
            .filter(|token| !token.is_empty())
            .ok_or("no token. Set BEEUNI_TOKEN, or give --token")?;
        let url = self.url.clone().map_or_else(|| format!("http://{DEFAULT_ADDRESS}").parse(), Ok)?;
        Client::new(url, token.into())
    }

    pub fn project(&self) -> Result<&str, &'static str> {
        self.project
            .as_deref()
            .filter(|slug| !slug.is_empty())
            .ok_or("no project. Set BEEUNI_PROJECT, or give --project")
    }
}
