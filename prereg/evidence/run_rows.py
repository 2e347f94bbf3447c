"""Compares the rows that runs wrote with those that the study has, where the bytes differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from prereg.evidence.rebased_rows import restored
from prereg.evidence.table_reader import TableReader
from prereg.git.objects import Objects
from prereg.model.collection_runs import Entered, Surplus, Version
from prereg.model.history import Entry
from prereg.model.run_files import Output
from prereg.model.study_file import StudyFile
from prereg.tables.matching import Matching, match_rows
from prereg.tables.rows import Row, Rows, columns_of
from prereg.tables.table import fold


class Compared(NamedTuple):
    """How two sets of tables differ."""

    read: set[Version]  # those that are tables, and are here
    surplus: list[Surplus]
    reduced: list[Version]  # written, with rows that were changed or removed
    emptied: list[Version]  # written, with no row that anything stands for
    entered: list[Entered]


def compare_rows(
    objects: Objects,
    study: StudyFile,
    written: list[Version],
    used: list[Version],
    outputs: Mapping[str, Output],
) -> Compared:
    """Return how the used tables, which come oldest first, depart from the written ones."""
    reader = TableReader(objects, study)
    old = _tables(reader, written)
    latest = {version.path: version.oid for version in used}
    for version in written:
        if version.oid in reader.unavailable and version.path in latest:
            later = objects.blobs([latest[version.path]]).get(latest[version.path], b"")
            content = restored(objects, outputs, version.oid, later)
            rows = reader.parse(content, version.path) if content else None
            if rows is not None:
                old[version] = reader.with_path_columns(rows, version.path)
    new = _tables(reader, used)
    # A file that is a table in only one version, as when a torn row is mended, is judged whole.
    readable = {*old, *new}
    unread = {version.path for version in (*written, *used) if version not in readable}
    old = {version: rows for version, rows in old.items() if version.path not in unread}
    new = {version: rows for version, rows in new.items() if version.path not in unread}
    columns = columns_of(old.values()) or columns_of(new.values())
    key = reader.key_among(columns)
    old_rows, writers = _stacked(old, columns)
    new_rows, holders = _stacked(new, columns)

    matching = match_rows(old_rows, new_rows, key)
    lost = Counter(writers[row.old] for row in matching.lost)
    removed = Counter(writers[row.old] for row in matching.lost if row.new is None)
    added = Counter(holders[position] for position in matching.spare)
    if not key:  # Then a row that came may be the correction of one that went.
        _offset(added, removed, same_path=True)
        _offset(added, removed, same_path=False)
    return Compared(
        read={*old, *new},
        surplus=[Surplus(each.path, each.oid, rows) for each, rows in added.items() if rows],
        reduced=list(lost),
        emptied=[version for version, rows in removed.items() if rows == len(old[version])],
        entered=_entered(study, old, new, matching),
    )


def _entered(
    study: StudyFile, old: dict[Version, Rows], new: dict[Version, Rows], matching: Matching
) -> list[Entered]:
    """Return what was put into the runs' blanks, or into further columns, and may be analysed."""
    written = columns_of(old.values())
    further = [column for column in columns_of(new.values()) if column not in written]
    if not matching.filled and not further:
        return []
    columns = [*written, *further]
    old_rows, _ = _stacked(old, columns)
    new_rows, holders = _stacked(new, columns)

    counts: Counter[tuple[Version, str]] = Counter()
    for earlier, later in matching.filled.items():
        for position, column in enumerate(written):
            if new_rows[later][position] and not old_rows[earlier][position]:
                counts[holders[later], column] += 1
    for later, row in enumerate(new_rows):
        for position, column in enumerate(further, start=len(written)):
            if row[position] and later not in matching.spare:
                counts[holders[later], column] += 1

    declared = {fold(column) for column in study.declared_columns}
    entered = []
    for (version, column), values in counts.items():
        if column in declared or not study.has_only_a_plan:
            is_measured = any(column in rows.filled_columns for rows in old.values())
            entered.append(Entered(version.path, version.oid, column, values, is_measured))
    return entered


def _tables(reader: TableReader, versions: list[Version]) -> dict[Version, Rows]:
    tables = {}
    for version in versions:
        for rows in reader.read({version.path: Entry(version.oid)}).values():
            tables[version] = rows
    return tables


def _stacked(tables: dict[Version, Rows], columns: list[str]) -> tuple[list[Row], list[Version]]:
    """Return all the rows, and the version that each comes from."""
    rows: list[Row] = []
    origins: list[Version] = []
    for version, table in tables.items():
        # A row with no value at all is none, while one with values in other columns only is new.
        for row, whole in zip(table.over(columns), table.over(table.columns), strict=True):
            if any(whole):
                rows.append(row)
                origins.append(version)
    return rows, origins


def _offset(added: Counter[Version], removed: Counter[Version], *, same_path: bool) -> None:
    """Take pairs of an added and a removed row out of both counts, the newest first."""
    for new in reversed(added):
        for old in removed:
            if old.path == new.path or not same_path:
                pairs = min(added[new], removed[old])
                added[new] -= pairs
                removed[old] -= pairs
