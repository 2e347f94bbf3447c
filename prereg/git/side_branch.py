"""A branch on a remote that only ever gains files, and shares no history with the work.

A push to it succeeds only for whoever saw its latest commit, which settles a race between clones.
"""

from __future__ import annotations

import subprocess
from collections.abc import Mapping

from prereg.git import process
from prereg.git.repository import Repository

_ANSWER_WITHIN_SECONDS = 30
_SCRATCH_REF = "refs/prereg/scratch"


class RemoteFailed(Exception):
    """The remote did not answer, or did not do what it was asked."""


def listed_refs(repo: Repository, remote: str, *patterns: str) -> dict[str, str]:
    """Return the object of each of the remote's refs that matches a pattern.

    The target of an annotated tag is listed too, under the tag's name and "^{}".
    """
    refs = {}
    for line in _contact(repo, "ls-remote", "--", remote, *patterns).splitlines():
        oid, _, ref = line.partition("\t")
        refs[ref] = oid
    return refs


def fetch(repo: Repository, remote: str, branch: str) -> None:
    """Bring the remote-tracking ref of a branch up to date, and touch nothing else."""
    options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance")
    refspec = f"+refs/heads/{branch}:{tracking(remote, branch)}"
    _contact(repo, "fetch", *options, "--", remote, refspec)


def tracking(remote: str, branch: str) -> str:
    """Return the ref under which this clone remembers a branch of the remote."""
    return f"refs/remotes/{remote}/{branch}"


def extend(
    repo: Repository, remote: str, branch: str, tip: str, files: Mapping[str, bytes], message: str
) -> None:
    """Push a commit that adds files to the branch, unless that has moved on from `tip`."""
    committer, _ = repo.identity()
    text = process.encode(message + "\n")
    stream = [process.encode(f"commit {_SCRATCH_REF}\nmark :1\ncommitter {committer}\n")]
    stream.append(b"data %d\n%b" % (len(text), text))
    if tip:
        stream.append(f"from {tip}\n".encode())
    for path, data in files.items():
        stream.append(
            b"M 100644 inline %b\ndata %d\n%b\n" % (process.encode(path), len(data), data)
        )
    # No ref may lead to the commit, since one that the remote turns down must leave no trace.
    stream.append(f"\nget-mark :1\nreset {_SCRATCH_REF}\n\n".encode())
    commit = repo.text("fast-import", "--quiet", "--depth=0", stdin=b"".join(stream))

    # As with prereg's commits, the user's own hooks do not run: none of their work is in it.
    _contact(repo, "push", "--quiet", "--no-verify", "--", remote, f"{commit}:refs/heads/{branch}")
    repo.run("update-ref", tracking(remote, branch), commit)


def _contact(repo: Repository, *args: str) -> str:
    try:
        done = process.run(
            ["git", *args], cwd=repo.root, env=repo.env, timeout=_ANSWER_WITHIN_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise RemoteFailed(f"no answer within {_ANSWER_WITHIN_SECONDS} s") from None
    if done.returncode:
        lines = process.decode(done.stderr).strip().splitlines()
        causes = [line for line in lines if not line.startswith(("To ", "hint: ", "error: failed"))]
        raise RemoteFailed(" ".join(" ".join(causes).split()) or "git failed")
    return process.decode(done.stdout)
