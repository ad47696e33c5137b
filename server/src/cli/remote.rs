//! The server, token and project that a client command works on, and `login`, which saves them.

use super::serve::DEFAULT_ADDRESS;
use super::{Outcome, say};
use api::Identity;
use client::Client;
use serde::{Deserialize, Serialize};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::PathBuf;
use url::Url;

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Remote {
    /// The server [default: what `login` saved, or http://127.0.0.1:4747]
    #[arg(long, env = "BEEUNI_URL", global = true)]
    url: Option<Url>,
    /// A token. Prefer the variable or `login`: other users of this machine can see a flag
    #[arg(long, env = "BEEUNI_TOKEN", hide_env_values = true, global = true)]
    token: Option<String>,
    /// The project's slug
    #[arg(long, short, env = "BEEUNI_PROJECT", global = true)]
    project: Option<String>,
}

/// For a command that prints what the server answers.
#[derive(clap::Args)]
pub struct Printing {
    /// Print the API's answer as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(flatten)]
    pub remote: Remote,
}

impl Printing {
    pub fn show<T: Serialize>(&self, answer: &T, in_words: impl FnOnce(&T) -> io::Result<()>) -> Outcome<()> {
        Ok(terminal::despite_closed_pipe(if self.json { terminal::json(answer) } else { in_words(answer) })?)
    }

    /// A table with its heading, or `empty`.
    pub fn list<T: Serialize, const N: usize>(
        &self,
        items: Vec<T>,
        empty: &str,
        heading: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Outcome<()> {
        self.show(&api::List { items, next: None }, |list| match list.items.is_empty() {
            true => say!("{empty}"),
            false => terminal::table(std::iter::once(heading.map(String::from)).chain(list.items.iter().map(row))),
        })
    }

    pub async fn whoami(self) -> Outcome<()> {
        let identity: Identity = self.remote.client()?.get(&["whoami"]).await?;
        let server = self.remote.url()?;
        self.show(&identity, |identity| {
            let rows = [
                ("Acting as", Some(identity.actor.clone())),
                ("On behalf of", identity.on_behalf_of.clone()),
                ("Session", identity.session.clone()),
                ("Only in", identity.project.clone()),
                ("Server", Some(server.into())),
            ];
            terminal::table(rows.into_iter().filter_map(|(label, value)| Some([label.into(), value?])))
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Saved {
    url: String,
    token: String,
    project: Option<String>,
}

impl Remote {
    pub fn client(&self) -> Outcome<Client> {
        let token = self.given_token().or(self.saved().map(|saved| saved.token));
        Client::new(self.url()?, token.ok_or("no token. Run `beeuni login`, or set BEEUNI_TOKEN")?.into())
    }

    pub fn project(&self) -> Result<String, &'static str> {
        let given = self.project.clone().filter(|slug| !slug.is_empty());
        given.or_else(|| self.saved()?.project).ok_or("no project. Set BEEUNI_PROJECT, or give --project")
    }

    pub async fn login(self) -> Outcome<()> {
        let url = self.url()?;
        let token = match self.given_token() {
            Some(token) => token,
            None if io::stdin().is_terminal() => {
                rpassword::prompt_password(format!("Make a token at {url}settings, and paste it here: "))?.trim().into()
            }
            None => io::stdin().lines().next().ok_or("give the token on standard input")??.trim().into(),
        };
        let client = Client::new(url.clone(), token.clone().into())?;
        let identity: Identity = client.get(&["whoami"]).await?;
        if let Some(slug) =
            self.project.as_ref().filter(|slug| !slug.is_empty() && Some(*slug) != identity.project.as_ref())
        {
            client.get::<api::Project>(&["projects", slug]).await?;
        }
        let file = saved_file().ok_or("neither XDG_CONFIG_HOME nor HOME is set")?;
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(file.parent().unwrap_or(&file))?;
        let saved = Saved { url: url.to_string(), token, project: self.project.or(identity.project) };
        std::fs::OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&file)?
            .write_all(&serde_json::to_vec_pretty(&saved)?)?;
        Ok(say!("Signed in to {url} as {}. The token is in {}.", identity.actor, file.display())?)
    }

    /// Answers git only about this server, so that the token goes nowhere else.
    pub fn git_credential(self, operation: &str) -> Outcome<()> {
        let asked = io::stdin().lines().map_while(|line| line.ok().filter(|line| !line.is_empty())).collect::<Vec<_>>();
        let field = |start| asked.iter().find_map(|line| line.strip_prefix(start)).unwrap_or_default();
        let server = self.url()?.origin();
        let asked = Url::parse(&format!("{}://{}", field("protocol="), field("host=")));
        match self.given_token().or(self.saved().map(|saved| saved.token)) {
            Some(token) if operation == "get" && asked.is_ok_and(|asked| asked.origin() == server) => {
                Ok(say!("username=beeuni\npassword={token}")?)
            }
            _ => Ok(()),
        }
    }

    fn given_token(&self) -> Option<String> {
        self.token.as_deref().map(str::trim).filter(|token| !token.is_empty()).map(Into::into)
    }

    fn url(&self) -> Result<Url, url::ParseError> {
        self.url
            .clone()
            .map_or_else(|| self.saved().map_or(format!("http://{DEFAULT_ADDRESS}"), |saved| saved.url).parse(), Ok)
    }

    /// Only for the server that it was saved for, so that its token goes nowhere else.
    fn saved(&self) -> Option<Saved> {
        let saved: Saved = serde_json::from_slice(&std::fs::read(saved_file()?).ok()?).ok()?;
        self.url.as_ref().is_none_or(|url| url.as_str() == saved.url).then_some(saved)
    }
}

fn saved_file() -> Option<PathBuf> {
    let config =
        std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")));
    Some(config?.join("beeuni/login.json"))
}
