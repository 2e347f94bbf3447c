"""Lets the registered plan run on a sample that an amendment made larger or smaller."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from prereg.checkout.labelling import Data, Labels, analysis_of
from prereg.checkout.results.moved_batches import part_of
from prereg.model.errors import TableError
from prereg.model.study_file import StudyFile
from prereg.plan import Plan
from prereg.plan.engine.analysis import Analysis
from prereg.plan.engine.contract import admits
from prereg.plan.spec.data_schema import Column


def without_added_levels(old: Plan, new: Plan, data: Data) -> tuple[Data, int]:
    """Return the data without the rows of levels that were added to the design, and their number.

    seed = { min = 1, max = 5 }, then max = 8      the rows of seeds 6 to 8 go
    arm = ["a", "b"], then ["a", "b", "c"]         the rows of arm c go
    arm = ["a", "b"], then ["A", "B"]              all stay, since nothing was added
    """
    tables = data.outcomes
    for name, widened in _widened_columns(old, new):
        narrowed = []
        for table in tables:
            cells = table.text(name) if table.has(name) else []
            allowed = {cell for cell in set(cells) if admits(name, widened, cell)}
            added = {cell for cell in allowed if not admits(name, old.contract[name], cell)}
            kept = [row for row, cell in enumerate(cells) if cell not in added]
            if not added:
                narrowed.append(table)
            elif kept:
                narrowed.append(part_of(table, kept))
        tables = narrowed or tables
    left_out = sum(map(len, data.outcomes)) - sum(map(len, tables))
    return data._replace(outcomes=tables), left_out


def _widened_columns(old: Plan, new: Plan) -> Iterator[tuple[str, Column]]:
    """Yield the columns of the design that have all their registered levels, and more."""
    names = set(old.design.cells)
    for hypothesis in old.hypotheses.values():
        names.update(hypothesis.estimand.compared, [hypothesis.estimand.separate])
    for name in sorted(names & old.contract.keys() & new.contract.keys()):
        before = old.contract[name]
        after = new.contract[name]
        if before.levels and set(before.levels) < set(after.levels):
            yield name, replace(before, levels=after.levels)
        elif _has_a_wider_range(before, after):
            yield name, replace(before, min=after.min, max=after.max)


def _has_a_wider_range(before: Column, after: Column) -> bool:
    if before.min is None or before.max is None or after.min is None or after.max is None:
        return False
    is_inside = after.min <= before.min and before.max <= after.max
    return is_inside and (before.min, before.max) != (after.min, after.max)


def on_any_grid(plan: Plan, study: StudyFile, data: Data, labels: Labels) -> tuple[Analysis, str]:
    """Return the plan on these data, and how they fail to fill its grid, or "" if they do.

    The grid only says which rows there must be. No estimate depends on it.
    """
    try:
        return analysis_of(plan, study, data, labels), ""
    except TableError as error:
        if error.code not in ("missing-cell", "unknown-cell"):
            raise
        gridless = replace(plan, design=replace(plan.design, cells=(), parts={}))
        return analysis_of(gridless, study, data, labels), error.message
