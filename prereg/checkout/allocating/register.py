"""Every assignment that this checkout knows of, whether or not its branch has it yet.

Besides the branch, it knows the places that other clones reserved, and those that it gave out
itself. So a `git reset`, or a switch of branches, does not free a place.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from prereg.checkout.allocating.sharing import SharedPlaces, places_branch
from prereg.checkout.code_breaks import pending_code_breaks
from prereg.checkout.quick_gate import Pass, commit_passed
from prereg.checkout.workspace import Workspace
from prereg.collection.assignment_files import is_draw, read_batch, unit_tag
from prereg.git.objects import Objects
from prereg.model.allocation import ASSIGNMENTS, Place, plain_form
from prereg.model.errors import Refused
from prereg.model.evidence import Event
from prereg.model.findings import FETCH_OBJECTS
from prereg.model.ledger import is_stray, ledger_path


class Entry(NamedTuple):
    """One assignment, with the number of its sequence."""

    sequence: int
    place: Place


class Register:
    """The files of assignments, by their names in the ledger. Use it while holding the lock."""

    def __init__(self, workspace: Workspace, freeze: Event, passed: Pass | None) -> None:
        """Without a pass, as for a sealed study, nothing is committed."""
        self._workspace = workspace
        self._passed = passed
        self._commitment = freeze.record.commitment
        self._folder = ledger_path(workspace.id)
        self._branch = places_branch(freeze)
        self._memory = workspace.repo.common_dir / "prereg" / f"{freeze.fingerprint}.places"
        self._shared = SharedPlaces(workspace, freeze)
        self._shared.fetch()
        self._objects: dict[str, str] = {}  # the git object of each file
        self._committed = set(self._learn_from("HEAD"))
        self._remembered = self._read_memory()
        self._read_refs()

    @property
    def names(self) -> set[str]:
        """Return the name of every file."""
        return {*self._objects, *self._remembered}

    def find(self, unit: str) -> Entry | None:
        """Return the unit's assignment, or else that of a unit which is only spelt otherwise."""
        tag = unit_tag(unit)
        names = [name for name in self.names if tag in name or is_draw(name)]
        wanted = plain_form(unit)
        similar = [each for each in self._entries(names) if plain_form(each.place.unit) == wanted]
        exact = [each for each in similar if each.place.unit == unit]
        return next(iter(exact or similar), None)

    def all(self) -> list[Entry]:
        """Return one assignment for each unit, in the order in which they were made."""
        by_unit: dict[str, Entry] = {}
        for entry in self._entries(self.names):
            by_unit.setdefault(entry.place.unit, entry)
        return list(by_unit.values())

    def add(self, name: str, data: bytes, summary: str) -> bool:
        """Record an assignment. Return False if another clone has just made one."""
        if self._shared.is_in_use:
            unshared = self._contents(self.names - self._reserved) | {name: data}
            if not self._shared.reserve(self._by_path(unshared)):
                self._read_refs()
                return False
        self.commit(summary, {name: data})
        with self._memory.open("a") as memory:
            memory.write(f"\n{name} {data.hex()}.")
        self._remembered[name] = data.hex()
        return True

    def commit(self, summary: str, files: Mapping[str, bytes] = {}) -> str:
        """Commit these ledger files with the assignments that the branch lacks."""
        files = {**self._contents(self.names - self._committed), **files}
        if not files or not self._passed:
            return ""
        by_path = self._by_path(files) | pending_code_breaks(self._workspace, self._commitment)
        self._passed = commit_passed(self._workspace, self._passed, "allocate", summary, by_path)
        self._committed.update(files)
        return self._passed.head

    def catch_up(self) -> None:
        """Commit the assignments that the branch lacks."""
        self.commit("add the places that this branch lacked")

    def _by_path(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        return {self._folder + name: data for name, data in files.items()}

    def _read_refs(self) -> None:
        tips = set()
        for ref, commit in self._workspace.repo.refs().items():
            if ref.endswith(f"/{self._branch}"):
                tips.add(commit)
        self._reserved = set(self._learn_from(self._shared.tip) if self._shared.tip else ())
        for tip in tips - {self._shared.tip}:
            self._learn_from(tip)

    def _learn_from(self, commit: str) -> Iterable[str]:
        """Note the files that a commit has, and return their names."""
        files = self._workspace.repo.files_under(commit, self._folder + ASSIGNMENTS)
        objects = {}
        for path, oid in files.items():
            if not is_stray(self._workspace.id, path):
                objects[path.removeprefix(self._folder)] = oid
        self._objects.update(objects)
        return objects.keys()

    def _read_memory(self) -> dict[str, str]:
        """Return each file that was given out here, in hexadecimal. A line may be cut short."""
        remembered = {}
        for line in self._memory.read_text().split("\n") if self._memory.exists() else ():
            name, _, content = line.partition(" ")
            if content.endswith("."):
                remembered[name] = content[:-1]
        return remembered

    def _contents(self, names: Iterable[str]) -> dict[str, bytes]:
        contents = {}
        stored = {}
        for name in names:
            if name in self._remembered:
                contents[name] = bytes.fromhex(self._remembered[name])
            else:
                stored[name] = self._objects[name]
        if not stored:
            return contents
        with Objects(self._workspace.repo) as objects:
            blobs = objects.blobs(stored.values())
        for name, oid in stored.items():
            if oid not in blobs:
                raise Refused(f"{self._folder}{name} was never fetched", FETCH_OBJECTS)
            contents[name] = blobs[oid]
        return contents

    def _entries(self, names: Iterable[str]) -> Iterator[Entry]:
        batches = []
        for _, data in sorted(self._contents(names).items()):
            try:
                batches.append(read_batch(data).batch)
            except ValueError:
                continue  # `verify` reports it.
        for batch in sorted(batches, key=lambda batch: batch.time):
            for place in batch.assigned:
                yield Entry(batch.sequence, place)
