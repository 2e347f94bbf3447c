"""The executable analysis plan: load it, check it, try it on synthetic data, and run it.

Nothing here touches git or the disk, and numpy loads only once there is a plan.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from prereg.model.problems import Preflight, Problem
from prereg.plan.lint.prose import check_prose
from prereg.plan.spec.schema import Plan
from prereg.plan.spec.section import Source

if TYPE_CHECKING:
    from prereg.model.blinding import Blinding
    from prereg.tables import Table

__all__ = ["Plan", "Preflight", "Problem", "check", "load", "resolved", "run", "run_preflight"]


def load(raw: Mapping[str, Any], *, source: str, file: str, blinding: Blinding | None) -> Plan:
    """`raw` is the [plan] table and `source` the text of the study file. Raises StudyFileError, with key and line."""
    from prereg.plan.spec.load_plan import load_plan

    return load_plan(raw, Source(file, source), blinding)


def check(plan: Plan | None, prose: Mapping[str, str]) -> list[Problem]:
    """What would leave the result open, errors first. `prose` holds the protocol's text files by path."""
    texts = {**({plan.source.file: plan.source.text} if plan else {}), **prose}
    problems = [problem for file, text in texts.items() for problem in check_prose(file, text)]
    if plan:
        from prereg.plan.lint.checks import check_plan

        problems += check_plan(plan)
    return sorted(
        set(problems), key=lambda problem: (problem.severity, problem.file, problem.line, problem)
    )


def run_preflight(
    plan: Plan, *, effect: float | None = None, sd: float = 1, simulations: int = 200
) -> Preflight:
    """Tries the plan on synthetic data. With `effect`, in the outcome's unit like `sd`, it also simulates power."""
    from prereg.plan.preflight.trial_runs import rehearse

    return rehearse(plan, effect, sd, simulations)


def resolved(plan: Plan) -> dict[str, Any]:
    """Every choice with its default filled in, and the algorithm version, as TOML can hold them."""
    from prereg.plan.report import document

    return document.resolved(plan)


def run(plan: Plan, tables: Sequence[Table], *, title: str, labels: str) -> dict[str, bytes]:
    """report.json and report.md. `labels` is "dummy", "true" or "open". Raises TableError on a broken contract."""
    from prereg.plan.report import document

    return document.run(plan, tables, title, labels)
