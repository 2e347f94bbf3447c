"""Runs every check of a plan, by laying it over the rows that its design promises."""

from __future__ import annotations

from prereg.model.errors import Refused
from prereg.model.problems import Problem
from prereg.plan.engine.contract import check_rows
from prereg.plan.lint.check_blinding import check_blinding
from prereg.plan.lint.check_decisions import check_decisions
from prereg.plan.lint.check_design import check_parts_apart, check_path_columns, check_totals
from prereg.plan.lint.check_levels import check_levels
from prereg.plan.lint.check_looks import check_looks
from prereg.plan.lint.check_meaning import (
    check_directions,
    check_interactions,
    check_restarting_ids,
    check_within,
)
from prereg.plan.lint.check_reach import DESCRIBE_ROWS, check_criteria_reach, check_reach
from prereg.plan.lint.check_tests import check_families, check_nulls, check_weights
from prereg.plan.lint.check_yes_no import check_yes_no
from prereg.plan.models.lint import check_model
from prereg.plan.models.misreadings import check_misreadings
from prereg.plan.preflight.simulation import Simulation
from prereg.plan.preflight.synthetic_rows import SyntheticRows
from prereg.plan.spec.schema import Plan


def check_plan(plan: Plan) -> list[Problem]:
    """Return what would leave the plan's result open, in no particular order."""
    # 1. What can be told from the plan alone.
    overlaps = list(check_parts_apart(plan))
    problems = [
        *overlaps,
        *check_totals(plan),
        *check_path_columns(plan),
        *check_weights(plan),
        *check_nulls(plan),
        *check_misreadings(plan),
        *check_families(plan),
        *check_decisions(plan),
        *check_directions(plan),
        *check_interactions(plan),
        *check_restarting_ids(plan),
        *check_looks(plan),
    ]
    if overlaps:
        return problems

    # 2. Whether the planned rows can be analysed at all.
    rows = SyntheticRows(plan)
    level_problems: list[Problem] = []
    try:
        level_problems.extend(check_levels(plan, rows))
        check_rows(plan, rows.frame)
        simulation = Simulation(plan, rows)
        best_results = simulation.run_clearest(1)
    except Refused as error:
        message = f"the planned rows cannot be analysed: {error.message}"
        impossible = plan.problem("design-impossible", ("design",), message, DESCRIBE_ROWS)
        return [*problems, *level_problems, impossible]
    problems.extend(level_problems)

    # 3. Whether each procedure suits its rows, and what it can reach under an overwhelming effect.
    for layout, best in zip(simulation.layouts, best_results, strict=True):
        too_few = list(check_within(plan, layout))
        if too_few:
            problems.extend(too_few)
            continue
        model = simulation.models.get(best.id)
        if model:
            problems.extend(check_model(plan, best.hypothesis_name, model))
        else:
            problems.extend(check_yes_no(plan, layout))
        # A wrong level already explains a result that has no estimate.
        if best.estimate is not None or not level_problems:
            problems.extend(check_reach(plan, layout, best))
    problems.extend(check_criteria_reach(plan, best_results))

    # 4. Whether the plan runs on dummy labels too.
    problems.extend(check_blinding(plan, simulation))
    return problems
