"""Tells rows that were copied from rows that are equal by chance, where no key identifies them.

    b1.csv  (1, 5) (2, 7) ...      all.csv  (1, 5) (2, 7) ... (31, 4) ...      a copy
    b1.csv  (0) (1) (1) ...        b2.csv   (1) (0) (1) ...                    two batches

Agreement shows a copy only among many rows that hardly ever repeat each other.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping

from prereg.tables.rows import Row, Rows, columns_of, stacked

_FEWEST_DISTINCT = 10
_LEAST_DISTINCT_SHARE = 0.9
_FEWEST_COPIED = 3
_LEAST_COPIED_SHARE = 0.8


def without_copies(tables: Mapping[str, Rows]) -> dict[str, Rows]:
    """Return the tables, but for those that are a part of the largest one.

    Batches must fit into it side by side. Cumulative downloads fit into each other.
    """
    paths = [path for path in tables if len(tables[path]) >= _FEWEST_COPIED]
    paths.sort(key=lambda path: len(tables[path]), reverse=True)
    originals = dict(tables)
    if len(paths) < 2:
        return originals
    columns = columns_of(tables.values())
    room = Counter(tables[paths[0]].over(columns))
    if not _hardly_repeat(room):
        return originals

    last_copy: Counter[Row] = Counter()
    for path in paths[1:]:
        rows = Counter(tables[path].over(columns))
        is_smaller = len(tables[path]) < len(tables[paths[0]])
        is_nested = _fits(rows, last_copy) and rows.total() < last_copy.total()
        if is_smaller and (is_nested or _fits(rows, room)):
            room.subtract(rows)
            last_copy = rows
            del originals[path]
    return originals


def share_copies(first: Collection[Rows], second: Mapping[str, Rows]) -> bool:
    """Return True if most rows of one side were copied from or to the other.

    Two tables with just the same rows may be two runs, or two people who gave the same answers.
    """
    columns = columns_of(first)
    alike = {path: rows for path, rows in second.items() if set(columns) <= set(rows.columns)}
    contents = {tuple(sorted(rows.over(columns))) for rows in first}
    if any(tuple(sorted(rows.over(columns))) in contents for rows in alike.values()):
        return False
    ours = Counter(stacked(first, columns))
    theirs = Counter(stacked(without_copies(alike).values(), columns))
    smaller = min(ours.total(), theirs.total())
    enough = max(_FEWEST_COPIED, _LEAST_COPIED_SHARE * smaller)
    return _hardly_repeat(theirs) and (ours & theirs).total() >= enough


def is_source_of(table: Rows, data: Collection[Rows]) -> bool:
    """Return True if a table has most of the data's rows, with all their columns."""
    columns = columns_of(data)
    if not set(columns) <= set(table.columns):
        return False
    rows = Counter(stacked(data, columns))
    shared = rows & Counter(table.over(columns))
    return _hardly_repeat(rows) and shared.total() >= _LEAST_COPIED_SHARE * rows.total()


def count_identical(tables: Mapping[str, Rows]) -> int:
    """Return how many rows of tables with the same columns look like repeats of an earlier one."""
    rows = Counter(stacked(tables.values(), columns_of(tables.values())))
    filled = Counter({row: count for row, count in rows.items() if any(row)})
    if filled.total() == len(filled) or _have_an_id(filled):
        return filled.total() - len(filled)
    return rows.total() - sum(map(len, without_copies(tables).values()))


def _fits(rows: Counter[Row], room: Counter[Row]) -> bool:
    """Return `rows <= room`, without going through all of a large room for each small table."""
    return all(count <= room[row] for row, count in rows.items())


def _hardly_repeat(rows: Counter[Row]) -> bool:
    return len(rows) >= max(_FEWEST_DISTINCT, _LEAST_DISTINCT_SHARE * rows.total())


def _have_an_id(distinct: Collection[Row]) -> bool:
    """Return True if one column tells the rows apart, and another is more than a yes or no."""
    if len(distinct) < _FEWEST_DISTINCT:
        return False
    levels = sorted(len(set(column)) for column in zip(*distinct, strict=True))
    return len(levels) > 1 and levels[-1] == len(distinct) and levels[-2] > 2
