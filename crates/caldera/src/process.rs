//! A command and all that it starts. None of it outlives this process, however that ends.

use crate::{Result, environment};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, SystemTime};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{Child, Command};

/// Leads the process group, and kills it once its input closes.
const WATCHDOG: &str = "trap '' HUP INT QUIT TERM USR1; echo; read -r _; kill -KILL 0";
/// Of a status, an answer or a failed check. The rest is dropped.
pub const MOST_SAID: u64 = 64 << 10;

pub struct Launch<'a> {
    pub command: &'a [String],
    pub workdir: &'a Path,
    /// Beside those that it inherits.
    pub variables: &'a [(String, String)],
}

pub struct Process {
    child: Child,
    group: Pid,
    _watchdog: Child,
}

pub fn unix_seconds() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

impl Launch<'_> {
    pub async fn start(&self, output: fn() -> Stdio) -> Result<Process> {
        let (program, arguments) = self.command.split_first().ok_or("there is no command")?;
        let mut watchdog = Command::new("/bin/sh");
        let mut watchdog = watchdog
            .args(["-c", WATCHDOG])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        watchdog.stdout.take().ok_or("the watchdog has no output")?.read_u8().await?;
        let group = pid(&watchdog).ok_or("the watchdog has ended")?;
        let token = environment::token();
        let inherited =
            client::inherited(token.as_deref()).filter(|(name, _)| !name.to_string_lossy().starts_with("CALDERA_"));
        let mut child = Command::new(if program.contains('/') { self.workdir.join(program) } else { program.into() });
        child
            .args(arguments)
            .current_dir(self.workdir)
            .env_clear()
            .envs(inherited)
            .env("PWD", self.workdir)
            .envs(self.variables.iter().cloned());
        child.stdin(Stdio::null()).stdout(output()).stderr(output()).process_group(group.as_raw_nonzero().get());
        let child =
            child.spawn().map_err(|error| format!("can't run `{program}` in {}: {error}", self.workdir.display()))?;
        Ok(Process { child, group, _watchdog: watchdog })
    }

    /// Its output. Unless it exits with 0 in time, an error that completes "The command …".
    pub async fn finish(&self, timeout: Duration) -> Result<String> {
        let mut process = self.start(Stdio::piped).await?;
        let out = said(process.child.stdout.take());
        let err = said(process.child.stderr.take());
        // What it leaves running is killed, and so lets go of the pipes.
        let ended = async move { process.ended().await };
        let all = tokio::time::timeout(timeout, async { tokio::join!(ended, out, err) }).await;
        let (status, out, err) = all.map_err(|_| format!("took longer than {} s.", timeout.as_secs()))?;
        match status? {
            status if status.success() => Ok(out),
            status => Err(format!("{}. {}", in_words(status), [err, out].join("\n").trim()).trim_end().into()),
        }
    }
}

async fn said(pipe: Option<impl AsyncRead + Unpin>) -> String {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        _ = (&mut pipe).take(MOST_SAID).read_to_end(&mut bytes).await;
        _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    }
    String::from_utf8_lossy(&bytes).trim_end().into()
}

fn pid(child: &Child) -> Option<Pid> {
    Pid::from_raw(child.id()? as i32)
}

pub fn in_words(status: ExitStatus) -> String {
    status.code().map_or_else(|| format!("was ended by {status}"), |code| format!("exited with {code}"))
}

impl Process {
    pub async fn ended(&mut self) -> std::io::Result<ExitStatus> {
        self.child.wait().await
    }

    pub fn failure(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok()?.filter(|status| !status.success())
    }

    pub fn poke(&self) -> Result {
        Ok(kill_process(pid(&self.child).ok_or("it has just ended")?, Signal::USR1)?)
    }

    /// Answers how it ended, if it had already done so by itself.
    pub async fn stop(mut self) -> Option<ExitStatus> {
        let own_end = self.child.try_wait().ok().flatten();
        _ = kill_process_group(self.group, Signal::TERM);
        let all_ended = async {
            _ = self.child.wait().await;
            while has_workers(self.group).await {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        _ = tokio::time::timeout(client::GRACE, all_ended).await;
        _ = kill_process_group(self.group, Signal::KILL);
        _ = self.child.wait().await;
        own_end
    }
}

/// Whether a group has a live process beside its watchdog. A signal can't tell: it reaches the dead too.
async fn has_workers(group: Pid) -> bool {
    let listed = Command::new("ps").args(["-A", "-o", "pgid=", "-o", "pid=", "-o", "stat="]).output().await;
    let listed = listed.map(|listed| listed.stdout).unwrap_or_default();
    let group = group.as_raw_nonzero().to_string();
    String::from_utf8_lossy(&listed).lines().any(|line| {
        let [pgid, pid, state] = Vec::from_iter(line.split_whitespace())[..] else { return false };
        pgid == group && pid != group && !state.starts_with('Z')
    })
}
