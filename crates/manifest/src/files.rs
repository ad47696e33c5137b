//! The files that make up one manifest. Only this file says which those are: today, `beeuni.yaml` alone.

use crate::FILE_NAME;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Texts by their path in the repository. An absent file counts as an empty one. A copy shares the texts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files(BTreeMap<String, Arc<str>>);

/// One file whose text differs between two manifests.
pub struct ChangedFile<'f> {
    pub path: &'f str,
    pub before: &'f str,
    pub after: &'f str,
}

impl Files {
    /// Asks `read` for each file that belongs to the manifest.
    pub fn gather<E>(mut read: impl FnMut(&str) -> Result<String, E>) -> Result<Self, E> {
        Ok(Self::of_root(&read(FILE_NAME)?))
    }

    pub fn of_root(text: &str) -> Self {
        Self::default().with(FILE_NAME, text)
    }

    /// These files, with one of them replaced.
    #[must_use]
    pub fn with(&self, path: &str, text: &str) -> Self {
        let mut files = self.0.clone();
        if text.is_empty() {
            files.remove(path);
        } else {
            files.insert(path.into(), text.into());
        }
        Self(files)
    }

    pub fn text(&self, path: &str) -> &str {
        self.0.get(path).map_or("", AsRef::as_ref)
    }

    /// The text of `beeuni.yaml`.
    pub fn root(&self) -> &str {
        self.text(FILE_NAME)
    }

    /// In the order of their paths.
    pub fn changes<'f>(&'f self, after: &'f Self) -> Vec<ChangedFile<'f>> {
        let paths = std::collections::BTreeSet::from_iter(self.0.keys().chain(after.0.keys()));
        let files =
            paths.into_iter().map(|path| ChangedFile { path, before: self.text(path), after: after.text(path) });
        files.filter(|file| file.before != file.after).collect()
    }
}
