"""Finds tests and intervals that do not keep their error rate on an outcome of yes or no."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from statistics import NormalDist

import numpy as np

from prereg.model.problems import Problem
from prereg.plan.engine.diagnostics import outcome_range
from prereg.plan.engine.layout import Layout
from prereg.plan.lint.criteria_use import fields_asked
from prereg.plan.lint.rewriting import model_lines, proportion_lines
from prereg.plan.preflight.yes_no import ZERO_OR_ONE, YesNo, yes_no
from prereg.plan.spec.expression import show
from prereg.plan.spec.hypothesis import DirectedTest, Hypothesis, Permutation, SignFlip, Tost, TTest
from prereg.plan.spec.hypothesis_tests import Correlation, Proportion, Rank
from prereg.plan.spec.schema import Plan

# The observations that each group needs. docs/plan-checks.md gives the error rates behind these.
_ENOUGH_FOR_T = 30
_ENOUGH_FOR_RESAMPLING = 100
_TOLERATED_EXCESS = 0.5  # of the error rate in one tail


def check_yes_no(plan: Plan, layout: Layout) -> Iterator[Problem]:
    """Yield at most one problem: that the result's procedure does not suit its outcome."""
    name = layout.variant.hypothesis
    hypothesis = plan.hypotheses[name]
    test = hypothesis.test
    values = yes_no(plan, hypothesis.estimand.outcome)
    if hypothesis.curve or isinstance(test, Correlation) or not len(layout.rows):
        return
    if isinstance(test, Proportion):
        yield from _check_proportion(plan, layout, values)
        return
    if values is None:
        return

    if hypothesis.estimand.compared:
        fault = _fault_of_comparison(plan, hypothesis, layout)
    else:
        fault = _fault_of_share(plan, hypothesis, layout, values)
    if fault:
        message = f"the outcome of {name} is yes or no, so {fault}"
        hint = _right_test(plan, hypothesis, layout, values)
        yield plan.problem("test-unsuited", ("hypotheses", name, "test"), message, hint)


def _check_proportion(plan: Plan, layout: Layout, values: YesNo | None) -> Iterator[Problem]:
    name = layout.variant.hypothesis
    outcome = layout.estimand.outcome
    assert outcome
    limits = values or outcome_range(plan, outcome)
    if limits and tuple(limits) != tuple(ZERO_OR_ONE):
        low, high = map(show, limits)
        message = f"{name} counts yes and no, but its outcome runs from {low} to {high}, not 0 to 1"
        hint = "make `outcome` a condition, and give any share to test against as `null`"
        yield plan.problem("test-unsuited", ("hypotheses", name, "outcome"), message, hint)
    elif _is_surely_averaged(plan, layout):
        message = f"{name} counts one yes or no for each unit, but a unit has several rows"
        hint = (
            'to compare the units\' means, write test = "t"; '
            "if a unit's rows share their outcome, say so with that column's `per`"
        )
        yield plan.problem("test-unsuited", ("hypotheses", name, "test"), message, hint)


def _is_same_in_a_unit(plan: Plan, layout: Layout) -> bool:
    """Return True if the plan gives the outcome one value in all the rows that are averaged."""
    estimand = layout.estimand
    assert estimand.outcome
    grouping = {*estimand.independent_unit, *estimand.compared, estimand.separate}
    for name in estimand.outcome.tree.names():
        per = plan.derived[name].per if name in plan.derived else plan.contract[name].per
        if not per or not grouping.issuperset(per):
            return False
    return bool(estimand.independent_unit)


def _is_surely_averaged(plan: Plan, layout: Layout) -> bool:
    """Return True if the values that the test gets are means of several planned rows."""
    if _is_same_in_a_unit(plan, layout):
        return False
    if layout.stages:
        return len(layout.rows) > layout.stages[-1].size * len(layout.weights)
    return len(layout.rows) > len(layout.labels)


def _is_never_averaged(plan: Plan, layout: Layout) -> bool:
    """Return True if the plan leaves no doubt that each value of the test is one yes or no."""
    estimand = layout.estimand
    if estimand.cluster or _is_surely_averaged(plan, layout):
        return False
    if not estimand.independent_unit or _is_same_in_a_unit(plan, layout):
        return True
    # Where the plan does not say how many rows a unit has, the synthetic rows give it the fewest.
    for name in estimand.independent_unit:
        column = plan.contract.get(name)
        if name not in plan.design.unique and not (column and column.size()):
            return False
    others = set(plan.design.unique) - {*estimand.unit, *estimand.within, *estimand.compared}
    return all(plan.contract[name].size() for name in others)


