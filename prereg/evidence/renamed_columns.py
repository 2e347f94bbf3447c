"""Recognises a new column that has the values of an earlier one, as that column renamed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from prereg.evidence.table_reader import TableReader
from prereg.model.evidence import Evidence
from prereg.tables.rows import Row, Rows, columns_of, stacked
from prereg.tables.table import fold

# Two unrelated columns of yes and no agree in half their rows.
_LEAST_SHARE_KEPT = 0.75
# Two honest ratings on a short scale, or two counts that are mostly 0, can agree in most rows.
_LEAST_DISTINCT_VALUES = 10
_MOST_SHARE_OF_ONE_VALUE = 1 / 3


def renames_between(
    reader: TableReader, earlier: Rows, later: Collection[Rows], final: Collection[Rows]
) -> dict[str, str]:
    """Return the later name of each column of `earlier` that was renamed.

    A column that the analysis can still ask for is never renamed, since it has lost its values.
    """
    needed = columns_read(reader)
    in_use = needed if reader.study.has_only_a_plan else needed.union(columns_of(final))
    went = [name for name in vanished(earlier, later) if name not in in_use]
    if not went:
        return {}
    came = [name for name in columns_of(later) if name not in earlier.columns]

    # The key goes first, since it tells in which rows to compare the other columns.
    renames = _pairs(reader, earlier, later, went, [name for name in came if name in reader.key])
    went = [name for name in went if name not in renames]
    came = [name for name in came if name not in reader.key]
    return renames | _pairs(reader, earlier.renamed(renames), later, went, came)


def columns_registered(evidence: Evidence) -> set[str]:
    """Return the plan's columns, as last registered while no outcome was committed.

    Later amendments do not count, or one that only declared an original would hide its copy.
    """
    study = evidence.versions[0]
    for event in evidence.events:
        paths = [path for commit in event.anchors for path in evidence.history.files_at(commit)]
        if any(map(evidence.is_outcome, paths)):
            break
        study = event.study or study
    return set(map(fold, study.declared_columns)) if study.has_only_a_plan else set()


def copies_between(
    reader: TableReader, earlier: Rows, later: Collection[Rows], registered: Collection[str]
) -> dict[str, str]:
    """Return, for each column of `earlier` that was copied, the registered one that is its copy.

    Only an original that the plan does not read counts, so a follow-up is no copy of its baseline.
    """
    needed = {*registered, *reader.key, *reader.blinded}
    originals = [name for name in earlier.columns if name not in needed]
    originals = [name for name in originals if _is_varied(earlier.values(name))]
    added = [name for name in registered if name not in (*earlier.columns, *reader.key)]
    return _pairs(reader, earlier, later, originals, added, may_be_partial=False)


def under_final_names(rows: Rows, renames: Mapping[str, str], final: Collection[Rows]) -> Rows:
    """Return a table with its columns renamed, unless a final table has only the old names."""
    new_names = {renames[name] for name in rows.columns if name in renames}
    for table in final:
        if set(rows.columns) <= set(table.columns) and new_names.isdisjoint(table.columns):
            return rows
    for _ in renames:  # A column may have been renamed several times.
        rows = rows.renamed(renames)
    return rows


def may_hide_a_rename(
    reader: TableReader, earlier: Rows, later: Collection[Rows], last: Rows | None
) -> bool:
    """Return True if a column went while one came that the analysis may read.

    One that the study file names may also come afterwards, up to `last`, the file's final version.
    """
    came = set(columns_of(later)).difference(earlier.columns)
    if reader.study.has_only_a_plan:
        came &= columns_read(reader)
    if last is not None:
        came |= columns_read(reader).intersection(last.columns).difference(earlier.columns)
    return bool(came and vanished(earlier, later))


def vanished(earlier: Rows, later: Collection[Rows]) -> list[str]:
    """Return the columns that had values, and that none of the later tables has."""
    kept = set(columns_of(later))
    return [name for name in earlier.columns if name not in kept and any(earlier.values(name))]


def columns_read(reader: TableReader) -> set[str]:
    """Return the columns that the study file names."""
    return {*reader.key, *reader.plan_columns, *reader.declared_columns, *reader.blinded}


def _is_varied(values: Sequence[str]) -> bool:
    """Return True if a second measurement would hardly repeat most of these values exactly."""
    counts = Counter(filter(None, values))
    if len(counts) < _LEAST_DISTINCT_VALUES:
        return False
    return max(counts.values()) <= _MOST_SHARE_OF_ONE_VALUE * counts.total()


def _pairs(
    reader: TableReader,
    earlier: Rows,
    later: Collection[Rows],
    went: list[str],
    came: list[str],
    may_be_partial: bool = True,
) -> dict[str, str]:
    """Give each column that went the one that came with most of its values, in the same rows."""
    kept = set(columns_of(later))
    shared = [name for name in earlier.columns if name in kept]
    identity = reader.key if reader.key_among(shared) else shared
    new_cells = {name: _cells(later, identity, name) for name in came}
    needed = columns_read(reader)

    candidates = []
    for old in went if came else ():
        before = _cells([earlier], identity, old)
        for new, after in new_cells.items():
            same = sum(min(before[cell], after[cell]) for cell in before.keys() & after.keys())
            compared = min(before.total(), after.total()) if may_be_partial else before.total()
            if same and same >= _LEAST_SHARE_KEPT * compared:
                # An exact copy under a third name must not hide edits in the column that is read.
                candidates.append((new not in needed, -same, old, new))

    renames: dict[str, str] = {}
    for *_, old, new in sorted(candidates):
        if old not in renames and new not in renames.values():
            renames[old] = new
    return renames


def _cells(tables: Collection[Rows], identity: Sequence[str], column: str) -> Counter[Row]:
    """Count a column's values, each together with what identifies its row."""
    return Counter(row for row in stacked(tables, [*identity, column]) if row[-1])
