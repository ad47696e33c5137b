//! Walks trees one file at a time, in the order of the paths, so that their size costs no memory.

use crate::{Repository, Result};
use git2::{FileMode, ObjectType, Oid};
use std::collections::BTreeMap;
use std::ops::ControlFlow;

/// A file, link or submodule.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Leaf {
    pub id: Oid,
    pub mode: i32,
}

impl Leaf {
    /// A submodule's commit is in another repository.
    pub fn is_here(self) -> bool {
        self.mode != i32::from(FileMode::Commit)
    }
}

/// What a walk does with each path, and with what the trees have there.
pub(crate) trait Visitor<const N: usize> {
    /// `folder` ends with a `/`.
    fn enters(&mut self, folder: &[u8], trees: [Option<Oid>; N]) -> bool;
    fn visit(&mut self, path: &[u8], leaves: [Option<Leaf>; N]) -> Result<ControlFlow<()>>;
}

/// Visits each path at which two or more trees differ.
pub(crate) struct Differences<F>(pub F);

impl<const N: usize, F: FnMut(&[u8], [Option<Leaf>; N]) -> Result<()>> Visitor<N> for Differences<F> {
    fn enters(&mut self, _: &[u8], trees: [Option<Oid>; N]) -> bool {
        trees.iter().any(|tree| *tree != trees[0])
    }

    fn visit(&mut self, path: &[u8], leaves: [Option<Leaf>; N]) -> Result<ControlFlow<()>> {
        if leaves.iter().any(|leaf| *leaf != leaves[0]) {
            self.0(path, leaves)?;
        }
        Ok(ControlFlow::Continue(()))
    }
}

struct Listing<'a, F> {
    after: &'a [u8],
    wants: F,
    most: usize,
    found: Vec<String>,
}

impl<F: Fn(&str) -> bool> Visitor<1> for Listing<'_, F> {
    fn enters(&mut self, folder: &[u8], _: [Option<Oid>; 1]) -> bool {
        folder > self.after || self.after.starts_with(folder)
    }

    fn visit(&mut self, path: &[u8], [leaf]: [Option<Leaf>; 1]) -> Result<ControlFlow<()>> {
        let path = String::from_utf8_lossy(path);
        if leaf.is_some_and(Leaf::is_here) && (self.wants)(&path) {
            self.found.push(path.into());
        }
        Ok(if self.found.len() < self.most { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    }
}

impl Repository {
    /// The first `most` paths that `wants` takes, sorted. Folders that lie wholly before `after` are passed over.
    pub fn files(&self, commit: &str, after: &str, most: usize, wants: impl Fn(&str) -> bool) -> Result<Vec<String>> {
        let mut listing = Listing { after: after.as_bytes(), wants, most, found: Vec::new() };
        self.walk([Some(self.commit(commit)?.tree)], &mut listing)?;
        Ok(listing.found)
    }

    /// It gives up once it has gone through more paths than the trees may have.
    pub(crate) fn walk<const N: usize>(&self, trees: [Option<Oid>; N], visitor: &mut impl Visitor<N>) -> Result<()> {
        let mut walk = Walk { repository: self, path: Vec::new(), bytes_left: N * crate::trees::MOST_PATH_BYTES };
        walk.below(trees, visitor).map(drop)
    }
}

struct Walk<'r> {
    repository: &'r Repository,
    path: Vec<u8>,
    bytes_left: usize,
}

impl Walk<'_> {
    fn below<const N: usize>(
        &mut self,
        trees: [Option<Oid>; N],
        visitor: &mut impl Visitor<N>,
    ) -> Result<ControlFlow<()>> {
        // With its `/`, a folder's name sorts as the paths below it do.
        let mut by_name = BTreeMap::<Vec<u8>, [Option<Leaf>; N]>::new();
        for (side, tree) in trees.into_iter().enumerate() {
            let Some(tree) = tree else { continue };
            for entry in &self.repository.0.find_tree(tree)? {
                let slash: &[u8] = if entry.kind() == Some(ObjectType::Tree) { b"/" } else { b"" };
                let sides = by_name.entry([entry.name_bytes(), slash].concat()).or_insert([None; N]);
                sides[side] = Some(Leaf { id: entry.id(), mode: entry.filemode() });
            }
        }
        let folder_length = self.path.len();
        for (name, sides) in by_name {
            self.path.truncate(folder_length);
            self.path.extend_from_slice(&name);
            self.bytes_left = self.bytes_left.checked_sub(self.path.len()).ok_or(crate::Error::TreeTooLarge)?;
            let trees = sides.map(|side| side.map(|leaf| leaf.id));
            let flow = match name.ends_with(b"/") {
                true if visitor.enters(&self.path, trees) => self.below(trees, visitor)?,
                true => ControlFlow::Continue(()),
                false => visitor.visit(&self.path, sides)?,
            };
            if flow.is_break() {
                return Ok(flow);
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
