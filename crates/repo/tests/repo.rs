//! Checked with the real `git` program.
#![cfg(test)]

use beeuni_repo::{Author, Error, FileCommit, Repository};
use policy::DEFAULT_BRANCH;
use std::path::Path;
use std::process::Command;

fn git(folder: &Path, arguments: &[&str]) -> String {
    let output = Command::new("git").arg("-C").arg(folder).args(arguments).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn write(repository: &Repository, parent: Option<&str>, file: &str, content: &str) -> String {
    let commit = FileCommit {
        parent,
        files: &[(file, content.as_bytes())],
        author: &Author { name: "Demo Person".into(), email: "demo@example.com".into() },
        message: "#1 stays\n\nBody",
    };
    repository.write(&commit).unwrap()
}

#[test]
fn a_commit_replaces_one_file_and_moves_no_ref() {
    let folder = tempfile::tempdir().unwrap();
    let repository = Repository::create(folder.path()).unwrap();
    let first = write(&repository, None, "other", "kept");
    let second = write(&repository, Some(&first), "file", "a\r\n");
    assert_eq!(git(folder.path(), &["for-each-ref"]), "");
    assert_eq!(repository.read(&second[..7], "file").unwrap().unwrap(), b"a\r\n");
    assert_eq!(repository.read(&first, "file").unwrap(), None);
    for unknown in ["", "main", "0000000", &"f".repeat(41)] {
        assert!(matches!(repository.read(unknown, "file"), Err(Error::UnknownCommit)), "{unknown}");
    }

    repository.lock_refs().unwrap().bring_up_to(&[(DEFAULT_BRANCH.into(), second)].into()).unwrap();
    assert_eq!(
        git(folder.path(), &["log", "-1", "--format=%an <%ae>|%s|%b"]),
        "Demo Person <demo@example.com>|#1 stays|Body"
    );
    assert_eq!(git(folder.path(), &["ls-tree", "--name-only", "HEAD"]), "file\nother");
    assert_eq!(git(folder.path(), &["fsck", "--strict"]), "");
}

#[test]
fn a_foreign_tip_is_kept_under_another_name_and_a_stale_lock_is_cleared() {
    let folder = tempfile::tempdir().unwrap();
    let repository = Repository::create(folder.path()).unwrap();
    let ours = write(&repository, None, "file", "ours");
    let foreign = write(&repository, Some(&ours), "file", "theirs");
    git(folder.path(), &["update-ref", DEFAULT_BRANCH, &foreign]);
    std::fs::write(folder.path().join("refs/heads/main.lock"), "").unwrap();

    let kept =
        repository.lock_refs().unwrap().bring_up_to(&[(DEFAULT_BRANCH.into(), ours.clone())].into()).unwrap().remove(0);
    assert_eq!(git(folder.path(), &["rev-parse", "main", &kept]), format!("{ours}\n{foreign}"));
}

#[test]
fn files_and_changes_come_in_the_order_of_their_paths_as_git_lists_them() {
    let folder = tempfile::tempdir().unwrap();
    let repository = Repository::create(folder.path()).unwrap();
    let first = write(&repository, None, "a/b", "one\n");
    let paths = ["a.b", "a/a/z", "a0", "a-/x", "b", "a/b", "a/c/d/e"];
    let last = paths.iter().fold(first.clone(), |parent, path| write(&repository, Some(&parent), path, "two\n"));
    let listed = git(folder.path(), &["ls-tree", "-r", "--name-only", &last]);
    let listed = Vec::from_iter(listed.lines());
    for (place, after) in listed.iter().enumerate() {
        let page = repository.files(&last, after, 2, |path| path > *after).unwrap();
        assert_eq!(page, listed[place + 1..listed.len().min(place + 3)]);
    }
    let (changed, count) = repository.changed_files(Some(&first), &last, 4).unwrap();
    assert_eq!((Vec::from_iter(changed.iter().map(|file| file.path.as_str())), count), (listed[..4].to_vec(), 7));
    assert_eq!((changed[3].change, changed[3].patch.as_deref()), ("changed", Some("@@ -1 +1 @@\n-one\n+two\n")));
}

#[test]
fn ancestry_is_as_git_finds_it_in_tangled_histories_with_wrong_dates() {
    let folder = tempfile::tempdir().unwrap();
    let repository = Repository::create(folder.path()).unwrap();
    let tree = git(folder.path(), &["rev-parse", &format!("{}^{{tree}}", write(&repository, None, "file", ""))]);
    let mut state = 7_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % limit
    };
    let mut commits = Vec::<String>::new();
    for number in 0..60_usize {
        let picked = (0..[0, 1, 1, 1, 2, 2, 2, 3][below(8)].min(number)).map(|_| number - 1 - below(number.min(8)));
        let parents: String = picked.map(|parent| format!("parent {}\n", commits[parent])).collect();
        let stamp = format!("Demo <demo@example.com> {} +0000", 1_000 + number + below(20));
        let text = format!("tree {tree}\n{parents}author {stamp}\ncommitter {stamp}\n\n{number}\n");
        std::fs::write(folder.path().join("input"), text).unwrap();
        commits.push(git(folder.path(), &["hash-object", "-t", "commit", "-w", "input"]));
    }
    for _ in 0..300 {
        let [one, other] = [below(60), below(60)].map(|index| commits[index].as_str());
        let bases = Command::new("git").current_dir(&folder).args(["merge-base", "--all", one, other]).output();
        let bases = String::from_utf8(bases.unwrap().stdout).unwrap();
        let found = repository.merge_base(one, other).unwrap();
        assert!(found.map_or(bases.is_empty(), |base| bases.contains(&base)), "{one} {other}");
        assert_eq!(repository.contains(one, other).unwrap(), bases.trim() == other);
    }
}
