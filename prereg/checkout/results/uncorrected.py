"""Undoes the corrections to a study's tables, so that the plan can run on what was collected."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from prereg import tables
from prereg.evidence.row_whereabouts import values_of
from prereg.model.errors import TableError
from prereg.model.rows import Correction
from prereg.plan import Plan
from prereg.plan.engine.contract import admits
from prereg.rules.corrections import DataChange
from prereg.tables import Table
from prereg.tables.rows import Row, Rows, value_of
from prereg.tables.table import fold

# Each trial checks every row, so a larger study gets fewer.
_LEAST_TRIALS = 200
_MOST_ROWS_TRIED = 5_000_000
_ROWS_WORTH_A_TRIAL = 1_000


class CannotUndo(Exception):
    """The data from before the corrections cannot be known, for the reason in the message."""


class Uncorrected(NamedTuple):
    """The outcome tables with their corrections undone."""

    tables: list[Table]
    kept: int  # corrections that stay, because what they replaced breaks the plan's contract


class _Row(NamedTuple):
    """A row that a correction touched."""

    place: tuple[int, int] | None  # its table and its position there; None if it was removed
    values: dict[str, list[str]]  # all that each of its cells has held, the oldest first

    def oldest(self, column: str) -> str:
        return self.values.get(column, [""])[0]


class _Undoing(NamedTuple):
    """Cells to put back into one row, or a whole row to put back."""

    place: tuple[int, int] | None
    cells: Mapping[str, str]


def undo(
    plan: Plan,
    outcomes: Sequence[Table],
    changes: Sequence[DataChange],
    key: Sequence[str],
    require_valid: Callable[[list[Table]], object],
) -> Uncorrected:
    """Return the tables as they were before the changes, or raise CannotUndo.

    `require_valid` raises TableError for tables that break the plan's contract. A cell gets the
    oldest value that the contract allows: after 470, 47 and 99 that is 47, if the limit is 100.
    """
    # 1. Trace each corrected row back through the changes.
    history = _RowHistory(outcomes, key)
    for change in reversed(changes):
        history.step_back(corrections_in(change))

    # 2. Choose the values to put back, cell by cell.
    undoings: list[_Undoing] = []
    kept = 0
    for row in history.touched:
        own, own_kept = _undoings_of(plan, row)
        undoings += own
        kept += own_kept

    # 3. Leave out what breaks the contract beside other rows, as a repeated key does.
    possible = _possible(outcomes, undoings, require_valid)
    return Uncorrected(_applied(outcomes, possible), kept + len(undoings) - len(possible))


def corrections_in(change: DataChange) -> Sequence[Correction]:
    """Return the rows that a change corrected or removed, or raise CannotUndo."""
    path = change.loss.departure.path
    if change.rows is None:
        raise CannotUndo(f"the earlier version of {path} cannot be compared as rows")
    if change.rows.is_stated:
        raise CannotUndo(f"the earlier version of {path} is not in the repository")
    if change.rows.is_ambiguous:
        raise CannotUndo(f"without a `key`, nothing tells which rows of {path} replaced which")
    if change.rows.has_replaced_column:
        raise CannotUndo(f"nothing tells whether a new column of {path} replaced the one that went")
    return change.rows.corrections


def as_replacements(changes: Sequence[DataChange], key: Sequence[str]) -> list[DataChange]:
    """Return the changes as if each removed row had been edited into its stand-in.

    A stand-in that was later removed for good is in no result, and so replaces nothing.
    """

    def identity(row: Mapping[str, str]) -> Row:
        return values_of(row, map(fold, key))

    removed_later: set[Row] = set()
    read = []
    for change in reversed(changes):
        corrections = []
        for each in change.rows.corrections if change.rows else ():
            is_edit = each.stand_in is not None and identity(each.stand_in) not in removed_later
            corrections.append(_as_edit(each) if is_edit else each)
        removed_later.update(identity(each.before) for each in corrections if each.after is None)
        rows = change.rows._replace(corrections=tuple(corrections)) if change.rows else change.rows
        read.append(change._replace(rows=rows))
    return read[::-1]


def rows_put_back(changes: Sequence[DataChange]) -> int:
    """Return how many whole rows are added to the data when these changes are undone."""
    count = 0
    for change in changes:
        corrections = change.rows.corrections if change.rows else ()
        count += sum(correction.after is None for correction in corrections)
    return count


def _as_edit(correction: Correction) -> Correction:
    before = correction.before
    after = correction.stand_in or {}
    changed = [name for name in before if value_of(before[name]) != value_of(after.get(name, ""))]
    return Correction(before, after, tuple(changed))


class _RowHistory:
    """The final rows, taken back one change at a time."""

    def __init__(self, outcomes: Sequence[Table], key: Sequence[str]) -> None:
        self._tables = [Rows(table) for table in outcomes]
        self._key = [fold(column) for column in key]
        self._untouched: dict[Row, list[tuple[int, int]]] = {}
        for number, rows in enumerate(self._tables):
            for position, identity in enumerate(rows.over(self._key) if key else ()):
                self._untouched.setdefault(identity, []).append((number, position))
        self.touched: list[_Row] = []

    def step_back(self, corrections: Sequence[Correction]) -> None:
        """Undo the corrections of one change."""
        # All the rows are found before any is changed, since two may have swapped their keys.
        waiting: dict[Row, list[_Row]] = {}
        for row in self.touched:
            identity = tuple(value_of(row.oldest(column)) for column in self._key)
            waiting.setdefault(identity, []).append(row)

        for correction in corrections:
            if correction.after is None:
                values = {column: [cell] for column, cell in correction.before.items()}
                self.touched.append(_Row(None, values))
                continue
            row = self._take(correction.after, waiting)
            for column in correction.columns:
                row.values.setdefault(column, [""]).insert(0, correction.before[column])

    def _take(self, after: Mapping[str, str], waiting: dict[Row, list[_Row]]) -> _Row:
        """Return the row that a correction left behind. Each row is returned once in a change."""
        identity = tuple(value_of(after.get(column, "")) for column in self._key)
        rows = waiting.setdefault(identity, [])
        for number, position in self._untouched.pop(identity, ()):
            written = self._tables[number].written(position)
            row = _Row((number, position), {column: [cell] for column, cell in written.items()})
            rows.append(row)
            self.touched.append(row)

        # A lone row with the key is the one, though a later change that lost nothing touched it.
        fitting = [row for row in rows if _has_values(row, after)] if len(rows) > 1 else rows[:]
        if not fitting:
            raise CannotUndo("a corrected row cannot be found among the final data")
        rows.remove(fitting[0])
        return fitting[0]


def _has_values(row: _Row, cells: Mapping[str, str]) -> bool:
    """Return True if the row has these values. It may have filled their blanks."""
    for column, cell in cells.items():
        if value_of(cell) not in ("", value_of(row.oldest(column))):
            return False
    return True


def _undoings_of(plan: Plan, row: _Row) -> tuple[list[_Undoing], int]:
    """Return what to put back of one row, and how many of its corrections have to stay."""
    contract = {fold(name): name for name in plan.columns}
    hidden = set(map(fold, plan.hidden_columns))  # They hold codes, which the contract never sees.
    if row.place is None:
        for column, name in contract.items():
            if column not in row.values and not plan.contract[name].optional:
                raise CannotUndo(f"a row was removed before the column {name!r} was added")

    cells = {}
    kept = 0
    for column, values in row.values.items():
        if row.place and len(values) == 1:
            continue
        allowed = values
        if column in contract and column not in hidden:
            name = contract[column]
            allowed = [value for value in values if admits(name, plan.contract[name], value)]
        if not allowed:  # Only a row that was removed can have no allowed value.
            return [], 1
        kept += allowed[0] != values[0]
        if not row.place or allowed[0] != values[-1]:
            cells[column] = allowed[0]

    if row.place is None:
        return [_Undoing(None, cells)], kept
    return [_Undoing(row.place, cells)] if cells else [], kept


def _possible(
    outcomes: Sequence[Table],
    undoings: list[_Undoing],
    require_valid: Callable[[list[Table]], object],
) -> list[_Undoing]:
    """Return the undoings that keep the contract. A batch that breaks it is tried in halves."""
    possible: list[_Undoing] = []
    batches = [undoings]
    cost = max(sum(map(len, outcomes)), _ROWS_WORTH_A_TRIAL)
    for _ in range(max(_LEAST_TRIALS, _MOST_ROWS_TRIED // cost)):
        batch = batches.pop()
        try:
            require_valid(_applied(outcomes, [*possible, *batch]))
            possible += batch
        except TableError:
            batches += _parts_of(batch)
        if not batches:
            return possible
    raise CannotUndo("too many of the earlier rows break the plan's contract")


def _parts_of(batch: list[_Undoing]) -> list[list[_Undoing]]:
    if len(batch) > 1:
        middle = len(batch) // 2
        return [batch[middle:], batch[:middle]]
    if not batch or batch[0].place is None or len(batch[0].cells) == 1:
        return []
    place, cells = batch[0]
    return [[_Undoing(place, {column: cell})] for column, cell in cells.items()]


def _applied(outcomes: Sequence[Table], undoings: Sequence[_Undoing]) -> list[Table]:
    """Return the tables with these cells put back, followed by tables of the removed rows."""
    edited: list[dict[str, list[str]]] = [{} for _ in outcomes]
    removed: dict[tuple[str, ...], list[Mapping[str, str]]] = {}
    for place, cells in undoings:
        if place is None:
            removed.setdefault(tuple(cells), []).append(cells)
            continue
        number, position = place
        table = outcomes[number]
        for column, cell in cells.items():
            if column not in edited[number]:
                edited[number][column] = (
                    table.text(column) if table.has(column) else [""] * len(table)
                )
            edited[number][column][position] = cell

    restored = [table.changed(columns) for table, columns in zip(outcomes, edited, strict=True)]
    for names, rows in removed.items():
        columns = {}
        for name in names:
            columns[name] = [row[name] for row in rows]
        restored.append(tables.from_columns("the removed rows", columns))
    return restored
