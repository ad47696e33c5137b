//! A project's bare git repository. Every call blocks.
//!
//! Objects are written here first, and are durable when a call returns. Refs only follow: the
//! database says where a branch is, and `Refs` brings the repository up to that.

mod refs;

pub use refs::Refs;

use git2::{ConfigLevel, ErrorCode, FileMode, MergeFileInput, Oid, RepositoryInitOptions, Signature};
use std::path::Path;

pub const DEFAULT_BRANCH: &str = "refs/heads/main";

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
    #[error("git: {0}")]
    Git(#[from] git2::Error),
    #[error("git folder: {0}")]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Repository(git2::Repository);

/// A commit that replaces one file at the top of the tree.
pub struct FileCommit<'a> {
    pub parent: Option<&'a str>,
    pub file: &'a str,
    pub content: &'a [u8],
    pub author_name: &'a str,
    pub author_email: &'a str,
    pub message: &'a str,
}

impl Repository {
    pub fn create(folder: &Path) -> Result<Self> {
        let mut options = RepositoryInitOptions::new();
        options.bare(true).no_reinit(true).external_template(false).initial_head(DEFAULT_BRANCH)?;
        git2::Repository::init_opts(folder, &options)?;
        std::fs::write(folder.join(OWN_CONFIG.0), OWN_CONFIG.1)?;
        // libgit2 syncs objects and refs, but not the files that make the folder a repository.
        for part in ["HEAD", "config", OWN_CONFIG.0, "objects", "refs", ".", ".."] {
            std::fs::File::open(folder.join(part))?.sync_all()?;
        }
        Self::open(folder)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let repository = git2::Repository::open_bare(folder)?;
        repository.config()?.add_file(&folder.join(OWN_CONFIG.0), ConfigLevel::App, true)?;
        Ok(Self(repository))
    }

    /// Writes the objects and answers the commit's id. No ref moves.
    pub fn write(&self, commit: &FileCommit) -> Result<String> {
        let parent = commit.parent.map(|id| self.commit(id)).transpose()?;
        let parent_tree = parent.as_ref().map(git2::Commit::tree).transpose()?;
        let mut tree = self.0.treebuilder(parent_tree.as_ref())?;
        tree.insert(commit.file, self.0.blob(commit.content)?, FileMode::Blob.into())?;
        let tree = self.0.find_tree(tree.write()?)?;

        let author = Signature::now(commit.author_name, commit.author_email)?;
        let message = git2::message_prettify(commit.message, None)?;
        let parents: Vec<_> = parent.iter().collect();
        Ok(self.0.commit(None, &author, &author, &message, &tree, &parents)?.to_string())
    }

    /// `None` if the commit has no such file.
    pub fn read(&self, commit: &str, file: &str) -> Result<Option<Vec<u8>>> {
        let tree = self.commit(commit)?.tree()?;
        let is_plain = file.split('/').all(|name| !matches!(name, "" | "." | "..") && !name.contains('\0'));
        let entry = match is_plain.then(|| tree.get_path(Path::new(file))) {
            Some(Ok(entry)) => entry,
            Some(Err(error)) if error.code() != ErrorCode::NotFound || error.class() == git2::ErrorClass::Odb => {
                return Err(error.into());
            }
            _ => return Ok(None),
        };
        if ![FileMode::Blob, FileMode::BlobExecutable].map(i32::from).contains(&entry.filemode()) {
            return Err(Error::NotAFile(file.into()));
        }
        if self.0.odb()?.read_header(entry.id())?.0 > MAX_FILE_BYTES {
            return Err(Error::TooLarge(file.into()));
        }
        Ok(Some(self.0.find_blob(entry.id())?.content().to_vec()))
    }

    /// The path of every file, sorted.
    pub fn files(&self, commit: &str) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        self.commit(commit)?.tree()?.walk(git2::TreeWalkMode::PreOrder, |folder, entry| {
            if entry.kind() == Some(git2::ObjectType::Blob) {
                paths.push(format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes())));
            }
            git2::TreeWalkResult::Ok
        })?;
        paths.sort_unstable();
        Ok(paths)
    }

    /// Takes a whole id or an unambiguous start of one.
    fn commit(&self, id: &str) -> Result<git2::Commit<'_>> {
        if !(7..=40).contains(&id.len()) || id.parse::<Oid>().is_err() {
            return Err(Error::UnknownCommit);
        }
        self.0.find_commit_by_prefix(id).map_err(|error| match error.code() {
            ErrorCode::NotFound | ErrorCode::Ambiguous => Error::UnknownCommit,
            _ => error.into(),
        })
    }
}

/// Merges two changes of one text, as git would. `None` if they touch the same lines.
pub fn merge_text(base: &str, ours: &str, theirs: &str) -> Result<Option<String>> {
    let [base, ours, theirs] = [base, ours, theirs].map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text.as_bytes());
        input
    });
    let merged = git2::merge_file(&base, &ours, &theirs, None)?;
    Ok(merged.is_automergeable().then(|| String::from_utf8_lossy(merged.content()).into_owned()))
}
