"""How files differ between two moments, by line and by word."""

from typing import Literal, NamedTuple

MAX_TEXT_BYTES = 2**21

ChangeKind = Literal[
    "new",
    "removed",
    "renamed",  # The content is the same. A renamed file that was edited has its edit's kind.
    "addition",  # Lines were only added.
    "rewrite",  # A line was altered or removed.
    "line-endings",
    "not-compared",  # One of the two versions has no text, or a document's text is the same.
]


class Version(NamedTuple):
    digest: str
    text: str | None  # None if it is not text, too long, or not in this copy
    # Only a Word file, a PDF or a notebook has one: where its text comes from, or why it has none.
    remark: str = ""


class Hunk(NamedTuple):
    line: int  # where it starts in the later version, counted from 1
    lines: tuple[str, ...]  # each begins with " ", "-" or "+"


class FileChange(NamedTuple):
    path: str
    kind: ChangeKind
    added: int | None = 0  # lines; None if they could not be counted
    removed: int | None = 0
    hunks: tuple[Hunk, ...] = ()
    renamed_from: str = ""
    remark: str = ""  # on a document, as in `Version`
