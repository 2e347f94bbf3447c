"""Reads the checksums that a project of the R package worcs records when it saves data."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from prereg.audits import names
from prereg.audits.history import NewFile
from prereg.evidence.texts import read_versions
from prereg.git.objects import Objects

_CHECKSUM = re.compile(r"^ +'?([^:\n']+)'?: '?[0-9a-f]{32}'?\s*$", re.MULTILINE)


def is_record(path: str) -> bool:
    """Return True for the file in which worcs keeps its checksums."""
    return posixpath.basename(path) == ".worcs"


def recorded_data(objects: Objects, records: Sequence[NewFile]) -> dict[NewFile, list[str]]:
    """Return the data files that each version of a record lists, for those that list any.

    A checksum shows that the data existed, even if they are closed and were never committed.
    """
    texts = read_versions(objects, [record.entry.oid for record in records])
    recorded: dict[NewFile, list[str]] = {}
    for record in records:
        for name in _CHECKSUM.findall(texts[record.entry.oid].text or ""):
            if names.is_table(name) and names.sign_of(f"raw/{name}") in ("raw", "output"):
                path = posixpath.join(posixpath.dirname(record.path), name)
                recorded.setdefault(record, []).append(posixpath.normpath(path))
    return recorded
