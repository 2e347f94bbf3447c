"""Shares, ranks, correlations and contrasts in a plan, and data that are not as planned."""

import json
import math

import numpy as np
import pytest
from msgspec.structs import replace
from prereg import plan, tables
from prereg.model.errors import StudyFileError
from prereg.plan.report.report_json import read_report
from prereg.plan.spec.conventions import Conventions
from pytest import approx
from scipy import stats
from tests.plan.support import csv, load, report, results, run

PLAN = """
[plan.columns]
arm = ["a", "b"]
group = "integer"
y = { type = "number", optional = true }
x = { type = "number", optional = true }

[plan.design]
total = 10

[plan.hypotheses.H]
statement = ""
outcome = "y"
"""
ONE = PLAN
TWO = PLAN + "contrast.arm = { b = 1, a = -1 }\n"
PAIRED = TWO + 'within = "group"\n'
A = [3.1, 0.4, 2.2, 5.9, 1.7, 4.3, 2.8, 3.3]
B = [5.25, 2.0, 6.45, 7.3, 1.05, 8.8, 6.6, 4.15]


def arms(a, b=()):
    rows = [(arm, row, y, "") for arm, ys in (("a", a), ("b", b)) for row, y in enumerate(ys)]
    return csv("arm,group,y,x", rows)


def events(count, size, no=0, yes=1):
    return [yes] * count + [no] * (size - count)


def result(text, data):
    return results(text, data)["H"]


def ends(found):
    return [found["interval"]["low"], found["interval"]["high"]]


def as_released(text, data):
    released = replace(load(text), algorithm="1.1", conventions=Conventions())
    table = tables.read(data.encode(), "d.csv", expect=released.columns)
    return json.loads(plan.run(released, [table], title="", labels="open")["report.json"])["hypotheses"][0]


@pytest.mark.parametrize("test", ["proportion", "t", "rank"])
def test_no_event_in_a_small_group_is_no_finding(test):
    found = result(TWO + f'test = "{test}"', arms(events(10, 200), events(0, 20)))
    assert (found["p"], found["label"]) == (approx(stats.fisher_exact([[0, 20], [10, 190]]).pvalue), "null")
    assert (found["estimate"], found["interval"]["method"]) == (-0.05, "newcombe")
    assert found["test"] == {"name": "proportion", "alternative": "two-sided", "method": "Fisher's exact"}
    assert bool(found["note"]) == (test != "proportion")


def test_two_values_that_are_both_common_keep_the_registered_test():
    a, b = events(7, 19), events(7, 13)  # vs by am, in R's mtcars
    assert result(TWO + 'test = "t"', arms(a, b))["p"] == approx(stats.ttest_ind(a, b, equal_var=False).pvalue)
    assert result(TWO + 'test = "rank"', arms(a, b))["p"] == approx(stats.mannwhitneyu(a, b).pvalue)
    x = events(13, 32)
    rows = [("a", 0, *both) for both in zip(b + a, x, strict=True)]
    found = result(ONE + 'test = "correlation"\nwith = "x"', csv("arm,group,y,x", rows))
    assert found["p"] == approx(stats.pearsonr(x, b + a).pvalue)
    assert result(ONE + 'test = "rank"\nnull = 0.9', arms(events(90, 100)))["p"] == 1


def test_any_two_values_are_shares_in_their_own_unit():
    shares = result(TWO + 'test = "proportion"', arms(events(10, 200), events(0, 20)))
    found = result(TWO + 'test = "t"', arms(events(10, 200, 1, 3.5), events(0, 20, 1, 3.5)))
    assert (found["p"], ends(found)) == (shares["p"], approx([2.5 * end for end in ends(shares)]))


def test_a_group_without_events_among_rare_counts_is_not_certain():
    a, b = [2, *events(9, 199)], events(0, 20)
    found = result(TWO + 'test = "t"', arms(a, b))
    assert (found["p"], found["label"]) == (approx(stats.ttest_ind(b, a).pvalue), "null")
    assert "pooled" in found["note"]


