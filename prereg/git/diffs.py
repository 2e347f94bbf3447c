"""Compares two sets of files by line, and two passages by word."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from prereg.git.hunks import find_hunks
from prereg.git.renames import find_renames
from prereg.model.changes import MAX_TEXT_BYTES, ChangeKind, FileChange, Hunk, Version

_CONTEXT_LINES = 2
_WORD = re.compile(r"\w+(?:[.,']\w+)*|\s+|.")  # "0.05" and "don't" are each one word.
_MIN_SHARED_CHARACTERS = 5


class Run(NamedTuple):
    sign: Literal[" ", "-", "+"]  # in both passages, only in the old one, or only in the new one
    text: str


def version(digest: str, data: bytes | None) -> Version:
    """Return a file's version, which has no text if the data is absent, too long or binary."""
    if data is None or len(data) > MAX_TEXT_BYTES or b"\0" in data:
        return Version(digest, None)
    return Version(digest, data.decode("utf-8", "backslashreplace"))


def compare(before: Mapping[str, Version], after: Mapping[str, Version]) -> tuple[FileChange, ...]:
    """Return a change for each file that differs, in the order of their paths.

    A renamed file is listed once, under its new path. Its kind is "renamed" only if it is unedited.
    """
    renames = find_renames(before, after)
    paths = (before.keys() | after.keys()) - set(renames.values())
    changes = []
    for path in sorted(paths):
        renamed_from = renames.get(path, "")
        old = before.get(renamed_from or path)
        new = after.get(path)
        if old is None or new is None or old.digest != new.digest:
            change = _change(path, old, new)
            changes.append(change._replace(renamed_from=renamed_from))
        elif renamed_from:
            changes.append(FileChange(path, "renamed", renamed_from=renamed_from))
    return tuple(changes)


def _change(path: str, old: Version | None, new: Version | None) -> FileChange:
    old_lines = _lines(old)
    new_lines = _lines(new)
    if old_lines is None or new_lines is None:
        hunks = []
        added = None
        removed = None
    else:
        hunks = find_hunks(old_lines, new_lines, _CONTEXT_LINES)
        added = len(_marked(hunks, "+"))
        removed = len(_marked(hunks, "-"))

    # A document's text is not all of it, so it never shows that a change was harmless.
    remark = _remark_on(old, new)
    kind: ChangeKind
    if old is None:
        kind = "new"
    elif new is None:
        kind = "removed"
    elif added is None:
        kind = "not-compared"
    elif remark and not hunks:
        kind = "not-compared"
        remark = "the text is the same, so the change is in pictures, layout or metadata"
    elif removed or remark:
        kind = "rewrite"
    elif added:
        kind = "addition"
    else:
        kind = "line-endings"
    return FileChange(path, kind, added, removed, tuple(hunks), remark=remark)


def _remark_on(old: Version | None, new: Version | None) -> str:
    """Return the remark on a document, preferring that of a version which has no text."""
    documents = [file for file in (new, old) if file and file.remark]
    documents.sort(key=lambda file: file.text is not None)
    return documents[0].remark if documents else ""


def _lines(file: Version | None) -> list[str] | None:
    """Return a file's lines without their endings, or None if it has no text to compare."""
    if file is None or file.text == "":
        return []
    if file.text is None:
        return None
    return file.text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _marked(hunks: Iterable[Hunk], sign: str) -> list[str]:
    """Return the lines or words that have this sign, without it."""
    items = []
    for hunk in hunks:
        for line in hunk.lines:
            if line.startswith(sign):
                items.append(line[1:])
    return items


def words(old: str, new: str) -> Iterator[Run]:
    """Yield the two passages as one, in runs of text that was kept, removed or added."""
    new_words = _WORD.findall(new)
    position = 0  # in `new_words`
    removed = ""
    added = ""
    for hunk in find_hunks(_WORD.findall(old), new_words, context=0):
        start = hunk.line - 1
        shared = "".join(new_words[position:start])
        if removed and added and _is_coincidence(shared):
            removed += shared
            added += shared
        else:
            yield from _runs(removed, added, shared)
            removed = ""
            added = ""
        added_words = _marked([hunk], "+")
        removed += "".join(_marked([hunk], "-"))
        added += "".join(added_words)
        position = start + len(added_words)
    yield from _runs(removed, added, "".join(new_words[position:]))


def _is_coincidence(shared: str) -> bool:
    """Return True for a short word or two, which would cut a rewritten passage into confetti."""
    return len(shared.strip()) < _MIN_SHARED_CHARACTERS and "\n" not in shared


def _runs(removed: str, added: str, shared: str) -> Iterator[Run]:
    if removed:
        yield Run("-", removed)
    if added:
        yield Run("+", added)
    if shared:
        yield Run(" ", shared)
