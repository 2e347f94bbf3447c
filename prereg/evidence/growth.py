"""Finds whether a later version of an outcome only adds to an earlier one."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from prereg.evidence.earlier_forms import EarlierForms, Form, ends_a_line
from prereg.git.lfs import lfs_content, read_from_lfs
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.ledger.manifests import sha256
from prereg.model.evidence import APPENDED, EXTERNAL, INTERLEAVED, REWRITTEN, UNKNOWN, Growth
from prereg.model.ledger import Pointer

__all__ = ["compare_content", "compare_versions", "ends_a_line"]

MAX_COMPARED_BYTES = 2**31


def compare_versions(
    objects: Objects, pairs: Sequence[tuple[str, str]], pointers: Mapping[str, Pointer]
) -> dict[tuple[str, str], Growth]:
    """Return how each new object relates to its old one. The pairs come oldest first."""
    growth = {}
    stored_pairs = []
    for old, new in pairs:
        if old.startswith(EXTERNAL) or new.startswith(EXTERNAL):
            growth[old, new] = _claimed_growth(old, new, pointers)
        else:
            stored_pairs.append((old, new))
    return growth | _compare_stored(objects, stored_pairs)


def _claimed_growth(old: str, new: str, pointers: Mapping[str, Pointer]) -> Growth:
    """Return what the pointers say.

    A pointer must name every earlier version, since only the last can be checked against the file.
    """
    if any(oid.startswith(EXTERNAL) and oid not in pointers for oid in (old, new)):
        return UNKNOWN
    if old not in pointers or new not in pointers:  # it moved into git, or out of it
        return REWRITTEN
    earlier = {**pointers[old].extends, pointers[old].sha256: pointers[old].size}
    return APPENDED if earlier.items() <= pointers[new].extends.items() else REWRITTEN


def _compare_stored(
    objects: Objects, pairs: Sequence[tuple[str, str]]
) -> dict[tuple[str, str], Growth]:
    """Compare versions that are in git, the newest first.

    If the start of a later version has the earlier one's name, it is that version. So only the
    last version of a growing file is ever read.
    """
    sizes = objects.sizes(set(chain.from_iterable(pairs)))
    uses_left = Counter(new for _, new in pairs)
    known: dict[str, Form] = {}  # versions that were found at the start of a later one
    growth: dict[tuple[str, str], Growth] = {}
    with EarlierForms(objects.repo.hash_name, pairs, sizes) as earlier_forms:
        for old, new in reversed(pairs):
            uses_left[new] -= 1
            if old not in sizes or new not in sizes or sizes[new] > MAX_COMPARED_BYTES:
                growth[old, new] = UNKNOWN
                continue
            later = known[new] if new in known else Form(memoryview(_read(objects, new)))
            if not uses_left[new]:
                known.pop(new, None)

            earlier = earlier_forms.find(old, new, later)
            if earlier is not None:
                growth[old, new] = APPENDED
                if uses_left[old]:
                    known[old] = earlier
            elif sizes[old] > MAX_COMPARED_BYTES:
                growth[old, new] = UNKNOWN
            else:
                growth[old, new] = _compare_blobs(
                    objects.repo, _read(objects, old), later.content()
                )
    return growth


def _read(objects: Objects, oid: str) -> bytes:
    return objects.blobs([oid], MAX_COMPARED_BYTES)[oid]


def _compare_blobs(repo: Repository, old: bytes, new: bytes) -> Growth:
    """Compare two blobs, or the files in LFS that they point to."""
    old_in_lfs = lfs_content(old)
    new_in_lfs = lfs_content(new)
    if old_in_lfs and new_in_lfs and new_in_lfs.size <= old_in_lfs.size:
        return REWRITTEN
    if new_in_lfs and not old_in_lfs and sha256(old) == new_in_lfs.sha256:  # it moved into LFS
        return APPENDED

    later = read_from_lfs(repo, new_in_lfs) if new_in_lfs else new
    if later is None:
        return UNKNOWN
    if not old_in_lfs:
        return compare_content(old, later)
    start = later[: old_in_lfs.size]
    earlier = start if sha256(start) == old_in_lfs.sha256 else read_from_lfs(repo, old_in_lfs)
    return UNKNOWN if earlier is None else compare_content(earlier, later)


def compare_content(old: bytes, new: bytes) -> Growth:
    """Return how the new bytes relate to the old."""
    old = old.replace(b"\r\n", b"\n")
    new = new.replace(b"\r\n", b"\n")
    if new.startswith(old) and ends_a_line(new, len(old)):
        return APPENDED
    if _extends_json(old, new):
        return APPENDED
    # Each `in` takes lines from the iterator up to its match, so the old lines must come in order.
    remaining = iter(new.splitlines())
    keeps_every_line = all(line in remaining for line in old.splitlines())
    return INTERLEAVED if keeps_every_line else REWRITTEN


def _extends_json(old: bytes, new: bytes) -> bool:
    """Return True if only the lists in a JSON document grew, which moves their closing brackets."""
    if not re.match(rb"\s*[\[{]", old):
        return False
    try:
        return _extends(_exact_json(old), _exact_json(new))
    except (ValueError, RecursionError):
        return False


def _exact_json(data: bytes) -> Any:
    """Parse JSON without loss: an object is a tuple of pairs, and a number its digits."""
    return json.loads(
        data,
        object_pairs_hook=tuple,
        parse_float=str.encode,
        parse_int=str.encode,
        parse_constant=str.encode,
    )


def _extends(before: Any, after: Any) -> bool:
    if isinstance(before, list) and isinstance(after, list):
        return before == after[: len(before)]
    if isinstance(before, tuple) and isinstance(after, tuple) and len(before) == len(after):
        for (old_key, old_value), (new_key, new_value) in zip(before, after, strict=True):
            if old_key != new_key or not _extends(old_value, new_value):
                return False
        return True
    return bool(before == after)
