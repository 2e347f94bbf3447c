"""Reads HEAD from git's files where they state it plainly, which spares most commands a process.

Anything else, such as a detached HEAD, a packed ref or reftable storage, is left to git.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

# No part of the name begins with a dot. So it stays inside refs/heads/, and it is not the
# ".invalid" that stands in HEAD under reftable storage.
_ON_A_BRANCH = re.compile(rb"ref: (refs/heads(?:/\w[\w.+-]*)+)\n")
_A_COMMIT = re.compile(rb"([0-9a-f]{40}|[0-9a-f]{64})\n")
_LONGEST_FILE = 1024


class Head(NamedTuple):
    branch: str
    commit: str


def plain_head(git_dir: Path, common_dir: Path) -> Head | None:
    """Return the current branch and its commit, or None if git must be asked."""
    branch = _stated_in(git_dir / "HEAD", _ON_A_BRANCH)
    commit = _stated_in(common_dir / branch, _A_COMMIT) if branch else ""
    return Head(branch, commit) if commit else None


def _stated_in(file: Path, form: re.Pattern[bytes]) -> str:
    """Return what a plain file of this form states, and "" for any other."""
    try:
        if file.is_symlink() or not file.is_file():
            return ""
        with file.open("rb") as stream:
            stated = form.fullmatch(stream.read(_LONGEST_FILE))
    except OSError:  # Git may be packing the ref right now.
        return ""
    return stated[1].decode() if stated else ""
