"""Keeps the old rows of a table as they were stored, when a later export of it is masked.

Most rows come out the same by themselves. But a row without a key may have had a blank filled, and
a column may turn out to follow the arm only now. `verify` would count either as a changed cell.
"""

from __future__ import annotations

from collections.abc import Sequence

from prereg.blinding.ciphers import is_hidden_cell
from prereg.blinding.concealment import Masked
from prereg.blinding.hidden_cells import columns_with_hidden_cells
from prereg.blinding.labels import blinded_in
from prereg.model.blinding import Blinding
from prereg.tables import Table
from prereg.tables.literals import of_text
from prereg.tables.matching import match_rows
from prereg.tables.rows import Row, Rows
from prereg.tables.table import fold


def with_earlier_cells(
    masked: Table, true: Table, earlier: Masked, blinding: Blinding, key: Sequence[str]
) -> Table:
    """Return the masked table with each cell as it was stored before, if its value is the same.

    `true` has the rows of `masked` as they were before masking.
    """
    old = Rows(earlier.true)
    new = Rows(true)
    if earlier.true is true:  # The input had codes itself.
        partners = dict(enumerate(range(len(true))))
    else:
        partners = _partners(old, new, list(map(fold, key)))
    columns = [blinded.column for blinded in blinded_in(masked, blinding)]
    columns += columns_with_hidden_cells(masked) + columns_with_hidden_cells(earlier.stored)

    for column in {fold(name) for name in columns}.intersection(old.columns, new.columns):
        was_stored = earlier.stored.text(column)
        is_stored = masked.text(column)
        old_values = old.values(column)
        new_values = new.values(column)
        was_hidden = list(map(str.__ne__, was_stored, earlier.true.text(column)))
        literals = masked.literals(column)
        true_literals = true.literals(column)
        for row, old_row in partners.items():
            if old_values[old_row] != new_values[row] or was_stored[old_row] == is_stored[row]:
                continue
            if column in earlier.unsettled and is_hidden_cell(is_stored[row]):
                continue  # Cells that were hidden batch by batch could differ in length.
            if was_hidden[old_row]:
                literals[row] = of_text(was_stored[old_row])
            elif column not in earlier.unsettled:
                literals[row] = true_literals[row]
        masked = masked.with_literals(column, literals)
    return masked


def _partners(old: Rows, new: Rows, key: Sequence[str]) -> dict[int, int]:
    """Return the old row of each new row that has one: an equal row, or else one with its key.

    Without a key, the columns that no old row left blank stand in for it.
    """
    shared = [column for column in old.columns if column in new.columns]
    if not key or not set(key).issubset(shared):
        key = [column for column in shared if all(old.values(column))]
    partners: dict[int, int] = {}
    for columns in (shared, key):
        taken = set(partners.values())
        waiting: dict[Row, list[int]] = {}
        for old_row, values in enumerate(old.over(columns)):
            if old_row not in taken:
                waiting.setdefault(values, []).append(old_row)
        for row, values in enumerate(new.over(columns)):
            if row not in partners and waiting.get(values):
                partners[row] = waiting[values].pop()
    return partners


def rows_lost(earlier: Table, later: Table) -> int:
    """Return how many rows of a table do not live on in a later one, in the columns of both."""
    old = Rows(earlier)
    new = Rows(later)
    shared = [column for column in old.columns if column in new.columns]
    if not shared:
        return len(earlier)
    return len(match_rows(old.over(shared), new.over(shared), key=()).lost)
