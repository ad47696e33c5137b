//! How commits relate: merging, comparing, and walking back.

use crate::{Author, Error, Repository, Result};
use git2::{Delta, DiffOptions, Patch};
use std::collections::{BTreeSet, HashSet};

pub enum Merged {
    Commit(String),
    Conflicts(Vec<String>),
    AlreadyIn,
}

pub struct ChangedFile {
    pub path: String,
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
    /// From its first hunk on. `None` if it is binary or large.
    pub patch: Option<String>,
}

pub struct Logged {
    pub id: String,
    pub parent: Option<String>,
    pub author: String,
    pub seconds: i64,
    pub subject: String,
    /// Whether the file that was asked about differs from the parent's.
    pub changes_file: bool,
}

impl Repository {
    /// From now on, what this handle writes stays in memory.
    pub fn only_trying(self) -> Result<Self> {
        self.0.odb()?.add_new_mempack_backend(i32::MAX >> 1)?;
        Ok(self)
    }

    /// Always makes a merge commit, which says who merged. No ref moves.
    pub fn merge(&self, into: Option<&str>, head: &str, author: &Author, message: &str) -> Result<Merged> {
        let theirs = self.commit(head)?;
        let Some(into) = into else { return Ok(Merged::Commit(theirs.id().to_string())) };
        if self.contains(into, head)? {
            return Ok(Merged::AlreadyIn);
        }
        let ours = self.commit(into)?;
        let mut index = self.0.merge_commits(&ours, &theirs, None)?;
        if index.has_conflicts() {
            let mut paths = BTreeSet::new();
            for conflict in index.conflicts()? {
                let conflict = conflict?;
                let sides = [conflict.ancestor, conflict.our, conflict.their].into_iter().flatten();
                paths.extend(sides.map(|entry| String::from_utf8_lossy(&entry.path).into_owned()));
            }
            return Ok(Merged::Conflicts(paths.into_iter().collect()));
        }
        self.write_commit(index.write_tree_to(&self.0)?, &[&ours, &theirs], author, message).map(Merged::Commit)
    }

    /// Whether `ancestor` is `commit`, or in its history.
    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<bool> {
        Ok(commit == ancestor || self.0.graph_descendant_of(commit.parse()?, ancestor.parse()?)?)
    }

    pub fn has_path(&self, commit: &str, path: &str) -> Result<bool> {
        Ok(self.commit(commit)?.tree()?.get_path(path.as_ref()).is_ok())
    }

    pub fn has_object(&self, id: &str) -> Result<bool> {
        Ok(self.0.odb()?.exists(id.parse()?))
    }

    /// The first `most` files that differ, and how many do in all.
    pub fn changed_files(&self, before: Option<&str>, after: &str, most: usize) -> Result<(Vec<ChangedFile>, usize)> {
        const LARGEST_FILE: i64 = 512 << 10;
        let old = before.map(|before| self.commit(before)?.tree().map_err(Error::from)).transpose()?;
        let mut options = DiffOptions::new();
        options.max_size(LARGEST_FILE).include_typechange(true);
        let diff = self.0.diff_tree_to_tree(old.as_ref(), Some(&self.commit(after)?.tree()?), Some(&mut options))?;
        let mut room: usize = 1 << 20;
        let mut describe = |(index, delta): (usize, git2::DiffDelta)| {
            let patch = if room > 0 { Patch::from_diff(&diff, index)? } else { None };
            let text = patch.map(|mut patch| patch.to_buf()).transpose()?;
            let text = String::from_utf8_lossy(text.as_deref().unwrap_or_default());
            room = room.saturating_sub(text.len());
            Ok(ChangedFile {
                path: String::from_utf8_lossy(delta.new_file().path_bytes().unwrap_or_default()).into(),
                change: match delta.status() {
                    Delta::Added => "added",
                    Delta::Deleted => "removed",
                    _ => "changed",
                },
                patch: text.find("\n@@").map(|start| text[start + 1..].into()),
            })
        };
        Ok((diff.deltas().enumerate().take(most).map(&mut describe).collect::<Result<_>>()?, diff.deltas().len()))
    }

    /// Its parent is the one among `preferred`, or else the first.
    pub fn logged(&self, commit: &str, file: &str, preferred: &HashSet<String>) -> Result<Logged> {
        let commit = self.commit(commit)?;
        let parent = commit.parent_ids().rfind(|id| preferred.contains(&id.to_string())).or(commit.parent_ids().next());
        let parent = parent.map(|id| self.0.find_commit(id)).transpose()?;
        let version = |commit: &git2::Commit| commit.tree().map(|tree| tree.get_name(file).map(|entry| entry.id()));
        Ok(Logged {
            id: commit.id().to_string(),
            parent: parent.as_ref().map(|parent| parent.id().to_string()),
            author: String::from_utf8_lossy(commit.author().name_bytes()).into(),
            seconds: commit.time().seconds(),
            subject: String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()).into(),
            changes_file: version(&commit)? != parent.as_ref().map(version).transpose()?.flatten(),
        })
    }
}
