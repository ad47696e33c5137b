//! Limits on a tree. One that repeats itself has more files than anyone can list, and git can't clone a
//! history that has a very deep one anywhere.

use crate::{Error, Quarantine, Repository, Result};
use git2::{ObjectType, Oid};
use std::collections::HashMap;

pub const MOST_FILES: usize = 1_000_000;
pub const MOST_PATH_BYTES: usize = 100 << 20;
pub const MOST_FOLDERS_DEEP: usize = 256;

/// A handle keeps the trees that it has read in memory.
const TREES_A_HANDLE: usize = 500;

#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub files: usize,
    /// The lengths of all paths below it, added up.
    pub path_bytes: usize,
    height: usize,
}

impl Repository {
    pub fn check_tree_of(&self, commit: &str) -> Result<()> {
        self.measure(self.commit(commit)?.tree_id(), 0, &mut HashMap::new()).map(drop)
    }

    /// Checks every tree that a push brings. For a long history it takes as long as receiving that did.
    pub fn check_trees(&self, quarantine: &Quarantine, trees: &[Oid]) -> Result<()> {
        let mut known = HashMap::new();
        for trees in trees.chunks(TREES_A_HANDLE) {
            let repository = Self::open(self.0.path())?;
            quarantine.show_to(&repository)?;
            trees.iter().try_for_each(|tree| repository.measure(*tree, 0, &mut known).map(drop))?;
        }
        Ok(())
    }

    pub(crate) fn sizes_of_trees(&self, trees: &[Oid]) -> Result<Vec<Size>> {
        let mut known = HashMap::new();
        trees.iter().map(|tree| self.measure(*tree, 0, &mut known)).collect()
    }

    fn measure(&self, tree: Oid, depth: usize, known: &mut HashMap<Oid, Size>) -> Result<Size> {
        if let Some(size) = known.get(&tree) {
            return Ok(*size);
        }
        let mut size = Size { files: 1, path_bytes: 0, height: 0 };
        for entry in &self.0.find_tree(tree)? {
            let below = match entry.kind() {
                Some(ObjectType::Tree) if depth > MOST_FOLDERS_DEEP => return Err(Error::TreeTooLarge),
                Some(ObjectType::Tree) => self.measure(entry.id(), depth + 1, known)?,
                _ => Size { files: 1, path_bytes: 0, height: 0 },
            };
            size = Size {
                files: size.files + below.files,
                path_bytes: size.path_bytes + below.path_bytes + below.files * (entry.name_bytes().len() + 1),
                height: size.height.max(below.height + 1),
            };
            if size.files > MOST_FILES || size.path_bytes > MOST_PATH_BYTES || size.height > MOST_FOLDERS_DEEP + 1 {
                return Err(Error::TreeTooLarge);
            }
        }
        known.insert(tree, size);
        Ok(size)
    }
}
