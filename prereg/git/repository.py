"""Where a repository is, and its refs and settings."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from pathlib import Path

from prereg.git import process
from prereg.git.process import NO_NETWORK, GitFailed, decode
from prereg.model.errors import Refused, SetupError, UsageError

_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Repository:
    def __init__(self, path: Path, *, in_hook: bool = False) -> None:
        if not path.is_dir():
            raise SetupError(f"{path} is not a folder", "name the folder of a git repository")
        if sys.getfilesystemencoding() != "utf-8":
            raise SetupError(
                "Python does not read file names as UTF-8 here, as git does", "set PYTHONUTF8=1"
            )
        self.env = process.environment(in_hook=in_hook)
        self.root = path.resolve()
        try:
            answers = self.text(
                "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--git-path", "objects",
                "--show-object-format", "--is-inside-work-tree", "--show-cdup",
            ).split("\n")  # fmt: skip
        except GitFailed as error:
            if "not a git repository" not in error.message:
                raise
            raise SetupError(
                f"{self.root} is not in a git repository", "go to one, or run `git init`"
            ) from None
        if answers[0].startswith("--"):
            raise SetupError("this git is too old", "install git 2.31 or later")
        self.git_dir, self.common_dir, self.objects_dir = map(Path, answers[:3])
        self.hash_name = answers[3]
        self.has_work_tree = answers[4] == "true"
        if self.has_work_tree and len(answers) > 5:
            self.root = (self.root / answers[5]).resolve()

    def run(self, *args: str | Path, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
        return process.git(*args, cwd=self.root, env={**self.env, **env}, stdin=stdin)

    def text(self, *args: str | Path, stdin: bytes = b"", env: Mapping[str, str] = {}) -> str:
        return decode(self.run(*args, stdin=stdin, env=env)).removesuffix("\n")

    def ask(self, *args: str | Path) -> str:
        """For questions that git answers with a failure when the answer is "none"."""
        try:
            return self.text(*args, env=NO_NETWORK)
        except GitFailed:
            return ""

    def config(self, key: str, *options: str) -> str:
        return self.ask("config", *options, "--get", key)

    def refs(self) -> dict[str, str]:
        lines = self.text("for-each-ref", "--format=%(refname) %(objectname)", env=NO_NETWORK)
        return dict(line.split(" ") for line in lines.split("\n") if line)

    def resolve(self, revision: str) -> str:
        """The object that a revision names, or "" if there is none."""
        if revision.startswith(("-", ":")):
            raise UsageError(f"{revision!r} is not a revision", "name a branch, a tag or a commit")
        return self.ask("rev-parse", "--quiet", "--verify", revision)

    def head(self) -> str:
        return self.resolve("HEAD")

    def branch(self) -> str:
        """The full name of the current branch, or "" on a detached HEAD."""
        return self.ask("symbolic-ref", "--quiet", "HEAD")

    def stashes(self) -> list[str]:
        return self.ask("rev-list", "--walk-reflogs", "refs/stash", "--").split()

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.ask("merge-base", older, newer) == older

    def identity(self) -> tuple[str, int]:
        """The committer as a tag states them, and the time."""
        ident = self.ask("var", "GIT_COMMITTER_IDENT")
        if not ident or not self.ask("var", "GIT_AUTHOR_IDENT"):
            raise SetupError(
                "git does not know who you are",
                'run `git config --global user.name "NAME"` and `git config --global user.email ADDRESS`',
            )
        return ident, int(ident.split()[-2])

    def require_work_tree(self) -> None:
        if not self.has_work_tree:
            raise SetupError(f"{self.root} has no work tree", "run this in a checkout of the study")

    def require_ready_to_commit(self) -> None:
        self.require_work_tree()
        for marker, operation in _OPERATIONS.items():
            if (self.git_dir / marker).exists() or (
                marker.endswith("PICK_HEAD") and self.resolve(marker)
            ):
                raise SetupError(
                    f"a {operation} is in progress", f"finish it, or run `git {operation} --abort`"
                )
        if not self.branch():
            raise SetupError(
                "HEAD is detached, so a new commit would be on no branch", "run `git switch BRANCH`"
            )
        if not self.head():
            raise SetupError(
                "the repository has no commits yet", "make one: `git commit --allow-empty -m Start`"
            )
        if self.ask("ls-files", "--unmerged"):
            raise Refused(
                "some files have unresolved conflicts", "resolve them; `git status` lists them"
            )
        self.identity()

    def contains(self, path: Path) -> bool:
        """Whether a path lies in the git directory, or in any work tree that shares it."""
        return any(
            path.resolve().is_relative_to(folder.resolve())
            for folder in (self.common_dir, *self.work_trees())
        )

    def work_trees(self) -> list[Path]:
        lines = self.text("worktree", "list", "--porcelain").split("\n")
        listed = [
            Path(line.removeprefix("worktree ")) for line in lines if line.startswith("worktree ")
        ]
        others = [
            path for path in listed if (path / ".git").exists() and path.resolve() != self.root
        ]
        return [self.root, *others] if self.has_work_tree else others
