//! A running `git`.

use crate::{Result, unavailable};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

/// Dropping it kills git and all that git has started.
pub struct Git {
    pub child: Child,
}

impl Git {
    pub fn spawn(command: std::process::Command) -> Result<Self> {
        let child = Command::from(command).process_group(0).spawn();
        Ok(Self { child: child.map_err(|error| unavailable(format!("can't run `git`: {error}")))? })
    }
}

impl Drop for Git {
    fn drop(&mut self) {
        // It has an id until it has been waited for, so the id can't be another process's.
        if let Some(group) = self.child.id().and_then(|id| Pid::from_raw(id as i32)) {
            _ = kill_process_group(group, Signal::KILL);
        }
    }
}
