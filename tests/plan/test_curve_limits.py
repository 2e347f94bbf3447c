"""Criteria on a curve whose data are a step, and criteria that decide nothing."""

import pytest
from msgspec.structs import replace
from prereg import plan, tables
from prereg.plan.spec.conventions import Conventions
from tests.plan.support import collected, csv, edited, load, problems, report, study

CURVE = """
[plan.columns]
x = [0, 1, 2, 3]
hits = "integer"
tries = "integer"

[plan.design]
cells = ["x"]
total = 4

[plan.hypotheses.rise]
statement = "Hits rise with x."
outcome = "hits"
trials = "tries"
curve = "x"
fit = "mle"
interval = "none"

[plan.criteria]
steep = "rise.slope >= 1000"
at_0 = "rise(0) >= 0"
at_1_5 = "rise(1.5) >= 0"
at_2 = "rise(2) >= 0"
at_9 = "rise(9) >= 0"
"""


def table(hits):
    return csv("x,hits,tries", [(x, count, 10) for x, count in enumerate(hits)])


@pytest.mark.parametrize(
    ("fit", "hits", "steep", "heights"),
    [
        ("mle", (0, 0, 10, 10), True, [0, None, 1, 1]),
        ("mle", (0, 0, 4, 10), True, [0, 0, 0.4, 1]),
        ("mle", (10, 10, 4, 0), False, [1, 1, 0.4, 0]),
        ("mle", (0, 0, 0, 1), None, [0, 0, 0, 1]),
        ("mle", (0, 0, 0, 0), None, [0, 0, 0, 0]),
        ("mle", (3, 3, 3, 3), None, [0.3, 0.3, 0.3, 0.3]),
        ("mle", (0, 10, 10, 0), None, [None, None, None, None]),
        ("least-squares", (1, 0, 10, 10), True, [0, None, 1, 1]),
        ("least-squares", (1, 0, 5, 10), True, [0, 0, 0.5, 1]),
    ],
)
def test_criteria_judge_the_limit(fit, hits, steep, heights):
    found = report(edited(CURVE, "mle", fit), table(hits))
    slope, *others = found["criteria"]
    assert found["hypotheses"][0]["label"] == "not estimable"
    assert slope["met"] is steep
    assert [criterion["value"] for criterion in others] == heights


def test_an_earlier_record_leaves_a_step_undetermined():
    earlier = replace(load(CURVE), conventions=Conventions())
    read = tables.read(table((0, 0, 10, 10)).encode(), "results/0.csv")
    found = plan.compute(earlier, [read], title="", labels="open")
    assert [criterion.met for criterion in found.criteria] == [None] * 5


@pytest.mark.parametrize(
    ("escaped", "decision"),
    [
        ("lambda >= 0.02", "Pass"),
        ("lambda > 0.02 or lambda == 0.02 and seed_index > 10", "Pass"),
        ("lambda >= 0.02 or lambda == 0 and seed_index == 0", "Pass"),
        ("lambda < 0.02", "Fail"),
        ("lambda > 1", "Fail"),
        ("lambda < 1", "Fail"),
    ],
)
def test_the_phase_boundary_example_decides_on_a_step(escaped, decision):
    text = edited(study("phase-boundary"), "accuracy >= 0.8", escaped).replace("= 2000", "= 100")
    assert report(text, *collected("phase-boundary"))["decision"] == decision


def test_only_an_exploratory_criterion_may_decide_nothing():
    assert len([each for each in problems(CURVE) if each.code == "criterion-unused"]) == 5
    exploratory = edited(CURVE, 'curve = "x"', 'curve = "x"\nrole = "exploratory"')
    assert [each for each in problems(exploratory) if each.code == "criterion-unused"] == []
