"""Compares many pairs of trees at once, reading only the watched folders, one depth per round."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import chain

from prereg.git.folders import Folder, View, Watch
from prereg.git.objects import ObjectAltered, Objects
from prereg.model.errors import Refused
from prereg.model.history import Change, Entry

__all__ = ["MAX_DEPTH", "Watch", "differences", "snapshots"]

MAX_DEPTH = 200
MAX_FILES = 2_000_000
_Pair = tuple[str, str]  # old tree, new tree; "" is no tree
_Below = list[tuple[str, _Pair]]  # subfolders that differ
_NO_ENTRIES: frozenset[bytes] = frozenset()
_NO_MORE = "", b"", b""


def differences(
    objects: Objects, pairs: Collection[_Pair], watch: Watch
) -> dict[_Pair, tuple[Change, ...]]:
    """The changes for each pair of top trees that has any. A missing tree is noted in `objects.missing`."""
    return _compare(objects, {"": pairs}, watch, 0)[""]


def snapshots(
    objects: Objects, trees: Mapping[str, str], watch: Watch
) -> dict[str, dict[str, Entry]]:
    """The watched files of each named tree."""
    found = differences(objects, {("", tree) for tree in trees.values()}, watch)
    return {
        name: {path: new for path, _, new in found.get(("", tree), ()) if new}
        for name, tree in trees.items()
    }


def _compare(
    objects: Objects, jobs: Mapping[str, Collection[_Pair]], watch: Watch, depth: int
) -> dict[str, dict[_Pair, tuple[Change, ...]]]:
    """`jobs` gives, for folders of one depth, the pairs of trees to compare there."""
    if depth > MAX_DEPTH:
        raise Refused(
            f"the repository nests folders more than {MAX_DEPTH} deep",
            "no real study does; distrust it",
        )
    own = list(_compare_level(objects, jobs, watch))
    deeper: dict[str, dict[_Pair, None]] = {}
    for *_, below in own:
        for subfolder, trees in below:
            deeper.setdefault(subfolder, {})[trees] = None
    inside = _compare(objects, deeper, watch, depth + 1) if deeper else {}

    found: dict[str, dict[_Pair, tuple[Change, ...]]] = {prefix: {} for prefix in jobs}
    for prefix, pair, changes, below in own:
        for subfolder, trees in below:
            changes += inside[subfolder].get(trees, ())
            _limit(len(changes))
        if changes:
            found[prefix][pair] = tuple(changes)
    return found


def _compare_level(
    objects: Objects, jobs: Mapping[str, Collection[_Pair]], watch: Watch
) -> Iterator[tuple[str, _Pair, list[Change], _Below]]:
    """Each pair that differs. Only one folder's versions are in memory at a time."""
    subfolders: set[str] = set()
    for prefix, folder, views in _read_views(objects, jobs, watch):
        for pair in [pair for pair in jobs[prefix] if views[pair[0]] is not views[pair[1]]]:
            changes, below = _compare_views(folder, views[pair[0]], views[pair[1]])
            subfolders.update([name for name, _ in below])
            _limit(len(subfolders) * 10)
            yield prefix, pair, changes, below
        views.clear()


def _limit(count: int) -> None:
    if count > MAX_FILES:
        raise Refused(
            f"the study has over {MAX_FILES:,} files, or a tenth as many folders",
            "keep them in archives",
        )


def _read_views(
    objects: Objects, jobs: Mapping[str, Collection[_Pair]], watch: Watch
) -> Iterator[tuple[str, Folder, dict[str, View]]]:
    """One request to git serves all the folders."""
    wanted: dict[str, dict[str, View]] = {
        prefix: dict.fromkeys(chain.from_iterable(pairs), ()) for prefix, pairs in jobs.items()
    }
    trees = objects.read(list(filter(None, chain.from_iterable(wanted.values()))))
    name, kind, data = next(trees, _NO_MORE)
    for prefix, views in wanted.items():
        folder = Folder(prefix, watch, objects.oid_bytes)
        for oid in views:
            if oid == name != "":  # or it is missing
                if kind != b"tree":
                    raise ObjectAltered(f"git object {oid} stands where a tree should")
                views[oid] = folder.view(data)
                name, kind, data = next(trees, _NO_MORE)
        yield prefix, folder, views


def _compare_views(folder: Folder, before: View, after: View) -> tuple[list[Change], _Below]:
    if len(before) == len(after) == 1:
        old, new = before[0], after[0]
    else:
        old, new = (
            _NO_ENTRIES.union(*set(before).difference(after)),
            _NO_ENTRIES.union(*set(after).difference(before)),
        )
    old_files, old_folders = folder.named(old - new)
    new_files, new_folders = folder.named(new - old)
    changes = [
        Change(path, old_files.get(path), new_files.get(path))
        for path in sorted(old_files | new_files)
        if old_files.get(path) != new_files.get(path)
    ]
    folders = sorted(old_folders | new_folders)
    return changes, [
        (path + "/", (old_folders.get(path, ""), new_folders.get(path, ""))) for path in folders
    ]
