"""Reads the ledger's files other than records: pointers, receipts and the draw of codes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

from prereg.evidence.ledgers import not_fetched, unusable
from prereg.git.objects import Objects
from prereg.ledger import records
from prereg.model.evidence import EXTERNAL
from prereg.model.findings import Finding
from prereg.model.history import Files
from prereg.model.ledger import Draw, Pointer, Receipt, ledger_path
from prereg.studyfile.fields import MAX_TOML_BYTES

Value = TypeVar("Value")


class Parsed(Generic[Value]):
    """Ledger files of one kind: those that could be read, by name, and a defect for each other.

    `known` has the values of objects that were read before, and gains those that are read now.
    """

    def __init__(
        self,
        objects: Objects,
        oids: Mapping[str, str],
        read: Callable[[bytes], Value],
        known: dict[str, Value] | None = None,
    ) -> None:
        self.values: dict[str, Value] = {}
        self.defects: list[Finding] = []
        known = {} if known is None else known
        blobs = objects.blobs([oid for oid in oids.values() if oid not in known], MAX_TOML_BYTES)
        for name, oid in oids.items():
            if oid not in known and oid not in blobs:
                self.defects.append(not_fetched(name, name))
                continue
            try:
                if oid not in known:
                    known[oid] = read(blobs[oid])
                self.values[name] = known[oid]
            except ValueError as error:
                self.defects.append(unusable(name, error))


def read_pointers(objects: Objects, oids: Iterable[str]) -> Parsed[Pointer]:
    """Read those of the objects that are pointers."""
    stored_as = {oid: oid.removeprefix(EXTERNAL) for oid in oids if oid.startswith(EXTERNAL)}
    return Parsed(objects, stored_as, records.read_pointer)


def read_receipts(objects: Objects, study: str, files: Files) -> Parsed[Receipt]:
    """Read the receipts among these files, by path."""
    folder = ledger_path(study, "runs/")
    oids = {path: entry.oid for path, entry in files.items() if path.startswith(folder)}
    return Parsed(objects, oids, records.read_receipt)


def read_last_draw(
    objects: Objects, study: str, names: Iterable[str], files: Files
) -> Parsed[Draw]:
    """Read the draw with the highest number among these names of ledger files, if there is one."""
    draws = [name for name in names if name.startswith("blinding-") and "/" not in name]
    last = max(draws, key=lambda name: (len(name), name), default="")
    path = ledger_path(study, last)
    oids = {path: files[path].oid} if path in files else {}
    return Parsed(objects, oids, records.read_draw)
