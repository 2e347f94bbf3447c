"""Tells, by its cells, whether a branch's table was merged, and what it lost on the way.

Only what the branch added counts. If the study has most of that, it was merged. The version that
was merged is the one which has the most in common with the study, and the least besides.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from prereg.evidence.row_losses import losses_between
from prereg.evidence.table_reader import TableReader
from prereg.model.branches import BranchTable
from prereg.model.evidence import Introduction
from prereg.model.history import Entry, Files, History
from prereg.model.rows import Departure, RowLoss
from prereg.tables.rows import Row, Rows, stacked

_LEAST_DISTINCT = 0.9  # the share of rows that must differ, for an equal one to be the same one
_LEAST_ROWS_WITHOUT_KEY = 8  # fewer can agree by chance


class _Cell(NamedTuple):
    """A value in its place. Without a key, a whole row is one cell."""

    row: Row  # the row's key, or all its values
    column: str = ""
    value: str = ""


class BranchRows(NamedTuple):
    """What became of the rows that a branch added to a table."""

    left_behind: frozenset[Row] = frozenset()  # those that were never merged, as the tip has them
    departure: Departure | None = None  # the version that was changed as it was merged
    loss: RowLoss = RowLoss()


def losses_from_branches(
    reader: TableReader, history: History, tables: Iterable[BranchTable]
) -> dict[Departure, RowLoss]:
    """Return the cells and rows that differ between what branches hold and what was merged."""
    losses: dict[Departure, RowLoss] = {}
    reported: set[_Cell] = set()  # two branches may hold one batch
    for table in tables:
        found = compare_branch(reader, history, table, reported)
        if found and found.departure:
            losses[found.departure] = found.loss
        reader.keep_only(table.final)
    return losses


def compare_branch(
    reader: TableReader, history: History, table: BranchTable, reported: set[_Cell]
) -> BranchRows | None:
    """Return what became of a branch's rows, or None if nothing shows that any were merged.

    Lost cells are added to `reported`, and those in it are not counted again.
    """
    tip = _read(reader, table.tip)
    if not tip:
        return None
    key = [*reader.key, *sorted(reader.path_columns.difference(reader.key))]
    if not reader.key or not set(key) <= set(tip.columns) or not _are_distinct(tip.over(key)):
        key = []
    # A plan reads all its files as one table. To a script, or without a key, rows that look alike
    # in site1.csv and site2.csv are different rows.
    if not key or not reader.study.has_only_a_plan:
        written = [version for version in table.written if version.path == table.tip.path]
        last = {version.path: Entry(version.oid) for version in written[-1:]}
        table = table._replace(written=written, final=last)
    if not table.written:
        return None
    comparison = _Comparison(reader, history, table, tip, key)
    return comparison.result(reported) if comparison.can_tell() else None


class _Comparison:
    """One table of a branch, beside the study's own tables."""

    def __init__(
        self, reader: TableReader, history: History, table: BranchTable, tip: Rows, key: list[str]
    ) -> None:
        self._reader = reader
        self._history = history
        self._table = table
        self._tip = tip
        self._columns = list(tip.columns)
        self._key = key
        self._final = list(reader.read(table.final).values())
        base = reader.read(self._places_at(table.base)).values()
        # Only these rows are taken apart into cells, since a branch adds little to a large table.
        self._touched = self._touched_since(base)
        self._in_base = self._cells_of(base)
        self._added = self._added_by(tip)
        self._kept = self._cells_of(self._final)

    def _touched_since(self, base: Iterable[Rows]) -> set[Row]:
        """Return the identities of the tip's rows that these tables do not have as they are."""
        known = set(stacked(base, self._columns))
        rows = zip(self._identities(self._tip), self._tip.over(self._columns), strict=True)
        return {identity for identity, row in rows if any(row) and row not in known}

    def can_tell(self) -> bool:
        """Return True if the study has cells of the branch, and not by chance."""
        shared = self._added & self._kept
        if self._key:
            return bool(shared)
        tables = [self._tip, *self._final]
        are_telling = all(_are_distinct(rows.over(self._columns)) for rows in tables)
        return are_telling and len(shared) >= _LEAST_ROWS_WITHOUT_KEY

    def result(self, reported: set[_Cell]) -> BranchRows:
        """Return what was lost in the merge, and what is still to come."""
        if self._added <= self._kept:
            return BranchRows()

        # 1. A cell that the study once had was merged. Its own history answers for any change.
        arrived_in: dict[_Cell, int] = {}
        for position, version in enumerate(self._table.written):
            for cell in self._cells_in({version.path: Entry(version.oid)}):
                arrived_in.setdefault(cell, position)
            self._reader.keep_only(self._table.final)
        had = self._kept | arrived_in.keys()
        arrivals = [arrived_in[cell] for cell in self._added & arrived_in.keys()]
        if not arrivals:
            return BranchRows(self._rows_with(self._added - had))
        merge = self._table.written[max(arrivals)].commit

        # 2. Find the version that was merged, and the cells of it that never arrived.
        version, rows = self._merged_version(merge, had)
        added = self._added_by(rows) if rows else set()
        lost = added - had
        if not rows or not self._was_changed(rows, added, lost):
            return BranchRows(self._rows_with(self._added - had))

        # 3. Count them as any other change is counted.
        left_behind = self._rows_with(self._added - had - lost)
        loss = self._loss(version.path, rows, merge, lost - reported)
        reported.update(lost)
        departure = Departure(merge, version.path, version.oid) if loss else None
        return BranchRows(left_behind, departure, loss)

    def _merged_version(self, merge: str, had: set[_Cell]) -> tuple[Introduction, Rows | None]:
        """Return the version that fits the study best. One made after the merge is later work."""
        commits = self._history.commits
        best: tuple[Introduction, Rows | None] = (self._table.tip, None)
        best_fit = (0, 0)
        for version in self._table.versions:
            is_later = commits[version.commit].committed > commits[merge].committed
            rows = None if is_later else _read(self._reader, version)
            added = self._added_by(rows) if rows else set()
            fit = (len(added & had), -len(added - had))
            if fit > best_fit:
                best = (version, rows)
                best_fit = fit
        return best

    def _was_changed(self, rows: Rows, added: set[_Cell], lost: set[_Cell]) -> bool:
        """Return False if the lost cells are those of another run, or of rows still to come."""
        arrived = added - lost
        arrived_rows = {cell.row for cell in arrived}
        lost_rows = {cell.row for cell in lost}
        differing = [cell for cell in lost if cell.row in arrived_rows]
        if len(differing) >= len(arrived):
            return False
        # An export that has grown ends with rows which an earlier one lacks.
        identities = self._identities(rows)
        while identities[-1] not in arrived_rows:
            identities.pop()
        return not lost_rows.isdisjoint(identities)

    def _loss(self, path: str, rows: Rows, merge: str, lost: set[_Cell]) -> RowLoss:
        """Return the changes between a version and the merge, as far as they touch these cells."""
        if not lost:
            return RowLoss()
        lost_rows = self._rows_with(lost)
        # Only a row that came with the merge can be a lost one under another key.
        others = set(self._identities(rows))
        for parent in self._history.commits[merge].parents:
            for table in self._reader.read(self._places_at(parent)).values():
                others.update(self._identities(table))
        others -= lost_rows

        gone = {path: self._without(rows, others)}
        came = self._reader.read(self._places_at(merge))
        came = {name: self._without(table, others) for name, table in came.items()}
        return losses_between(self._reader, gone, came, dict).get(path, RowLoss())

    def _identities(self, rows: Rows) -> list[Row]:
        return rows.over(self._key or self._columns)

    def _without(self, rows: Rows, unwanted: set[Row]) -> Rows:
        import numpy as np  # slow to load, and seldom needed

        is_wanted = [identity not in unwanted for identity in self._identities(rows)]
        return Rows(rows.table.reordered(np.flatnonzero(is_wanted)))

    def _places_at(self, commit: str) -> Files:
        """Return those of a commit's files in which the table's rows may be."""
        paths = {*self._table.final, *(version.path for version in self._table.written)}
        paths.add(self._table.tip.path)
        files = self._history.files_at(commit)
        return {path: entry for path, entry in files.items() if path in paths}

    def _added_by(self, rows: Rows) -> set[_Cell]:
        return self._cells_of([rows]) - self._in_base

    def _cells_in(self, files: Files) -> set[_Cell]:
        return self._cells_of(self._reader.read(files).values())

    def _cells_of(self, tables: Iterable[Rows]) -> set[_Cell]:
        cells: set[_Cell] = set()
        for rows in tables:
            identities = self._identities(rows)
            places = [place for place, row in enumerate(identities) if row in self._touched]
            if not self._key:
                cells.update(_Cell(identities[place]) for place in places)
            elif places:
                for column in set(self._columns).difference(self._key):
                    values = rows.values(column)
                    filled = [place for place in places if values[place]]
                    cells.update(_Cell(identities[at], column, values[at]) for at in filled)
        return cells

    def _rows_with(self, cells: set[_Cell]) -> frozenset[Row]:
        return frozenset(cell.row for cell in cells)


def _read(reader: TableReader, version: Introduction) -> Rows | None:
    return reader.read({version.path: Entry(version.oid)}).get(version.path)


def _are_distinct(rows: Sequence[Row]) -> bool:
    return len(set(rows)) >= len(rows) * _LEAST_DISTINCT
