use secrecy::SecretString;
use service::{Config, Serving};
use std::path::PathBuf;

/// Where Beeuni keeps what it knows.
#[derive(clap::Args)]
pub struct Store {
    /// The folder for the git repositories, and for SQLite
    #[arg(long, env = "BEEUNI_DATA", default_value = "beeuni-data", value_name = "DIR", global = true)]
    pub data: PathBuf,
    /// A PostgreSQL database to use in place of SQLite
    #[arg(long, env = "BEEUNI_DATABASE_URL", value_name = "URL", hide_env_values = true, global = true)]
    database_url: Option<String>,
}

impl Store {
    pub fn database_url(&self) -> Option<SecretString> {
        self.database_url.clone().filter(|url| !url.is_empty()).map(Into::into)
    }

    pub fn config(&self, public_url: String, serving: Option<Serving>) -> Config {
        Config { data: self.data.clone(), database_url: self.database_url(), public_url, serving }
    }
}

/// A secret has no flag, because other users of the machine could read one.
pub fn secret(variable: &str) -> Option<SecretString> {
    std::env::var(variable).ok().map(Into::into)
}

pub fn encryption_key() -> Option<SecretString> {
    secret("BEEUNI_ENCRYPTION_KEY")
}
