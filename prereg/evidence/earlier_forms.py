"""Finds the earlier versions of a growing file inside a later one, without reading them.

An earlier version's size tells which bytes it would have had. They count only once they are seen
to have its name. A name begins with the size, so each version must be hashed from its first byte.
That is most of the work on a long study, and all cores share it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Self

from prereg.git.lfs import lfs_content
from prereg.git.names import blob_name

if TYPE_CHECKING:
    from concurrent.futures import Executor

_LINE_ENDS = b"\r\n"
_END_OF_LIST = re.compile(rb"\s*\]\s*\Z")
_WORTH_A_THREAD = 2**17  # bytes
_VERSIONS_AT_ONCE = 64

_Pair = tuple[str, str]  # an old version and a new one


class Form(NamedTuple):
    """The content of a version, in two parts, so that it need not be copied."""

    start: memoryview
    closing: bytes = b""  # the end of a JSON list, if `start` stops after one of its items

    def content(self) -> bytes:
        """Return the version's bytes."""
        return bytes(self.start) + self.closing


class EarlierForms:
    """Finds the old version of each pair in the new one. Ask for the newest pair first."""

    def __init__(self, hash_name: str, pairs: Iterable[_Pair], sizes: Mapping[str, int]) -> None:
        self._hash_name = hash_name
        self._sizes = sizes
        self._version_before = {new: old for old, new in pairs}
        self._found_ahead: dict[_Pair, Form] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def find(self, old: str, new: str, later: Form) -> Form | None:
        """Return the old version, if `later` is that with whole lines added, and else None.

        A JSON list counts too, if items were added before its closing bracket.
        """
        if (old, new) in self._found_ahead:
            return self._found_ahead.pop((old, new))
        earlier = _cut_to(self._sizes[old], later)
        if earlier is None or self._name_of(earlier) != old:
            return None
        if len(earlier.start) >= _WORTH_A_THREAD:
            self._look_ahead(old, earlier)
        return earlier

    def _look_ahead(self, version: str, form: Form) -> None:
        """Find the versions before this one, side by side, up to the first that is not in it."""
        guesses = list(islice(self._guesses(version, form), _VERSIONS_AT_ONCE))
        names = self._threads.map(self._name_of, [guess for _, guess in guesses])
        for ((old, new), guess), name in zip(guesses, names, strict=True):
            if name != old:
                return
            self._found_ahead[old, new] = guess

    def _guesses(self, new: str, later: Form) -> Iterator[tuple[_Pair, Form]]:
        """Yield each pair on the way back from a version, with what its old version may hold."""
        while (old := self._version_before.get(new, "")) in self._sizes:
            guess = _cut_to(self._sizes[old], later)
            if guess is None:
                return
            yield (old, new), guess
            new = old
            later = guess

    def _name_of(self, form: Form) -> str:
        return blob_name(self._hash_name, form.start, form.closing)

    @cached_property
    def _threads(self) -> Executor:
        from concurrent.futures import ThreadPoolExecutor  # It loads all of `logging`.

        return self._cleanup.enter_context(ThreadPoolExecutor(os.cpu_count()))


def ends_a_line(data: bytes | memoryview, position: int) -> bool:
    """Return True if a line ends here. Else "appending" could turn a last value of 1 into 15."""
    if position in (0, len(data)):
        return True
    return data[position - 1] in _LINE_ENDS or data[position] in _LINE_ENDS


def _cut_to(size: int, later: Form) -> Form | None:
    """Return what a version held at this size if it only grew since, or None if it cannot have."""
    content = later.start
    if lfs_content(bytes(content[: min(size, 256)])):  # text added to an LFS pointer loses its file
        return None
    closing = later.closing or _closing_of_list(content)
    cut = size - len(closing)
    if closing and cut > 0 and bytes(content[cut : cut + 1]) == b",":
        return Form(content[:cut], closing)
    if size <= len(content) and not later.closing and ends_a_line(content, size):
        return Form(content[:size])
    return None


def _closing_of_list(content: memoryview) -> bytes:
    """Return the last bracket of a JSON list with the space around it, and b"" for other text."""
    closing = _END_OF_LIST.search(bytes(content[-64:]))
    return closing[0] if closing and bytes(content[:1]) == b"[" else b""
