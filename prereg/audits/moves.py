"""Follows a file to the other paths that it has had."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Callable, Collection, Iterable, Sequence

from prereg.audits import names
from prereg.evidence.texts import read_versions
from prereg.git.objects import Objects
from prereg.git.renames import find_renames
from prereg.model.history import Change

# All empty files are alike, so that one went as another came is no move.
_EMPTY_FILES = {hashlib.new(name, b"blob 0\0").hexdigest() for name in ("sha1", "sha256")}


def unedited_moves(changes: Iterable[Change]) -> dict[str, str]:
    """Return, by its new path, the old path of each file that a commit moved as it was."""
    gone: dict[str, dict[str, str]] = {}  # by object, and then by file name
    arrived = []
    for path, old, new in changes:
        if old and not new and old.oid not in _EMPTY_FILES:
            gone.setdefault(old.oid, {})[posixpath.basename(path)] = path
        elif new and not old:
            arrived.append((path, new.oid))
    moves = {}
    for path, oid in arrived:
        if oid in gone:
            any_path = next(iter(gone[oid].values()))
            moves[path] = gone[oid].get(posixpath.basename(path), any_path)
    return moves


def protocol_moves(
    objects: Objects, changes: Sequence[Change], is_protocol: Callable[[str], bool]
) -> dict[str, str]:
    """Return the same for the moves that a protocol takes part in, edited or not.

    As for git, a text has moved if one commit removes it and adds one that is at least half alike.
    """
    gone = {path: old.oid for path, old, new in changes if old and not new}
    arrived = {path: new.oid for path, old, new in changes if new and not old}
    if not gone or not arrived:
        return {}
    protocols = [path for path in gone | arrived if is_protocol(path)]
    if not protocols:
        return {}
    suffixes = {*names.DOCUMENT_SUFFIXES, *map(names.suffix_of, protocols)}
    before = _with_suffix(gone, suffixes)
    after = _with_suffix(arrived, suffixes)
    versions = read_versions(objects, [*before.values(), *after.values()])
    moves = find_renames(
        {path: versions[oid] for path, oid in before.items() if versions[oid].text != ""},
        {path: versions[oid] for path, oid in after.items()},
    )
    return {new: old for new, old in moves.items() if is_protocol(new) or is_protocol(old)}


def _with_suffix(files: dict[str, str], suffixes: Collection[str]) -> dict[str, str]:
    return {path: oid for path, oid in files.items() if names.suffix_of(path) in suffixes}
