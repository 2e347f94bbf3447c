"""Adjusts p-values within their families, and gives each result its label."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from msgspec.structs import replace

from prereg import stats
from prereg.plan.engine.result import NOT_ESTIMABLE, Result
from prereg.plan.spec.hypothesis import Family, Label
from prereg.plan.spec.schema import Plan


def conclude(plan: Plan, results: Sequence[Result]) -> None:
    """Fill in the family, the adjusted p and the label of each result."""
    for result in results:
        result.adjusted_p = result.p
    for name, family in plan.families.items():
        _adjust(name, family, results)
    for result in results:
        result.label = _label(result)


def withhold_if_too_few(plan: Plan, results: Sequence[Result]) -> None:
    """Label a result `not estimable` if no values in the units that are left could be significant.

    In a family, the other members are taken at their best too.
    """
    if plan.conventions.too_few == "null":
        return
    best_cases = []
    for result in results:
        least_p = result.least_p or Fraction(0)
        best_cases.append(replace(result, p=None if result.p is None else least_p))
    conclude(plan, best_cases)
    for result, best in zip(results, best_cases, strict=True):
        if best.least_p and best.significant is False:
            result.has_too_few = True
            result.label = NOT_ESTIMABLE
            result.note = (
                f"not estimable: with the {result.independent_count:,} units that are left, p "
                f"cannot be below {float(best.least_p):.3g}, so no result could be significant"
            )


def _adjust(name: str, family: Family, results: Sequence[Result]) -> None:
    members = [result for result in results if result.hypothesis_name in family.members]
    # A test that could not be run stays in its family, with p = 1.
    p_values = [Fraction(1) if member.p is None else member.p for member in members]
    adjusted = stats.adjust_exact(p_values, method=family.method)
    for member, adjusted_p in zip(members, adjusted, strict=True):
        member.family = name
        if member.p is not None:
            member.adjusted_p = adjusted_p


def _label(result: Result) -> Label:
    test = result.hypothesis.test
    if result.hypothesis.elsewhere:
        return "reported elsewhere"
    if result.estimate is None and result.p is None:  # a joint test has only p
        return NOT_ESTIMABLE
    if test is None or (result.hypothesis.is_scripted and result.p is None):
        return "estimated"
    if result.p is None:
        return NOT_ESTIMABLE
    if result.significant is None:
        return "undecided"
    if result.is_sideless:
        return "different" if result.significant else "null"
    return test.label(significant=result.significant, positive=result.is_above_null)
