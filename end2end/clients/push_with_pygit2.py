"""Clones the repository at the first URL with libgit2, and pushes a branch to each URL."""

import sys

import pygit2

repository = pygit2.clone_repository(sys.argv[1], "by-pygit2")
head = repository.head.peel()
tree = repository.TreeBuilder(head.tree)
tree.insert("notes", repository.create_blob(b"Notes"), pygit2.enums.FileMode.BLOB)
author = pygit2.Signature("Demo", "demo@example.com")
repository.create_commit("refs/heads/pygit2", author, author, "Add notes", tree.write(), [head.id])
for url in sys.argv[1:]:
    repository.remotes.create_anonymous(url).push(["refs/heads/pygit2"])
