//! A new version on trial. What it brings is on record, so that it is kept or taken back even after a kill.

use crate::home::{Home, Version, at};
use crate::secrets::{self, Secrets};
use crate::{Result, spare, state};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

const FILE: &str = "trial.json";

#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub folder: PathBuf,
    pub secrets: Secrets,
    /// The files that it added to the state, each with its time of change.
    pub seeded: Vec<(PathBuf, SystemTime)>,
}

impl Trial {
    pub fn begin(&self, home: &Home) -> Result {
        home.write(FILE, &serde_json::to_string(self)?)
    }

    pub fn is_under_way(home: &Home) -> bool {
        home.own(FILE).exists()
    }

    /// For whoever holds the seat, once the version is the current one or has stopped.
    pub fn conclude(home: &Home) -> Result {
        let Some(trial) = home.read_json::<Self>(FILE)? else { return Ok(()) };
        if home.current()?.folder == trial.folder {
            secrets::retire(home, secrets::load(home)?, &trial.secrets)?;
            secrets::store(home, &trial.secrets)?;
        } else {
            secrets::retire(home, trial.secrets, &secrets::load(home)?)?;
            if trial.folder.exists() {
                state::link(home, &Version::read(trial.folder)?)?;
            }
            spare::put_back(home);
            for (file, seeded_at) in trial.seeded {
                if file.metadata().and_then(|found| found.modified()).is_ok_and(|changed| changed == seeded_at) {
                    at(&file, fs::remove_file(&file))?;
                }
            }
        }
        spare::discard(home)?;
        at(&home.own(FILE), fs::remove_file(home.own(FILE)))
    }
}
