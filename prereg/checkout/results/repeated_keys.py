"""Counts the rows that repeat the key or content of another, where no plan refuses them."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from prereg.checkout.results.small_tables import SmallTables, counted_tables
from prereg.model.path_columns import as_columns
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.studyfile import plan_outline

if TYPE_CHECKING:
    from prereg.tables.rows import Rows


def count_repeated_keys(reader: SmallTables, case: Case, study: StudyFile) -> int:
    """Return how many rows repeat a key among the tables that have the same columns."""
    if not study.key or _is_left_to_the_plan(study):
        return 0
    kinds = _tables_by_kind(reader, case, study)
    if not kinds:
        return 0
    from prereg.tables.rows import Row, stacked
    from prereg.tables.table import fold

    key = [fold(column) for column in (*study.key, *_attempt_column(study))]
    repeats = []
    repeats_in_logs = []
    for columns, alike in kinds.items():
        if not set(key) <= columns:
            continue
        rows = stacked(alike.values(), [*key, *sorted(columns)])
        keyed: list[Row] = [row for row in rows if all(row[: len(key)])]
        variants = Counter(row[: len(key)] for row in set(keyed))
        recurring = sum(count > 1 for count in variants.values())
        if recurring * 2 > len(variants):
            repeats_in_logs.append(len(keyed) - len(variants))
        else:
            repeats.append(len(keyed) - len(variants))
    # A table in which most keys have several different rows is a log, unless there is no other.
    return sum(repeats or repeats_in_logs)


def count_identical_rows(reader: SmallTables, case: Case, study: StudyFile) -> int:
    """Return how many rows look like copies of an earlier one, in a study without a key."""
    kinds = {} if study.key else _tables_by_kind(reader, case, study)
    if not kinds:
        return 0
    from prereg.tables.overlap import count_identical

    return sum(map(count_identical, kinds.values()))


def _tables_by_kind(
    reader: SmallTables, case: Case, study: StudyFile
) -> dict[frozenset[str], dict[str, Rows]]:
    """Return the tables by their columns. Scores and demographics rightly share their keys."""
    tables = reader.all_of(counted_tables(case.timeline.final_files, study))
    if not tables:
        return {}
    from prereg.tables.rows import Rows

    kinds: dict[frozenset[str], dict[str, Rows]] = {}
    for version, in_file in tables.items():
        from_path = as_columns(study.plan_files.values_in(version.path), len(in_file))
        table = Rows(in_file.table.changed(from_path)) if from_path else in_file
        kinds.setdefault(frozenset(table.columns), {})[version.path] = table
    return kinds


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
