"""Finds which cells and rows were lost where a table was rewritten or removed."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from prereg.evidence.renamed_columns import (
    copies_between,
    may_hide_a_rename,
    renames_between,
    under_final_names,
    vanished,
)
from prereg.evidence.row_whereabouts import gone_for_good, later_versions, values_of
from prereg.evidence.stand_ins import with_stand_ins
from prereg.evidence.stated_rows import stated_losses
from prereg.evidence.table_reader import TableReader
from prereg.model.history import Entry, Files, History
from prereg.model.ledger import Pointer
from prereg.model.rows import Correction, Departure, Replacement, RowLoss, RowRequest
from prereg.tables.matching import changed_cells, match_rows
from prereg.tables.overlap import share_copies, without_copies
from prereg.tables.rows import Row, Rows, columns_of, stacked, value_of

# A row's values by column, without its blanks. It is the same over any set of columns.
_Values = frozenset[tuple[str, str]]


class _LostRow(NamedTuple):
    path: str
    values: _Values
    identity: _Values  # its key and the cells that changed; all its values if it was removed
    correction: Correction


class _Comparison(NamedTuple):
    lost: list[_LostRow]
    has_key: bool
    has_new_rows: bool
    added: Sequence[Mapping[str, str]] = ()  # the new rows, if rows with a key were also removed


class _Stack:
    """Several tables as one list of rows, each of which can be traced to its file."""

    def __init__(self, tables: Mapping[str, Rows], columns: list[str]) -> None:
        self._tables = list(tables.items())
        self._starts = [0, *accumulate(len(rows) for rows in tables.values())]
        self.rows = stacked(tables.values(), columns)

    def origin(self, position: int) -> tuple[str, dict[str, str]]:
        """Return a row's path, and its cells as written."""
        number = bisect_right(self._starts, position) - 1
        path, table = self._tables[number]
        return path, table.written(position - self._starts[number])


def find_losses(
    reader: TableReader,
    history: History,
    request: RowRequest,
    pointers: Mapping[str, Pointer],
    registered: Collection[str],
) -> tuple[dict[Departure, RowLoss], frozenset[Departure]]:
    """Return what became of each departed table's rows, and the tables whose content is lacking.

    A table that cannot be compared as rows is in neither. `registered` names the plan's columns
    that may turn out to be copies of others.
    """
    renames: dict[str, str] = {}
    found = _find_losses(reader, history, request, pointers, registered, renames)
    if not renames:
        return found
    # A cell that was edited before its column was renamed must count under the final name too.
    final = list(reader.read(request.final).values())
    renaming = reader.renaming(lambda rows: under_final_names(rows, renames, final))
    return _find_losses(renaming, history, request, pointers, (), {})


def _find_losses(
    reader: TableReader,
    history: History,
    request: RowRequest,
    pointers: Mapping[str, Pointer],
    registered: Collection[str],
    renames: dict[str, str],
) -> tuple[dict[Departure, RowLoss], frozenset[Departure]]:
    """Compare the tables of each step, and add the renamed columns that it shows to `renames`."""
    losses = {}
    undecided = set()
    reported: set[_Values] = set()
    for step in request.replacements:
        losses.update(stated_losses(reader.study, history, step, request.final, pointers))
        found = _losses_in(reader, history, step, request.final, reported)
        if found and registered:
            renames.update(_copies_in(reader, step, request.final, registered))
        if any(found.values()):
            renames.update(_renames_in(reader, step, request.final))
        may_live_on = reader.lacks_any(step.came) or reader.lacks_any(request.final)
        for departure in step.departures:
            loss = found.get(departure)
            if departure.oid in reader.unavailable or (loss and may_live_on):
                undecided.add(departure)
            elif loss is not None:
                losses[departure] = loss
        reader.keep_only(step.came, request.final)
    return losses, frozenset(undecided)


def _renames_in(reader: TableReader, step: Replacement, final: Files) -> dict[str, str]:
    """Return the new name of each column that left in a step, and came back then or later."""
    gone = reader.read({departure.path: Entry(departure.oid) for departure in step.departures})
    came = reader.read(step.came).values()
    renames: dict[str, str] = {}
    for rows in gone.values():
        if vanished(rows, came):
            last = reader.read(final).values()
            renames |= renames_between(reader, rows, last, last)
            renames |= renames_between(reader, rows, came, last)
    return renames


def _copies_in(
    reader: TableReader, step: Replacement, final: Files, registered: Collection[str]
) -> dict[str, str]:
    """Return the columns that a step copied into a registered one, each with its copy."""
    gone = reader.read({departure.path: Entry(departure.oid) for departure in step.departures})
    came = reader.read(step.came)
    added = set(columns_of(came.values())).difference(columns_of(gone.values()))
    if added.isdisjoint(registered):
        return {}
    # A copy is judged in the final tables, since it may have been added blank and filled later.
    last = reader.read(final).values()
    copies: dict[str, str] = {}
    for rows in gone.values():
        found = copies_between(reader, rows, last, registered)
        copies |= {old: new for old, new in found.items() if new in added}
    return copies


