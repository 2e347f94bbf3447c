"""Compares texts by line and by word, and matches renamed files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import Match, SequenceMatcher

from prereg.model.changes import MAX_TEXT_BYTES, FileChange, Hunk, Version

_MAX_COMPARED = 30_000  # lines or words; a comparison takes their square in bits


_CONTEXT = 2  # lines


def version(digest: str, data: bytes | None) -> Version:
    readable = data is not None and len(data) <= MAX_TEXT_BYTES and b"\0" not in data
    return Version(
        digest, data.decode("utf-8", "backslashreplace") if readable and data is not None else None
    )


def compare(before: Mapping[str, Version], after: Mapping[str, Version]) -> tuple[FileChange, ...]:
    gone = {before[path].digest: path for path in sorted(before.keys() - after.keys())}
    moved = {
        path: gone.pop(after[path].digest)
        for path in sorted(after.keys() - before.keys())
        if after[path].digest in gone
    }
    return tuple(
        FileChange(path, "renamed", renamed_from=moved[path])
        if path in moved
        else _change(path, before.get(path), after.get(path))
        for path in sorted((before.keys() | after.keys()) - set(moved.values()))
        if path not in before or path not in after or before[path].digest != after[path].digest
    )


def words(old: str, new: str) -> Iterator[tuple[str, str]]:
    """The two texts as one, in runs marked " ", "-" or "+"."""
    before, after = (re.findall(r"\w+(?:[.,']\w+)*|\s+|.", text) for text in (old, new))
    removed = added = ""
    for kind, i, j, k, m in _Shortest(before, after).get_opcodes():
        was, now = "".join(before[i:j]), "".join(after[k:m])
        # A word or two that happen to recur inside a rewritten passage would cut it into confetti.
        if kind != "equal" or (
            removed and added and len(now.strip()) < 5 and j < len(before) and "\n" not in now
        ):
            removed, added = removed + was, added + now
            continue
        yield from (
            (sign, text) for sign, text in (("-", removed), ("+", added), (" ", now)) if text
        )
        removed = added = ""
    yield from ((sign, text) for sign, text in (("-", removed), ("+", added)) if text)


class _Shortest(SequenceMatcher[str]):
    """difflib's own matches are not the longest, so it can call a pure addition a rewrite."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        numbers: dict[str, int] = {}
        self._sides = [
            [numbers.setdefault(item, len(numbers)) for item in side] for side in (old, new)
        ]

    def get_matching_blocks(self) -> list[Match]:
        from rapidfuzz.distance import Indel

        old, new = self._sides
        if len(old) * len(new) > _MAX_COMPARED**2:
            return [Match(len(old), len(new), 0)]
        return [
            Match(one.a, one.b, one.size) for one in Indel.opcodes(old, new).as_matching_blocks()
        ]


def _lines(held: Version | None) -> list[str] | None:
    if held is None or held.text == "":
        return []
    if held.text is None or held.text.count("\n") >= _MAX_COMPARED:
        return None
    return held.text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _change(path: str, before: Version | None, after: Version | None) -> FileChange:
    whole = "new" if before is None else "removed" if after is None else ""
    old, new = _lines(before), _lines(after)
    if old is None or new is None:
        return FileChange(path, whole or "not-compared", None, None)
    hunks = []
    for group in _Shortest(old, new).get_grouped_opcodes(_CONTEXT):
        lines = []
        for kind, i, j, k, m in group:
            lines += [(" " if kind == "equal" else "-") + line for line in old[i:j]]
            lines += ["+" + line for line in new[k:m] if kind != "equal"]
        hunks.append(Hunk(group[0][3] + 1, tuple(lines)))
    added, removed = (
        sum(line[0] == sign for hunk in hunks for line in hunk.lines) for sign in "+-"
    )
    kind = whole or ("rewrite" if removed else "addition" if added else "line-endings")
    return FileChange(path, kind, added, removed, tuple(hunks))
