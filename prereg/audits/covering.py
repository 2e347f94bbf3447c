"""Writes a set of outcomes as the few patterns that an auditor would type."""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from typing import NamedTuple

from prereg.audits import names
from prereg.audits.inventory import Inventory
from prereg.audits.outcome_files import folders_above
from prereg.audits.roles import as_pattern
from prereg.model.study_file import may_be_outcome

_MOST_FILES_LISTED = 5  # in one folder


class Cover(NamedTuple):
    """Patterns for --outcomes, and the paths that they could match."""

    patterns: tuple[str, ...]
    paths: frozenset[str]


def cover(
    inventory: Inventory, files: Iterable[str], foreign: Collection[str], folder: str
) -> Cover:
    """Return patterns, relative to `folder`, for these files at all the paths that they have had.

    They take a whole folder such as "results/" where they can. They leave out what is `foreign`,
    and any other file that is early enough to change an answer.
    """
    wanted = {path for file in files for path in inventory.paths_of(file)}
    first = min((inventory.arrival(path) for path in wanted), default=0)
    by_folder = _by_outcome_folder(wanted)
    wildcards, included = _with_wildcards(inventory, by_folder.pop("", []), folder)
    excluded = []
    paths = set(wanted)
    for outcome_folder, own in by_folder.items():
        top = _own_part(inventory, outcome_folder, own, foreign)
        inside = inventory.under(top)
        paths.update(inside)
        unwanted = []
        for path in inside:
            if path in wanted or path not in inventory.versions:
                continue
            if path in foreign or (_would_count(path) and inventory.arrival(path) < first):
                unwanted.append(path)
        parts = _widest_parts(own, unwanted, top)
        exceptions = _widest_parts(unwanted, [path for path in inside if path in wanted], top)
        if len(parts) <= len(exceptions) + 1:
            included += parts
        else:
            included.append(top)
            excluded += exceptions

    patterns = [as_pattern(path, folder) for path in sorted(included)] + wildcards
    patterns += [f"!{as_pattern(path, folder)}" for path in sorted(excluded)]
    return Cover(tuple(patterns), frozenset(paths))


def _by_outcome_folder(paths: Collection[str]) -> dict[str, list[str]]:
    """Group paths by their folder of outcomes, or else by a folder with many. The rest is at ""."""
    siblings = Counter(posixpath.dirname(path) for path in paths)
    by_folder = defaultdict(list)
    for path in sorted(paths):
        is_one_of_many = siblings[posixpath.dirname(path)] > _MOST_FILES_LISTED
        parent = next(folders_above(path)) if is_one_of_many else ""
        by_folder[names.outcome_folder_of(path) or parent].append(path)
    return by_folder


def _own_part(inventory: Inventory, folder: str, own: list[str], foreign: Collection[str]) -> str:
    """Return "results/", or "results/a/" if that has all the files and the rest is foreign."""
    common = posixpath.commonpath([posixpath.dirname(path) for path in own]) + "/"
    is_shared = any(
        path in foreign and not path.startswith(common) for path in inventory.under(folder)
    )
    return common if is_shared else folder


def _with_wildcards(
    inventory: Inventory, paths: list[str], folder: str
) -> tuple[list[str], list[str]]:
    """Return patterns such as "*result*.json" that fit only these paths, and the paths left."""
    alike = defaultdict(set)
    for path in paths:
        if "result" in names.stem_of(path):
            alike[next(folders_above(path)), names.suffix_of(path)].add(path)
    patterns = []
    left = set(paths)
    for (parent, suffix), group in alike.items():
        wildcard = f"*result*{suffix}"
        fitting = set()
        for path in inventory.under(parent):
            name, _, _ = path.removeprefix(parent).partition("/")
            if fnmatchcase(name.lower(), wildcard):
                fitting.add(path)
        if len(group) > 2 and fitting == group:
            start = as_pattern(parent, folder)
            patterns.append(posixpath.normpath(posixpath.join(start, wildcard)))
            left -= group
    return patterns, list(left)


def _would_count(path: str) -> bool:
    """Return True if a file would be an outcome, were its folder given to --outcomes."""
    return may_be_outcome(path) and not names.is_litter(path) and not names.is_companion(path)


def _widest_parts(paths: Iterable[str], avoided: Iterable[str], top: str) -> list[str]:
    """Return the widest folders in `top`, or else files, that hold the paths and none avoided."""
    mixed = {folder for path in avoided for folder in folders_above(path)}
    parts = set()
    for path in paths:
        clean = [each for each in folders_above(path) if each.startswith(top) and each not in mixed]
        parts.add(clean[-1] if clean else path)
    return sorted(parts)
