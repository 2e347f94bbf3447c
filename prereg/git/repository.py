"""Finds a repository, and answers questions about its refs and settings."""

from __future__ import annotations

import sys
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from prereg.git import process
from prereg.git.loose_refs import plain_head
from prereg.git.process import (
    NO_NETWORK,
    GitFailed,
    ProgramBroke,
    decode,
    encode,
    nul_joined,
    nul_split,
)
from prereg.git.session import Session, Sessions
from prereg.model.errors import Refused, SetupError, UsageError

# What git keeps in its directory during each operation that can stop half way.
_OPERATION_MARKERS = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_WHERE = (
    "rev-parse",
    "--path-format=absolute",
    "--git-dir",
    "--git-common-dir",
    "--git-path",
    "objects",
    "--show-object-format",
    "--is-inside-work-tree",
    "--show-cdup",
)


class Repository:
    """The repository that a folder lies in. `run`, `text` and `ask` are for this package only."""

    def __init__(self, path: Path, *, in_hook: bool = False) -> None:
        if not path.is_dir():
            raise SetupError(f"{path} is not a folder", "name the folder of a git repository")
        if sys.getfilesystemencoding() != "utf-8":
            raise SetupError(
                "Python does not read file names as UTF-8 here, as git does", "set PYTHONUTF8=1"
            )
        self.env = process.environment(in_hook=in_hook)
        self._sessions = Sessions()
        self.root = path.resolve()
        git_dir, common_dir, objects_dir, hash_name, in_work_tree, *way_up = self._locate()
        self.git_dir = Path(git_dir)
        self.common_dir = Path(common_dir)
        self.objects_dir = Path(objects_dir)
        self.hash_name = hash_name
        self.has_work_tree = in_work_tree == "true"
        if self.has_work_tree and way_up:
            self.root = (self.root / way_up[0]).resolve()
        if not self.has_work_tree:
            # From Git 3.0, a bare repository is used only if it is named.
            self.env["GIT_DIR"] = git_dir

    def _locate(self) -> list[str]:
        """Return git's answers about where the repository is, all from one process."""
        try:
            answers = self.text(*_WHERE)
        except GitFailed as error:
            if "not a git repository" in error.message:
                raise SetupError(
                    f"{self.root} is not in a git repository", "go to one, or run `git init`"
                ) from None
            if "safe.bareRepository" not in error.message:
                raise
            # That setting guards against a git directory that was committed inside a clone, and
            # claims a work tree so that git runs the programs it names. Such a one stays refused.
            answers = self.text("-c", "safe.bareRepository=all", *_WHERE)
            if "true" in answers.split("\n"):
                raise
        if answers.startswith("--"):  # `git rev-parse` echoes an option that it does not know.
            raise ProgramBroke("this git is too old", "install git 2.31 or later")
        return answers.split("\n")

    # Running git

    def run(self, *args: str | Path, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
        """Run git in this repository and return its output, or raise GitFailed."""
        return process.git(*args, cwd=self.root, env={**self.env, **env}, stdin=stdin)

    def text(self, *args: str | Path, stdin: bytes = b"", env: Mapping[str, str] = {}) -> str:
        """Run git and return its output as text, without the last newline."""
        return decode(self.run(*args, stdin=stdin, env=env)).removesuffix("\n")

    def ask(self, *args: str | Path) -> str:
        """Return git's output, or "" if it fails, which is how many commands answer "none"."""
        try:
            return self.text(*args, env=NO_NETWORK)
        except GitFailed:
            return ""

    def session(self) -> AbstractContextManager[Session]:
        """Return a block within which settings are read once, and objects by the same processes.

        Ctrl-C ends those processes, so a command that goes on after it must leave the block first.
        """
        return self._sessions.joined()

    # Settings

    def config(self, key: str, *options: str) -> str:
        """Return the value of a setting, or "" if it is not set."""
        reads_every_level = all(option.startswith("--type=") for option in options)
        if reads_every_level and self._is_set(key) is False:
            return ""
        return self.ask("config", *options, "--get", key)

    def _is_set(self, key: str) -> bool | None:
        """Return whether a setting exists. Outside a session that is not known, and gives None."""
        if not self._sessions.current():
            return None
        return key.lower() in self._setting_names()

    def _setting_names(self) -> list[str]:
        with self.session() as session:
            names = session.once("settings", lambda: self.ask("config", "--list", "--name-only"))
        return names.lower().split("\n")

    def has_remote(self) -> bool:
        """Return True if the settings give any remote an address."""
        names = self._setting_names()
        return any(name.startswith("remote.") and name.endswith("url") for name in names)

    def _forget_settings(self) -> None:
        with self.session() as session:
            session.forget("settings")

    def set_config(self, key: str, value: str) -> None:
        """Store a setting in this repository's own configuration."""
        self.run("config", "--local", key, value)
        self._forget_settings()

    def unset_config(self, key: str) -> None:
        """Remove a setting from this repository's own configuration, if it is there."""
        self.ask("config", "--local", "--unset", key)

    def hooks_folder(self) -> Path:
        """Return the folder in which git looks for hooks, which `core.hooksPath` can move."""
        return Path(self.text("rev-parse", "--path-format=absolute", "--git-path", "hooks"))

    def identity(self) -> tuple[str, int]:
        """Return the committer as a tag states them, and the time in that statement."""
        with self.session() as session:
            committer = session.once("committer", self._committer)
        person, seconds, zone = committer.rsplit(" ", 2)
        if "GIT_COMMITTER_DATE" not in self.env:  # Git may have been asked before a long analysis.
            seconds = str(int(time.time()))
        return f"{person} {seconds} {zone}", int(seconds)

    def _committer(self) -> str:
        """Return the committer with git's time, or raise an error unless an author is known too."""
        committer = self.ask("var", "GIT_COMMITTER_IDENT")
        has_user = self._is_set("user.name") and self._is_set("user.email")
        if not committer or not (has_user or self.ask("var", "GIT_AUTHOR_IDENT")):
            raise SetupError(
                "git does not know who you are",
                'run `git config --global user.name "NAME"` and '
                "`git config --global user.email ADDRESS`",
            )
        return committer

    # Refs and commits

    def refs(self) -> dict[str, str]:
        """Return the object of every ref, by the ref's full name."""
        listing = self.text("for-each-ref", "--format=%(refname) %(objectname)", env=NO_NETWORK)
        refs = {}
        for line in listing.split("\n"):
            if line:
                ref, oid = line.split(" ")
                refs[ref] = oid
        return refs

    def resolve(self, revision: str) -> str:
        """Return the object that a revision names, or "" if there is none."""
        if revision.startswith(("-", ":")):
            raise UsageError(f"{revision!r} is not a revision", "name a branch, a tag or a commit")
        if revision == "HEAD" and (head := plain_head(self.git_dir, self.common_dir)):
            return head.commit
        return self.ask("rev-parse", "--quiet", "--verify", revision)

    def head(self) -> str:
        """Return the current commit, or "" if there is none yet."""
        return self.resolve("HEAD")

    def branch(self) -> str:
        """Return the full name of the current branch, or "" on a detached HEAD."""
        head = plain_head(self.git_dir, self.common_dir)
        return head.branch if head else self.ask("symbolic-ref", "--quiet", "HEAD")

    def stashes(self) -> list[str]:
        """Return the commit of each stash, the newest first."""
        return self.ask("rev-list", "--walk-reflogs", "refs/stash", "--").split()

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Return True if `newer` is the commit `older` or descends from it."""
        return self.merge_base(older, newer) == older

    def merge_base(self, first: str, second: str) -> str:
        """Return the latest ancestor that two commits share, or "" if they share none."""
        return self.ask("merge-base", first, second)

    def is_shallow(self) -> bool:
        """Return True if this clone's history is cut off."""
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def is_reachable_from(self, revision: str, ref_prefix: str) -> bool:
        """Return True if a ref under a prefix, such as "refs/remotes/", leads to the revision."""
        return bool(self.ask("for-each-ref", "--contains", revision, ref_prefix))

    def branching_points(self, tip: str, known_tips: Iterable[str]) -> list[str]:
        """Return the commits at which the history of `tip` leaves that of `known_tips`.

        That is `tip` itself if they already lead to it, and none if it shares nothing with them.
        """
        request = f"{tip}\n"
        for known in known_tips:
            request += f"^{known}\n"
        listed = self.text("rev-list", "--boundary", "--stdin", stdin=encode(request)).split()
        if not listed:
            return [tip]
        return [name.removeprefix("-") for name in listed if name.startswith("-")]

    def commit_changes(self, commit: str, path: str) -> bool:
        """Return True if a commit changes a path. For a merge or a root commit it is False."""
        return bool(self.ask("diff-tree", "-r", "--name-only", commit, "--", path))

    def any_holds(self, commits: Iterable[str], path: str) -> bool:
        """Return True if one of the commits has a file or a folder at this path."""
        request = "".join(f"{commit}:{path}\n" for commit in commits if commit)
        answers = self.text("cat-file", "--batch-check", stdin=encode(request), env=NO_NETWORK)
        return any(not line.endswith(" missing") for line in answers.splitlines())

    def files_under(self, commit: str, folder: str) -> dict[str, str]:
        """Return the object of each file that a commit has under a folder, by its path."""
        files = {}
        for line in nul_split(self.run("ls-tree", "-r", "-z", commit, "--", folder)):
            description, _, path = line.partition("\t")
            _mode, _kind, oid = description.split(" ")
            files[path] = oid
        return files

    def objects_at(self, commit: str, paths: Collection[str]) -> dict[str, str]:
        """Return the object of each of these files that a commit has, by its path."""
        if not paths:
            return {}
        request = nul_joined(f"{commit}:{path}" for path in paths)
        # Git repeats a name that it lacks, so one with a line break would shift the answers.
        if b"\n" in request:
            raise Refused("a file's name has a line break in it", "rename it")
        batch = ("cat-file", "--batch-check=%(objectname)")
        answers = self.text(*batch, stdin=request.replace(b"\0", b"\n")).split("\n")
        return {path: oid for path, oid in zip(paths, answers, strict=True) if " " not in oid}

    def unpushed_paths(self) -> list[str]:
        """Return the paths that are changed by commits of HEAD which no remote is known to have."""
        commits = self.run("rev-list", "HEAD", "--not", "--remotes")
        options = ("--stdin", "-r", "-z", "--name-only", "--no-commit-id")
        return nul_split(self.run("diff-tree", *options, stdin=commits))

    # Content. Git does not check it against its name, so a verdict reads through `Objects`.

    def tag_object(self, oid: str) -> bytes:
        """Return the bytes of an annotated tag, with its signature."""
        return self.run("cat-file", "tag", oid)

    def committed_file(self, revision: str, path: str) -> bytes:
        """Return the content of a file at a revision."""
        return self.run("cat-file", "blob", f"{revision}:{path}")

    # Work trees

    def require_work_tree(self) -> None:
        """Raise an error if the repository is bare."""
        if not self.has_work_tree:
            raise SetupError(f"{self.root} has no work tree", "run this in a checkout of the study")

    def require_ready_to_commit(self) -> None:
        """Raise an error unless an ordinary commit can be added to the current branch."""
        self.require_work_tree()
        self.require_no_operation()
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

    def require_no_operation(self) -> None:
        """Raise an error if a merge, a rebase or the like has stopped half way."""
        operation = self.operation_in_progress()
        if operation:
            raise SetupError(
                f"a {operation} is in progress", f"finish it, or run `git {operation} --abort`"
            )

    def operation_in_progress(self) -> str:
        """Return the name of git's command that has stopped half way, or "" if none has."""
        for marker, operation in _OPERATION_MARKERS.items():
            if (self.git_dir / marker).exists():
                return operation
        # With reftable storage this marker is a ref that has no file.
        if (self.common_dir / "reftable").exists() and self.resolve("CHERRY_PICK_HEAD"):
            return "cherry-pick"
        return ""

    def contains(self, path: Path) -> bool:
        """Return True if a path lies in the git directory, or in any work tree that shares it."""
        target = path.resolve()
        folders = [self.common_dir, *self.work_trees()]
        # On macOS one folder has many names, which differ in case or in Unicode form.
        above = [place for place in (target, *target.parents) if place.exists()]
        return any(place.samefile(folder) for place in above for folder in folders)

    def work_trees(self) -> list[Path]:
        """Return the root of each work tree that still exists, this one first."""
        roots = [self.root] if self.has_work_tree else []
        has_linked_trees = (self.common_dir / "worktrees").exists()
        if self.common_dir == self.root / ".git" and self.has_work_tree and not has_linked_trees:
            return roots
        for line in self.text("worktree", "list", "--porcelain").split("\n"):
            if not line.startswith("worktree "):
                continue
            root = Path(line.removeprefix("worktree "))
            if (root / ".git").exists() and root.resolve() != self.root:
                roots.append(root)
        return roots
