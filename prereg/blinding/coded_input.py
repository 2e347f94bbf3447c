"""Lets `mask` take input that has codes already, or cells that only look as if it hid them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from prereg.blinding.ciphers import HiddenCells, is_hidden_cell, is_row_code
from prereg.blinding.concealment import Concealment, Masked
from prereg.blinding.hidden_cells import Hiding, columns_with_hidden_cells
from prereg.blinding.labels import blinded_in
from prereg.blinding.leaks import Search
from prereg.blinding.mapping import Key
from prereg.model.blinding import Blinding
from prereg.tables import Table
from prereg.tables.table import fold


def has_codes(table: Table, blinding: Blinding, codes: Mapping[str, Sequence[str]]) -> bool:
    """Return True if each blinded column of the table holds row codes, or these shared ones."""
    present = blinded_in(table, blinding)
    for blinded in present:
        values = table.levels(blinded.column).values
        if set(values).isdisjoint(codes[blinded.column]) and not any(map(is_row_code, values)):
            return False
    return bool(present)


def as_earlier(given: Table, true: Table, outcome: Masked | None, blinding: Blinding) -> Masked:
    """Return coded input as its own earlier version, so that its codes and hidden cells stay.

    A column that the outcome it grew from has stays as it is, unless it names a condition.
    """
    search = Search(blinding)
    unsettled = set()
    for column in given.columns:
        is_new = not outcome or not outcome.stored.has(column)
        if is_new or search.named_rows(given, column).any():
            unsettled.add(fold(column))
    return Masked(given, true, unsettled)


def with_lookalikes(concealment: Concealment, table: Table, key: Key) -> Concealment:
    """Also hide each cell that only looks hidden. The unblinding would call it damaged."""
    cipher = HiddenCells(key.secret)
    hidden = dict(concealment.hidden)
    for column in columns_with_hidden_cells(table):
        hiding = hidden.get(column, Hiding(np.array([], dtype=np.intp), is_id=True))
        if hiding.rows is None:
            continue
        cells = [cell.strip() for cell in table.text(column)]
        rows = np.flatnonzero([bool(is_hidden_cell(cell)) for cell in cells])
        is_foreign = [literal is None for literal in cipher.read([cells[row] for row in rows])]
        if any(is_foreign):
            hidden[column] = hiding._replace(rows=np.union1d(hiding.rows, rows[is_foreign]))
    return concealment._replace(hidden=hidden)
