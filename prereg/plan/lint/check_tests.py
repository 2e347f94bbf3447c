"""Checks that each test asks a real question, and that several tests share an error rate."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.model.problems import Problem, Severity
from prereg.plan.engine.diagnostics import outcome_range
from prereg.plan.spec.expression import Names, show
from prereg.plan.spec.hypothesis import Contrast, DirectedTest, Permutation
from prereg.plan.spec.hypothesis_tests import Correlation
from prereg.plan.spec.schema import Plan

_MOST_TESTS_NAMED = 6


def check_weights(plan: Plan) -> Iterator[Problem]:
    """Yield a problem for each tested contrast whose weights do not add up to 0."""
    for name, hypothesis in plan.hypotheses.items():
        contrast = hypothesis.estimand.contrast
        if hypothesis.test and contrast and not _is_balanced(contrast):
            severity: Severity = "error" if isinstance(hypothesis.test, Permutation) else "warning"
            yield plan.problem(
                "weights-unbalanced",
                ("hypotheses", name, "contrast"),
                f"the weights of {name} do not add up to 0, so it is no comparison",
                'check the signs; write a third as "1/3"',
                severity,
            )


def _is_balanced(contrast: Contrast) -> bool:
    """Return True if the weights add up to 0. They multiply, so one such column is enough."""
    totals = []
    for terms in contrast.values():
        totals.append(sum(term.weight for term in terms))
    return 0 in totals


def check_nulls(plan: Plan) -> Iterator[Problem]:
    """Yield a problem for each mean that is tested against a value outside its range."""
    for name, hypothesis in plan.hypotheses.items():
        estimand = hypothesis.estimand
        test = hypothesis.test
        if not isinstance(test, DirectedTest) or isinstance(test, Correlation):
            continue
        if estimand.compared or hypothesis.model or not estimand.outcome:
            continue
        limits = outcome_range(plan, estimand.outcome)
        if limits and not limits.low < test.null < limits.high:
            yield plan.problem(
                "null-impossible",
                ("hypotheses", name, "outcome"),
                f"{name} tests a mean against {show(test.null)}, "
                f"but its outcome lies between {show(limits.low)} and {show(limits.high)}",
                "add a contrast, or give the value to test against, as in null = 0.5; "
                'for yes or no, also write test = "proportion"',
            )


def check_families(plan: Plan) -> Iterator[Problem]:
    """Yield a warning if several confirmatory tests are left unadjusted.

    Gates control the error rate by order, so a test with a later gate to itself needs no family.
    """
    covered: set[str] = set()
    for family in plan.families.values():
        covered.update(family.members)
    for criteria in list(plan.gates.values())[1:]:
        tests = _tests_used_by(plan, criteria) - covered
        if sum(len(plan.variants(name)) for name in tests) == 1:
            covered.update(tests)

    loose = []
    for name, hypothesis in plan.hypotheses.items():
        if hypothesis.test and hypothesis.is_confirmatory and name not in covered:
            loose.extend(plan.variants(name))
    if len(loose) > 1:
        named = ", ".join(variant.id for variant in loose[:_MOST_TESTS_NAMED])
        yield plan.problem(
            "tests-unadjusted",
            ("hypotheses", loose[0].hypothesis),
            f"{len(loose)} confirmatory tests are in no family: {named}",
            "put them in a family under [plan.families]; "
            "a family of one says that a test stands alone",
            "warning",
        )


def _tests_used_by(plan: Plan, criteria: Names) -> set[str]:
    used = set()
    for criterion in criteria:
        for name in plan.criteria[criterion].tree.names():
            used.add(name.rpartition(".")[0])
    return {name for name in used & plan.hypotheses.keys() if plan.hypotheses[name].test}
