use super::serve::origin;
use super::store::{Store, encryption_key};
use super::{Outcome, output, say};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use policy::AccountRole;
use secrecy::{ExposeSecret, SecretString};
use service::{Config, Copied, NewPerson, Service};
use std::io::{self, IsTerminal};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Admin {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    store: Store,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a person, and print a personal token of theirs. The password comes from a prompt or standard input
    AddUser {
        email: String,
        /// Their role in the account
        #[arg(
            long,
            value_parser = PossibleValuesParser::new(AccountRole::ALL.map(AccountRole::key))
                .try_map(|key| AccountRole::parse(&key).ok_or("unknown role"))
        )]
        role: AccountRole,
        /// The author of their commits [default: the start of the email]
        #[arg(long)]
        name: Option<String>,
    },
    /// Set a person's password, and end their sign-ins, tokens, sessions and invitations
    ResetPassword {
        email: String,
        /// Show what would end, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Print a link that signs a person in once, within 15 minutes, without a password or the provider
    SignInLink {
        email: String,
        /// Where people reach the panel
        #[arg(
            long,
            env = "BEEUNI_PUBLIC_URL",
            value_name = "URL",
            value_parser = origin,
            default_value = "http://127.0.0.1:4747"
        )]
        public_url: url::Url,
    },
    /// Forget a person's identity at the OpenID provider, so that their verified email links a new one
    Unlink { email: String },
    /// Copy the whole store, as of one moment, into a new folder. Servers may keep running
    Backup { folder: PathBuf },
    /// Fill an empty store, on SQLite or PostgreSQL, from a backup of either
    Restore {
        folder: PathBuf,
        /// The encryption key's file, unless BEEUNI_ENCRYPTION_KEY has it [default: FOLDER.key]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
    },
}

impl Admin {
    pub async fn run(self) -> Outcome<()> {
        let mut config = self.store.config(String::new(), None);
        let makes_store = matches!(self.command, Command::AddUser { .. } | Command::Restore { .. });
        if !makes_store && config.database_url.is_none() && !config.has_store() {
            return Err(service::BackupError::NoStore(config.data).into());
        }
        match self.command {
            Command::AddUser { email, role, name } => {
                let new = NewPerson { email, name, role, password: Some(read_password()?) };
                say!("{}", on_store(&config, async |service| service.add_person(new).await).await?.expose_secret())?;
            }
            Command::ResetPassword { email, dry_run } => {
                let password = (!dry_run).then(read_password).transpose()?;
                let effect = on_store(&config, async |service| service.reset_password(&email, password).await).await?;
                output::endings(&effect.endings)?;
                match dry_run {
                    true => eprintln!(
                        "This was a dry run: nothing was changed. A project token stays if someone takes it over first."
                    ),
                    false => eprintln!("The password is set, and their sign-ins and tokens have ended."),
                }
            }
            Command::SignInLink { email, public_url } => {
                config.public_url = public_url.origin().ascii_serialization();
                say!("{}", on_store(&config, async |service| service.issue_sign_in_link(&email).await).await?)?;
                eprintln!(
                    "It works once, within 15 minutes. If the panel is at another address, give that as --public-url."
                );
            }
            Command::Unlink { email } => {
                on_store(&config, async |service| service.unlink(&email).await).await?;
                eprintln!("Their identity is forgotten, and their sign-ins have ended.");
            }
            Command::Backup { folder } => {
                let copied = service::back_up(&config, &folder).await?;
                let key = service::key_beside(&folder);
                say!("Backed up {} to {}.", summary(&copied), folder.display())?;
                if key.exists() {
                    say!("Its secrets open only with {}. Keep that file in another place.", key.display())?;
                } else {
                    say!(
                        "It has no copy of the encryption key. Restoring it takes the server's BEEUNI_ENCRYPTION_KEY."
                    )?;
                }
            }
            Command::Restore { folder, key } => {
                let key = key.unwrap_or_else(|| service::key_beside(&folder));
                let copied = service::restore(&config, &folder, &key, encryption_key()).await?;
                say!(
                    "Restored {}, as of {:.0}. Whatever was revoked since then works again.",
                    summary(&copied),
                    copied.time
                )?;
            }
        }
        Ok(())
    }
}

async fn on_store<T>(config: &Config, work: impl AsyncFnOnce(&Service) -> service::Result<T>) -> Outcome<T> {
    let service = Service::open(config).await?;
    let outcome = work(&service).await;
    service.close().await;
    Ok(outcome?)
}

fn summary(copied: &Copied) -> String {
    let rows = |table: &str| copied.rows.get(table).map_or(0, |rows| *rows as usize);
    let projects = api::count(rows("projects"), "project");
    let events = api::count(rows("events"), "audit event");
    format!("{}, {projects} and {events}", api::count_people(rows("people")))
}

fn read_password() -> Outcome<SecretString> {
    if !io::stdin().is_terminal() {
        return Ok(io::stdin().lines().next().ok_or("give the password on standard input")??.into());
    }
    let password = rpassword::prompt_password("Password: ")?;
    if password != rpassword::prompt_password("Once more: ")? {
        return Err("the two passwords differ".into());
    }
    Ok(password.into())
}
