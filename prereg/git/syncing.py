"""Keeps one branch in step with a remote to which others push at the same time."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable

from prereg.git import process, pushing, remotes
from prereg.git.repository import Repository
from prereg.model.errors import Refused

_OPEN_BRANCH = "collect on a branch that takes direct pushes: `git switch -c NAME`"


class NotInStep(Refused):
    """The remote could not be fetched from, merged or pushed to."""

    code = "push-failed"


class SharedBranch:
    """The current branch, and its namesake on the remote to which `git push` would go."""

    def __init__(self, repo: Repository, *, offline: bool) -> None:
        self._repo = repo
        self._branch = repo.branch()
        self._remote = remotes.default_remote(repo)
        if not self._remote:
            raise NotInStep("git does not know where to push", "run `git remote add origin URL`")
        name = self._branch.removeprefix("refs/heads/")
        self._tracking = f"refs/remotes/{self._remote}/{name}"
        self._env = {"LC_ALL": "C"}
        if offline:
            self._env["GIT_ALLOW_PROTOCOL"] = "file"

    def catch_up(self) -> None:
        """Fetch the remote's branches, and merge what others have pushed to this one."""
        theirs = self._fetch()
        if not theirs or self._repo.is_ancestor(theirs, "HEAD"):
            return
        done = self._git("merge", "--quiet", "--ff", "--no-edit", self._tracking)
        if done.returncode:
            self._repo.ask("merge", "--abort")
            message = f"what others have pushed cannot be merged: {process.complaint(done)}"
            raise NotInStep(message, "run `git pull --no-rebase`, and see to what it says")

    def files_lacking(self, folder: str) -> list[str]:
        """Fetch the remote's branches, and return what only its branch has under a folder."""
        theirs = self._fetch()
        if not theirs or self._repo.is_ancestor(theirs, "HEAD"):
            return []
        options = ("-r", "-z", "--name-only", "--no-renames", "--diff-filter=A")
        listing = self._repo.run("diff-tree", *options, "HEAD", theirs, "--", folder)
        return process.nul_split(listing)

    def push(self, commit: str, tags: Iterable[str]) -> bool:
        """Put a commit on the remote's branch, with these tags. False if someone else was first."""
        expected = self._repo.resolve(self._tracking)
        refs = [f"refs/tags/{tag}" for tag in tags]
        result = pushing.push_with_tags(
            self._repo, self._remote, commit, self._branch, refs, options=["--quiet"], env=self._env
        )
        if result.accepted:
            if not self._repo.resolve("@{upstream}"):  # so that `git pull` works
                self._repo.ask("branch", f"--set-upstream-to={self._tracking}")
            return True
        theirs = self._fetch()
        if theirs and self._repo.is_ancestor(commit, theirs):
            return True  # Only the answer was lost, or a tag, for which `status` asks.
        complaint = " ".join(result.messages)
        if theirs != expected or "cannot lock ref" in complaint:
            return False
        message = f"{self._remote} did not take the push: {complaint}"
        hint = pushing.way_past_protection(complaint, _OPEN_BRANCH)
        raise NotInStep(message, hint or "mend that, so that `prereg push` works")

    def _fetch(self) -> str:
        branches = f"+refs/heads/*:refs/remotes/{self._remote}/*"
        done = self._git("fetch", "--quiet", "--", self._remote, branches)
        if done.returncode:
            message = f"{self._remote} cannot be reached: {process.complaint(done)}"
            raise NotInStep(message, "mend that, so that `git fetch` works")
        return self._repo.resolve(self._tracking)

    def _git(self, *args: str) -> subprocess.CompletedProcess[bytes]:
        return process.run(["git", *args], cwd=self._repo.root, env=self._repo.env | self._env)
