//! The system's `git`, which makes and checks packs.

use crate::refs::SET_ASIDE;
use crate::{Error, Repository, Result};
use git2::Oid;
use std::fs::{self, File};
use std::io::{self, BufRead};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

const INCOMING: &str = "incoming-";
/// libgit2 reads a commit, a tag or a tree whole, however little of it is needed.
pub(crate) const LARGEST_COMMIT: usize = 1 << 20;
pub(crate) const LARGEST_TREE: usize = 8 << 20;
/// git streams a larger file, unless it comes as a delta.
pub(crate) const LARGEST_ALLOCATION: usize = 128 << 20;

/// It sees none of the server's variables, and no configuration but the repository's.
pub(crate) fn git(folder: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(folder).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    git.env("GIT_DIR", ".").env("GIT_CONFIG_NOSYSTEM", "1").args(["-c", "core.fsync=all"]);
    // A volume's files often belong to another user than the one who serves them.
    git.args(["-c", "safe.directory=*"]);
    git.args(["-c", "core.bigFileThreshold=32m", "-c", "pack.windowMemory=64m"]);
    git.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    git
}

/// By git, since libgit2 fails on an empty pack, which a push of no new commit leaves.
pub(crate) fn list_objects(git: &mut Command, mut visit: impl FnMut(Listed)) -> Result<()> {
    git.args(["cat-file", "--batch-all-objects", "--unordered", "--buffer", "--batch-check"]);
    let mut git = git.stdout(Stdio::piped()).spawn()?;
    for line in git.stdout.take().into_iter().flat_map(|output| io::BufReader::new(output).lines()) {
        if let [id, kind, size] = line?.split(' ').collect::<Vec<_>>()[..] {
            visit(Listed { id: id.parse()?, kind, size: size.parse().map_err(io::Error::other)? });
        }
    }
    git.wait()?.success().then_some(()).ok_or_else(|| io::Error::other("git can't list the objects").into())
}

pub(crate) struct Listed<'a> {
    pub id: Oid,
    pub kind: &'a str,
    size: usize,
}

/// Whether git says that it stopped at `LARGEST_ALLOCATION`.
pub fn is_out_of_allowance(complaint: &str) -> bool {
    complaint.contains("attempting to allocate")
}

/// The size of a repository's packs and loose objects.
pub fn stored_bytes(folder: &Path) -> Result<u64> {
    bytes_of_objects(&folder.join("objects"))
}

fn bytes_of_objects(objects: &Path) -> Result<u64> {
    let mut bytes = 0;
    for part in fs::read_dir(objects)? {
        // A repack or a quarantine may remove anything meanwhile.
        let files = fs::read_dir(part?.path()).into_iter().flatten().flatten();
        bytes += files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum::<u64>();
    }
    Ok(bytes)
}

/// Answers one request of a clone or fetch. `protocol` is the client's `Git-Protocol` header.
pub fn upload_pack(folder: &Path, protocol: &str, step: FetchStep) -> Command {
    let only_advertises = step == FetchStep::Advertise;
    let mut git = git(folder);
    git.args(["-c", &format!("transfer.hideRefs={SET_ASIDE}"), "-c", "uploadpack.allowFilter=true"]);
    // A partial clone asks for files by their ids. Version 2 of the protocol always lets it.
    git.args(["-c", "uploadpack.allowAnySHA1InWant=true"]);
    git.args(["upload-pack", "--stateless-rpc"]).args(only_advertises.then_some("--advertise-refs")).arg(".");
    git.env("GIT_PROTOCOL", protocol).stdout(Stdio::piped());
    if only_advertises {
        git.stderr(Stdio::piped());
    }
    git
}

/// Each push leaves a pack. This joins the small ones once there are many, and drops no object.
pub fn join_packs(folder: &Path) -> Result<()> {
    const MOST_FILES: usize = 100;
    if fs::read_dir(folder.join("objects/pack"))?.count() > MOST_FILES {
        git(folder).args(["repack", "--geometric=2", "-d", "-n", "--no-write-bitmap-index"]).status()?;
    }
    Ok(())
}

