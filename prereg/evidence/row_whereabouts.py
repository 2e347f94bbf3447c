"""Finds out whether a row that left one table is still among the data, in any file or form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from prereg.evidence.table_reader import TableReader
from prereg.model.rows import RowLoss
from prereg.tables.rows import Row, Rows, stacked, value_of


def values_of(cells: Mapping[str, str], columns: Iterable[str]) -> Row:
    """Return the values that a row, as it is written, has in these columns."""
    return tuple(value_of(cells.get(column, "")) for column in columns)


def later_versions(
    reader: TableReader, earlier: Rows, tables: Sequence[Rows]
) -> dict[Row, dict[str, str]]:
    """Return, by key, the rows of `earlier` as the tables of its kind now have them.

    A key that repeats on either side identifies no row, and is left out.
    """
    if not reader.key_among(list(earlier.columns)):
        return {}
    # Scores and demographics rightly share their keys. Only a plan says which columns matter.
    needed = _identifying(reader, earlier) if reader.plan_columns else set(earlier.columns)
    alike = [table for table in tables if needed <= set(table.columns)]
    counts_before = Counter(earlier.over(reader.key))
    counts_after = Counter(stacked(alike, reader.key))
    versions = {}
    for table in alike:
        for position, key in enumerate(table.over(reader.key)):
            if all(key) and counts_before[key] == counts_after[key] == 1:
                versions[key] = table.written(position)
    return versions


def gone_for_good(
    reader: TableReader, loss: RowLoss, path: str, earlier: Rows, remaining: Mapping[str, Rows]
) -> RowLoss:
    """Return the loss, with those of its removed rows that are surely not among the remaining.

    Without a key, any row that is new or in another file could be the removed one, spelt otherwise.
    """
    removed = [correction.before for correction in loss.corrections if correction.after is None]
    if not removed:
        return loss
    needed = _identifying(reader, earlier)
    alike = {name: table for name, table in remaining.items() if needed <= set(table.columns)}

    if reader.key_among(list(earlier.columns)):
        keys = {values_of(row, reader.key) for row in removed}
        keys.difference_update(stacked(alike.values(), reader.key))
        keys_gone = frozenset(filter(all, keys))
        return loss._replace(rows_gone=len(keys_gone), keys_gone=keys_gone)

    if loss.has_new_rows or list(alike) != [path]:
        return loss
    rows = {values_of(row, earlier.columns) for row in removed}
    rows.difference_update(alike[path].over(earlier.columns))
    return loss._replace(rows_gone=len(rows))


def _identifying(reader: TableReader, table: Rows) -> set[str]:
    """Return the columns of a table that another must have to hold the same rows for the plan."""
    return set(table.columns).intersection([*reader.key, *reader.plan_columns])
