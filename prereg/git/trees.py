"""Compares many pairs of trees at once, reading only the watched folders, one depth at a time."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from prereg.git.folders import Folder, View, Watch
from prereg.git.objects import ObjectAltered, Objects
from prereg.model.errors import Refused
from prereg.model.history import Change, Entry

MAX_DEPTH = 200
MAX_FILES = 2_000_000
MAX_FOLDERS = MAX_FILES // 10
NO_TREE = ""

Pair = tuple[str, str]  # an old tree and a new one
# For each folder of one depth, with a final slash, the pairs of its trees that are to be compared.
_Jobs = Mapping[str, Collection[Pair]]


class Differences(NamedTuple):
    """How pairs of top trees differ. A tree that is not here was taken to be empty."""

    changes: dict[Pair, tuple[Change, ...]]  # only for the pairs that have any
    absent: set[str]


class Snapshots(NamedTuple):
    """The watched files of some trees. A tree that is not here was taken to be empty."""

    files: dict[str, dict[str, Entry]]
    absent: set[str]


class _Difference(NamedTuple):
    """How two versions of one folder differ, without looking inside its subfolders."""

    folder: str
    pair: Pair
    changes: list[Change]
    subfolders: list[tuple[str, Pair]]


class _Versions(NamedTuple):
    """All the versions of one folder that are to be compared."""

    prefix: str
    folder: Folder
    views: dict[str, View]  # by tree
    absent: list[str]


def differences(objects: Objects, pairs: Collection[Pair], watch: Watch) -> Differences:
    """Return the changes to watched paths between each pair of top trees."""
    # Go down, one depth at a time, into the subfolders that differ.
    levels: list[list[_Difference]] = []
    absent: set[str] = set()
    jobs: _Jobs = {"": pairs}
    while jobs:
        if len(levels) > MAX_DEPTH:
            message = f"the repository nests folders more than {MAX_DEPTH} deep"
            raise Refused(message, "no real study does; distrust it")
        level = []
        deeper: dict[str, dict[Pair, None]] = {}  # a dict keeps the order, which a set would not
        for versions in _read_versions(objects, jobs, watch):
            absent.update(versions.absent)
            for difference in _compare_versions(versions, jobs[versions.prefix]):
                level.append(difference)
                for subfolder, trees in difference.subfolders:
                    deeper.setdefault(subfolder, {})[trees] = None
                _require_at_most(len(deeper), MAX_FOLDERS)
            versions.views.clear()  # so that one folder's versions are in memory at a time
        levels.append(level)
        jobs = deeper

    # Come up again, and give each folder the changes inside its subfolders.
    inside: dict[tuple[str, Pair], tuple[Change, ...]] = {}
    while levels:
        inside = _with_subfolders(levels.pop(), inside)
    return Differences({pair: changes for (_, pair), changes in inside.items()}, absent)


def snapshots(objects: Objects, trees: Mapping[str, str], watch: Watch) -> Snapshots:
    """Return the watched files of each tree, under the name that the caller gives it."""
    compared = differences(objects, {(NO_TREE, tree) for tree in trees.values()}, watch)
    files = {}
    for name, tree in trees.items():
        added = compared.changes.get((NO_TREE, tree), ())
        files[name] = {change.path: change.new for change in added if change.new}
    return Snapshots(files, compared.absent)


def _with_subfolders(
    level: list[_Difference], inside: Mapping[tuple[str, Pair], tuple[Change, ...]]
) -> dict[tuple[str, Pair], tuple[Change, ...]]:
    """Return all the changes under each folder of a level, given those of the level below."""
    combined = {}
    for difference in level:
        changes = difference.changes
        for subfolder in difference.subfolders:
            changes.extend(inside.get(subfolder, ()))
            _require_at_most(len(changes), MAX_FILES)
        if changes:
            combined[difference.folder, difference.pair] = tuple(changes)
    return combined


def _require_at_most(count: int, limit: int) -> None:
    """Refuse a tree that names one subtree many times over, and would so fill the memory."""
    if count > limit:
        message = f"the study has over {MAX_FILES:,} files, or a tenth as many folders"
        raise Refused(message, "keep them in archives")


def _read_versions(objects: Objects, jobs: _Jobs, watch: Watch) -> Iterator[_Versions]:
    """Yield the versions of each folder in turn. One request to git serves all the folders."""
    wanted: dict[str, dict[str, None]] = {}
    requests: list[str] = []
    for prefix, pairs in jobs.items():
        wanted[prefix] = dict.fromkeys(chain.from_iterable(pairs))
        wanted[prefix].pop(NO_TREE, None)
        requests.extend(wanted[prefix])

    replies = objects.read(requests)  # in the order of the requests, without the absent ones
    reply = next(replies, None)
    for prefix in jobs:
        folder = Folder(prefix, watch, objects.oid_bytes)
        views: dict[str, View] = {NO_TREE: ()}
        absent = []
        for oid in wanted.pop(prefix):
            if reply is None or reply[0] != oid:
                views[oid] = ()
                absent.append(oid)
                continue
            _, kind, data = reply
            if kind != b"tree":
                raise ObjectAltered(f"git object {oid} stands where a tree should")
            views[oid] = folder.view(data)
            reply = next(replies, None)
        yield _Versions(prefix, folder, views, absent)


def _compare_versions(versions: _Versions, pairs: Collection[Pair]) -> Iterator[_Difference]:
    """Yield the difference for each pair of one folder's trees that has one."""
    views = versions.views
    for pair in pairs:
        before = views[pair[0]]
        after = views[pair[1]]
        if before is after:
            continue
        removed, added = _entries_not_shared(before, after)
        old = versions.folder.listing(removed)
        new = versions.folder.listing(added)

        changes = []
        for path in sorted(old.files | new.files):
            change = Change(path, old.files.get(path), new.files.get(path))
            if change.old != change.new:  # a file whose mode alone changed is the same file
                changes.append(change)
        subfolders = []
        for path in sorted(old.folders | new.folders):
            trees = (old.folders.get(path, NO_TREE), new.folders.get(path, NO_TREE))
            subfolders.append((path + "/", trees))
        yield _Difference(versions.prefix, pair, changes, subfolders)


def _entries_not_shared(before: View, after: View) -> tuple[frozenset[bytes], frozenset[bytes]]:
    """Return the entries that only the first view has, and those that only the second has."""
    if len(before) == len(after) == 1:
        old = before[0]
        new = after[0]
    else:
        old = frozenset[bytes]().union(*set(before).difference(after))
        new = frozenset[bytes]().union(*set(after).difference(before))
    return old - new, new - old
