"""Finds, for a removed row, the row added in the same step that may be it under another key."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from prereg.evidence.table_reader import TableReader
from prereg.model.rows import Correction
from prereg.tables.rows import value_of

_Cells = Mapping[str, str]
_MOST_COMPARISONS = 200_000


def with_stand_ins(
    reader: TableReader, corrections: Sequence[Correction], added: Sequence[_Cells]
) -> list[Correction]:
    """Return the corrections, giving each removed row the added row that is most like it."""
    found = list(corrections)
    removed = [number for number, each in enumerate(found) if each.after is None]
    free = [row for row in added if all(value_of(row.get(name, "")) for name in reader.key)]
    reach = max(1, _MOST_COMPARISONS // max(1, len(removed)))
    for number in removed:
        before = found[number].before
        needed = before.keys() & {*reader.key, *reader.plan_columns}
        alike = [row for row in free[:reach] if needed <= row.keys()]
        if not alike or not before.keys() >= set(reader.key):
            continue
        likeness = [_likeness(before, row, reader.key) for row in alike]
        stand_in = alike[likeness.index(max(likeness))]
        free.remove(stand_in)
        found[number] = found[number]._replace(stand_in=stand_in)
    return found


def _likeness(before: _Cells, after: _Cells, key: Sequence[str]) -> tuple[bool, int]:
    """Return whether the key only grew, as "P04" to "P04b", and how many cells are the same."""
    has_grown = all(before[name] in after[name] for name in key)
    return has_grown, sum(cell == after.get(name) for name, cell in before.items())
