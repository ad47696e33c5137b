use crate::home::{Home, at};
use crate::{At, Result, adapter};
use blueprint::RuntimeKind;
use std::io::{Read, Seek, SeekFrom, Write};
use std::time::Duration;

/// How far back from its end a log is read.
const TAIL_BYTES: u64 = 4 << 20;
const LOOK_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Logs {
    /// As the manifest names it [default: the first]
    name: Option<String>,
    #[arg(long, short = 'n', default_value_t = 100)]
    lines: usize,
    /// Go on printing what is added
    #[arg(long, short)]
    follow: bool,
    #[command(flatten)]
    at: At,
}

impl Logs {
    pub async fn run(self) -> Result {
        let home = Home::open(&self.at.dir)?;
        let version = home.current()?;
        if version.blueprint.runtime.kind == RuntimeKind::Adapter {
            return Ok(terminal::say!("{}", adapter::ask(&home, &version, "logs", self.name).await?)?);
        }
        let logs = &version.blueprint.logs;
        let log =
            logs.iter().find(|log| self.name.as_ref().is_none_or(|name| log.name == *name)).ok_or_else(
                || match logs.is_empty() {
                    true => "this agent declares no logs".into(),
                    false => format!(
                        "its logs are {}",
                        logs.iter().map(|log| log.name.as_str()).collect::<Vec<_>>().join(", ")
                    ),
                },
            )?;
        while !version.folder.join(&log.path).exists() {
            if !self.follow {
                return Ok(terminal::say!("The agent has not written `{}` yet.", log.path)?);
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        let path = home.resolve(&version, &log.path)?;
        let mut file = at(&path, std::fs::File::open(&path))?;
        let mut tail = Vec::new();
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
        at(&path, file.read_to_end(&mut tail))?;
        let shown: usize = tail.split_inclusive(|byte| *byte == b'\n').rev().take(self.lines).map(<[u8]>::len).sum();
        std::io::stdout().write_all(&tail[tail.len() - shown..])?;
        if !self.follow {
            return Ok(());
        }
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            std::io::copy(&mut file, &mut std::io::stdout())?;
        }
    }
}
