"""Finds the batches of data that were moved out of a plan's reach, but are still committed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from prereg.checkout.labelling import read_data
from prereg.checkout.results.reproduction import Committed
from prereg.checkout.sample.sample_size import changes_to_planned_tables
from prereg.git.graph import peel
from prereg.git.objects import Objects
from prereg.git.trees import snapshots
from prereg.model.history import Entry
from prereg.model.study_file import StudyFile
from prereg.plan import Plan
from prereg.rules.case import Case
from prereg.tables import Table, from_columns
from prereg.tables.matching import match_rows
from prereg.tables.rows import Rows, stacked
from prereg.tables.table import fold


class MovedBatch(NamedTuple):
    """A table that left its path, and whose content the final tree has under another."""

    path: str  # where it was collected, which also tells its format
    entry: Entry
    rows_removed: int  # its rows that went to no other table of the plan


def moved_batches(
    objects: Objects, case: Case, study: StudyFile, run: Committed
) -> list[MovedBatch]:
    """Return the moved batches that this study file's plan would read, the latest first."""
    departed = {}
    for change in changes_to_planned_tables(case):
        _, path, oid = change.loss.departure
        if change.loss.fate.is_replaced or not change.rows or not change.rows.rows_removed:
            continue
        if run.is_sealed and case.timeline.follows(change.commit, run.event):
            continue
        is_left_out = study.is_outcome(path) and not study.plan_reads(path)
        if not is_left_out and path not in case.evidence.not_data:
            departed[oid] = MovedBatch(path, Entry(oid), change.rows.rows_removed)
    committed = _objects_in(objects, run.commit) if departed else set()
    return [batch for oid, batch in reversed(departed.items()) if oid in committed]


def _objects_in(objects: Objects, commit: str) -> set[str]:
    """Return the object of every file in a commit, also of those that no study watches."""
    node = peel(objects, [commit])[commit].node
    if node is None:
        return set()
    files = snapshots(objects, {commit: node.tree}, lambda *_: True).files[commit]
    return {entry.oid for entry in files.values()}


def rows_to_add(
    objects: Objects,
    case: Case,
    study: StudyFile,
    plan: Plan,
    batches: Sequence[MovedBatch],
    present: Sequence[Table],
) -> list[Table]:
    """Return tables of the rows of these batches that the tables which are present lack."""
    key = list(plan.design.unique)
    if key and plan.rerun:
        key.append(plan.rerun.attempt)
    added: list[Table] = []
    for batch in batches:
        (table,) = read_data(objects, case, study, plan, {batch.path: batch.entry}).outcomes
        others = [Rows(other) for other in (*present, *added)]
        lacking = _lacking(Rows(table), batch.rows_removed, others, key)
        if len(lacking) == len(table):
            added.append(table)
        elif lacking:
            added.append(part_of(table, lacking))
    return added


def _lacking(
    batch: Rows, rows_removed: int, others: Sequence[Rows], key: Sequence[str]
) -> Sequence[int]:
    """Return the positions of the batch's rows that are in none of the other tables."""
    identifying = [fold(column) for column in key]
    if identifying:
        known = set(stacked(others, identifying))
        return [row for row, name in enumerate(batch.over(identifying)) if name not in known]

    present = stacked(others, batch.columns)
    lost = match_rows(batch.over(batch.columns), present, ()).lost
    may_equal_by_chance = len(set(present)) < len(present)
    if lost and may_equal_by_chance and rows_removed == len(batch):
        return range(len(batch))
    return [row.old for row in lost]


def part_of(table: Table, positions: Sequence[int]) -> Table:
    """Return a table of the rows at these positions."""
    columns = {}
    for name, cells in table.as_text().items():
        columns[name] = [cells[position] for position in positions]
    return from_columns(table.name, columns)