@pytest.mark.parametrize("test", ["proportion", "t", "sign-flip"])
def test_a_share_against_a_threshold(test):
    text = ONE + f'test = "{test}"\nnull = 0.9\n'
    found = result(text + 'alternative = "greater"', arms(events(20, 20)))
    assert (found["p"], found["label"], found["null"]) == (approx(0.9**20), "not estimable", 0.9)
    assert ends(found) == approx([0.05 ** (1 / 20), 1])
    assert result(text, arms(events(10, 20)))["label"] == "negative"


def test_paired_shares():
    data = arms(events(2, 40), events(0, 1) + events(10, 39))
    for test in ("proportion", "t", "sign-flip"):
        found = result(PAIRED + f'test = "{test}"\n', data)
        assert found["p"] == approx(stats.binomtest(9, 10).pvalue, abs=0.003 if test == "sign-flip" else 1e-12)
        assert (found["estimate"], found["interval"]["method"]) == (0.2, "score")
        assert found["standardized"] == {"measure": "odds ratio", "value": 9}


def test_non_inferiority_and_equivalence_of_shares():
    data = arms(events(197, 200), events(196, 200))
    text = TWO + 'test = "proportion"\nnull = -0.05\nalternative = "greater"\nbenefit = "positive"'
    found = result(text, data)
    assert (found["estimate"], found["label"], found["test"]["method"]) == (-0.005, "benefit", "score")
    equivalence = result(TWO + 'test = "tost"\nmargin = 0.05', data)
    assert (equivalence["p"], equivalence["label"]) == (found["p"], "equivalent")
    assert -0.05 < ends(found)[0] == ends(equivalence)[0] < 0


def test_a_proportion_of_other_values_is_not_estimable():
    found = result(TWO + 'test = "proportion"', arms([0, 1, 2], [0, 1, 1]))
    assert (found["label"], found["p"]) == ("not estimable", None)


def test_an_interval_of_shares_does_not_end_at_zero():
    data = arms(events(29, 30), events(30, 30))
    assert ends(result(TWO + 'test = "permutation"', data)) == approx([-0.0834, 0.1667], abs=1e-4)
    assert ends(as_released(TWO + 'test = "permutation"', data))[0] == 0


@pytest.mark.parametrize("keys", ['test = "sign-flip"', 'test = "none"\ninterval = "bootstrap"'])
def test_an_interval_does_not_end_at_zero_because_most_pairs_tie(keys):
    found = result(PAIRED + keys, arms(range(30), [1, *range(1, 30)]))
    assert ends(found)[0] == approx(-stats.binomtest(0, 30).proportion_ci(method="wilson").high)


@pytest.mark.parametrize(
    "text",
    [TWO + f'test = "{test}"\n' for test in ("t", "permutation", "rank")]
    + [PAIRED + f'test = "{test}"\n' for test in ("t", "sign-flip", "permutation", "rank")],
)
def test_a_null_value_is_the_same_as_a_shift_of_the_data(text):
    found = result(text + "null = 6.5", arms(A, B))
    shifted = result(text, arms(A, [round(value - 6.5, 2) for value in B]))
    assert (found["p"], found["label"]) == (shifted["p"], "negative")
    assert [found["estimate"], *ends(found)] == approx([6.5 + x for x in (shifted["estimate"], *ends(shifted))])
    assert found["estimate"] > 0


def test_ranks():
    found = result(TWO + 'test = "rank"', arms(A, B))
    expected = stats.mannwhitneyu(B, A)
    assert (found["p"], found["test"]["statistic"]) == approx((expected.pvalue, expected.statistic))
    assert found["estimate"] == approx(np.median(np.subtract.outer(B, A)))
    assert found["standardized"]["value"] == 2 * expected.statistic / 64 - 1


def test_ranks_of_numbers_far_smaller_than_the_null():
    found = result(TWO + 'test = "rank"\nnull = 1', arms([f"{y}e-200" for y in A], [f"{y}e-200" for y in B]))
    assert (found["estimate"] * 1e200, found["label"]) == (approx(np.median(np.subtract.outer(B, A))), "negative")


def test_one_rare_count_in_a_small_group_is_no_finding_by_ranks():
    found = result(TWO + 'test = "rank"', arms(events(1, 200), events(1, 20, yes=2)))
    assert (found["p"], found["label"]) == (approx(1 - 200 * 199 / 220 / 219), "null")


