"""Finds the tables whose rows went to a place in which a script may no longer look for them."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from prereg.checkout.results.small_tables import SmallTables, Version, versions_in
from prereg.checkout.results.stray_files import replaced_versions
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case

if TYPE_CHECKING:
    from prereg.tables.rows import Row, Rows


class _Place(NamedTuple):
    """What a script usually finds its files by."""

    folder: str
    suffix: str


def _place_of(version: Version) -> _Place:
    return _Place(posixpath.dirname(version.path), posixpath.splitext(version.path)[1])


def count_moved_tables(reader: SmallTables, case: Case, study: StudyFile) -> int:
    """Return how many tables had rows that are now only in another folder or type of file."""
    if not study.runs_code:
        return 0
    by_place: dict[_Place, list[Version]] = {}
    for version in replaced_versions(case, study):
        by_place.setdefault(_place_of(version), []).append(version)
    if not by_place:
        return 0

    files = versions_in(case.timeline.final_files)
    final = [version for version in files if study.is_data(version.path)]
    moved = set()
    for place, replaced in by_place.items():
        here = [version for version in final if _place_of(version) == place]
        elsewhere = [version for version in final if _place_of(version) != place]
        is_folder_moved = not here and _were_outcomes_amended(case, replaced)
        if elsewhere and not is_folder_moved:
            moved |= _moved_among(reader, sorted(replaced), here, elsewhere)
    return len(moved)


def _were_outcomes_amended(case: Case, replaced: list[Version]) -> bool:
    """Return True if `outcomes` was amended after all these versions had been collected."""
    timeline = case.timeline
    versions = set(replaced)
    introductions = [new for new in case.evidence.introductions if new.commit in timeline.scope]
    commits = {new.commit for new in introductions if new.version in versions}
    patterns = None
    for event in timeline.events:
        if not event.study:
            continue
        is_changed = patterns not in (None, event.study.keys.get("outcomes"))
        if is_changed and all(timeline.precedes(commit, event) for commit in commits):
            return True
        patterns = event.study.keys.get("outcomes")
    return False


def _moved_among(
    reader: SmallTables, replaced: list[Version], here: list[Version], elsewhere: list[Version]
) -> set[str]:
    """Return the paths of the replaced versions that have rows elsewhere, and not here."""
    # 1. A file that was only renamed need not be read, whatever its size.
    still_here = {version.oid for version in here}
    now_elsewhere = {version.oid for version in elsewhere}
    replaced = [version for version in replaced if version.oid not in still_here]
    moved = {version.path for version in replaced if version.oid in now_elsewhere}
    replaced = [version for version in replaced if version.path not in moved]

    # 2. Of the others, seek the rows that are no longer here.
    tables_elsewhere = [version for version in elsewhere if reader.study.is_table(version.path)]
    if not replaced or not tables_elsewhere:
        return moved
    staying = reader.all_of([version for version in here if reader.study.is_table(version.path)])
    if staying is None:
        return moved
    arrived = reader.some_of(tables_elsewhere)
    pools: dict[tuple[str, ...], tuple[Counter[Row], Counter[Row]]] = {}
    for version, table in reader.some_of(replaced).items():
        columns = table.columns
        if columns not in pools:
            pools[columns] = (_pool(staying.values(), columns), _pool(arrived.values(), columns))
        rows_here, rows_elsewhere = pools[columns]
        for row, count in _pool([table], columns).items():
            if count > rows_here[row] and rows_elsewhere[row]:
                moved.add(version.path)
    return moved


def _pool(tables: Iterable[Rows], columns: tuple[str, ...]) -> Counter[Row]:
    """Return how often each row that is not blank occurs in the tables, over these columns."""
    rows: Counter[Row] = Counter()
    for table in tables:
        rows.update(row for row in table.over(columns) if any(row))
    return rows