def _losses_in(
    reader: TableReader, history: History, step: Replacement, final: Files, reported: set[_Values]
) -> dict[Departure, RowLoss]:
    gone = reader.read({departure.path: Entry(departure.oid) for departure in step.departures})
    if not gone:
        return {}

    # 1. Look for the rows among those that the same step wrote.
    came = reader.read(step.came)
    comparison = _compare(reader, gone, came)

    # 2. Rows can also move to a file that grew, to one that was there already, or come back later.
    #    So a row is lost only if the data lack it both just after the step and in the end.
    lost = comparison.lost
    added = comparison.added
    successors = list(came.values())
    next_files: Files = {}
    if lost or not all(len(rows) for rows in gone.values()):
        start = _analysed(reader, history.files_at(step.start), also=gone)
        if step.is_plain:
            next_files = _analysed(reader, history.files_at(step.departures[0].commit), also={})
        apart = start.keys() - gone.keys() if step.stays_apart else set()
        first = reader.read(_without(start, apart))
        successors += reader.read(_without(final, apart)).values()
        stayed = {path: rows for path, rows in first.items() if path not in gone}
        lost = _not_copied(reader, lost, gone, came, stayed)
        for files in (next_files, final):
            if lost and files:
                later = reader.read(_without(files, apart))
                whole = _compare(reader, first, later)
                if files is next_files:
                    added = whole.added
                lost = _among(lost, whole.lost)
                lost = _found_by_key(reader, lost, gone, list(later.values()))

    # 3. A merge shows once more what a commit on one of its sides has lost.
    if not step.is_plain:
        lost = [row for row in lost if row.identity not in reported]
    reported.update(row.identity for row in lost)

    corrections: dict[str, list[Correction]] = {path: [] for path in gone}
    paired = with_stand_ins(reader, [row.correction for row in lost], added)
    for row, correction in zip(lost, paired, strict=True):
        corrections[row.path].append(correction)
    losses = {}
    for departure in step.departures:
        rows = gone.get(departure.path)
        if rows is not None and _is_only_its_rows(reader, rows, successors):
            loss = _counted(reader, corrections[departure.path], comparison)
            if loss.cells_changed:
                last = reader.read(final).get(departure.path)
                loss = _with_doubt(reader, loss, rows, came.values(), last)
            if loss.rows_removed:
                remaining = reader.read(final if comparison.has_key else next_files)
                loss = gone_for_good(reader, loss, departure.path, rows, remaining)
            losses[departure] = loss
    return losses


def losses_between(
    reader: TableReader,
    gone: Mapping[str, Rows],
    came: Mapping[str, Rows],
    read_others: Callable[[], Mapping[str, Rows]],
) -> dict[str, RowLoss]:
    """Return, by path, what the tables lost in one step that `record` sees outside git.

    `read_others` gives the tables that stayed as they were. It is called only if they matter.
    """
    now = came.values()
    gone = {
        path: rows.renamed(renames_between(reader, rows, now, now)) for path, rows in gone.items()
    }
    comparison = _compare(reader, gone, came)
    lost = comparison.lost
    successors = list(came.values())
    others = {}
    if lost or not all(len(rows) for rows in gone.values()):
        # No path begins with a slash, so a file's earlier rows and its new ones stay apart.
        others = {f"/{path}": rows for path, rows in read_others().items()}
        successors += others.values()
        lost = _not_copied(reader, lost, gone, came, others)
        if others:
            lost = _among(lost, _compare(reader, {**gone, **others}, {**came, **others}).lost)
            lost = _found_by_key(reader, lost, gone, successors)

    corrections: dict[str, list[Correction]] = {path: [] for path in gone}
    for row in lost:
        corrections[row.path].append(row.correction)
    losses = {}
    for path, rows in gone.items():
        if _is_only_its_rows(reader, rows, successors):
            loss = _counted(reader, corrections[path], comparison)
            loss = _with_doubt(reader, loss, rows, now, last=None)
            losses[path] = gone_for_good(reader, loss, path, rows, {**came, **others})
    return losses


def _compare(
    reader: TableReader, before: Mapping[str, Rows], after: Mapping[str, Rows]
) -> _Comparison:
    """Return the rows of `before` that do not live on in `after`."""
    if _only_gained_rows(before, after):
        has_grown = sum(map(len, after.values())) > sum(map(len, before.values()))
        return _Comparison([], bool(reader.key), has_grown)
    columns = columns_of(before.values())
    key = reader.key_among(columns)
    old = _Stack(before, columns)
    new = _Stack(after, columns)
    matching = match_rows(old.rows, new.rows, key)

    lost = []
    for position, partner in matching.lost:
        row = old.rows[position]
        path, written = old.origin(position)
        values = _values(row, columns, range(len(columns)))
        if partner is None:
            lost.append(_LostRow(path, values, values, Correction(written, None)))
            continue
        changed = changed_cells(row, new.rows[partner])
        names = tuple(columns[column] for column in changed)
        correction = Correction(written, new.origin(partner)[1], names)
        lost.append(_LostRow(path, values, _values(row, columns, [*key, *changed]), correction))
    added = []
    if key and any(partner is None for _, partner in matching.lost):
        added = [new.origin(position)[1] for position in sorted(matching.spare)]
    return _Comparison(lost, bool(key), matching.new_rows > 0, added)