def test_ranks_take_their_direction_from_the_statistic():
    found = result(TWO + 'test = "rank"', arms([0] * 99 + [2], [0] * 70 + [1, 2] * 15))
    assert (found["estimate"], found["label"], found["interval"]) == (0, "positive", None)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_a_correlation_uses_the_rows_that_have_both_values(method):
    y, x = [*A, 3.1], [*B, 9]
    rows = [("a", 0, *both) for both in [*zip(y, x, strict=True), (99, ""), ("", 99)]]
    found = result(ONE + f'test = "correlation"\nwith = "x"\nmethod = "{method}"', csv("arm,group,y,x", rows))
    expected = getattr(stats, method + "r")(x, y)
    assert (found["estimate"], found["p"]) == approx((expected.statistic, expected.pvalue))
    assert (found["n"], found["rows"], found["missing_rows"]) == (9, 9, 2)


def test_a_correlation_of_two_rare_events_is_tested_exactly():
    rows = [("a", 0, y, x) for y, x in zip(events(1, 220), events(20, 220), strict=True)]
    found = result(ONE + 'test = "correlation"\nwith = "x"', csv("arm,group,y,x", rows))
    assert (found["p"], found["label"]) == (approx(20 / 220), "null")


def test_an_interaction_between_groups():
    rows = [(arm, row % 2, y, "") for arm, ys in (("a", A), ("b", B)) for row, y in enumerate(ys)]
    found = result(TWO + 'contrast.group = { 1 = 1, 0 = -1 }\ntest = "t"', csv("arm,group,y,x", rows))
    cells = np.array([B[1::2], B[::2], A[1::2], A[::2]])
    parts = cells.var(axis=1, ddof=1) / 4
    estimate, error = cells.mean(axis=1) @ [1, -1, -1, 1], math.sqrt(parts.sum())
    expected = stats.t(3 * parts.sum() ** 2 / (parts**2).sum(), estimate, error)
    assert [found["p"], *ends(found)] == approx([2 * min(expected.cdf(0), expected.sf(0)), *expected.interval(0.95)])
    assert found["standard_error"] == approx(error)


def test_standard_errors_and_standardized_effects():
    a, b = np.array(A), np.array(B)
    groups = result(TWO + 'test = "t"', arms(A, B))
    assert groups["standard_error"] == approx(groups["estimate"] / groups["test"]["t"])
    d = (b - a).mean() / math.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2)
    assert groups["standardized"] == {"measure": "d", "value": approx(d)}
    pairs = result(PAIRED + 'test = "sign-flip"', arms(A, B))
    assert pairs["standard_error"] == approx(stats.sem(b - a))
    assert pairs["standardized"] == {"measure": "dz", "value": approx((b - a).mean() / (b - a).std(ddof=1))}
    clustered = result(ONE + 'test = "none"\ncluster = "group"', arms(A, B))
    assert clustered["standard_error"] == approx(stats.sem((a + b) / 2))
    assert not {"standard_error", "standardized"} & as_released(TWO + 'test = "t"', arms(A, B)).keys()


def test_one_cluster_that_is_left_has_no_standard_error():
    data = csv("arm,group,y,x", [("a", 0, 1, ""), ("a", 0, 5, ""), ("a", 1, "", "")])
    found = result(ONE + 'test = "none"\ncluster = "group"', data)
    assert found["estimate"] == 3 and "standard_error" not in found


def test_a_lost_value_costs_only_its_own_pair():
    text = TWO + 'within = ["group", "x"]\ntest = "none"\n'
    values = {("a", 0): [1, 2], ("b", 0): [5, ""], ("a", 1): [0, 0], ("b", 1): [1, 3]}
    data = csv("arm,group,y,x", [(*key, y, x) for key, ys in values.items() for x, y in enumerate(ys)])
    found = result(text, data)
    assert (found["estimate"], found["n"], found["rows"], found["missing_rows"]) == (3, 2, 6, 1)
    assert [group["mean"] for group in found["groups"]] == [3.5, 0.5]
    for whole in (result(text + 'leave_out = "unit"', data), as_released(text, data)):
        assert (whole["estimate"], whole["n"], whole["incomplete"]) == (2, 1, 1)


