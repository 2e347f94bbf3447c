"""Tries a study's plan on synthetic data, before it is registered."""

from __future__ import annotations

from prereg import plan as plans
from prereg.checkout.registered_plan import load_plan, refuse_errors
from prereg.model.errors import UsageError
from prereg.model.problems import Preflight
from prereg.model.study_file import StudyFile


def preflight(study: StudyFile, effect: float | None, sd: float, simulations: int) -> Preflight:
    """Return how the plan behaves on synthetic data, or raise Refused if it has an error."""
    plan = load_plan(study)
    if plan is None:
        raise UsageError(f"{study.path} has no [plan] to try", "add one; docs/plan.md shows how")
    refuse_errors(study, plans.check(plan, {}))
    return plans.run_preflight(plan, effect=effect, sd=sd, simulations=simulations)
