//! A whole repository as one pack, for a backup.

use crate::transport::{git, list_objects};
use crate::{Leniency, Quarantine, Repository, Result};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

/// Packs `tips`, and every other commit and tag, since a closed request or an event may name one that no ref has.
pub fn export<'a>(folder: &Path, tips: impl Iterator<Item = &'a String>, pack: File) -> Result<()> {
    let mut others = Vec::new();
    list_objects(&mut git(folder), |object| {
        others.extend(matches!(object.kind, "commit" | "tag").then_some(object.id))
    })?;
    let mut list = io::BufWriter::new(tempfile::tempfile()?);
    tips.cloned().chain(others.iter().map(ToString::to_string)).try_for_each(|id| writeln!(list, "{id}"))?;
    list.rewind()?;
    let list = list.into_inner().map_err(io::Error::from)?;
    run(git(folder)
        .args(["pack-objects", "--revs", "--stdout", "--delta-base-offset", "--quiet"])
        .stdin(list)
        .stdout(pack))
}

/// Checks the pack as a push's is. A repository that is there already loses nothing.
pub fn import(folder: &Path, refs: &BTreeMap<String, String>, pack: File) -> Result<()> {
    let repository = if folder.exists() { Repository::open(folder) } else { Repository::create(folder) }?;
    let quarantine = Quarantine::new(folder)?;
    run(quarantine.index_pack(Leniency::OldHistory).stdin(pack))?;
    quarantine.admit()?;
    repository.lock_refs()?.bring_up_to(refs).map(drop)
}

fn run(git: &mut Command) -> Result<()> {
    let output = git.stderr(Stdio::piped()).output()?;
    let failed = || io::Error::other(String::from_utf8_lossy(&output.stderr).trim()).into();
    output.status.success().then_some(()).ok_or_else(failed)
}
