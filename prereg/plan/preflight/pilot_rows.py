"""Holds a pilot's tables to the plan, and counts where their rows go.

Only counts over all arms leave this module, never an estimate, so a pilot is no look.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from prereg.model.errors import Refused, TableError
from prereg.model.problems import Pilot
from prereg.plan.engine.analysis import Analysis
from prereg.plan.report.report_schema import Report
from prereg.plan.spec.schema import Course, Plan
from prereg.tables import Table


def try_pilot(plan: Plan, tables: Sequence[Table]) -> Pilot:
    """Return what the plan makes of tables that name their conditions."""
    pilot = Pilot(rows=sum(map(len, tables)))
    try:
        report = _report(_for_any_size(plan), tables)
    except Refused as error:
        return pilot._replace(mismatches=(error.message, *_absent_columns(plan, tables)))
    return pilot._replace(
        excluded={each.rule: each.rows for each in report.exclusions},
        used={result.id: result.rows for result in report.hypotheses},
        mismatches=tuple(_nothing_left(report)),
    )


def _report(plan: Plan, tables: Sequence[Table]) -> Report:
    try:
        analysis = Analysis(plan, tables)
    except TableError as error:
        if error.code != "single-cluster":
            raise
        # A pilot may well come from one school.
        others = {name: each for name, each in plan.hypotheses.items() if not each.estimand.cluster}
        analysis = Analysis(replace(plan, hypotheses=others), tables)
    return analysis.run(title="", labels="open", course=Course()).report


def _for_any_size(plan: Plan) -> Plan:
    """Return the plan without what only a whole sample can meet, and without its conclusions."""
    hypotheses = {}
    for name, hypothesis in plan.hypotheses.items():
        if hypothesis.is_computed and not hypothesis.estimand.mean_of:
            hypotheses[name] = replace(hypothesis, interval=None)
    return replace(
        plan,
        design=replace(plan.design, cells=(), parts={}),
        looks=None,
        hypotheses=hypotheses,
        families={},
        criteria={},
        gates={},
        decisions={},
    )


def _absent_columns(plan: Plan, tables: Sequence[Table]) -> Iterator[str]:
    """Yield the absent columns if there are several, since the error names only the first."""
    absent = [name for name in plan.contract if not any(table.has(name) for table in tables)]
    if len(absent) > 1:
        yield f"no pilot table has these columns: {', '.join(absent)}"


def _nothing_left(report: Report) -> Iterator[str]:
    """Yield where every row is lost. That a pilot lacks an arm or a level is no mismatch."""
    analysed = report.sample.analysed
    if not analysed:
        yield "the plan's rules exclude every row"
        return
    for result in report.hypotheses:
        if result.missing_rows >= analysed:
            yield f"every row lacks a value that {result.id} needs"
