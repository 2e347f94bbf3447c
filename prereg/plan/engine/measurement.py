"""Computes the estimate, the test and the interval of one result."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg import stats
from prereg.plan.engine.curve_fitting import fit_curve
from prereg.plan.engine.inference import infer
from prereg.plan.engine.layout import Estimate, Layout
from prereg.plan.engine.randomization_tests import Member, run_joint_permutation
from prereg.plan.engine.rank_tests import run_correlation
from prereg.plan.engine.result import NOT_ESTIMABLE, Result
from prereg.plan.engine.task import Task
from prereg.plan.engine.vector import Vector, count, known_in_all
from prereg.plan.models.measure import measure_model
from prereg.plan.spec.hypothesis import Permutation
from prereg.plan.spec.hypothesis_tests import Correlation
from prereg.plan.spec.schema import Plan


class Measurement(NamedTuple):
    """A result, and the steps to its estimate, if that is one contrast of means."""

    result: Result
    estimate: Estimate | None


def measure(
    plan: Plan, layout: Layout, outcomes: Sequence[Vector], earlier: Sequence[Result]
) -> Measurement:
    """Return the result of a layout, with a note in place of what the data do not determine.

    There is one outcome, or one for each member of `mean_of`, whose results are among `earlier`.
    """
    variant = layout.variant
    hypothesis = plan.hypotheses[variant.hypothesis]
    result = Result(variant.id, variant.hypothesis, hypothesis)
    result.n_of = ", ".join(layout.estimand.independent_unit) or "rows"
    result.missing_rows = layout.unplaced + count(~known_in_all(outcomes))

    task = Task(layout, plan.seed, result, plan.conventions)
    estimate = None
    try:
        if hypothesis.curve:
            result.n_of = "trials"
            fit_curve(task, hypothesis.curve, outcomes[0])
        elif hypothesis.model:
            measure_model(layout, result)
        elif isinstance(hypothesis.test, Correlation):
            run_correlation(task, hypothesis.test, outcomes[0])
        elif hypothesis.estimand.mean_of:
            _measure_mean_of(plan, task, outcomes, earlier)
        else:
            estimate = layout.estimate(outcomes[0])
            _measure_contrast(task, estimate)
    except stats.NotEstimable as error:
        result.note = _note(result, error.message)
    return Measurement(result, estimate)


def _measure_contrast(task: Task, estimate: Estimate) -> None:
    result = task.result
    complete = estimate.units.known
    result.estimate = estimate.value
    result.n = count(complete)
    result.incomplete = count(~complete)
    if task.layout.estimand.cluster:
        result.clusters = count(np.bincount(task.layout.clusters[complete]) > 0)
    if estimate.value is None:
        raise stats.NotEstimable("not estimable: no complete unit, or a group with no value")
    infer(task, estimate)


def _measure_mean_of(
    plan: Plan, task: Task, outcomes: Sequence[Vector], earlier: Sequence[Result]
) -> None:
    names = task.layout.estimand.mean_of
    estimates = {result.hypothesis_name: result.estimate for result in earlier}
    total = Fraction(0)
    members = []
    for name, outcome in zip(names, outcomes, strict=True):
        estimate = estimates[name]
        if estimate is None:
            raise stats.NotEstimable("not estimable: one of its members is not")
        total += estimate
        members.append(Member(plan.hypotheses[name].estimand.contrast, outcome))
    task.result.estimate = total / len(members)

    test = task.result.hypothesis.test
    assert isinstance(test, Permutation)
    run_joint_permutation(task, test, members)


def _note(result: Result, reason: str) -> str:
    """Return the reason, reworded if the interval is all that the result lacks."""
    test_is_done = result.p is not None or result.hypothesis.test is None
    if result.estimate is not None and test_is_done:
        return reason.replace(NOT_ESTIMABLE, "no interval")
    return reason
