//! State lives in `DIR/state`, and each version links to it.

use crate::Result;
use crate::bundle::{Bundle, Entry, presence};
use crate::home::{Home, Version, at};
use crate::install::{place, up_from};
use blueprint::{Presence, is_within};
use std::fs;
use std::path::{Path, PathBuf};

/// A path of the state, with the folders above it made.
fn prepare(home: &Home, path: &Path) -> Result<PathBuf> {
    let state = at(&home.state(), fs::create_dir_all(home.state()).and_then(|()| home.state().canonicalize()))?;
    if presence(&state, path) == Presence::Outside {
        return Err(format!("{} leads out of the state, by a link", state.join(path).display()).into());
    }
    let whole = state.join(path);
    at(&whole, whole.parent().map_or(Ok(()), fs::create_dir_all))?;
    Ok(whole)
}

/// Copies the bundle's files at state paths to wherever nothing exists yet, each whole or not at all.
pub fn seed(home: &Home, bundle: &Bundle, seeds: &[&(PathBuf, Entry)]) -> Result {
    for (path, entry) in seeds.iter().filter(|(path, _)| home.state().join(path).symlink_metadata().is_err()) {
        let to = prepare(home, path)?;
        let draft = to.with_file_name(".caldera-seed");
        let copy = || {
            _ = fs::remove_file(&draft);
            place(&bundle.root, path, entry, &draft)?;
            fs::File::open(&draft)?.sync_all()?;
            // Unlike a rename, this never replaces what the running agent has just written.
            let linked = fs::hard_link(&draft, &to).or_else(|error| if to.exists() { Ok(()) } else { Err(error) });
            fs::remove_file(&draft).and(linked)
        };
        at(&to, if matches!(entry, Entry::File) { copy() } else { place(&bundle.root, path, entry, &to) })?;
    }
    Ok(())
}

/// Makes each state path of a version a link. A program that saves by renaming replaces its link with
/// a file, so whatever stands in a link's place is the newer state, and is moved back first.
pub fn link(home: &Home, version: &Version) -> Result {
    let paths = &version.blueprint.state;
    for written in paths.iter().filter(|path| !paths.iter().any(|other| other != *path && is_within(path, other))) {
        let path = Path::new(written.trim_end_matches('/'));
        let (kept, link) = (prepare(home, path)?, version.folder.join(path));
        if path.parent().is_some_and(|parent| presence(&version.folder, parent) == Presence::Outside) {
            return Err(format!("`{written}` leads out of the installation, by a link").into());
        }
        let mend = || {
            if link.symlink_metadata().is_ok_and(|found| !found.is_symlink()) {
                if kept.is_dir() || link.is_dir() && kept.exists() {
                    fs::rename(
                        &kept,
                        kept.with_added_extension(format!("replaced-{}", crate::process::unix_seconds())),
                    )?;
                }
                fs::rename(&link, &kept)?;
            }
            if written.ends_with('/') {
                fs::create_dir_all(&kept)?;
            }
            if link.is_symlink() {
                return Ok(());
            }
            link.parent().map_or(Ok(()), fs::create_dir_all)?;
            std::os::unix::fs::symlink(up_from(path).join("../../../state").join(path), &link)
        };
        at(&link, mend())?;
    }
    Ok(())
}
