//! State lives in `DIR/state`, and each version links to it.

use crate::Result;
use crate::bundle::{Bundle, Entry, copy_entry, presence, up_from};
use crate::home::{Home, Version, at};
use blueprint::{Presence, is_within};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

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
/// Answers those files, with their times of change.
pub fn seed(home: &Home, bundle: &Bundle, seeds: &[&(PathBuf, Entry)]) -> Result<Vec<(PathBuf, SystemTime)>> {
    let mut seeded = Vec::new();
    for (path, entry) in seeds.iter().filter(|(path, _)| home.state().join(path).symlink_metadata().is_err()) {
        let to = prepare(home, path)?;
        let draft = to.with_file_name(".caldera-seed");
        let mut copy = || {
            _ = fs::remove_file(&draft);
            copy_entry(&bundle.root, path, entry, &draft)?;
            fs::File::open(&draft)?.sync_all()?;
            seeded.push((to.clone(), draft.metadata()?.modified()?));
            // Unlike a rename, this never replaces what the running agent has just written.
            let linked = fs::hard_link(&draft, &to).or_else(|error| if to.exists() { Ok(()) } else { Err(error) });
            fs::remove_file(&draft).and(linked)
        };
        at(&to, if matches!(entry, Entry::File) { copy() } else { copy_entry(&bundle.root, path, entry, &to) })?;
    }
    Ok(seeded)
}

/// Makes each state path of a new version a link.
pub fn link_anew(home: &Home, version: &Version) -> Result {
    mend_links(home, version, Age::New)
}

/// Takes over what a program did to its links. One that saves by renaming replaces its link with a
/// file, which is the newer state. One that removes a file removes only the link.
pub fn link(home: &Home, version: &Version) -> Result {
    mend_links(home, version, Age::HasRun)
}

#[derive(PartialEq)]
enum Age {
    New,
    HasRun,
}

fn mend_links(home: &Home, version: &Version, age: Age) -> Result {
    let paths = &version.blueprint.state;
    for written in paths.iter().filter(|path| !paths.iter().any(|other| other != *path && is_within(path, other))) {
        let path = Path::new(written.trim_end_matches('/'));
        let kept = prepare(home, path)?;
        let link = version.folder.join(path);
        if path.parent().is_some_and(|parent| presence(&version.folder, parent) == Presence::Outside) {
            return Err(format!("`{written}` leads out of the installation, by a link").into());
        }
        let make_link = |at: &Path| std::os::unix::fs::symlink(up_from(path).join("../../../state").join(path), at);
        let mend = || {
            match link.symlink_metadata() {
                Ok(found) if found.is_symlink() => {}
                Ok(found) => {
                    if kept.is_dir() || found.is_dir() && kept.exists() {
                        fs::rename(
                            &kept,
                            kept.with_added_extension(format!("replaced-{}", crate::process::unix_seconds())),
                        )?;
                    }
                    if found.is_dir() {
                        fs::rename(&link, &kept).and_then(|()| make_link(&link))?;
                    } else {
                        // At no moment is the link missing, which would read as a removal.
                        replace(&kept, |draft| fs::hard_link(&link, draft))?;
                        replace(&link, make_link)?;
                    }
                }
                Err(_) => {
                    if age == Age::HasRun && kept.is_file() {
                        // A rename does nothing if both are links to one file, as they are after a failed update.
                        let removed = kept.with_added_extension("removed");
                        _ = fs::remove_file(&removed);
                        fs::rename(&kept, removed)?;
                    }
                    link.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| make_link(&link))?;
                }
            }
            if written.ends_with('/') { fs::create_dir_all(&kept) } else { Ok(()) }
        };
        at(&link, mend())?;
    }
    Ok(())
}

fn replace(path: &Path, make: impl FnOnce(&Path) -> std::io::Result<()>) -> std::io::Result<()> {
    let draft = path.with_file_name(".caldera-draft");
    _ = fs::remove_file(&draft);
    make(&draft).and_then(|()| fs::rename(&draft, path))
}
