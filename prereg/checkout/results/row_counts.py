"""Counts the rows and cells of a study that has no current report of a plan to take them from."""

from __future__ import annotations

from prereg.git.lfs import lfs_content
from prereg.git.objects import Objects
from prereg.model.errors import TableError
from prereg.model.evidence import EXTERNAL
from prereg.model.results import Recomputed
from prereg.model.study_file import StudyFile, is_table
from prereg.rules.case import Case

# A larger table, or one of another format, would load a heavy library.
_MOST_BYTES_EACH = 250_000
_MOST_BYTES_IN_ALL = 2_000_000
_MOST_FILES = 2_000
_HEAVY_FORMATS = (".parquet", ".xlsx")


def count_rows(objects: Objects, case: Case, study: StudyFile, so_far: Recomputed) -> Recomputed:
    """Return `so_far` with the counts, or as it is if not every table can be counted cheaply."""
    stored = {}
    for path, entry in case.timeline.final_files.items():
        is_read = study.plan_reads(path) if study.plan else study.analyses(path)
        if is_read and is_table(path):
            stored[path] = entry.oid
    if not _are_cheap(objects, stored):
        return so_far
    from prereg import tables

    blobs = objects.blobs(stored.values())
    rows = 0
    cells = 0
    rows_from_inputs = 0
    for path, oid in stored.items():
        if oid not in blobs or lfs_content(blobs[oid]):
            return so_far
        try:
            table = tables.read(blobs[oid], path, expect=[*study.key, *study.plan_columns])
        except TableError:
            return so_far
        rows += len(table)
        cells += len(table) * len(table.columns)
        if study.is_frozen(path):
            rows_from_inputs += len(table)
    return so_far._replace(rows=rows, cells=cells, rows_from_inputs=rows_from_inputs)


def _are_cheap(objects: Objects, stored: dict[str, str]) -> bool:
    if not 0 < len(stored) <= _MOST_FILES:
        return False
    for path, oid in stored.items():
        if oid.startswith(EXTERNAL) or path.lower().endswith(_HEAVY_FORMATS):
            return False
    sizes = objects.sizes(set(stored.values())).values()
    return max(sizes, default=0) <= _MOST_BYTES_EACH and sum(sizes) <= _MOST_BYTES_IN_ALL
