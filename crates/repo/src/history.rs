//! How commits relate: comparing, and walking back.

use crate::walk::{Differences, Leaf};
use crate::{Repository, Result};
use git2::Patch;
use std::collections::HashSet;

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

    pub fn has_path(&self, commit: &str, path: &str) -> Result<bool> {
        Ok(self.tree_of(commit)?.get_path(path.as_ref()).is_ok())
    }

    pub fn has_object(&self, id: &str) -> Result<bool> {
        Ok(self.0.odb()?.exists(id.parse()?))
    }

    /// The first `most` files that differ, and how many do in all.
    pub fn changed_files(&self, before: Option<&str>, after: &str, most: usize) -> Result<(Vec<ChangedFile>, usize)> {
        let old = before.map(|before| self.commit(before)).transpose()?.map(|commit| commit.tree);
        let mut files = Vec::new();
        let mut count = 0;
        let mut room: usize = 1 << 20;
        let describe = |path: &[u8], leaves: [Option<Leaf>; 2]| {
            count += 1;
            if files.len() < most {
                let patch = if room > 0 { self.patch(leaves)? } else { None };
                room = room.saturating_sub(patch.as_ref().map_or(0, String::len));
                let change = match leaves {
                    [None, _] => "added",
                    [_, None] => "removed",
                    _ => "changed",
                };
                files.push(ChangedFile { path: String::from_utf8_lossy(path).into(), change, patch });
            }
            Ok(())
        };
        self.walk([old, Some(self.commit(after)?.tree)], &mut Differences(describe))?;
        Ok((files, count))
    }

    fn patch(&self, leaves: [Option<Leaf>; 2]) -> Result<Option<String>> {
        const LARGEST_FILE: usize = 512 << 10;
        let mut contents = [Vec::new(), Vec::new()];
        for (content, leaf) in contents.iter_mut().zip(leaves) {
            *content = match leaf {
                None => continue,
                Some(leaf) if !leaf.is_here() => format!("Subproject commit {}\n", leaf.id).into(),
                Some(leaf) if self.size_of(leaf.id)? > LARGEST_FILE => return Ok(None),
                Some(leaf) => self.0.find_blob(leaf.id)?.content().into(),
            };
        }
        let text = Patch::from_buffers(&contents[0], None, &contents[1], None, None)?.to_buf()?;
        let text = String::from_utf8_lossy(&text);
        Ok(text.find("\n@@").map(|start| text[start + 1..].into()))
    }

    /// Its parent is the one among `preferred`, or else the first.
    pub fn logged(&self, commit: &str, file: &str, preferred: &HashSet<String>) -> Result<Logged> {
        let commit = self.commit(commit)?;
        let parent = commit.parents.iter().rfind(|id| preferred.contains(&id.to_string())).or(commit.parents.first());
        let parent = parent.map(|id| self.read_commit(*id)).transpose()?;
        let version = |tree| self.0.find_tree(tree).map(|tree| tree.get_name(file).map(|entry| entry.id()));
        Ok(Logged {
            id: commit.id.to_string(),
            parent: parent.as_ref().map(|parent| parent.id.to_string()),
            author: commit.author,
            seconds: commit.seconds,
            subject: commit.subject,
            changes_file: version(commit.tree)? != parent.map(|parent| version(parent.tree)).transpose()?.flatten(),
        })
    }
}
