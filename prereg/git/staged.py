"""The commit that git is about to make, as a hook can see it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from prereg.git import process
from prereg.git.process import nul_split
from prereg.git.repository import Repository
from prereg.model.errors import SetupError
from prereg.model.history import Change, Entry

_OPTIONS = (
    "diff-index",
    "--cached",
    "-z",
    "--no-renames",
    "--ignore-submodules=none",
    "--ita-invisible-in-index",
)


def base_tree(repo: Repository, head: str) -> str:
    return head or repo.text("hash-object", "-t", "tree", "--stdin")


def staged_changes(repo: Repository, base: str) -> list[Change]:
    def entry(mode: str, oid: str) -> Entry | None:
        return Entry(oid, not mode.startswith("100")) if int(mode, 8) else None

    fields = nul_split(repo.run(*_OPTIONS, base, "--"))
    described = (
        (path, about[1:].split()) for about, path in zip(fields[::2], fields[1::2], strict=True)
    )
    changes = (
        Change(path, entry(about[0], about[2]), entry(about[1], about[3]))
        for path, about in described
    )
    return [change for change in changes if change.old != change.new]


def staged_matches(repo: Repository, base: str, pattern: str) -> list[str]:
    """Staged files that gain or lose a line which matches an extended regular expression."""
    return nul_split(repo.run(*_OPTIONS, "--name-only", "--text", f"-G{pattern}", base, "--"))


def found_in(repo: Repository, commit: str, folder: str, words: Iterable[str]) -> set[str]:
    """Those of the words that occur in a commit's files under a folder."""
    command = [
        "git",
        "grep",
        "--no-color",
        "--no-line-number",
        "--no-column",
        "-hoFa",
        "-f",
        "-",
        commit,
        "--",
        folder,
    ]
    done = process.run(command, cwd=repo.root, env=repo.env, stdin="\n".join(words).encode())
    return set(process.decode(done.stdout).split())


def merged_heads(repo: Repository) -> list[str]:
    """While `git merge` runs its hook, it names them only in the environment."""
    file = repo.git_dir / "MERGE_HEAD"
    named = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    return file.read_text().split() if file.exists() else named


def provisional_commit(repo: Repository, parents: list[str]) -> str:
    options = [word for parent in parents for word in ("-p", parent)]
    return repo.text("commit-tree", *options, "-m", "provisional", repo.text("write-tree"))


def is_amending() -> bool:
    """Git does not tell a hook, so look for --amend on the command line of the git that started it."""
    pid = os.getppid()
    for _ in range(8):
        try:
            pid, words = _process(pid)
        except (OSError, ValueError, SetupError):
            return False
        if words and Path(words[0]).stem == "git" and "commit" in words:
            return any(re.fullmatch(r"--am(e|en|end)?", word) for word in words)
    return False


def _process(pid: int) -> tuple[int, list[str]]:
    """Its parent and its arguments."""
    if Path("/proc/self/cmdline").exists():
        parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1]
        return int(parent), nul_split(Path(f"/proc/{pid}/cmdline").read_bytes())
    listed, *words = process.decode(
        process.run(["ps", "-o", "ppid=,args=", "-p", str(pid)]).stdout
    ).split()
    return int(listed), words
