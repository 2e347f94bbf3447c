"""Clones remotes, asks what they have, and fetches single tags."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from prereg.git import process
from prereg.git.repository import Repository
from prereg.model.errors import SetupError

_ANSWER_WITHIN_SECONDS = 5
# Either scheme://... or host:path. Git would run a program for transport::address.
_URL = re.compile(r"[A-Za-z][\w+.-]*://|[\w.@][\w.@-]+:(?!:)")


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
    """Return the object of each of a remote's annotated tags, by the tag's full name.

    A lightweight tag is left out, since it cannot be an event's.
    Return None if the remote does not answer soon, or would ask for a password.
    """
    env = repo.env | {"GIT_TERMINAL_PROMPT": "0"}
    if offline:
        env["GIT_ALLOW_PROTOCOL"] = "file"
    try:
        done = process.run(
            ["git", "ls-remote", "--tags", "--", remote],
            cwd=repo.root,
            env=env,
            detached=True,
            timeout=_ANSWER_WITHIN_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return None
    if done.returncode:
        return None
    return annotated_tags(_listed_refs(done.stdout))


def annotated_tags(listed: Mapping[str, str]) -> dict[str, str]:
    """Return the refs of a listing by `git ls-remote` for which it also gives a target."""
    return {ref: oid for ref, oid in listed.items() if ref + "^{}" in listed}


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


def fetch_tags(repo: Repository, remote: str, refs: Iterable[str]) -> None:
    """Fetch these tags and no other, or raise GitFailed. No tag that is here is replaced."""
    refspecs = [f"{ref}:{ref}" for ref in refs]
    repo.run("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--", remote, *refspecs)


def upstream_options(repo: Repository, remote: str, branch: str) -> list[str]:
    """Return the options by which a push makes a branch that tracks no remote track this one."""
    name = branch.removeprefix("refs/heads/")
    is_named = repo.config(f"remote.{remote}.url")  # and not a bare URL
    return ["--set-upstream"] if is_named and not repo.config(f"branch.{name}.remote") else []
