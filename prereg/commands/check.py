"""Tries a study's plan on synthetic data and on a pilot, before it is registered."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from prereg import plan as plans
from prereg.checkout.registered_plan import allowing_registered, load_plan, refuse_errors
from prereg.checkout.workspace import Workspace
from prereg.model.errors import UsageError
from prereg.model.problems import Preflight


def try_plan(
    workspace: Workspace,
    *,
    data: Sequence[Path],
    effect: float | None,
    sd: float | None,
    rate: float | None,
    simulations: int,
) -> Preflight:
    """Return how the plan behaves, or raise Refused if it has an error."""
    study = workspace.study_file()
    plan = load_plan(study)
    if plan is None:
        raise UsageError(f"{study.path} has no [plan] to try", "add one; docs/plan.md shows how")
    refuse_errors(study, allowing_registered(workspace, study, plans.check(plan, {})))
    trial = plans.run_preflight(plan, effect=effect, sd=sd, rate=rate, simulations=simulations)
    if not data:
        return trial

    from prereg.checkout.pilot_files import pilot_of  # It loads numpy and the readers of tables.

    pilot = pilot_of(workspace, study, plan, data)
    return trial._replace(pilot=pilot, failures=(*trial.failures, *pilot.mismatches))
