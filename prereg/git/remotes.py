"""Clones, pushes, and asks about remotes. Nothing else in this package uses the network."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prereg.git import process
from prereg.git.repository import Repository
from prereg.model.errors import SetupError

_ANSWER_WITHIN_SECONDS = 5
# Either scheme://... or host:path. Git would run a program for transport::address.
_URL = re.compile(r"[A-Za-z][\w+.-]*://|[\w.@][\w.@-]+:(?!:)")
# Git's own hints are dropped too. Those of our hooks are indented, so they stay.
_PUSH_NOISE = ("To ", "error: failed to push", "hint: ", "fatal: the remote end hung up")


class PushResult(NamedTuple):
    accepted: bool
    messages: list[str]  # the lines that git and the hooks on both sides printed


@contextmanager
def opened(source: str | Path) -> Iterator[Repository]:
    """Open a folder as it is, and a bundle or a URL as a temporary bare copy."""
    path = Path(source)
    if path.is_dir():
        yield Repository(path)
        return
    if path.is_file():
        origin = str(path.resolve())
    elif _URL.match(str(source)):
        origin = str(source)
    else:
        raise SetupError(
            f"{source} does not exist", "name a repository's folder, a bundle or a URL"
        )
    with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
        clone = ("clone", "--mirror", "--template=", "--", origin, ".")
        process.git(*clone, cwd=Path(folder), env=process.environment())
        yield Repository(Path(folder))


def default_remote(repo: Repository) -> str:
    """Return the remote to which `git push` would go, or "" if there is none."""
    remotes = repo.text("remote").split()
    if not remotes:
        return ""
    if len(remotes) == 1:
        return remotes[0]
    branch = repo.branch().removeprefix("refs/heads/")
    for setting in (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote"):
        remote = repo.config(setting)
        if remote in remotes:
            return remote
    return "origin" if "origin" in remotes else ""


def remote_urls(repo: Repository) -> list[str]:
    """Return every address that the settings give a remote, for fetching or for pushing."""
    urls = []
    for line in repo.ask("config", "--get-regexp", r"^remote\..*url$").split("\n"):
        _, _, url = line.partition(" ")
        if url:
            urls.append(url)
    return urls


def remote_tags(repo: Repository, remote: str, *, offline: bool) -> dict[str, str] | None:
    """Return the object of each of a remote's tags, by the tag's full name.

    Return None if the remote does not answer soon, or would ask for a password.
    """
    env = repo.env | {"GIT_TERMINAL_PROMPT": "0"}
    if offline:
        env["GIT_ALLOW_PROTOCOL"] = "file"
    try:
        done = process.run(
            ["git", "ls-remote", "--tags", "--refs", "--", remote],
            cwd=repo.root,
            env=env,
            detached=True,
            timeout=_ANSWER_WITHIN_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return None
    if done.returncode:
        return None
    return _listed_refs(done.stdout)


def advertised_refs(repo: Repository, remote: str) -> dict[str, str]:
    """Return the object of each branch and tag where a push would go, or raise GitFailed."""
    listing = repo.run("ls-remote", "--heads", "--tags", "--refs", "--", _push_url(repo, remote))
    return _listed_refs(listing)


def _listed_refs(listing: bytes) -> dict[str, str]:
    refs = {}
    for line in process.decode(listing).split("\n"):
        oid, _, ref = line.partition("\t")
        if ref:
            refs[ref] = oid
    return refs


def _push_url(repo: Repository, remote: str) -> str:
    """Return where a push to a remote goes. A folder is given from the root."""
    url = repo.ask("remote", "get-url", "--push", "--", remote) or remote
    return url if _URL.match(url) else str(repo.root / url)


@contextmanager
def holding(repo: Repository, remote: str, commit: str) -> Iterator[Repository]:
    """Open this repository if it has one of a remote's commits, or else that remote or its copy.

    A fetch would bring back whatever was purged here.
    """
    if repo.resolve(commit + "^{commit}"):
        yield repo
        return
    with opened(_push_url(repo, remote)) as copy:
        yield copy


def push_atomically(
    repo: Repository, remote: str, branch: str, tags: Iterable[str], replaced: Mapping[str, str]
) -> PushResult:
    """Push a branch and some tags, all or none. Both are given by their full ref names.

    Nothing is forced but the refs in `replaced`, and each only while the remote still has the given
    object there. The branch is then overwritten, and any other of them is deleted.

    A branch that tracks no remote yet is set to track this one, unless this one is a bare URL.
    """
    command = ["git", "push", "--atomic"]
    short_name = branch.removeprefix("refs/heads/")
    if repo.config(f"remote.{remote}.url") and not repo.config(f"branch.{short_name}.remote"):
        command.append("--set-upstream")
    for ref, oid in replaced.items():
        command.append(f"--force-with-lease={ref}:{oid}")
    command += ["--", remote]
    for ref in replaced:
        if ref != branch:
            command.append(f":{ref}")
    for ref in (branch, *tags):
        command.append(f"{ref}:{ref}")
    done = process.run(command, cwd=repo.root, env=repo.env | {"LC_ALL": "C"})
    messages = []
    for line in process.decode(done.stderr).splitlines():
        if not line.startswith(_PUSH_NOISE):
            words = line.removeprefix("remote:").split()
            messages.append(" ".join(words))
    return PushResult(accepted=done.returncode == 0, messages=messages)
