"""Adds a few files to a branch with few processes, at a cost that does not grow with the tree.

The step goes through the same journal as any other commit, so a crash cannot leave it half done.
"""

from __future__ import annotations

import shutil
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from prereg.git.journal import DURABLE, Journal, finish, write_journal
from prereg.git.names import blob_name
from prereg.git.process import GitFailed, encode, nul_joined
from prereg.git.repository import Repository
from prereg.model.errors import Refused

_SCRATCH_REF = b"refs/prereg/scratch"  # `git fast-import` needs a name, and never creates this one.
_PLAIN_MODE = "100644"
_SECONDS_TO_WAIT = 10  # for another program, such as an editor, to release the index
_SECONDS_BETWEEN_TRIES = 0.05


class Written(NamedTuple):
    """A commit to which no ref leads yet."""

    name: str
    parent: str
    blobs: Mapping[str, str]  # of the files that it changes, by path


def store_files(repo: Repository, root: Path, paths: Collection[str]) -> dict[str, str]:
    """Store files of a folder that is laid out like the work tree, and return their objects.

    Git's filters apply to them, as in `git add`.
    """
    if not paths:
        return {}
    for folder in {parent for path in paths for parent in Path(path).parents}:
        attributes = folder / ".gitattributes"
        if (repo.root / attributes).is_file():
            shutil.copyfile(repo.root / attributes, root / attributes)
    env = {"GIT_DIR": str(repo.git_dir), "GIT_WORK_TREE": str(root)}
    request = b"".join(_quoted(path) + b"\n" for path in paths)
    command = ("-C", root, *DURABLE, "hash-object", "-w", "--stdin-paths")
    return dict(zip(paths, repo.text(*command, stdin=request, env=env).split(), strict=True))


def write(
    repo: Repository,
    parent: str,
    message: str,
    exact: Mapping[str, bytes],
    stored: Mapping[str, str] = {},
) -> Written:
    """Store a commit that adds these very bytes, and these objects, to its parent's files."""
    committer = repo.ask("var", "GIT_COMMITTER_IDENT") or repo.identity()[0]
    stream = [
        b"commit %b\nmark :1\ncommitter %b\n" % (_SCRATCH_REF, encode(committer)),
        _data(encode(message + "\n")),
        b"from %b\n" % encode(parent),
    ]
    blobs = dict(stored)
    for path, oid in stored.items():
        stream.append(b"M %b %b %b\n" % (encode(_PLAIN_MODE), encode(oid), _quoted(path)))
    for path, data in exact.items():
        stream.append(b"M %b inline %b\n%b" % (encode(_PLAIN_MODE), _quoted(path), _data(data)))
        blobs[path] = blob_name(repo.hash_name, data)
    stream.append(b"\nget-mark :1\nreset %b\n\n" % _SCRATCH_REF)
    name = repo.text(*DURABLE, "fast-import", "--quiet", "--depth=0", stdin=b"".join(stream))

    if repo.config("commit.gpgSign", "--type=bool") == "true":
        signed = ("commit-tree", "-S", "-p", parent, f"{name}^{{tree}}")
        name = repo.text(*DURABLE, *signed, stdin=encode(message + "\n"))
    return Written(name, parent, blobs)


def publish(repo: Repository, journal_file: Path, verb: str, branch: str, commit: Written) -> None:
    """Move the current branch to the commit, and write its files into the work tree."""
    _wait_for_index(repo)
    journal = Journal(verb, branch, commit.parent, commit.name, "", "", from_disk=[])
    write_journal(journal_file, journal)
    entries = [f"{_PLAIN_MODE} {oid}\t{path}" for path, oid in commit.blobs.items()]
    try:
        repo.run(*DURABLE, "update-ref", "-m", f"prereg {verb}", branch, commit.name, commit.parent)
        repo.run("update-index", "-z", "--index-info", stdin=nul_joined(entries))
        options = ("--force", "--index", "-z", "--stdin")
        repo.run("checkout-index", *options, stdin=nul_joined(commit.blobs))
    except GitFailed:
        _wait_for_index(repo)
        if finish(repo, journal_file) is None:
            raise Refused("the branch moved while this command ran", "run it again") from None
    else:
        journal_file.unlink()


def _wait_for_index(repo: Repository) -> None:
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    while (repo.git_dir / "index.lock").exists() and time.monotonic() < deadline:
        time.sleep(_SECONDS_BETWEEN_TRIES)


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    """Return a path in the quotes that git reads, within which it may hold any character."""
    escaped = encode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
    return b'"%b"' % escaped
