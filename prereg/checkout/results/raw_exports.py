"""Finds tables outside the study that hold most of its rows, as a raw export does."""

from __future__ import annotations

from prereg.checkout.results.small_tables import SmallTables, Version, counted_tables, versions_in
from prereg.checkout.results.stray_files import accounted_for
from prereg.git.graph import peel
from prereg.git.trees import snapshots
from prereg.model.errors import Refused
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case

_MOST_FOLDERS_DEEP = 3
_MOST_TABLES = 50


def count_rows_outside(reader: SmallTables, case: Case, study: StudyFile) -> int:
    """Return how many rows of such tables the study never had in that form."""
    own = reader.all_of(counted_tables(case.timeline.final_files, study))
    if not own:
        return 0
    from prereg.checkout.results.stray_rows import count_stray_rows
    from prereg.tables.overlap import is_source_of

    largest = max(own.values(), key=len)
    data = [table for table in own.values() if table.columns == largest.columns]
    # A reader of its own, so that a file which is no outcome is never reported as out of reach.
    outside = SmallTables(reader.objects, study)
    tables = outside.some_of(_tables_outside(reader, case, study), naming=study.key)
    sources = [table for table in tables.values() if is_source_of(table, data)]
    if not sources:
        return 0
    return count_stray_rows(reader, case, study, sources, spares_drafts=False) or 0


def _tables_outside(reader: SmallTables, case: Case, study: StudyFile) -> list[Version]:
    """Return the tables that have no role in a study, as they stood at this one's end."""
    last = case.standing.last
    commit = last.commit if last and case.standing.has_ended else case.evidence.revision
    node = peel(reader.objects, [commit])[commit].node
    if node is None:
        return []

    def is_wanted(path: str, is_folder: bool) -> bool:
        if path.startswith(".") or study.is_outcome(path) or study.is_report(path):
            return False
        if is_folder:
            return path.count("/") < _MOST_FOLDERS_DEEP
        return study.is_table(path) and not study.is_frozen(path)

    try:
        files = snapshots(reader.objects, {commit: node.tree}, is_wanted).files[commit]
    except Refused:  # There are too many to list, and they are not the study's.
        return []
    of_others = accounted_for(case, set(files))
    versions = [version for version in versions_in(files) if version.path not in of_others]
    return sorted(versions)[:_MOST_TABLES]
