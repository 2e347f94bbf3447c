"""Counts the rows that have the key of an earlier row, where no plan refuses them."""

from __future__ import annotations

from collections import Counter

from prereg.checkout.results.small_tables import SmallTables, counted_tables
from prereg.model.path_columns import as_columns
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.studyfile import plan_outline


def count_repeated_keys(reader: SmallTables, case: Case, study: StudyFile) -> int:
    """Return how many rows repeat a key among the tables that have the same columns."""
    if not study.key or _is_left_to_the_plan(study):
        return 0
    tables = reader.all_of(counted_tables(case.timeline.final_files, study))
    if not tables:
        return 0
    from prereg.tables.rows import Row, Rows, stacked
    from prereg.tables.table import fold

    key = [fold(column) for column in (*study.key, *_attempt_column(study))]
    # Tables of other columns, such as scores and demographics, rightly share their keys.
    kinds: dict[frozenset[str], list[Rows]] = {}
    for version, in_file in tables.items():
        from_path = as_columns(study.plan_files.values_in(version.path), len(in_file))
        table = Rows(in_file.table.changed(from_path)) if from_path else in_file
        if set(key) <= set(table.columns):
            kinds.setdefault(frozenset(table.columns), []).append(table)

    repeats = []
    repeats_in_logs = []
    for columns, alike in kinds.items():
        rows = stacked(alike, [*key, *sorted(columns)])
        keyed: list[Row] = [row for row in rows if all(row[: len(key)])]
        variants = Counter(row[: len(key)] for row in set(keyed))
        recurring = sum(count > 1 for count in variants.values())
        if recurring * 2 > len(variants):
            repeats_in_logs.append(len(keyed) - len(variants))
        else:
            repeats.append(len(keyed) - len(variants))
    # A table in which most keys have several different rows is a log, unless there is no other.
    return sum(repeats or repeats_in_logs)


def _is_left_to_the_plan(study: StudyFile) -> bool:
    """Return True if the plan's design says how often each key may occur."""
    if not study.plan:
        return False
    own_key = plan_outline.key(study.plan)
    return bool(own_key) and set(own_key) <= set(study.key)


def _attempt_column(study: StudyFile) -> list[str]:
    """Return the column that tells a registered rerun from the attempt that it replaces."""
    rerun = study.plan.get("rerun") if study.plan else None
    attempt = rerun.get("attempt") if isinstance(rerun, dict) else None
    return [attempt] if isinstance(attempt, str) else []
