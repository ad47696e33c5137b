//! A second name for each file of the state, so that what a failed update removed can be put back.

use crate::Result;
use crate::home::{Home, OWN, Version, at};
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// Put back beside a database that has moved on, these would spoil it.
const SQLITE_LOGS: [&str; 3] = ["-journal", "-shm", "-wal"];

/// In the state, since a hard link stays on one file system. No state path may have this name.
fn folder(home: &Home) -> PathBuf {
    home.state().join(OWN)
}

/// While `version` is stopped.
pub fn keep(home: &Home, version: &Version) -> Result {
    discard(home)?;
    for path in &version.blueprint.state {
        link_missing(&home.state(), &folder(home), Path::new(path.trim_end_matches('/')));
    }
    Ok(())
}

pub fn put_back(home: &Home) {
    link_missing(&folder(home), &home.state(), Path::new(""));
}

pub fn discard(home: &Home) -> Result {
    let folder = folder(home);
    if folder.exists() { at(&folder, fs::remove_dir_all(&folder)) } else { Ok(()) }
}

/// Gives `to` what it lacks of `from`, at and below `path`. What can't be linked, such as a mount, is warned of.
fn link_missing(from: &Path, to: &Path, path: &Path) {
    let mut failure = None;
    for entry in WalkDir::new(from.join(path)).into_iter().flatten() {
        let Ok(copy) = entry.path().strip_prefix(from).map(|below| to.join(below)) else { continue };
        let is_log = SQLITE_LOGS.iter().any(|ending| entry.file_name().to_string_lossy().ends_with(ending));
        if is_log || copy.symlink_metadata().is_ok() {
            continue;
        }
        let link = || match entry.file_type().is_dir() {
            true => fs::create_dir_all(&copy),
            false => copy.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::hard_link(entry.path(), &copy)),
        };
        failure = failure.or(at(entry.path(), link()).err());
    }
    if let Some(error) = failure {
        eprintln!("warning: a failed update can't put all of the state back. {error}");
    }
}
