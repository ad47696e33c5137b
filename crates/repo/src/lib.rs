//! A project's bare git repository. Every call blocks.
//!
//! Objects are written here first, and are durable when a call returns. Refs only follow: the
//! database says where a branch is, and `Refs` brings the repository up to that.

mod ancestry;
mod commit;
mod copy;
mod history;
mod isolation;
mod merge;
mod refs;
mod transport;
mod trees;
mod walk;

pub use copy::{export, import};
pub use history::{ChangedFile, Logged};
pub use merge::Merged;
pub use refs::{RefMove, Refs, is_valid_ref_name};
pub use transport::{
    FAULTS_OF_AUTHORS, FetchStep, HARMLESS_FAULTS, Leniency, Quarantine, is_out_of_allowance, join_packs, stored_bytes,
    upload_pack,
};

use git2::{ConfigLevel, FileMode, Oid, RepositoryInitOptions};
use std::path::Path;

const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

pub const MAX_FILE_BYTES: usize = 16 << 20;

/// libgit2's switch for fsync makes `git` print a warning if it stands in the repository's own
/// config, so it has a file that only Beeuni reads.
const OWN_CONFIG: (&str, &str) = ("beeuni.config", "[core]\n\tfsyncObjectFiles = true\n");

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no such commit")]
    UnknownCommit,
    #[error("`{0}` is not a regular file")]
    NotAFile(String),
    #[error("`{0}` is larger than the {limit} MB that the API reads", limit = MAX_FILE_BYTES >> 20)]
    TooLarge(String),
    #[error("That is not a path that git allows, or a file or folder is in its way")]
    BadPath,
    #[error(
        "a commit has at most {} files, {} folders deep, with {} MB of paths",
        trees::MOST_FILES, trees::MOST_FOLDERS_DEEP, trees::MOST_PATH_BYTES >> 20
    )]
    TreeTooLarge,
    #[error(
        "a file's or folder's name is at most {} bytes, and a path {}, since no clone could check out a longer one",
        trees::LONGEST_NAME,
        trees::LONGEST_PATH
    )]
    PathTooLong,
    #[error(
        "a commit or tag, with its message, is at most {} MB, and the list of one folder {} MB",
        transport::LARGEST_COMMIT >> 20, transport::LARGEST_TREE >> 20
    )]
    ObjectTooLarge,
    #[error(
        "checking it would take over {limit} MB at once. Push older commits first, in parts, \
         and a larger file with `git -c core.bigFileThreshold={limit}m push`",
        limit = transport::LARGEST_ALLOCATION >> 20
    )]
    TooLargeToCheck,
    #[error("its two sides are too large to merge here")]
    TooLargeToMerge,
    #[error("git: {0}")]
    Git(#[from] git2::Error),
    #[error("git folder: {0}")]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Repository(git2::Repository);

#[derive(Clone)]
pub struct Author {
    pub name: String,
    pub email: String,
}

/// A commit that adds or replaces some files.
pub struct FileCommit<'a> {
    pub parent: Option<&'a str>,
    /// Each one's path and content.
    pub files: &'a [(&'a str, &'a [u8])],
    pub author: &'a Author,
    pub message: &'a str,
}

impl Repository {
    pub fn create(folder: &Path) -> Result<Self> {
        isolation::ignore_outside_settings()?;
        let mut options = RepositoryInitOptions::new();
        options.bare(true).no_reinit(true).external_template(false).initial_head(policy::DEFAULT_BRANCH)?;
        git2::Repository::init_opts(folder, &options)?;
        std::fs::write(folder.join(OWN_CONFIG.0), OWN_CONFIG.1)?;
        // libgit2 syncs objects and refs, but not the files that make the folder a repository.
        for part in ["HEAD", "config", OWN_CONFIG.0, "objects", "refs", ".", ".."] {
            std::fs::File::open(folder.join(part))?.sync_all()?;
        }
        Self::open(folder)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        isolation::ignore_outside_settings()?;
        let repository = git2::Repository::open_bare(folder)?;
        repository.config()?.add_file(&folder.join(OWN_CONFIG.0), ConfigLevel::App, true)?;
        Ok(Self(repository))
    }

