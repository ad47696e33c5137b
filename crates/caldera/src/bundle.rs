//! A bundle's folder, read and checked whole before anything is written.

use crate::Result;
use api::{Issue, Severity, excerpt};
use blueprint::{FILE_NAME, Presence, Reading};
use std::fs;
use std::path::{Path, PathBuf};
use terminal::Validated;

const MOST_FILES: usize = 1_000_000;

pub struct Bundle {
    pub root: PathBuf,
    pub reading: Reading,
    /// Each relative to the root, a folder before what is in it.
    pub entries: Vec<(PathBuf, Entry)>,
    name: String,
    bytes: Vec<u8>,
}

pub enum Entry {
    Folder,
    File,
    /// Where it ends up, relative to the root.
    Link(PathBuf),
}

impl Bundle {
    /// `installed_in` is left out, should it lie within the bundle.
    pub fn open(given: &Path, installed_in: Option<&Path>) -> Result<Self> {
        let manifest = if given.ends_with(FILE_NAME) { given.to_owned() } else { given.join(FILE_NAME) };
        let name = manifest.display().to_string();
        let unreadable = |error| format!("can't read {name}: {error}");
        let root = std::path::absolute(&manifest)
            .and_then(|file| file.with_file_name(".").canonicalize())
            .map_err(unreadable)?;
        // Such a manifest is not even read, so that nothing of another file is quoted.
        let is_own =
            presence(&root, FILE_NAME) != Presence::Outside && !manifest.metadata().is_ok_and(|found| !found.is_file());
        let bytes = if is_own { terminal::read_manifest(&manifest).map_err(unreadable)? } else { Vec::new() };
        let reading = Reading::new(&bytes, &|path| presence(&root, path));
        let mut bundle = Self { root, reading, entries: Vec::new(), name, bytes };
        bundle.scan(installed_in)?;
        Ok(bundle)
    }

    pub fn validated(&self) -> Validated<'_> {
        let blueprint = &self.reading.blueprint;
        let summary = format!("{} {}", blueprint.name, blueprint.version);
        Validated { name: &self.name, bytes: &self.bytes, issues: &self.reading.issues, summary }
    }

    fn scan(&mut self, installed_in: Option<&Path>) -> Result {
        let is_shipped = |entry: &walkdir::DirEntry| {
            let is_reserved = entry.depth() == 1
                && [".git", ".caldera"].iter().any(|name| entry.file_name().eq_ignore_ascii_case(name));
            !is_reserved && Some(entry.path()) != installed_in
        };
        for found in walkdir::WalkDir::new(&self.root).min_depth(1).into_iter().filter_entry(is_shipped) {
            let found = found?;
            let path = found.path().strip_prefix(&self.root)?.to_owned();
            match self.entry(&found, &path) {
                _ if self.entries.len() == MOST_FILES => {
                    return Err(format!("a bundle has at most {MOST_FILES} files").into());
                }
                Ok(entry) => self.entries.push((path, entry)),
                Err(fault) => {
                    let path = excerpt(&path.to_string_lossy());
                    let message = format!("`{path}` {fault}.");
                    self.reading.issues.push(Issue {
                        path,
                        message,
                        severity: Severity::Error,
                        line: 1,
                        column: 1,
                        length: 0,
                    });
                }
            }
        }
        Ok(())
    }

    fn entry(&self, found: &walkdir::DirEntry, path: &Path) -> std::result::Result<Entry, &'static str> {
        let meets_state = || {
            self.reading
                .blueprint
                .state
                .iter()
                .any(|state| Path::new(state).starts_with(path) || path.starts_with(state))
        };
        match found.file_type() {
            kind if kind.is_dir() => Ok(Entry::Folder),
            kind if kind.is_file() => Ok(Entry::File),
            kind if !kind.is_symlink() => Err("is neither a file, a folder nor a link"),
            _ => {
                match found.path().canonicalize().map_err(|_| "is a link that leads nowhere")?.strip_prefix(&self.root)
                {
                    Err(_) => Err("is a link that leads out of the bundle"),
                    Ok(_) if meets_state() => Err("is a link, so no state path can be it, hold it or pass through it"),
                    Ok(target) => Ok(Entry::Link(target.to_owned())),
                }
            }
        }
    }
}

/// Judged by as much of the path as exists.
pub fn presence(root: &Path, path: impl AsRef<Path>) -> Presence {
    let whole = root.join(path);
    let deepest = whole.ancestors().find(|part| part.symlink_metadata().is_ok());
    match deepest.and_then(|part| part.canonicalize().ok()) {
        Some(real) if real.starts_with(root) && whole.exists() => Presence::There,
        Some(real) if real.starts_with(root) => Presence::Missing,
        _ => Presence::Outside,
    }
}

/// Makes one entry of the bundle at `root` again, at `to`.
pub fn copy_entry(root: &Path, path: &Path, entry: &Entry, to: &Path) -> std::io::Result<()> {
    match entry {
        Entry::Folder => fs::create_dir(to),
        Entry::File => fs::copy(root.join(path), to).map(drop),
        // By way of the root, so that it stays inside wherever the folder is.
        Entry::Link(target) => std::os::unix::fs::symlink(up_from(path).join(target), to),
    }
}

/// The way from the folder that holds a relative path back to where that path begins.
pub fn up_from(path: &Path) -> PathBuf {
    std::iter::once(".").chain(path.components().skip(1).map(|_| "..")).collect()
}
