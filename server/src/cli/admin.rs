use super::store::Store;
use super::{Outcome, say};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use policy::AccountRole;
use secrecy::{ExposeSecret, SecretString};
use service::{NewPerson, Service};
use std::io::{self, IsTerminal};

#[derive(clap::Subcommand)]
pub enum Admin {
    /// Add a person, and print a personal token of theirs. The password comes from a prompt or standard input
    AddUser {
        email: String,
        /// Their role in the account
        #[arg(long, value_parser = PossibleValuesParser::new(AccountRole::ALL.map(AccountRole::key)).try_map(|key| AccountRole::parse(&key).ok_or("unknown role")))]
        role: AccountRole,
        /// The author of their commits [default: the start of the email]
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        store: Store,
    },
    /// Set a person's password, and end their sign-ins
    ResetPassword {
        email: String,
        #[command(flatten)]
        store: Store,
    },
}

impl Admin {
    pub async fn run(self) -> Outcome<()> {
        let (Self::AddUser { store, .. } | Self::ResetPassword { store, .. }) = &self;
        if matches!(self, Self::ResetPassword { .. }) && !store.data.is_dir() && store.database_url().is_none() {
            return Err(format!("there is no store in {}. Name its folder with --data", store.data.display()).into());
        }
        let password = read_password()?;
        let service = Service::open(&store.config(String::new(), None)).await?;
        let outcome = match self {
            Self::AddUser { email, role, name, .. } => {
                service.add_person(NewPerson { email, name, role, password: Some(password) }).await.map(Some)
            }
            Self::ResetPassword { email, .. } => service.reset_password(&email, password).await.map(|()| None),
        };
        service.close().await;
        match outcome? {
            Some(token) => say!("{}", token.expose_secret())?,
            None => eprintln!("The password is set, and their sign-ins have ended. Their tokens still work."),
        }
        Ok(())
    }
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