    /// Writes the objects and answers the commit's id. No ref moves.
    pub fn write(&self, commit: &FileCommit) -> Result<String> {
        self.write_merging(commit, None)
    }

    /// Like `write`, with `merged` as the second parent.
    pub fn write_merging(&self, commit: &FileCommit, merged: Option<&str>) -> Result<String> {
        let parent = commit.parent.map(|id| self.commit(id)).transpose()?;
        let before = self.0.find_tree(parent.as_ref().map_or(EMPTY_TREE.parse()?, |parent| parent.tree))?;

        let mut update = git2::build::TreeUpdateBuilder::new();
        for &(path, content) in commit.files {
            if !is_plain(path) {
                return Err(Error::BadPath);
            }
            let was_executable = before
                .get_path(Path::new(path))
                .is_ok_and(|entry| entry.filemode() == i32::from(FileMode::BlobExecutable));
            let mode = if was_executable { FileMode::BlobExecutable } else { FileMode::Blob };
            update.upsert(path, self.0.blob(content)?, mode)?;
        }
        let tree = update.create_updated(&self.0, &before);
        let tree =
            tree.map_err(|error| if error.class() == git2::ErrorClass::Tree { Error::BadPath } else { error.into() })?;
        let merged = merged.map(|id| self.commit(id)).transpose()?;
        self.write_commit(
            tree,
            &Vec::from_iter(parent.iter().chain(&merged).map(|parent| parent.id)),
            commit.author,
            commit.message,
        )
    }

    /// Like `write`, but the new objects go into a pack in place of the repository.
    pub fn pack(self, commit: &FileCommit) -> Result<(String, Vec<u8>)> {
        let repository = self.only_trying()?;
        let id = repository.write(commit)?;
        let mut pack = repository.0.packbuilder()?;
        let tree = repository.tree_of(&id)?;
        pack.insert_object(id.parse()?, None)?;
        pack.insert_object(tree.id(), None)?;
        let with_folders = commit.files.iter().flat_map(|(path, _)| Path::new(path).ancestors());
        for path in with_folders.filter(|path| !path.as_os_str().is_empty()) {
            pack.insert_object(tree.get_path(path)?.id(), None)?;
        }
        let mut bytes = git2::Buf::new();
        pack.write_buf(&mut bytes)?;
        Ok((id, bytes.to_vec()))
    }

    /// `None` if the commit has no such file.
    pub fn read(&self, commit: &str, file: &str) -> Result<Option<Vec<u8>>> {
        let mut folder = self.commit(commit)?.tree;
        if !is_plain(file) {
            return Ok(None);
        }
        // One folder at a time, since `get_path` would hold all of them in memory together.
        let find =
            |folder, name| Ok::<_, Error>(self.0.find_tree(folder)?.get_name(name).map(|entry| entry.to_owned()));
        let mut names = file.split('/');
        let last = names.next_back().unwrap_or(file);
        for name in names {
            match find(folder, name)? {
                Some(entry) if entry.kind() == Some(git2::ObjectType::Tree) => folder = entry.id(),
                _ => return Ok(None),
            }
        }
        let Some(entry) = find(folder, last)? else { return Ok(None) };
        if ![FileMode::Blob, FileMode::BlobExecutable].map(i32::from).contains(&entry.filemode()) {
            return Err(Error::NotAFile(file.into()));
        }
        if self.size_of(entry.id())? > MAX_FILE_BYTES {
            return Err(Error::TooLarge(file.into()));
        }
        Ok(Some(self.0.find_blob(entry.id())?.content().to_vec()))
    }

    fn size_of(&self, object: Oid) -> Result<usize> {
        Ok(self.0.odb()?.read_header(object)?.0)
    }
}

fn is_plain(path: &str) -> bool {
    let is_a_name = |name: &str| !matches!(name, "" | "." | "..") && !name.contains('\0');
    path.split('/').all(is_a_name) && path.split('/').count() <= trees::MOST_FOLDERS_DEEP
}
