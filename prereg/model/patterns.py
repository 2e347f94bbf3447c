"""Path patterns in git's glob syntax, matched one folder at a time so that a walk can prune."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

_Segments = tuple[str, ...]  # a pattern, split at its slashes
_MATCHED: _Segments = ()  # Nothing is left to match, so the path and all below it match.
_EVERYTHING_INSIDE: _Segments = ("*",)

_WILDCARD = re.compile(r"[*?\[]")
PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")
_NOT_RELATIVE = re.compile(r"/|~/|:|[A-Za-z]:/")  # A leading ":" is git's pathspec magic.
# The last letter before one that is not ASCII may be half of it, as "İ" folds to "i" and a dot.
_END_OF_PLAIN_TEXT = re.compile(r".?[^\x00-\x7f]|[^\w ./-]", re.ASCII)


class _Globs:
    """A set of patterns, which tracks what is left of each one after a path.

    After "data",       "data/*.csv" leaves ("*.csv",).
    After "data/a.csv", it leaves (), which is a match.
    After "docs",       it has dropped out.
    """

    def __init__(self, patterns: Iterable[_Segments]) -> None:
        self.patterns = frozenset(patterns)
        self._after_folder = {"": self.patterns}

    def left_after(self, path: str) -> frozenset[_Segments]:
        """Return every remainder of a pattern whose start fits this path."""
        folder, _, name = path.rpartition("/")
        if folder not in self._after_folder:
            self._after_folder[folder] = self.left_after(folder)
        before = self._after_folder[folder]
        if not before or _MATCHED in before:
            return before
        left = set()
        for segments in before:
            while segments[0] == "**":  # It either takes this name and stays, or takes nothing.
                left.add(segments)
                segments = segments[1:]
            if _fits(name, segments[0]):
                left.add(segments[1:])
        return frozenset(left)

    def match(self, path: str) -> bool:
        """Return True if a pattern matches this path, or a folder above it."""
        return _MATCHED in self.left_after(path)


def _fits(name: str, segment: str) -> bool:
    if name == segment:  # A name such as "data[1].csv" matches itself.
        return True
    # Git negates a class with "^" or "!", but fnmatch only with "!".
    return has_wildcard(segment) and fnmatchcase(name, segment.replace("[^", "[!"))


def _names_folder(segments: _Segments, names: Sequence[str]) -> bool:
    """Return True if the pattern goes through this folder without the help of "**"."""
    start = segments[: len(names)]
    if len(segments) <= len(names) or "**" in start:
        return False
    return all(_fits(name, segment) for name, segment in zip(names, start, strict=True))


class Patterns:
    """Patterns that are written relative to `folder`, and match paths from the repository root.

    One that begins with "!" excludes, wherever it stands in the list. The name of one of
    `columns` in braces matches like "*", and `values_in` tells what it matched.
    """

    def __init__(
        self,
        written: Sequence[str] = (),
        folder: str = "",
        *,
        ignore_case: bool = False,
        columns: Sequence[str] = (),
    ) -> None:
        self.written = tuple(written)
        self.folder = folder
        self._ignore_case = ignore_case
        self._declared = tuple(columns)
        self._matched: dict[str, bool] = {}
        self._inclusions = [text for text in written if not text.startswith("!")]
        self._exclusions = [text for text in written if text.startswith("!")]
        self._include = _Globs(self._split(text) for text in self._inclusions)
        self._exclude = _Globs(self._split(text[1:]) for text in self._exclusions)
        self._naming = [text for text in self._inclusions if self._columns_in(text)]
        self._values: dict[str, dict[str, str]] = {}

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns whose values the patterns take from a path."""
        names: list[str] = []
        for text in self._naming:
            names += self._columns_in(text)
        return tuple(dict.fromkeys(names))

    def values_in(self, path: str) -> dict[str, str]:
        """Return what each column matches in a path, by the first pattern with columns that fits.

        "logs/{model}/*.jsonl" finds {"model": "gpt2"} in "logs/gpt2/a.jsonl".
        """
        if not self._naming:
            return {}
        if path not in self._values:
            folded = self._fold(path)
            fitting = [text for text in self._naming if _Globs([self._split(text)]).match(folded)]
            self._values[path] = self._values_by(fitting[0], path) if fitting else {}
        return self._values[path]

    def _values_by(self, pattern: str, path: str) -> dict[str, str]:
        names = unicodedata.normalize("NFC", path).split("/")
        globs = self._split(pattern)
        values = {}
        for position, segment in enumerate(self._resolved(pattern).split("/")):
            if globs[position] == "**":
                rest = _Globs([globs[position + 1 :]])
                while not rest.match(self._fold("/".join(names))):
                    names.pop(0)
            else:
                values.update(self._values_in_name(segment, names.pop(0)))
        return values

    def _values_in_name(self, segment: str, name: str) -> dict[str, str]:
        """Return the values in one name of a path. Each takes as much as it can, from the left."""
        values = {}
        for column in self._columns_in(segment):
            before, _, segment = segment.partition(f"{{{column}}}")
            cuts = range(len(name) + 1)
            start = min((cut for cut in cuts if self._name_fits(name[:cut], before)), default=0)
            end = max((cut for cut in cuts if self._name_fits(name[cut:], segment)), default=0)
            values[column] = name[start:end]
            name = name[end:]
        return values

    def _name_fits(self, name: str, segment: str) -> bool:
        return _fits(self._fold(name), self._fold(self._with_wildcards(segment)))

    def _columns_in(self, text: str) -> list[str]:
        return [name for name in PLACEHOLDER.findall(text) if name in self._declared]

    def _with_wildcards(self, text: str) -> str:
        # "?*" takes at least one character, and two of them never make "**".
        for column in self._columns_in(text):
            text = text.replace(f"{{{column}}}", "?*")
        return text

    def __bool__(self) -> bool:
        """Return True if any pattern includes something."""
        return bool(self._inclusions)

    def matches(self, path: str) -> bool:
        """Return True if a pattern includes this path and none excludes it."""
        if not self._inclusions:
            return False
        if path not in self._matched:
            folded = self._fold(path)
            self._matched[path] = self._include.match(folded) and not self._exclude.match(folded)
        return self._matched[path]

    def excludes(self, path: str) -> bool:
        """Return True if a "!" pattern excludes this path."""
        return self._exclude.match(self._fold(path))

    def may_hold(self, folder: str) -> bool:
        """Return True if anything inside this folder could match."""
        folded = self._fold(folder)
        excluded = self._exclude.left_after(folded)
        if _MATCHED in excluded or _EVERYTHING_INSIDE in excluded:
            return False
        return bool(self._include.left_after(folded))

    def passes_through(self, path: str) -> bool:
        """Return True if a link here stands in for a match, or for a folder that a pattern names.

        With "data/*.csv", that holds for a link at "data" or at "data/a.csv".
        With "**/*.csv", it does not hold for one at "data", or it would hold for every link.
        """
        if not self.may_hold(path):
            return False
        if self.matches(path):
            return True
        names = self._fold(path).split("/")
        return any(_names_folder(segments, names) for segments in self._include.patterns)

    def each(self) -> list[Patterns]:
        """Return one list for each including pattern, with all the exclusions in each."""
        return [
            Patterns(
                [text, *self._exclusions],
                self.folder,
                ignore_case=self._ignore_case,
                columns=self._declared,
            )
            for text in self._inclusions
        ]

    def prefixes(self) -> set[str]:
        """Return for each pattern the ASCII text with which its matches begin, in some case."""
        prefixes = set()
        for segments in self._include.patterns:
            prefix, *_ = _END_OF_PLAIN_TEXT.split("/".join(segments))
            prefixes.add(prefix)
        return prefixes

    def _fold(self, path: str) -> str:
        # On macOS git stores names as NFC, while the disk can return them as NFD.
        path = unicodedata.normalize("NFC", path)
        return path.lower() if self._ignore_case else path

    def _resolved(self, pattern: str) -> str:
        literal_folder = _WILDCARD.sub(r"[\g<0>]", self.folder)
        return resolve(literal_folder, pattern)

    def _split(self, pattern: str) -> _Segments:
        path = self._resolved(self._with_wildcards(pattern))
        segments = self._fold(path).split("/") if path else []
        if not segments or pattern.endswith("/"):
            segments.append("*")
        if segments[-1] == "**":  # A match takes all that is below it anyway.
            segments[-1] = "*"
        return tuple(segments)


def has_wildcard(text: str) -> bool:
    """Return True if the text holds a character that is special in a pattern."""
    return _WILDCARD.search(text) is not None


def resolve(folder: str, written: str) -> str:
    """Return a path that was written relative to `folder` as a path from the repository root.

    The root itself is "". Raise ValueError for a path that leaves the repository's files.
    """
    if "\\" in written:
        raise ValueError("holds a backslash; separate folders with /")
    if not written or re.search(r"[\x00-\x1f]", written):
        raise ValueError("is empty or holds a control character")
    path = posixpath.normpath(posixpath.join(folder, written))
    names = path.lower().split("/")
    if _NOT_RELATIVE.match(written) or names[0] == ".." or ".git" in names:
        raise ValueError("is not a path inside the repository; write it relative to the study file")
    return "" if path == "." else path
