"""Reads the list of changed files that `git diff-tree` and `git diff-index` print."""

from __future__ import annotations

from typing import NamedTuple

from prereg.git.process import nul_split
from prereg.model.history import Entry

ABSENT_MODE = "000000"
# Without the last option, `ignore = all` in .gitmodules would hide a submodule's change.
RAW_OPTIONS = ("-z", "--no-renames", "--ignore-submodules=none")


class RawChange(NamedTuple):
    path: str
    old_mode: str
    new_mode: str
    old_oid: str
    new_oid: str


def read_raw_changes(output: bytes) -> list[RawChange]:
    """Return the changes in the output of a command that was run with RAW_OPTIONS."""
    fields = nul_split(output)
    changes = []
    for description, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_oid, new_oid, _status = description.removeprefix(":").split()
        change = RawChange(
            path=path, old_mode=old_mode, new_mode=new_mode, old_oid=old_oid, new_oid=new_oid
        )
        changes.append(change)
    return changes


def entry_of(mode: str, oid: str) -> Entry:
    """Return the entry for an object with this mode. Any but a regular file's makes it a link."""
    return Entry(oid, is_link=not mode.startswith("100"))
