//! The folder that an agent is installed in.
//!
//! `current` is a link to one folder of `.caldera/versions`. It moves in one step, and only to a
//! version that is whole, on disk, and has passed its check.

use crate::Result;
use blueprint::{Blueprint, Presence, Reading, Values, as_typed};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

pub const OWN: &str = ".caldera";
const CURRENT: &str = "current";

#[derive(Clone)]
pub struct Home {
    pub root: PathBuf,
}

pub struct Version {
    pub folder: PathBuf,
    pub blueprint: Blueprint,
}

/// Names the file in an error.
pub fn at<T>(path: &Path, outcome: std::io::Result<T>) -> Result<T> {
    Ok(outcome.map_err(|error| format!("{}: {error}", path.display()))?)
}

impl Home {
    pub fn open(dir: &Path) -> Result<Self> {
        match dir.canonicalize().map(|root| Self { root }) {
            Ok(home) if home.is_installed() => Ok(home),
            _ => Err(format!(
                "no agent is installed in {}. Name its folder with --dir, or run `caldera init`",
                dir.display()
            )
            .into()),
        }
    }

    pub fn is_installed(&self) -> bool {
        self.root.join(CURRENT).is_symlink() && self.root.join(OWN).is_dir()
    }

    pub fn own(&self, name: &str) -> PathBuf {
        self.root.join(OWN).join(name)
    }

    pub fn state(&self) -> PathBuf {
        self.root.join("state")
    }

    pub fn current(&self) -> Result<Version> {
        let link = self.root.join(CURRENT);
        Version::read(at(&link, link.canonicalize())?)
    }

    pub fn make_current(&self, version: &Version) -> Result {
        let next = self.own("next");
        let link = self.root.join(CURRENT);
        _ = fs::remove_file(&next);
        at(&next, std::os::unix::fs::symlink(version.folder.strip_prefix(&self.root)?, &next))?;
        at(&link, fs::rename(&next, &link).and_then(|()| File::open(&self.root)?.sync_all()))
    }

    /// `None` if it isn't there.
    pub fn read(&self, name: &str) -> Result<Option<String>> {
        match fs::read_to_string(self.own(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => at(&self.own(name), read).map(|text| Some(text.trim_start_matches('\u{feff}').into())),
        }
    }

    pub fn read_json<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.read(name)?.map(|text| at(&self.own(name), serde_json::from_str(&text).map_err(Into::into))).transpose()
    }

    /// Whole or not at all, and for its owner alone.
    pub fn write(&self, name: &str, text: &str) -> Result {
        let draft = self.own(&format!("{name}.new"));
        let path = self.own(name);
        let write = || {
            let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            fs::rename(&draft, &path)?;
            File::open(self.root.join(OWN))?.sync_all()
        };
        at(&path, write())
    }

    /// `None` while another process holds it.
    pub fn try_lock(&self, name: &str) -> Result<Option<File>> {
        let file = at(&self.own(name), File::create(self.own(name)))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => at(&self.own(name), Err(error)),
        }
    }

    /// All that was ever set, whether or not it fits the present version.
    pub fn stored_settings(&self) -> Result<Values> {
        Ok(self.read_json("settings.json")?.unwrap_or_default())
    }

    /// Each setting that has a value as `CALDERA_SETTING_<KEY>`, and all as JSON in `CALDERA_SETTINGS`.
    pub fn settings_variables(&self, version: &Version) -> Result<Vec<(String, String)>> {
        let values = version.blueprint.settings.in_force(&self.stored_settings()?);
        let each =
            values.iter().map(|(key, value)| (format!("CALDERA_SETTING_{}", key.to_uppercase()), as_typed(value)));
        Ok(each.chain([("CALDERA_SETTINGS".into(), serde_json::to_string(&values)?)]).collect())
    }

    pub fn store_settings(&self, values: &Values) -> Result {
        self.write("settings.json", &serde_json::to_string_pretty(values)?)
    }

    /// A file of the agent's, unless a link leads out of its version and its state.
    pub fn resolve(&self, version: &Version, path: &str) -> Result<PathBuf> {
        let real = at(&version.folder.join(path), version.folder.join(path).canonicalize())?;
        let is_inside =
            real.starts_with(&version.folder) || self.state().canonicalize().is_ok_and(|state| real.starts_with(state));
        if is_inside { Ok(real) } else { Err(format!("`{path}` leads out of the installation, by a link").into()) }
    }

    pub fn workdir(&self, version: &Version) -> Result<PathBuf> {
        match version.blueprint.runtime.workdir.as_deref().unwrap_or(".") {
            absolute if absolute.starts_with('/') => Ok(absolute.into()),
            relative => self.resolve(version, relative),
        }
    }
}

impl Version {
    pub fn read(folder: PathBuf) -> Result<Self> {
        let file = folder.join(blueprint::FILE_NAME);
        let Reading { blueprint, issues } =
            Reading::new(&at(&file, terminal::read_manifest(&file))?, &|_| Presence::There);
        match issues.iter().find(|issue| issue.is_error()) {
            Some(issue) => Err(format!("{}:{}: {}", file.display(), issue.line, issue.message).into()),
            None => Ok(Self { folder, blueprint }),
        }
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.blueprint.name, self.blueprint.version)
    }
}
