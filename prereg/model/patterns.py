"""Path patterns: git's glob syntax, matched one folder at a time so that a walk can prune."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

_Segments = tuple[str, ...]
_WILD = re.compile(r"[*?\[]")


class _Globs:
    """Tracks what is left of each pattern after a folder. Nothing left means a match, for all below it too."""

    def __init__(self, patterns: Iterable[_Segments]) -> None:
        self.patterns = frozenset(patterns)
        self._after_folder = {"": self.patterns}

    def left_after(self, path: str) -> frozenset[_Segments]:
        folder, _, name = path.rpartition("/")
        if folder not in self._after_folder:
            self._after_folder[folder] = self.left_after(folder)
        before = self._after_folder[folder]
        if not before or () in before:
            return before
        left = set()
        for segments in before:
            while segments[0] == "**":
                left.add(segments)
                segments = segments[1:]
            if _fits(name, segments[0]):
                left.add(segments[1:])
        return frozenset(left)


def _fits(name: str, segment: str) -> bool:
    return name == segment or (
        _WILD.search(segment) is not None and fnmatchcase(name, segment.replace("[^", "[!"))
    )


class Patterns:
    """A list of patterns written relative to `folder`, matched against paths from the repository root."""

    def __init__(
        self, written: Sequence[str] = (), folder: str = "", *, ignore_case: bool = False
    ) -> None:
        self.written = tuple(written)
        self.folder = folder
        self._ignore_case = ignore_case
        self._matched: dict[str, bool] = {}
        self._include = _Globs(self._split(text) for text in written if not text.startswith("!"))
        self._exclude = _Globs(self._split(text[1:]) for text in written if text.startswith("!"))

    def __bool__(self) -> bool:
        return bool(self._include.patterns)

    def _fold(self, path: str) -> str:
        path = unicodedata.normalize("NFC", path)
        return path.lower() if self._ignore_case else path

    def _split(self, pattern: str) -> _Segments:
        path = resolve(_WILD.sub(r"[\g<0>]", self.folder), pattern)
        segments = self._fold(path).split("/") if path else []
        if not segments or pattern.endswith("/"):
            segments.append("*")
        return (*segments[:-1], "*" if segments[-1] == "**" else segments[-1])

    def matches(self, path: str) -> bool:
        if not self._include.patterns:
            return False
        if path not in self._matched:
            folded = self._fold(path)
            self._matched[path] = () in self._include.left_after(
                folded
            ) and () not in self._exclude.left_after(folded)
        return self._matched[path]

    def may_hold(self, folder: str) -> bool:
        """Whether anything inside this folder could match."""
        folder = self._fold(folder)
        excluded = self._exclude.left_after(folder)
        return (
            bool(self._include.left_after(folder)) and () not in excluded and ("*",) not in excluded
        )

    def passes_through(self, path: str) -> bool:
        """Whether a link at this path stands in for a match, or for a folder that a pattern names."""
        if not self.may_hold(path):
            return False
        names = self._fold(path).split("/")
        return self.matches(path) or any(
            len(names) < len(segments)
            and "**" not in segments[: len(names)]
            and all(map(_fits, names, segments))
            for segments in self._include.patterns
        )

    def each(self) -> list[Patterns]:
        """One list per including pattern, each with all the exclusions."""
        exclusions = [text for text in self.written if text.startswith("!")]
        return [
            Patterns([text, *exclusions], self.folder, ignore_case=self._ignore_case)
            for text in self.written
            if not text.startswith("!")
        ]

    def prefixes(self) -> set[str]:
        """For each pattern, plain ASCII text with which all its matches begin, letter case aside."""
        # The last letter before one that is not ASCII may be half of it, as "İ" folds to "i" and a dot.
        ends = re.compile(r".?[^\x00-\x7f]|[^\w ./-]", re.ASCII)
        return {ends.split("/".join(segments))[0] for segments in self._include.patterns}


def resolve(folder: str, written: str) -> str:
    """The path from the repository root, which is "" itself. Raises ValueError for one that leaves it."""
    if "\\" in written:
        raise ValueError("holds a backslash; separate folders with /")
    if not written or re.search(r"[\x00-\x1f]", written):
        raise ValueError("is empty or holds a control character")
    path = posixpath.normpath(posixpath.join(folder, written))
    if (
        re.match(r"/|~/|:|[A-Za-z]:/", written)
        or path.split("/")[0] == ".."
        or ".git" in path.lower().split("/")
    ):
        raise ValueError("is not a path inside the repository; write it relative to the study file")
    return "" if path == "." else path
