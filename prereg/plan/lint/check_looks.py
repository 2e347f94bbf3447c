"""Checks that interim looks make sense for the design and its tests."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from prereg.model.problems import Problem
from prereg.plan.engine.thresholds import Thresholds
from prereg.plan.spec.hypothesis import Hypothesis, RandomizationTest, Tost
from prereg.plan.spec.schema import Course, Plan, Size
from prereg.stats.sequential import MIN_ALPHA

_REMOVE = "take [plan.looks] out"
_LEAST_ALPHA = Fraction(1, 10**6)
_HALF = Fraction(1, 2)


def check_looks(plan: Plan) -> Iterator[Problem]:
    """Yield a problem for each reason why the registered looks could not be taken soundly."""
    if not plan.looks:
        return
    reasons = list(_against_the_design(plan))
    for name, hypothesis in plan.hypotheses.items():
        reasons.extend(_against_a_hypothesis(plan, name, hypothesis))
    if not reasons:
        reasons.extend(_against_the_first_look(plan))
    for message, hint in reasons:
        yield plan.problem("looks-unsuited", ("looks",), message, hint)


def _against_the_design(plan: Plan) -> Iterator[tuple[str, str]]:
    if plan.blinding:
        yield (
            "a blinded study cannot look at its result before the unblinding",
            f"{_REMOVE}; an independent operator can report to a monitoring committee, "
            'as "A monitoring committee" in docs/custody.md shows',
        )
    if plan.design.cells and plan.design.rows_per_cell == 1:
        yield (
            "the design needs a row in every cell, so it cannot be analysed part of the way",
            f"describe the rows with `unique` instead of `cells`, or {_REMOVE}",
        )
    for name, family in plan.families.items():
        if family.controls_discovery_rate:
            yield (
                f"the false discovery rate of {name!r} cannot be spent over looks",
                f'write method = "holm", or {_REMOVE}',
            )
    if not any(each.test and each.is_confirmatory for each in plan.hypotheses.values()):
        yield "no confirmatory hypothesis has a test, so no look could end the study", _REMOVE


def _against_a_hypothesis(
    plan: Plan, name: str, hypothesis: Hypothesis
) -> Iterator[tuple[str, str]]:
    test = hypothesis.test
    if test is None:
        if hypothesis.is_confirmatory:
            yield (
                f"{name} is confirmatory and has no test, so nothing corrects it for the looks",
                f"give it a test, make it exploratory, or {_REMOVE}",
            )
        return

    estimand = hypothesis.estimand
    units = (estimand.cluster,) if estimand.cluster else estimand.independent_unit
    if units and set(units) <= set(plan.design.cells):
        message = f"later rows add to the same units of {name}, so they are not independent data"
        yield message, _REMOVE

    interval = hypothesis.interval
    if interval and interval.method == "bootstrap":
        yield (
            f"the bootstrap interval of {name} cannot follow the threshold of a look",
            f"choose another `interval`, or {_REMOVE}",
        )
    shares = [test.alpha]
    if interval:
        shares.append((1 - interval.level) / (2 if isinstance(test, Tost) else 1))
    if not all(_LEAST_ALPHA <= share < _HALF for share in shares):
        yield (
            f"the `alpha` or `level` of {name} cannot be spent over looks",
            "keep alpha, and 1 minus the level, from 0.000001 to below 0.5",
        )


def _against_the_first_look(plan: Plan) -> Iterator[tuple[str, str]]:
    """Yield the tests that could not reject at the first look, whatever the data."""
    first = plan.schedule.interim[0]
    thresholds = Thresholds(plan, Size(first), Course())
    for name, hypothesis in plan.hypotheses.items():
        test = hypothesis.test
        if test is None or not hypothesis.is_confirmatory:
            continue
        threshold = thresholds.nominal(test.alpha, test)
        message = f"at {first:,} rows {name} needs p < {float(threshold):.2g}"
        if threshold < MIN_ALPHA:
            yield f"{message}, which is out of reach", "take the first look later"
        elif isinstance(test, RandomizationTest) and threshold <= Fraction(1, test.draws + 1):
            yield (
                f"{message}, which {test.draws:,} draws cannot give",
                "take the first look later, or raise `draws`",
            )
