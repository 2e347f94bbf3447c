"""Whether a later version of an outcome only adds to an earlier one."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from prereg.git.objects import Objects, lfs_content
from prereg.model.evidence import APPENDED, EXTERNAL, INTERLEAVED, REWRITTEN, UNKNOWN
from prereg.model.ledger import Pointer

MAX_COMPARED_BYTES = 2**31
_Bytes = bytes | memoryview


def compare_versions(
    objects: Objects, pairs: Sequence[tuple[str, str]], pointers: Mapping[str, Pointer]
) -> dict[tuple[str, str], str]:
    """`pairs` come oldest first.

    Going backwards, an earlier version is proved to be the start of a later one by hashing that start, so only the
    last version of a growing file is ever read.
    """
    growth = {}
    stored = {oid for pair in pairs for oid in pair if not oid.startswith(EXTERNAL)}
    absent = set(objects.missing)
    sizes = objects.sizes(stored) if stored else {}
    objects.missing = absent  # the rule says what it lacks
    uses = dict.fromkeys(stored, 0)
    for _, new in pairs:
        uses[new] = uses.get(new, 0) + 1
    proved: dict[str, _Bytes] = {}
    for old, new in reversed(pairs):
        uses[new] -= 1
        if old.startswith(EXTERNAL) or new.startswith(EXTERNAL):
            growth[old, new] = _claimed(old, new, pointers)
        elif old not in sizes or sizes.get(new, MAX_COMPARED_BYTES + 1) > MAX_COMPARED_BYTES:
            growth[old, new] = UNKNOWN
        else:
            later = proved.get(new) if uses[new] else proved.pop(new, None)
            later = objects.blobs([new], MAX_COMPARED_BYTES)[new] if later is None else later
            start = memoryview(later)[: sizes[old]]
            if (
                ends_a_line(later, len(start))
                and objects.blob_name(start) == old
                and not _is_lfs(start)
            ):
                growth[old, new] = APPENDED
                if uses[old]:
                    proved[old] = start
            elif sizes[old] > MAX_COMPARED_BYTES:
                growth[old, new] = UNKNOWN
            else:
                growth[old, new] = _compare(
                    objects, objects.blobs([old], MAX_COMPARED_BYTES)[old], bytes(later)
                )
    return growth


def _claimed(old: str, new: str, pointers: Mapping[str, Pointer]) -> str:
    """A pointer must name every earlier version, since only the last one can be checked against the file."""
    if any(oid.startswith(EXTERNAL) and oid not in pointers for oid in (old, new)):
        return UNKNOWN
    if old not in pointers or new not in pointers:
        return REWRITTEN
    earlier = {**pointers[old].extends, pointers[old].sha256: pointers[old].size}
    return APPENDED if earlier.items() <= pointers[new].extends.items() else REWRITTEN


def _is_lfs(data: _Bytes) -> bool:
    """Text added to an LFS pointer does not add to its file, but loses it."""
    return lfs_content(bytes(data[:256])) is not None


def ends_a_line(data: _Bytes, position: int) -> bool:
    """Otherwise "appending" could turn a last value of 1 into 15."""
    return position in (0, len(data)) or data[position - 1] in b"\r\n" or data[position] in b"\r\n"


def _compare(objects: Objects, old: bytes, new: bytes) -> str:
    old_pointer, new_pointer = lfs_content(old), lfs_content(new)
    if old_pointer and new_pointer and new_pointer.size <= old_pointer.size:
        return REWRITTEN
    if new_pointer:
        if not old_pointer and hashlib.sha256(old).hexdigest() == new_pointer.sha256:
            return APPENDED
        if (fetched := objects.from_lfs(new_pointer)) is None:
            return UNKNOWN
        new = fetched
    if old_pointer:
        start = new[: old_pointer.size]
        fetched = (
            start
            if hashlib.sha256(start).hexdigest() == old_pointer.sha256
            else objects.from_lfs(old_pointer)
        )
        if fetched is None:
            return UNKNOWN
        old = fetched
    old, new = old.replace(b"\r\n", b"\n"), new.replace(b"\r\n", b"\n")
    if (new.startswith(old) and ends_a_line(new, len(old))) or _extends_json(old, new):
        return APPENDED
    remaining = iter(new.splitlines())
    return INTERLEAVED if all(line in remaining for line in old.splitlines()) else REWRITTEN


def _extends_json(old: bytes, new: bytes) -> bool:
    """A JSON list cannot grow without its closing bracket moving."""
    if not re.match(rb"\s*[\[{]", old):
        return False
    import json

    def parsed(data: bytes) -> Any:
        return json.loads(
            data,
            object_pairs_hook=tuple,
            parse_float=str.encode,
            parse_int=str.encode,
            parse_constant=str.encode,
        )

    def extends(before: Any, after: Any) -> bool:
        if isinstance(before, list) and isinstance(after, list):
            return before == after[: len(before)]
        if isinstance(before, tuple) and isinstance(after, tuple) and len(before) == len(after):
            return all(
                one[0] == other[0] and extends(one[1], other[1])
                for one, other in zip(before, after, strict=True)
            )
        return bool(before == after)

    try:
        return extends(parsed(old), parsed(new))
    except (ValueError, RecursionError):
        return False
