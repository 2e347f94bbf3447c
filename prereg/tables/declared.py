"""Chooses between a value's label and its number, by what a plan declares of the column."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from prereg.tables.column import Cells
from prereg.tables.table import Column, Table, fold

# Inspect scores an answer as C for correct, I for incorrect, or N for none.
TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0", "c"), 1),
    **dict.fromkeys(("false", "no", "n", "0", "0.0", "i"), 0),
}


class Declared(NamedTuple):
    """A column's type in the plan, and its codes for no value."""

    type: str
    missing: tuple[str, ...]


def as_declared(table: Table, columns: Mapping[str, Declared]) -> Table:
    """Return the table in which each cell with a value label shows what the plan reads there."""
    if not any(part.codes for part in table.parts):
        return table
    by_name = {fold(name): declared for name, declared in columns.items()}
    parts = []
    for part in table.parts:
        declared = by_name.get(fold(part.name))
        if part.codes and declared and (declared.type != "text" or declared.missing):
            cells = _cells(part.cells.text(), part.codes.text(), declared)
            part = Column(part.name, Cells(cells))
        parts.append(part)
    return table.with_parts(parts)


def _cells(labels: list[str], codes: list[str], declared: Declared) -> list[str]:
    pairs = list(zip(labels, codes, strict=True))
    shown = {}
    filled = []
    for label, code in set(pairs):
        if code in declared.missing:
            shown[label, code] = code
        elif label.strip() in declared.missing:
            shown[label, code] = label
        else:
            filled.append((label, code))

    by_number = declared.type != "text"
    if declared.type == "boolean":
        by_number = not any(_contradicts(label, code) for label, code in filled)
    for label, code in filled:
        shown[label, code] = code if by_number else label
    return [shown[pair] for pair in pairs]


def _contradicts(label: str, code: str) -> bool:
    """Return True if a label says yes or no and its number does not, as with 2 for "No"."""
    truth = TRUTHS.get(label.strip().lower())
    return truth is not None and truth != TRUTHS.get(code.lower())
