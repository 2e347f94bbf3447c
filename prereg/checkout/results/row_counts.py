"""Counts the rows and cells of a study that has no current report of a plan to take them from."""

from __future__ import annotations

from prereg.checkout.results.small_tables import SmallTables, counted_tables
from prereg.model.results import Recomputed
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case


def count_rows(reader: SmallTables, case: Case, study: StudyFile, so_far: Recomputed) -> Recomputed:
    """Return `so_far` with the counts, or as it is if not every table can be counted cheaply."""
    versions = counted_tables(case.timeline.final_files, study)
    tables = reader.all_of(versions)
    if not tables or len(tables) < len(versions):
        return so_far

    rows = 0
    cells = 0
    rows_from_inputs = 0
    for version, table in tables.items():
        rows += len(table)
        cells += len(table) * len(table.columns)
        if study.is_frozen(version.path):
            rows_from_inputs += len(table)
    return so_far._replace(rows=rows, cells=cells, rows_from_inputs=rows_from_inputs)
