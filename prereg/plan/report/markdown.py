"""Renders a report as report.md, for a reader."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import get_args

from msgspec import UNSET

from prereg.plan.report import remarks
from prereg.plan.report.markup import cell, escaped, table
from prereg.plan.report.report_schema import CriterionState, ExclusionCount, Report
from prereg.plan.report.result_markdown import details, result_row
from prereg.plan.report.result_schema import ReportedResult
from prereg.plan.spec.conventions import FIRST_ALGORITHM
from prereg.plan.spec.hypothesis import Role

_ANSWERS = {True: "yes", False: "no", None: "undetermined"}
_CLOSING_THRESHOLD = re.compile(r"[<>=]\s*(-?[0-9]*\.?[0-9]+)\s*$")


def markdown(report: Report) -> str:
    """Return the text of report.md."""
    return "\n\n".join(block for block in _blocks(report) if block) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    title = escaped(report.title or "Analysis report")
    warning = ""
    if report.warning:
        title += " (DUMMY LABELS)"
        warning = f"> **{report.warning}**"
    yield f"# {title}"
    yield warning
    if report.amended:
        yield remarks.AMENDED_STUDY[report.amended]
    for departure in report.sample.departures:
        yield f"**Not as planned:** {escaped(departure)}."
    yield _look(report)
    yield from _results(report)
    yield from _decisions(report)
    yield from _data(report)
    yield "## Details"
    for result in report.hypotheses:
        yield from details(result, report.algorithm)
    yield warning
    yield f"Algorithm version {report.algorithm}. report.json holds these numbers in full."


def _look(report: Report) -> str:
    look = report.look
    if look is UNSET:
        return ""
    kind = "the final look" if look.final else "an interim look"
    text = f"**Look {look.number}, {kind}, at {report.sample.actual:,} rows**"
    if look.earlier:
        text += f" (earlier looks: {'; '.join(f'{rows:,}' for rows in look.earlier)})"
    text += f". Alpha is spent by {look.spending}, so each p is compared with its own threshold."
    if look.final:
        return text
    if look.crossed:
        return f"{text} Every confirmatory test has crossed, so the study may stop here."
    return f"{text} Not every confirmatory test has crossed, so the study goes on."


def _results(report: Report) -> Iterator[str]:
    head = ("Hypothesis", "Estimate", "Interval", "p", "Adjusted p", "n", "Label")
    if report.look is not UNSET:
        head = ("Hypothesis", "Estimate", "Repeated interval", "p", "Threshold", "n", "Label")
    for role in get_args(Role):
        results = [result for result in report.hypotheses if result.role == role]
        if results:
            yield f"## {role.capitalize()} results{_as_amended(results)}"
            yield table(head, map(result_row, results))
        if any(remarks.counts_too_many(report, result) for result in results):
            yield remarks.MORE_THAN_LEFT
    if any(result.label == "null" for result in report.hypotheses):
        yield (
            f'"null" means not significant in the registered test{_as_amended(report.hypotheses)}. '
            "It does not show that there is no effect."
        )


def _as_amended(results: list[ReportedResult]) -> str:
    return remarks.AS_AMENDED if any(result.amended for result in results) else ""


def _decisions(report: Report) -> Iterator[str]:
    if report.criteria:
        yield "## Criteria and decision"
    if report.decision:
        yield f"**Decision: {escaped(report.decision)}**"
    elif report.decisions:
        yield "**No decision:** the results settle no single row."
    yield table(("Criterion", "Rule", "Left side", "Met"), map(_criterion_row, report.criteria))
    gates = [(gate.id, ", ".join(gate.criteria), gate.status) for gate in report.gates]
    yield table(("Gate", "Criteria", "Status"), gates)
    decisions = [(row.decision, row.when, _ANSWERS[row.applies]) for row in report.decisions]
    yield table(("Decision", "When", "Applies"), decisions)


def _criterion_row(criterion: CriterionState) -> list[str]:
    match = _CLOSING_THRESHOLD.search(criterion.rule)
    threshold = float(match[1]) if match else None
    value = cell(criterion.value, threshold)
    return [criterion.id, criterion.rule, value, _ANSWERS[criterion.met]]


def _data(report: Report) -> Iterator[str]:
    sample = report.sample
    if not sample.planned:  # The plan reads no tables.
        return
    planned = f"{sample.planned:,}"
    if sample.planned_most is not UNSET:
        planned += f" to {sample.planned_most:,}"
    yield "## Data"
    # More may have been collected, and then removed. Released reports keep their bytes.
    state = "collected" if report.algorithm == FIRST_ALGORITHM else "in the data"
    yield (
        f"Rows: {planned} planned, {sample.actual:,} {state}, "
        f"{sample.analysed:,} left after exclusions."
    )
    exclusions = []
    for count in report.exclusions:
        exclusions.append((count.rule, count.when, count.rows, count.units, count.undetermined))
    yield table(("Exclusion, in order", "When", "Rows", "Units", "Rows not judged"), exclusions)
    if exclusions and any(map(remarks.is_scripted, report.hypotheses)):
        yield remarks.OWN_EXCLUSIONS
    yield from _exclusions_by_arm(report.exclusions)
    statuses = [(count.status, count.policy, count.rows) for count in report.statuses]
    yield table(("Status", "Policy", "Rows"), statuses)


def _exclusions_by_arm(exclusions: list[ExclusionCount]) -> Iterator[str]:
    """Yield a table for each compared column, with a line for each of its levels."""
    rules = []
    tables: dict[str, dict[str | None, list[int]]] = {}
    for count in exclusions:
        if count.by_arm:
            rules.append(escaped(count.rule))
            for arm in count.by_arm:
                tables.setdefault(arm.column, {}).setdefault(arm.level, []).append(arm.rows)
    for column, levels in tables.items():
        lines = [(level or "(none)", *rows) for level, rows in levels.items() if level or any(rows)]
        yield table((f"Rows excluded, by {escaped(column)}", *rules), lines)
