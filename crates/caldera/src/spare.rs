//! A second name for each file of the state, so that what a failed update removed can be put back.

use crate::Result;
use crate::home::{Home, OWN, Version, at};
use std::fs;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::{DirEntry, WalkDir};

const SQLITE_LOGS: [&str; 3] = ["-journal", "-shm", "-wal"];

/// In the state, since a hard link stays on one file system. No state path may have this name.
fn folder(home: &Home) -> PathBuf {
    home.state().join(OWN)
}

/// While `version` is stopped.
pub fn keep(home: &Home, version: &Version) -> Result {
    discard(home)?;
    for path in &version.blueprint.state {
        fill(&home.state(), &folder(home), Path::new(path.trim_end_matches('/')), |file, spare| {
            fs::hard_link(file, spare)
        });
    }
    Ok(())
}

pub fn put_back(home: &Home) {
    let Ok(kept_at) = folder(home).metadata().and_then(|folder| folder.modified()) else { return };
    fill(&folder(home), &home.state(), Path::new(""), |spare, file| {
        let found = spare.symlink_metadata()?;
        if is_outdated_log(spare, file, kept_at) {
            Ok(())
        } else if found.is_file() && found.nlink() > 1 {
            // It was renamed, and its two names must not be one file.
            fs::copy(spare, file).map(drop)
        } else {
            fs::hard_link(spare, file)
        }
    });
}

pub fn discard(home: &Home) -> Result {
    let folder = folder(home);
    if folder.exists() { at(&folder, fs::remove_dir_all(&folder)) } else { Ok(()) }
}

/// An SQLite log would spoil a database that has been written to, or replaced, since.
fn is_outdated_log(spare: &Path, file: &Path, kept_at: SystemTime) -> bool {
    let database_of = |log: &Path| {
        let database = SQLITE_LOGS.iter().find_map(|ending| log.to_str()?.strip_suffix(ending))?;
        fs::metadata(database).ok().filter(fs::Metadata::is_file)
    };
    database_of(spare).is_some_and(|kept| {
        kept.modified().is_ok_and(|changed| changed > kept_at)
            || database_of(file).is_some_and(|present| present.ino() != kept.ino())
    })
}

/// Gives `to` what it lacks of `from`, at and below `path`. What fails, such as a link out of a mount, is warned of.
fn fill(from: &Path, to: &Path, path: &Path, give_file: impl Fn(&Path, &Path) -> io::Result<()>) {
    let give = |entry: &DirEntry, copy: &Path| {
        copy.parent().map_or(Ok(()), fs::create_dir_all)?;
        match entry.file_type().is_dir() {
            true => fs::DirBuilder::new().mode(entry.metadata()?.mode() | 0o700).create(copy),
            false => give_file(entry.path(), copy),
        }
    };
    let mut failure = None;
    // Longer names first, so that a log is judged before its database is back.
    for entry in WalkDir::new(from.join(path)).sort_by(|a, b| b.file_name().cmp(a.file_name())).into_iter().flatten() {
        let Ok(copy) = entry.path().strip_prefix(from).map(|below| to.join(below)) else { continue };
        if copy.symlink_metadata().is_err() {
            failure = failure.or(at(entry.path(), give(&entry, &copy)).err());
        }
    }
    if let Some(error) = failure {
        eprintln!("warning: a failed update can't put all of the state back. {error}");
    }
}