def _not_copied(
    reader: TableReader,
    lost: list[_LostRow],
    gone: Mapping[str, Rows],
    came: Mapping[str, Rows],
    stayed: Mapping[str, Rows],
) -> list[_LostRow]:
    """Return the lost rows, but for those without a key that another table held as well.

    Batches may have been merged some steps before they were removed. If the merged table loses a
    row, that is its own loss.
    """
    if not lost or (reader.key and reader.key_among(columns_of(gone.values()))):
        return lost
    originals = without_copies(gone)
    if len(originals) < len(gone):
        lost = _among(lost, _compare(reader, originals, came).lost)
    if lost and stayed and share_copies(originals.values(), stayed):
        lost = _among(lost, _compare(reader, originals, without_copies(stayed)).lost)
    return lost


def _found_by_key(
    reader: TableReader, lost: list[_LostRow], gone: Mapping[str, Rows], later: Sequence[Rows]
) -> list[_LostRow]:
    """Return the lost rows, with those that another file has under their key as changed ones.

    A second download may have come some steps before the first was removed.
    """
    paths = {row.path for row in lost if row.correction.after is None}
    versions = {path: later_versions(reader, gone[path], later) for path in paths}
    found = []
    for row in lost:
        before = row.correction.before
        after = None
        if row.correction.after is None:
            after = versions[row.path].get(values_of(before, reader.key))
        if after is None:
            found.append(row)
            continue
        changed = [name for name, value in row.values if value_of(after.get(name, "")) != value]
        if changed:
            correction = Correction(before, after, tuple(sorted(changed)))
            found.append(row._replace(correction=correction))
    return found


def _only_gained_rows(before: Mapping[str, Rows], after: Mapping[str, Rows]) -> bool:
    """Return True if one table kept each row to the letter, so that no value need be understood."""
    if len(before) != 1 or len(after) != 1:
        return False
    (old,) = before.values()
    (new,) = after.values()
    return old.columns == new.columns and old.as_written.items() <= new.as_written.items()


def _values(row: Row, columns: list[str], positions: Iterable[int]) -> _Values:
    return frozenset((columns[position], row[position]) for position in positions if row[position])


def _among(lost: list[_LostRow], also_lost: list[_LostRow]) -> list[_LostRow]:
    """Return those of the first rows that are among the second, counting equal rows one by one."""
    left = Counter(row.values for row in also_lost)
    both = []
    for row in lost:
        if left[row.values]:
            left[row.values] -= 1
            both.append(row)
    return both


def _without(files: Files, paths: Collection[str]) -> Files:
    return {path: entry for path, entry in files.items() if path not in paths}


def _analysed(reader: TableReader, files: Files, also: Mapping[str, object]) -> Files:
    return {
        path: entry for path, entry in files.items() if path in also or reader.study.analyses(path)
    }


def _is_only_its_rows(reader: TableReader, rows: Rows, successors: list[Rows]) -> bool:
    """Return True if all that the file held besides its rows is kept, or cannot matter.

    A file of one line, such as "accuracy,0.93", reads as a header, so a lone header must be kept.
    A script can read a workbook's other sheets, and the values beside a JSON document's rows.
    """
    if not len(rows) and not set(rows.columns) <= set(columns_of(successors)):
        return False
    if reader.study.has_only_a_plan or not rows.table.has_surroundings:
        return True
    return any(rows.table.surroundings() == later.table.surroundings() for later in successors)


def _with_doubt(
    reader: TableReader, loss: RowLoss, earlier: Rows, came: Collection[Rows], last: Rows | None
) -> RowLoss:
    """Return the loss, marked if its cells may have gone into a column that the analysis reads."""
    if loss.cells_changed and may_hide_a_rename(reader, earlier, came, last):
        return loss._replace(has_replaced_column=True, spares_the_plan=False)
    return loss


def _counted(
    reader: TableReader, corrections: list[Correction], comparison: _Comparison
) -> RowLoss:
    removed = sum(correction.after is None for correction in corrections)
    read = reader.declared_columns | reader.blinded
    spares_columns = all(read.isdisjoint(correction.columns) for correction in corrections)
    return RowLoss(
        cells_changed=sum(len(correction.columns) for correction in corrections),
        rows_removed=removed,
        corrections=tuple(corrections),
        is_ambiguous=not comparison.has_key and comparison.has_new_rows and removed > 0,
        spares_the_plan=spares_columns and not removed,
        has_new_rows=comparison.has_new_rows,
    )
