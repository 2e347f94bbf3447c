"""The executable analysis plan: load it, check it, try it on synthetic data, and run it.

Nothing here touches git or the disk, and numpy loads only once there is a plan.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from prereg.model.blinding import Blinding
from prereg.model.problems import Preflight, Problem
from prereg.model.stages import LabelKind
from prereg.plan.lint.prose import check_prose
from prereg.plan.report.markdown import markdown
from prereg.plan.report.report_json import read_report, report_text
from prereg.plan.report.report_schema import Report
from prereg.plan.spec.schema import Course, Plan, Size
from prereg.plan.spec.source import Source

if TYPE_CHECKING:
    from prereg.tables import Table

__all__ = [
    "REPORT_JSON",
    "REPORT_MARKDOWN",
    "Course",
    "Plan",
    "Preflight",
    "Problem",
    "Report",
    "Size",
    "check",
    "compute",
    "load",
    "read_report",
    "report_files",
    "resolved",
    "run",
    "run_preflight",
]

REPORT_JSON = "report.json"
REPORT_MARKDOWN = "report.md"


def load(raw: Mapping[str, object], *, source: str, file: str, blinding: Blinding | None) -> Plan:
    """Return the plan of a [plan] table, given the text and the path of its study file.

    Raises StudyFileError, with the key that is wrong and its line.
    """
    from prereg.plan.spec.load_plan import load_plan

    return load_plan(Source(file, source, raw), blinding)


def check(plan: Plan | None, prose: Mapping[str, str]) -> list[Problem]:
    """Return what would leave the result open, errors first. `prose` holds texts by path."""
    problems: set[Problem] = set()
    for file, text in prose.items():
        problems.update(check_prose(file, text))
    if plan:
        from prereg.plan.lint.check_decisions import check_decisions
        from prereg.plan.lint.check_meaning import check_directions
        from prereg.plan.lint.check_plan import check_plan
        from prereg.plan.lint.check_tests import check_families

        problems.update(check_prose(plan.source.file, plan.source.text))
        if plan.contract:
            problems.update(check_plan(plan))
        else:  # It only judges a script's results.
            problems.update(check_families(plan), check_decisions(plan), check_directions(plan))
    return sorted(problems, key=lambda each: (each.severity, each.file, each.line, each))


def run_preflight(
    plan: Plan,
    *,
    effect: float | None = None,
    sd: float | None = None,
    rate: float | None = None,
    simulations: int = 200,
) -> Preflight:
    """Return how the plan behaves on synthetic data.

    With `effect`, which like `sd` is in the outcome's unit, that includes its simulated power.
    `rate` is the share of yes in the reference group, for an outcome of yes or no.
    """
    from prereg.plan.preflight.preflight_steps import preflight

    if not plan.contract:  # No rows can be made up for a script.
        return Preflight(rows=0, labels={}, rejected={}, failures=())
    return preflight(plan, effect, sd, simulations, rate)


def resolved(plan: Plan) -> dict[str, object]:
    """Return every choice with its default filled in, as a record holds it."""
    from prereg.plan.spec.choices import choices_of

    return choices_of(plan)


def compute(plan: Plan, tables: Sequence[Table], *, title: str, labels: LabelKind) -> Report:
    """Return the report of a plan, or raise TableError if the tables break its contract."""
    from prereg.plan.engine.analysis import Analysis

    return Analysis(plan, tables).run(title=title, labels=labels, course=Course()).report


def report_files(report: Report) -> dict[str, bytes]:
    """Return the content of report.json and report.md, by name."""
    texts = {REPORT_JSON: report_text(report), REPORT_MARKDOWN: markdown(report)}
    return {name: text.encode(errors="backslashreplace") for name, text in texts.items()}


def run(plan: Plan, tables: Sequence[Table], *, title: str, labels: LabelKind) -> dict[str, bytes]:
    """Return the files of the report that a plan computes, by name."""
    return report_files(compute(plan, tables, title=title, labels=labels))
