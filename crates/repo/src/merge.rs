//! Merges two commits, within bounded memory.

use crate::walk::{Differences, Leaf};
use crate::{Author, EMPTY_TREE, Error, Repository, Result};
use git2::{MergeOptions, Oid};
use std::collections::BTreeSet;

/// libgit2 holds every path of a merge in memory, changed or not.
const MOST_FILES: usize = 150_000;
const MOST_PATH_BYTES: usize = 12 << 20;
/// It also reads each file that both sides changed, and, to find renames, each that one side added or removed.
const MOST_BYTES_READ: usize = 32 << 20;

pub enum Merged {
    Commit(String),
    Conflicts(Vec<String>),
    AlreadyIn,
}

impl Repository {
    /// Always makes a merge commit, which says who merged. No ref moves.
    pub fn merge(&self, into: Option<&str>, head: &str, author: &Author, message: &str) -> Result<Merged> {
        let theirs = self.commit(head)?;
        let Some(into) = into else { return Ok(Merged::Commit(theirs.id.to_string())) };
        let ours = self.commit(into)?;
        let base = self.merge_base(into, head)?.map(|base| self.commit(&base)).transpose()?;
        let base_id = base.as_ref().map(|base| base.id);
        if base_id == Some(theirs.id) {
            return Ok(Merged::AlreadyIn);
        }
        // A branch that has all of `into` needs no merging, whatever its size.
        let mut tree = theirs.tree;
        if base_id != Some(ours.id) {
            let trees = [base.map_or(EMPTY_TREE.parse()?, |base| base.tree), ours.tree, theirs.tree];
            let options = self.bounded_options(trees)?;
            let [base, ours, theirs] = trees.map(|tree| self.0.find_tree(tree));
            let mut index = self.0.merge_trees(&base?, &ours?, &theirs?, Some(&options))?;
            if index.has_conflicts() {
                return conflicts(&index).map(Merged::Conflicts);
            }
            tree = index.write_tree_to(&self.0)?;
        }
        self.write_commit(tree, &[ours.id, theirs.id], author, message).map(Merged::Commit)
    }

    /// The trees are the base, ours and theirs.
    fn bounded_options(&self, trees: [Oid; 3]) -> Result<MergeOptions> {
        for size in self.sizes_of_trees(&trees)? {
            if size.files > MOST_FILES || size.path_bytes > MOST_PATH_BYTES {
                return Err(Error::TooLargeToMerge);
            }
        }
        let mut changed = 0;
        let mut contested = 0;
        let add_up = |_: &[u8], leaves: [Option<Leaf>; 3]| {
            let [base, ours, theirs] = leaves;
            let is_contested = base != ours && base != theirs && ours != theirs;
            if is_contested || changed <= MOST_BYTES_READ {
                let sizes =
                    leaves.into_iter().flatten().filter(|leaf| leaf.is_here()).map(|leaf| self.size_of(leaf.id));
                let bytes = sizes.sum::<Result<usize>>()?;
                changed += bytes;
                contested += if is_contested { bytes } else { 0 };
            }
            if contested > MOST_BYTES_READ { Err(Error::TooLargeToMerge) } else { Ok(()) }
        };
        self.walk(trees.map(Some), &mut Differences(add_up))?;
        let mut options = MergeOptions::new();
        options.find_renames(changed <= MOST_BYTES_READ);
        Ok(options)
    }
}

fn conflicts(index: &git2::Index) -> Result<Vec<String>> {
    let mut paths = BTreeSet::new();
    for conflict in index.conflicts()? {
        let conflict = conflict?;
        let sides = [conflict.ancestor, conflict.our, conflict.their].into_iter().flatten();
        paths.extend(sides.map(|entry| String::from_utf8_lossy(&entry.path).into_owned()));
    }
    Ok(paths.into_iter().collect())
}
