"""Shows a hook the commit that git is about to make."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from prereg.git import process
from prereg.git.process import decode, nul_split
from prereg.git.raw_changes import ABSENT_MODE, RAW_OPTIONS, entry_of, read_raw_changes
from prereg.git.repository import Repository
from prereg.model.history import Change

# A file that was added with `git add -N` is in the index, but will not be in the commit.
_DIFF_INDEX = ("diff-index", "--cached", "--ita-invisible-in-index", *RAW_OPTIONS)
# Shells, hook managers and, on Windows, a launcher for each Python stand between git and us.
_MAX_PROCESSES_UP_TO_GIT = 12
_AMEND_OPTION = re.compile(r"--am(e|en|end)?")  # Git accepts any unambiguous abbreviation.


def base_tree(repo: Repository, head: str) -> str:
    """Return what the index is compared with: `head`, or the empty tree before the first commit."""
    return head or repo.text("hash-object", "-t", "tree", "--stdin")


def staged_changes(repo: Repository, base: str) -> list[Change]:
    """Return how the index differs from `base`, leaving out changes of permission alone."""
    changes = []
    for raw in read_raw_changes(repo.run(*_DIFF_INDEX, base, "--")):
        old = None if raw.old_mode == ABSENT_MODE else entry_of(raw.old_mode, raw.old_oid)
        new = None if raw.new_mode == ABSENT_MODE else entry_of(raw.new_mode, raw.new_oid)
        if old != new:
            changes.append(Change(raw.path, old, new))
    return changes


def staged_matches(repo: Repository, base: str, pattern: str) -> list[str]:
    """Return the staged files that gain or lose a line which matches an extended regex."""
    return nul_split(repo.run(*_DIFF_INDEX, "--name-only", "--text", f"-G{pattern}", base, "--"))


def staged_file(repo: Repository, path: str) -> bytes:
    """Return a file's content as the index holds it."""
    return repo.run("cat-file", "blob", f":0:{path}")


def staged_objects(repo: Repository, pathspec: str) -> set[str]:
    """Return the objects that the index holds at the paths which a pathspec matches."""
    oids = set()
    for line in nul_split(repo.run("ls-files", "-z", "--stage", "--", pathspec)):
        _mode, oid, _ = line.split(" ", 2)
        oids.add(oid)
    return oids


def found_in(repo: Repository, commit: str, folder: str, words: Iterable[str]) -> set[str]:
    """Return those of the words that occur in a commit's files under a folder."""
    # The user's settings could otherwise add colours and positions to each match.
    bare_matches = ["--only-matching", "-h", "--no-color", "--no-line-number", "--no-column"]
    words_from_stdin = ["--fixed-strings", "-f", "-"]
    command = ["git", "grep", "--text", *bare_matches, *words_from_stdin, commit, "--", folder]
    done = process.run(command, cwd=repo.root, env=repo.env, stdin="\n".join(words).encode())
    return set(decode(done.stdout).split())


def merged_heads(repo: Repository) -> list[str]:
    """Return the commits that are being merged into HEAD."""
    file = repo.git_dir / "MERGE_HEAD"
    if file.exists():
        return file.read_text().split()
    # While `git merge` runs its hook, it names them only in the environment.
    return [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]


def provisional_commit(repo: Repository, parents: list[str]) -> str:
    """Return a new commit of the staged files, to which no ref leads."""
    options = []
    for parent in parents:
        options += ["-p", parent]
    tree = repo.text("write-tree")
    return repo.text("commit-tree", *options, "-m", "provisional", tree)


def is_amending() -> bool:
    """Return True if the `git commit` that started this hook was given --amend.

    Git does not tell a hook, so this reads the command lines of the processes above it.
    """
    import psutil  # It is slow to load, and most commits never ask.

    with suppress(psutil.Error):
        ancestor = psutil.Process()
        for _ in range(_MAX_PROCESSES_UP_TO_GIT):
            parent = ancestor.parent()
            if parent is None:
                break
            ancestor = parent
            words = ancestor.cmdline()
            if "commit" in words and Path(words[0]).stem.lower() == "git":
                return any(_AMEND_OPTION.fullmatch(word) for word in words)
    return False