def _fault_of_comparison(plan: Plan, hypothesis: Hypothesis, layout: Layout) -> str:
    test = hypothesis.test
    estimand = hypothesis.estimand
    shuffles_rows = isinstance(test, Permutation) and not estimand.unit
    if not shuffles_rows and not _is_never_averaged(plan, layout):
        return ""

    is_even = not estimand.between or _has_equal_groups(plan, layout)
    if isinstance(test, TTest | Tost | Rank) and not is_even:
        return f"its {test.name} test gives false findings where groups are unequal and events rare"
    if isinstance(test, Tost) or (isinstance(test, DirectedTest) and test.null):
        return f"its {test.name} test rules out a margin too readily where events are rare"
    if isinstance(test, Rank):
        return "its ranks are nearly all tied, and their shift is no difference of shares"

    interval = hypothesis.interval
    if interval is None:
        return ""
    enough = _ENOUGH_FOR_T if interval.method == "t" else _ENOUGH_FOR_RESAMPLING
    is_large = _group_sizes(layout)[0] >= enough
    shifts_groups = estimand.between and interval.method == "inverted"
    ends_decide = fields_asked(plan, layout.variant.hypothesis) & {"low", "high"}
    if is_even and is_large and not shifts_groups and not ends_decide:
        return ""
    return f"its {interval.method} interval is too narrow where events are rare"


def _group_sizes(layout: Layout) -> list[int]:
    """Return the distinct numbers of observations in the weighted groups, the least first."""
    counts = np.bincount(layout.labels, minlength=len(layout.weights))
    return sorted({int(counts[label]) for label, weight in enumerate(layout.weights) if weight})


def _has_equal_groups(plan: Plan, layout: Layout) -> bool:
    """Return True if `cells` promises groups of one size."""
    fixed = set(plan.design.cells)
    for blinded in plan.blinding.columns if plan.blinding else ():
        if blinded.column in fixed:
            fixed.update(blinded.attributes)
    where = layout.estimand.where
    deciding = {*layout.estimand.compared, *(where.tree.names() if where else ())}
    return deciding <= fixed and len(_group_sizes(layout)) == 1


def _fault_of_share(plan: Plan, hypothesis: Hypothesis, layout: Layout, values: YesNo) -> str:
    """Return what is wrong with the test or interval of a single share.

    Means of rows are judged in their best case, which is that the rows are independent.
    """
    test = hypothesis.test
    is_single = _is_never_averaged(plan, layout)
    count = len(layout.labels) if is_single else len(layout.rows)
    if isinstance(test, Rank) and is_single:
        return "its ranks are nearly all tied, and their centre is no share"
    if isinstance(test, DirectedTest | Tost):
        is_exact = isinstance(test, SignFlip) and values.share(test.null) == Fraction(1, 2)
        for share in _shares_tested(test, values):
            if not is_exact and _errs_too_often(test, share, count, is_single=is_single):
                return f"its {test.name} test against a share of {show(share)} gives false findings"

    interval = hypothesis.interval
    if interval is None or not is_single:
        return ""
    enough = _ENOUGH_FOR_T if interval.method == "t" and test else _ENOUGH_FOR_RESAMPLING
    if count < enough or fields_asked(plan, layout.variant.hypothesis) & {"low", "high"}:
        return f"its {interval.method} interval is too narrow where nearly all answers are alike"
    return ""


def _shares_tested(test: DirectedTest | Tost, values: YesNo) -> list[Fraction]:
    means = [-test.margin, test.margin] if isinstance(test, Tost) else [test.null]
    return [values.share(mean) for mean in means if values.no < mean < values.yes]


def _errs_too_often(
    test: DirectedTest | Tost, share: Fraction, count: int, *, is_single: bool
) -> bool:
    """Return True if a test that takes the mean as normal errs too often in its worse tail.

    The excess is the first term of the Edgeworth expansion of a studentized mean. A count adds
    half of one of its steps.
    """
    is_two_sided = isinstance(test, DirectedTest) and test.alternative == "two-sided"
    tail = max(float(test.alpha) / (2 if is_two_sided else 1), 1e-300)
    z = NormalDist().inv_cdf(tail)
    skew = (2 * z * z + 1) / 6 * abs(1 - 2 * share)
    step = 0.5 if is_single else 0
    sd_of_count = math.sqrt(count * share * (1 - share))
    return NormalDist().pdf(z) * (skew + step) > _TOLERATED_EXCESS * tail * sd_of_count


def _right_test(plan: Plan, hypothesis: Hypothesis, layout: Layout, values: YesNo) -> str:
    estimand = hypothesis.estimand
    if estimand.compared and isinstance(hypothesis.test, Permutation) and estimand.within:
        return 'write interval = "none"; the test itself is exact'
    if not _is_never_averaged(plan, layout):
        return (
            'plan more rows; or give each unit one yes or no, as in a derived "all(correct)" '
            'with `per`, and write test = "proportion" with the share to test as `null`'
        )
    if estimand.compared and not estimand.is_difference:
        if estimand.within:
            return 'write test = "sign-flip" and interval = "none"'
        return model_lines(plan, hypothesis, "logistic")
    return proportion_lines(hypothesis, values)
