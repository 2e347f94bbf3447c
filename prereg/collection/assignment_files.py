"""The ledger's files of assignments, and their names.

A name says which unit took which place, so that `allocate` need not read thousands of files. It
ends in the file's own digest, so that the files of two clones always merge.

    assignments/1-7QF2MZ4A/0/012-9f86d081884c7d65-3a7bd3e2.toml    place 12 of one stratum
    assignments/1-drawn-60303ae2.toml                              all that was drawn from a pool
"""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from prereg.ledger import records
from prereg.ledger.manifests import sha256
from prereg.model.allocation import ASSIGNMENTS, Batch, plain_form, stratum_words

_PLACES_IN_A_FOLDER = 100
_TAG_LENGTH = 8
_KIT_TAG_LENGTH = 5
_SINGLE = re.compile(r"\d+/(\d+)-")


class NamedBatch(NamedTuple):
    """A batch, with the names that its file may have."""

    batch: Batch
    names: tuple[str, ...]


def single_name(batch: Batch, data: bytes) -> str:
    """Return the name of the file that assigns one unit."""
    place = batch.assigned[0]
    folder = f"{_stratum_folder(batch.sequence, place.stratum)}{place.place // _PLACES_IN_A_FOLDER}"
    return f"{folder}/{place.place:03}-{unit_tag(place.unit)}-{sha256(data)[:8]}.toml"


def draw_name(batch: Batch, data: bytes) -> str:
    """Return the name of the file that holds a draw from the pool."""
    return f"{draw_prefix(batch.sequence)}{sha256(data)[:8]}.toml"


def draw_prefix(sequence: int) -> str:
    """Return how the name of a sequence's draw begins."""
    return f"{ASSIGNMENTS}{sequence}-drawn-"


def is_draw(name: str) -> bool:
    """Return True for a name that `draw_name` gave."""
    return "-drawn-" in name


def read_batch(data: bytes) -> NamedBatch:
    """Return the batch in a file, or raise ValueError."""
    batch = records.read_as(data, Batch)
    names = [draw_name(batch, data)]
    if len(batch.assigned) == 1:
        names.append(single_name(batch, data))
    return NamedBatch(batch, tuple(names))


def unit_tag(unit: str) -> str:
    """Return the part of a file's name that stands for a unit, however that is spelt."""
    return sha256(plain_form(unit).encode())[:16]


def next_place(names: Iterable[str], sequence: int, stratum: Mapping[str, str]) -> int:
    """Return the place of a stratum that follows the highest among these files."""
    folder = _stratum_folder(sequence, stratum)
    highest = 0
    for name in names:
        if name.startswith(folder) and (match := _SINGLE.match(name, len(folder))):
            highest = max(highest, int(match[1]))
    return highest + 1


def kit_number(sequence: int, stratum: Mapping[str, str], place: int) -> str:
    """Return the label of a place's kit, which says nothing about its condition."""
    return f"K{_stratum_tag(sequence, stratum)[:_KIT_TAG_LENGTH]}-{place:03}"


def _stratum_folder(sequence: int, stratum: Mapping[str, str]) -> str:
    return f"{ASSIGNMENTS}{sequence}-{_stratum_tag(sequence, stratum)}/"


def _stratum_tag(sequence: int, stratum: Mapping[str, str]) -> str:
    text = "\n".join([str(sequence), *stratum_words(sorted(stratum), stratum)])
    return base64.b32encode(hashlib.sha256(text.encode()).digest()).decode()[:_TAG_LENGTH]
