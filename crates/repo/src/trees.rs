//! Limits on a tree. One that repeats itself has more files than anyone can list, and git can't clone a
//! history that has a very deep one anywhere.

use crate::{Error, Quarantine, Repository, Result};
use git2::{ObjectType, Oid};
use std::collections::HashMap;

pub const MOST_FILES: usize = 1_000_000;
pub const MOST_PATH_BYTES: usize = 100 << 20;
pub const MOST_FOLDERS_DEEP: usize = 256;
/// Linux's `NAME_MAX`, and its `PATH_MAX` without the closing zero.
pub const LONGEST_NAME: usize = 255;
pub const LONGEST_PATH: usize = 4_095;

/// A handle keeps the trees that it has read in memory.
const TREES_A_HANDLE: usize = 500;

#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub files: usize,
    /// The lengths of all paths below it, added up.
    pub path_bytes: usize,
    height: usize,
    longest_name: usize,
    /// With a slash before it.
    longest_path: usize,
}

impl Size {
    const OF_A_FILE: Self = Self { files: 1, path_bytes: 0, height: 0, longest_name: 0, longest_path: 0 };

    fn check_lengths(self) -> Result<()> {
        let fits = self.longest_name <= LONGEST_NAME && self.longest_path <= LONGEST_PATH + 1;
        fits.then_some(()).ok_or(Error::PathTooLong)
    }
}

impl Repository {
    pub fn check_tree_of(&self, commit: &str) -> Result<()> {
        self.measure(self.commit(commit)?.tree, 0, &mut HashMap::new())?.check_lengths()
    }

    /// Checks every tree that a push brings. For a long history it takes as long as receiving that did.
    pub fn check_trees(&self, quarantine: &Quarantine, trees: &[Oid]) -> Result<()> {
        let mut known = HashMap::new();
        for trees in trees.chunks(TREES_A_HANDLE) {
            let repository = Self::open(self.0.path())?;
            quarantine.show_to(&repository)?;
            trees.iter().try_for_each(|tree| repository.measure(*tree, 0, &mut known)?.check_lengths())?;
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
        let mut size = Size::OF_A_FILE;
        for entry in &self.0.find_tree(tree)? {
            let below = match entry.kind() {
                Some(ObjectType::Tree) if depth > MOST_FOLDERS_DEEP => return Err(Error::TreeTooLarge),
                Some(ObjectType::Tree) => self.measure(entry.id(), depth + 1, known)?,
                _ => Size::OF_A_FILE,
            };
            let name_length = entry.name_bytes().len();
            size = Size {
                files: size.files + below.files,
                path_bytes: size.path_bytes + below.path_bytes + below.files * (name_length + 1),
                height: size.height.max(below.height + 1),
                longest_name: size.longest_name.max(below.longest_name).max(name_length),
                longest_path: size.longest_path.max(1 + name_length + below.longest_path),
            };
            if size.files > MOST_FILES || size.path_bytes > MOST_PATH_BYTES || size.height > MOST_FOLDERS_DEEP + 1 {
                return Err(Error::TreeTooLarge);
            }
        }
        known.insert(tree, size);
        Ok(size)
    }
}
