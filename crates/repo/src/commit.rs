//! Reads and writes commits. libgit2 can't read one whose author has no email or date, which old histories have.

use crate::{Author, Error, Repository, Result};
use git2::{ErrorCode, ObjectType, Oid, Signature};

pub(crate) struct Commit {
    pub id: Oid,
    pub tree: Oid,
    pub parents: Vec<Oid>,
    /// The author's name.
    pub author: String,
    /// When it was committed, or 0 if that can't be read.
    pub seconds: i64,
    pub subject: String,
}

impl Commit {
    fn parse(id: Oid, bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let (head, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let mut lines = head.split('\n');
        let tree = lines.next()?.strip_prefix("tree ")?.parse().ok()?;
        // As for git, only those right after the tree count.
        let parents = lines.map_while(|line| line.strip_prefix("parent ")?.parse().ok()).collect();
        let header = |name| head.split('\n').find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        let seconds = header("committer ").rsplit('>').next().and_then(|rest| rest.split_whitespace().next());
        let subject = message.lines().map(str::trim).skip_while(|line| line.is_empty());
        Some(Self {
            id,
            tree,
            parents,
            author: header("author ").split('<').next().unwrap_or_default().trim().into(),
            seconds: seconds.and_then(|seconds| seconds.parse().ok()).unwrap_or(0),
            subject: Vec::from_iter(subject.take_while(|line| !line.is_empty())).join(" "),
        })
    }
}

impl Repository {
    /// Takes a whole id or an unambiguous start of one.
    pub(crate) fn commit(&self, id: &str) -> Result<Commit> {
        let start = id.parse::<Oid>().ok().filter(|_| (7..=40).contains(&id.len())).ok_or(Error::UnknownCommit)?;
        let find = || {
            let objects = self.0.odb()?;
            let whole = objects.exists_prefix(start, id.len())?;
            // Anything else may be of any size.
            Ok((objects.read_header(whole)?.1 == ObjectType::Commit).then_some(whole))
        };
        let found = find().or_else(|error: git2::Error| match error.code() {
            ErrorCode::NotFound | ErrorCode::Ambiguous => Ok(None),
            _ => Err(error),
        });
        self.read_commit(found?.ok_or(Error::UnknownCommit)?)
    }

    pub(crate) fn read_commit(&self, id: Oid) -> Result<Commit> {
        Commit::parse(id, self.0.odb()?.read(id)?.data()).ok_or(Error::UnknownCommit)
    }

    pub(crate) fn tree_of(&self, commit: &str) -> Result<git2::Tree<'_>> {
        Ok(self.0.find_tree(self.commit(commit)?.tree)?)
    }

    pub(crate) fn write_commit(&self, tree: Oid, parents: &[Oid], author: &Author, message: &str) -> Result<String> {
        let author = Signature::now(&author.name.replace('\n', " "), &author.email.replace('\n', " "))?;
        let stamp = format!("{author} {} +0000", author.when().seconds());
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let message = git2::message_prettify(message, None)?;
        let text = format!("tree {tree}\n{parents}author {stamp}\ncommitter {stamp}\n\n{message}");
        Ok(self.0.odb()?.write(ObjectType::Commit, text.as_bytes())?.to_string())
    }
}
