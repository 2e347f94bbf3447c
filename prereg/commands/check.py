"""Finds what a study file and its protocol leave open, before they are registered."""

from __future__ import annotations

from typing import TYPE_CHECKING

from prereg import plan as plans
from prereg.model.errors import UsageError
from prereg.model.study_file import StudyFile

if TYPE_CHECKING:
    from prereg.plan import Preflight
from prereg.checkout.registered_plan import load_plan, refuse_errors


def preflight(study: StudyFile, effect: float | None, sd: float, simulations: int) -> Preflight:
    plan = load_plan(study)
    if plan is None:
        raise UsageError(f"{study.path} has no [plan] to try", "add one; docs/plan.md shows how")
    refuse_errors(study, plans.check(plan, {}))
    return plans.run_preflight(plan, effect=effect, sd=sd, simulations=simulations)
