"""Counts the rows that make up the sample, and yet have no value for a confirmatory result."""

from __future__ import annotations

from collections.abc import Sequence

from prereg.checkout.results.reproduction import Computation, Reproduction
from prereg.model.results import ResultReport
from prereg.tables.rows import BLANK, value_of


def rows_without_value(last: Reproduction, results: Sequence[ResultReport]) -> dict[str, int]:
    """Return, for each confirmatory result, how many of its rows lack a value that it needs."""
    assert last.report
    confirmatory = {result.id for result in results if result.role == "confirmatory"}
    sample = last.report.sample
    # The report counts only among the rows that no rule excluded, and a rule may exclude blanks.
    has_exclusions = sample.analysed < sample.actual == sample.read
    counts = {}
    for result in last.report.hypotheses:
        if result.id not in confirmatory:
            continue
        count = result.missing_rows
        if has_exclusions and last.computation and result.id == result.hypothesis:
            count = max(count, _blank_outcomes(last.computation, result.hypothesis))
        if count:
            counts[result.id] = count
    return counts


def _blank_outcomes(computation: Computation, hypothesis: str) -> int:
    """Return the blanks in a hypothesis's outcome, or 0 unless that is a column of all the rows."""
    plan = computation.plan
    estimand = plan.hypotheses[hypothesis].estimand
    is_imputed = plan.status is not None and bool(plan.status.imputed)
    if estimand.outcome is None or estimand.where is not None or is_imputed:
        return 0
    column = estimand.outcome.text.strip()
    if column not in plan.contract:
        return 0

    blanks = 0
    outcomes, inputs, _ = computation.data
    for table in [*outcomes, *inputs]:
        if not table.has(column):
            blanks += len(table)
            continue
        values, positions = table.levels(column)
        for position, value in enumerate(values):
            if value_of(value) == BLANK:
                blanks += int((positions == position).sum())
    return blanks