pub const HARMLESS_FAULTS: [&str; 3] = ["zeroPaddedFilemode", "badTimezone", "missingSpaceBeforeDate"];
pub const FAULTS_OF_AUTHORS: [&str; 11] = [
    "badDate",
    "badDateOverflow",
    "badEmail",
    "badName",
    "missingAuthor",
    "missingCommitter",
    "missingEmail",
    "missingNameBeforeEmail",
    "missingSpaceBeforeEmail",
    "multipleAuthors",
    "zeroPaddedDate",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leniency {
    NewWork,
    /// Also takes malformed authors. git reads those, and some other clients fail on them.
    OldHistory,
}

/// Holds a push's objects apart until it is accepted. They go when this is dropped.
pub struct Quarantine {
    repository: PathBuf,
    objects: tempfile::TempDir,
}

impl Quarantine {
    pub fn new(folder: &Path) -> Result<Self> {
        let objects = tempfile::Builder::new().prefix(INCOMING).tempdir_in(folder.join("objects"))?;
        fs::create_dir(objects.path().join("pack"))?;
        Ok(Self { repository: folder.into(), objects })
    }

    /// Reads a pack from its input. It fails on a malformed object and on one that refers to a missing
    /// object, so all that the repository holds has its whole history.
    pub fn index_pack(&self, leniency: Leniency) -> Command {
        let mut git = git(&self.repository);
        git.env("GIT_OBJECT_DIRECTORY", self.objects.path()).env("GIT_ALTERNATE_OBJECT_DIRECTORIES", "objects");
        let of_authors = if leniency == Leniency::OldHistory { &FAULTS_OF_AUTHORS[..] } else { &[] };
        let ignored = Vec::from_iter(HARMLESS_FAULTS.iter().chain(of_authors).map(|fault| format!("{fault}=ignore")));
        git.args(["index-pack", "--stdin", "--fix-thin", &format!("--strict={}", ignored.join(","))]);
        git.stderr(Stdio::piped());
        git
    }

    /// Like `index_pack`, for a pack whose few bytes may unpack to any size.
    pub fn index_push(&self, leniency: Leniency) -> Command {
        let mut git = self.index_pack(leniency);
        git.env("GIT_ALLOC_LIMIT", LARGEST_ALLOCATION.to_string());
        git
    }

    /// Often more than was sent, since git adds each object that a delta is based on.
    pub fn stored_bytes(&self) -> Result<u64> {
        bytes_of_objects(self.objects.path())
    }

    /// Lets `repository` read these objects too.
    pub fn show_to(&self, repository: &Repository) -> Result<()> {
        Ok(repository.0.odb()?.add_disk_alternate(&self.objects.path().to_string_lossy())?)
    }

    /// Refuses a commit, tag or tree that is too large to read. Answers the trees.
    pub fn check_sizes(&self) -> Result<Vec<Oid>> {
        let mut trees = Vec::new();
        let mut all_fit = true;
        list_objects(git(&self.repository).env("GIT_OBJECT_DIRECTORY", self.objects.path()), |object| {
            all_fit &= match object.kind {
                "blob" => true,
                "tree" => object.size <= LARGEST_TREE,
                _ => object.size <= LARGEST_COMMIT,
            };
            trees.extend((object.kind == "tree").then_some(object.id));
        })?;
        all_fit.then_some(trees).ok_or(Error::ObjectTooLarge)
    }

    pub fn admit(&self) -> Result<()> {
        let packs = self.repository.join("objects/pack");
        let mut files = fs::read_dir(self.objects.path().join("pack"))?.collect::<io::Result<Vec<_>>>()?;
        // A pack counts from the moment that its index is there.
        files.sort_by_key(|file| file.path().extension().is_some_and(|extension| extension == "idx"));
        for file in files {
            match fs::hard_link(file.path(), packs.join(file.file_name())) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
                _ => {}
            }
        }
        Ok(File::open(packs)?.sync_all()?)
    }

    /// Removes those that a crash left. A young one may be another replica's.
    pub fn sweep(folder: &Path) -> Result<()> {
        for entry in fs::read_dir(folder.join("objects"))? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(INCOMING)
                && entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > Duration::from_secs(24 * 3600))
            {
                fs::remove_dir_all(entry.path())?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FetchStep {
    /// Listing the refs, with which a fetch begins.
    Advertise,
    Answer,
}
