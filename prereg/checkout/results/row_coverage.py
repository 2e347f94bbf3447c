"""Finds where the rows that are analysed may differ from those that were collected."""

from __future__ import annotations

from prereg.checkout.results.moved_tables import count_moved_tables
from prereg.checkout.results.raw_exports import count_rows_outside
from prereg.checkout.results.repeated_keys import count_identical_rows, count_repeated_keys
from prereg.checkout.results.small_tables import SmallTables, Version
from prereg.checkout.results.stray_files import unmerged_versions, unread_versions
from prereg.evidence.branch_rows import compare_branch
from prereg.evidence.table_reader import TableReader
from prereg.model.results import Recomputed
from prereg.model.study_file import StudyFile
from prereg.rules.branches import branch_tables
from prereg.rules.case import Case
from prereg.tables.rows import Row

_NOT_COMPARED = (
    "the plan does not read some tables among the outcomes, and they were not compared with its "
    "data, since those are too large or are not in git"
)


def with_coverage(
    reader: SmallTables, case: Case, study: StudyFile, so_far: Recomputed
) -> Recomputed:
    """Return `so_far` with the rows that are unread, unmerged, moved or repeated."""
    if not case.history.whole:
        return so_far
    unmerged = unmerged_versions(case, study)
    partly_merged = _rows_left_behind(reader, case, unmerged)
    left_behind = frozenset().union(*partly_merged.values())
    unmerged = [version for version in unmerged if version not in partly_merged]
    # A branch's tip is no draft: the few rows that differ may be the ones that a squash changed.
    rows_unmerged = _stray_rows(reader, case, study, unmerged, spares_drafts=False)
    not_compared = unmerged
    if rows_unmerged is not None:
        not_compared = [version for version in unmerged if version in reader.out_of_reach]
    rows_unread = _stray_rows(reader, case, study, unread_versions(case, study), spares_drafts=True)
    if rows_unread is None:
        so_far = so_far._replace(notes=(*so_far.notes, _NOT_COMPARED))
    return so_far._replace(
        rows_unread=rows_unread or 0,
        rows_unmerged=(rows_unmerged or 0) + len(left_behind),
        files_unmerged=_count_new_files(case, study, not_compared),
        tables_moved=count_moved_tables(reader, case, study),
        rows_repeated=count_repeated_keys(reader, case, study),
        rows_identical=count_identical_rows(reader, case, study),
        rows_outside=count_rows_outside(reader, case, study),
    )


def _rows_left_behind(
    reader: SmallTables, case: Case, versions: list[Version]
) -> dict[Version, frozenset[Row]]:
    """Return the rows that were not merged, for those of these tables of which some rows were."""
    tables = TableReader(reader.objects, reader.study, case.evidence.versions[:-1])
    left_behind = {}
    for table in branch_tables(case.timeline):
        version = Version(*table.tip.version)
        found = compare_branch(tables, case.history, table, set()) if version in versions else None
        if found:
            left_behind[version] = found.left_behind
    return left_behind


def _stray_rows(
    reader: SmallTables,
    case: Case,
    study: StudyFile,
    versions: list[Version],
    *,
    spares_drafts: bool,
) -> int | None:
    """Return how many rows only these files have, or None if the study's own are out of reach."""
    if not versions:
        return 0
    tables = reader.some_of(versions, naming=study.plan_columns or study.key)
    if not tables:
        return 0
    from prereg.checkout.results.stray_rows import count_stray_rows

    return count_stray_rows(reader, case, study, list(tables.values()), spares_drafts=spares_drafts)


def _count_new_files(case: Case, study: StudyFile, versions: list[Version]) -> int:
    """Return how many of these tables the analysis would read, and the study never had.

    One at a path that the study has had may be an older version of the same rows.
    """
    paths = {version.path for version in versions if study.analyses(version.path)}
    for outcome in case.evidence.introductions:
        if outcome.commit in case.timeline.scope:
            paths.discard(outcome.path)
    return len(paths)
