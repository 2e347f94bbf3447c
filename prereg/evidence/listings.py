"""Lists all the content of the history before an event, or recalls that list."""

from __future__ import annotations

from collections.abc import Collection

from prereg.evidence.memory import Memory
from prereg.git.objects import Objects

_Listings = dict[str, list[tuple[str, str]]]  # by the commits at which each begins and ends


class Listing:
    """The files that the history of `tips` brings in, apart from that of `without`."""

    def __init__(
        self, objects: Objects, memory: Memory, tips: Collection[str], without: Collection[str]
    ) -> None:
        self._known = _listings_in(memory)
        self._name = " ^".join([" ".join(sorted(tips)), *sorted(without)])
        self._search = None if self._name in self._known else objects.search_blobs(tips, without)

    def files(self) -> list[tuple[str, str]] | None:
        """Return the object and path of each file, or None if a commit or tree is missing."""
        files = self._search.files() if self._search else None
        if files is not None:
            self._known[self._name] = files
        return self._known.get(self._name)


def listed_objects(memory: Memory) -> set[str]:
    """Return every object of every listing that the memory has."""
    return {oid for files in _listings_in(memory).values() for oid, _ in files}


def _listings_in(memory: Memory) -> _Listings:
    return memory.recall("listings", _Listings, {})
