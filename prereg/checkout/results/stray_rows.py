"""Counts the rows that are committed, and are not among those that the analysis reads."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from prereg.checkout.results.small_tables import SmallTables, Version, counted_tables
from prereg.checkout.results.stray_files import collected_versions
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.tables.matching import changed_cells, match_rows
from prereg.tables.rows import Row, Rows, stacked
from prereg.tables.table import fold

_MOST_DRAFTS = 0.1  # the share of a table's rows that may differ from those with their keys


def count_stray_rows(
    reader: SmallTables,
    case: Case,
    study: StudyFile,
    others: Collection[Rows],
    *,
    spares_drafts: bool,
) -> int | None:
    """Return how many rows of the other tables the study lacks, or None if it is too large to tell.

    A row that the study once had is not counted, since its loss is told as a change to the data.
    """
    final = reader.all_of(counted_tables(case.timeline.final_files, study))
    if final is None:
        return None
    most_drafts = _MOST_DRAFTS if spares_drafts else 0
    total = 0
    for shape in _shapes(study, list(final.values()) or list(others)):
        alike = [table for table in others if shape <= set(table.columns)]
        others = [table for table in others if not shape <= set(table.columns)]
        # A blinded column is spelt in two ways, and to compare it could tell of the mapping.
        columns = sorted(shape - _blinded_columns(study))
        if not alike or not columns:
            continue
        own = [table for table in final.values() if shape <= set(table.columns)]
        known = _Known(columns, [fold(column) for column in study.key], own, most_drafts)
        if known.count_lacking(alike):
            known.add(reader.some_of(_earlier_tables(case, study)).values())
            total += known.count_lacking(alike)
    return total


def _earlier_tables(case: Case, study: StudyFile) -> list[Version]:
    reads = study.plan_reads if study.plan_reads_outcomes else study.analyses
    tables = [version for version in collected_versions(case) if study.is_table(version.path)]
    return [version for version in tables if reads(version.path)]


def _blinded_columns(study: StudyFile) -> set[str]:
    columns: set[str] = set()
    for blinded in study.blinding.columns if study.blinding else ():
        columns.update(map(fold, (blinded.column, *blinded.attributes)))
    return columns


def _shapes(study: StudyFile, tables: Sequence[Rows]) -> list[frozenset[str]]:
    """Return each set of columns that tells a table of the study's rows from a log or summary."""
    if study.plan_columns:
        # An optional column counts if the data have it, so that a mere roster does not match.
        shape = set(map(fold, study.plan_columns))
        declared = set(map(fold, study.declared_columns))
        if tables:
            shared = set.intersection(*[set(table.columns) for table in tables])
            # Without a key, a table of means could have all the declared columns.
            shape |= shared & declared if study.key else shared
        return [frozenset(shape)]

    sizes: Counter[frozenset[str]] = Counter()
    for table in tables:
        sizes[frozenset(table.columns)] += len(table)
    shapes = [shape for shape, _ in sizes.most_common()]
    key = set(map(fold, study.key))
    return [shape for shape in shapes if key <= shape] if key else shapes[:1]


class _Known:
    """The rows that a study has, over the columns by which other rows are compared with them."""

    def __init__(
        self, columns: list[str], key: list[str], tables: Sequence[Rows], most_drafts: float
    ) -> None:
        self._columns = columns
        self._most_drafts = most_drafts
        self._rows = Counter(stacked(tables, columns))
        self._key = [columns.index(column) for column in key if column in columns]
        identities = {self._identity(row) for row in self._rows}
        if len(identities) < self._rows.total():
            self._key = []  # it does not identify a row

    def add(self, tables: Iterable[Rows]) -> None:
        """Take in the rows of earlier versions."""
        for table in tables:
            _unite(self._rows, table.over(self._columns))

    def count_lacking(self, tables: Sequence[Rows]) -> int:
        """Return how many of the tables' rows are not known. Copies of a row count once."""
        if self._key:
            return self._count_by_key(tables)
        rows: Counter[Row] = Counter()
        for table in tables:
            _unite(rows, table.over(self._columns))
        return len(match_rows(list(rows.elements()), list(self._rows.elements()), []).lost)

    def _count_by_key(self, tables: Sequence[Rows]) -> int:
        by_identity: dict[Row, list[Row]] = {}
        for row in self._rows:
            by_identity.setdefault(self._identity(row), []).append(row)

        lacking = set()
        for table in tables:
            rows = [row for row in table.over(self._columns) if any(row)]
            new = []
            differing = []
            for row in rows:
                namesakes = by_identity.get(self._identity(row))
                if not namesakes:
                    new.append(row)
                elif all(changed_cells(row, known) for known in namesakes):
                    differing.append(row)
            lacking.update(new)
            # A few rows that differ are drafts of the same rows. Many are another run.
            if len(differing) > (len(rows) - len(new)) * self._most_drafts:
                lacking.update(differing)
        return len(lacking)

    def _identity(self, row: Row) -> Row:
        return tuple(row[position] for position in self._key)


def _unite(counts: Counter[Row], rows: Iterable[Row]) -> None:
    """Raise the count of each row to the number of times that it occurs among these."""
    for row, count in Counter(rows).items():
        counts[row] = max(counts[row], count)