DECIDED = """
[plan.criteria]
works = "H.significant or H.p < 0.05 or H.low > 0"
[plan.decisions]
yes = "works"
no = "not works"
"""


@pytest.mark.parametrize(
    ("text", "a", "b"),
    [
        (PAIRED + 'test = "sign-flip"', A[:5], B[:5]),
        (PAIRED + 'test = "rank"', A[:5], B[:5]),
        (PAIRED + 'test = "proportion"', [0] * 5, [1] * 5),
        (TWO + 'test = "permutation"', A[:3], B[:3]),
        (TWO + 'test = "rank"', [1] * 3, [2] * 3),
        (TWO + 'test = "proportion"', [0] * 3, [1] * 3),
    ],
)
def test_too_few_units_give_no_label_and_no_decision(text, a, b):
    found = report(text + DECIDED, arms(a, b))
    assert (found["hypotheses"][0]["label"], found["decision"]) == ("not estimable", None)
    assert "no result could be significant" in found["hypotheses"][0]["note"]


def test_what_is_too_few_depends_on_the_sizes_and_the_family():
    text = PAIRED + 'test = "sign-flip"\n'
    assert as_released(text, arms(A[:5], B[:5]))["label"] == "null"
    assert result(text, arms(A[:6], B[:6]))["label"] == "null"
    assert result(TWO + 'test = "permutation"', arms(A[:2], B[:5]))["label"] == "null"
    family = '[plan.hypotheses.G]\nstatement = ""\nlike = "H"\n[plan.families]\n'
    family += 'both = { method = "bonferroni", members = ["H", "G"] }'
    assert result(text + family, arms(A[:6], B[:6]))["label"] == "not estimable"


@pytest.mark.parametrize(
    ("benefit", "a", "b", "met"),
    [("positive", A, B, [True, False]), ("negative", A, B, [False, True]), ("positive", A, A[::-1], [False, False])],
)
def test_criteria_can_name_a_direction(benefit, a, b, met):
    text = PAIRED + f'test = "t"\nbenefit = "{benefit}"\n[plan.criteria]\ngood = "H.benefit"\nbad = "H.harm"'
    assert [criterion["met"] for criterion in report(text, arms(a, b))["criteria"]] == met


def test_a_family_can_control_the_false_discovery_rate():
    text = TWO + 'test = "t"\n[plan.hypotheses.G]\nstatement = ""\nlike = "H"\ntest = "rank"\n'
    text += '[plan.families]\nboth = { method = "benjamini-hochberg", members = ["H", "G"] }'
    found = results(text, arms(A, B)).values()
    expected = stats.false_discovery_control([each["p"] for each in found])
    assert [each["adjusted_p"] for each in found] == approx(expected.tolist())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ONE + 'test = "proportion"', "null` must give the share"),
        (TWO + 'test = "proportion"\nnull = -5', "write 5 points as 0.05"),
        (ONE + 'test = "correlation"', "with` is missing"),
        (ONE + 'test = "correlation"\nwith = "arm"', "with` is text"),
        (TWO + 'test = "tost"\nmargin = 1\nnull = 1', "null` has no effect"),
        (TWO + 'test = "rank"\nsimple_effects = "group"', "simple_effects` has no effect"),
        (PAIRED + 'test = "t"\nleave_out = "unit"', "leave_out` has no effect"),
    ],
)
def test_wrong_keys(text, message):
    with pytest.raises(StudyFileError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("keys", "a", "line"),
    [
        ('test = "proportion"\nnull = 0.5', events(3, 12), "proportion, two-sided, exact binomial"),
        ('test = "rank"', A, "rank, two-sided, exact signed-rank, statistic 36"),
        ('test = "correlation"\nwith = "group"', A, "correlation, two-sided, pearson, by t"),
    ],
)
def test_the_reports_can_be_read(keys, a, line):
    files = run(ONE + keys, arms(a))
    assert f"Test: {line}" in files["report.md"].decode()
    assert read_report(files["report.json"]).hypotheses[0].test.test_name == line.split(",")[0]
