"""Plans against scipy, statsmodels, pandas and simulated null data."""

import itertools
import random
from fractions import Fraction

import numpy as np
import pytest
from prereg import plan
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests
from tests.benchmarks import factorial as benchmark
from tests.plan.support import TWO_ARMS, collected, csv, edited, load, report, results, study

ARMS = ("control", "treatment")
OPEN = edited(TWO_ARMS, "{ min = 0, max = 100 }", '"number"')


def two_arms(control, treatment):
    rows = [(arm, value) for arm, values in zip(ARMS, (control, treatment), strict=True) for value in values]
    return csv("participant,arm,score", [(n, *row) for n, row in enumerate(rows)])


@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
@pytest.mark.parametrize("variance", ["welch", "pooled"])
@pytest.mark.parametrize("alternative", ["two-sided", "less"])
def test_t_tests(size, variance, alternative):
    draw = np.random.default_rng(3)
    a, b = draw.normal(0, 1, 9), draw.normal(-4, 2, 14)
    text = f'{OPEN}variance = "{variance}"\nalternative = "{alternative}"'
    found = results(text, two_arms((a * size).tolist(), (b * size).tolist()))["H1"]
    expected = stats.ttest_ind(b, a, equal_var=variance == "pooled", alternative=alternative)
    assert (found["p"], found["label"]) == (approx(expected.pvalue, 1e-9), "harm")
    assert found["interval"]["high"] / size == approx(expected.confidence_interval().high, 1e-9)
    assert (found["interval"]["low"] is None) == (alternative == "less")


def test_unbalanced_strata_against_brute_force():
    strata = {"a": ([3, 9], [4, 8, 10]), "b": ([1], [7, 2]), "c": ([5, 5, 6], [11]), "lonely": ([99, 1], [])}
    rows = [(site, arm, x) for site, both in strata.items() for arm, xs in zip(ARMS, both, strict=True) for x in xs]
    text = edited(OPEN, '"t"', '"permutation"\nwithin = "site"', "[plan.design]", 'site = "text"\n[plan.design]')
    found = results(text, csv("participant,site,arm,score", [(n, *row) for n, row in enumerate(rows)]))["H1"]

    def differences(control, treated):
        chosen = map(sum, itertools.combinations(treated + control, len(treated)))
        return [Fraction(s, len(treated)) - Fraction(sum(treated + control) - s, len(control)) for s in chosen]

    sums = [sum(each) for each in itertools.product(*(differences(*strata[site]) for site in "abc"))]
    assert found["p"] == sum(abs(s) >= abs(sums[0]) for s in sums) / len(sums)
    assert (found["estimate"], found["n"], found["incomplete"]) == (float(sums[0] / 3), 3, 1)


def test_a_permutation_with_too_many_sums_to_count_is_drawn():
    draw = random.Random(7)
    text = edited(OPEN, '"t"', f'"permutation"\ninterval = "none"\nexact_up_to = {10**18}')
    a, b = ([draw.random() for _ in range(30)] for _ in "ab")
    found = results(text, two_arms(a, b))["H1"]
    assert (found["test"]["exact"], found["p"]) == (False, approx(stats.ttest_ind(a, b).pvalue, abs=0.02))


def test_units_weigh_the_same_however_many_rows_they_have():
    rows = [("a", "control", 0)] * 9 + [("b", "control", 10), ("c", "treatment", 20), ("d", "treatment", 22)]
    text = edited(OPEN, 'unique = "participant"\n', "") + 'unit = "participant"\ninterval = "bootstrap"'
    found = results(text, csv("participant,arm,score", rows))["H1"]
    assert (found["estimate"], found["n"]) == (16, 4)
    assert found["p"] == approx(stats.ttest_ind([20, 22], [0, 10], equal_var=False).pvalue)
    assert (found["interval"]["low"], found["interval"]["high"]) == (10, 22)


def test_ratios_with_many_denominators():
    draw = random.Random(4)
    a, b = ([draw.random() + 1 for _ in range(200)] for _ in "ab")
    found = results(edited(OPEN, '"score"', '"1 / score"'), two_arms(a, b))["H1"]
    assert found["p"] == approx(stats.ttest_ind(1 / np.array(b), 1 / np.array(a), equal_var=False).pvalue, 1e-9)


def test_the_factorial_plan_agrees_with_pandas(tmp_path):
    (tmp_path / "t.csv").write_bytes(benchmark.make_table(384))
    ours, theirs = benchmark.with_plan(tmp_path / "t.csv"), benchmark.with_pandas(tmp_path / "t.csv")
    assert ours.keys() == theirs.keys()
    for name, want in theirs.items():
        for key in want.keys() & {"estimate", "p", "adjusted_p", "bounds", "success_only"}:
            assert ours[name][key] == approx(want[key], 1e-9), (name, key)
        if "by_order" in want:
            splits = [ours[name]["simple_effects"], *ours[name]["subgroups"]]
            found = [[row["estimate"] for row in split["estimates"]] for split in splits]
            assert found == [approx(want[key]) for key in ("simple_effects", "by_order", "by_route")]
            assert [ours[name]["interval"][end] for end in ("low", "high")] == approx(want["interval"], abs=0.01)


@pytest.mark.parametrize("method", ["holm", "bonferroni"])
def test_families(method):
    text = edited(study("names-hidden"), 'planners = { method = "holm"', f'planners = {{ method = "{method}"')
    found = [r for r in report(text, *collected("names-hidden"))["hypotheses"] if r["family"] == "planners"]
    assert [r["adjusted_p"] for r in found] == approx(multipletests([r["p"] for r in found], method=method)[1].tolist())


def test_a_test_that_cannot_run_still_counts_in_its_family():
    flat = '[plan.hypotheses.H2]\nstatement = ""\nlike = "H1"\noutcome = "score * 0"\n'
    family = '[plan.families]\nboth = { method = "holm", members = ["H1", "H2"] }'
    found = results(OPEN + flat + family, two_arms([1, 2, 3], [4, 5, 7]))
    assert found["H1"]["adjusted_p"] == 2 * found["H1"]["p"]
    assert (found["H2"]["label"], found["H2"]["estimate"], found["H2"]["p"]) == ("not estimable", 0, None)


def test_p_equal_to_alpha_is_not_significant():
    text = edited(OPEN, '"t"', '"permutation"\nalternative = "greater"')
    found = results(text, two_arms([1, 2, 3], [4, 5, 6]))["H1"]
    assert (found["p"], found["label"]) == (0.05, "not estimable")
    text = edited(text, '"greater"', '"greater"\nalpha = 0.1')
    found = results(text, two_arms([1, 2, 4], [3, 5, 6]))["H1"]
    assert (found["p"], found["label"]) == (0.1, "null")


@pytest.mark.parametrize(("low", "material"), [("0.10", True), ("0.101", False)])
def test_a_reversal_is_material_from_exactly_the_threshold(low, material):
    text = OPEN.replace('"t"', '"none"').replace('benefit = "positive"', 'subgroups = "site"\nreversal = 0.02')
    text = edited(text, "[plan.design]", 'site = "text"\n[plan.design]') + 'simple_effects = "site"'
    rows = [(1, "a", "control", low), (2, "a", "treatment", 0.12), (3, "b", "control", 1), (4, "b", "treatment", 0)]
    found = results(text, csv("participant,site,arm,score", rows))["H1"]
    assert found["subgroups"][0]["material_reversal"] is material
    assert found["simple_effects"]["label"] == "discordant"


def test_a_route_that_drifts_inside_a_pair_leaves_both_subgroups():
    (data,), name = collected("factorial"), "board_main_effect/synthetic/model-a"
    before, after = (results(study("factorial"), d)[name] for d in (data, data.replace("direct", "fallback", 1)))
    assert before["estimate"] == after["estimate"]
    assert [[row["n"] for row in r["subgroups"][1]["estimates"]] for r in (before, after)] == [[12, 3], [11, 3]]


def test_a_failed_gate_closes_the_next():
    found = report(edited(study("phase-boundary"), "slope >= 15", "slope >= 1500"), *collected("phase-boundary"))
    assert ([gate["status"] for gate in found["gates"]], found["decision"]) == (["failed", "not reached"], "Fail")
    assert [result["label"] for result in found["hypotheses"][:4]] == [*["estimated"] * 2, *["not reached"] * 2]


NULLS = {
    "t": ("", 'contrast.arm = { treatment = 1, control = -1 }\nunit = "site"\ntest = "t"'),
    "permutation": ("", 'contrast.arm = { treatment = 1, control = -1 }\nunit = "site"\ntest = "permutation"'),
    "sign-flip": ("", 'cluster = "site"\ntest = "sign-flip"'),
    "drawn": ("", 'cluster = "site"\ntest = "sign-flip"\nexact_up_to = 0\ndraws = 199'),
    "tost": (" + 2", 'within = "site"\ntest = "tost"\nmargin = 2'),
}


def test_each_test_holds_its_error_rate_on_clustered_null_data():
    text = '[plan.columns]\nsite = "text"\narm = "text"\ny = "number"\n[plan.design]\ntotal = 30\n'
    for name, (shift, keys) in NULLS.items():
        text += f'[plan.hypotheses.{name.replace("-", "_")}]\nstatement = ""\noutcome = "y{shift}"\n{keys}\n'
    draw, runs, rejected, covered = random.Random(5), 500, np.zeros(len(NULLS)), 0
    for _ in range(runs):
        shared = [draw.gauss(0, 1) for _ in range(10)]
        rows = [(s, ARMS[s % 2], f"{shared[s] + draw.gauss(0, 0.5):.3f}") for s in range(10) for _ in range(1 + s % 4)]
        found = results(text, csv("site,arm,y", rows))
        rejected += [result["p"] < 0.05 for result in found.values()]
        covered += found["sign_flip"]["interval"]["low"] <= 0 <= found["sign_flip"]["interval"]["high"]
    low, high = stats.binom.interval(0.999, runs, 0.05)
    assert all(low <= count <= high for count in rejected), rejected
    assert runs - covered == rejected[2]


def test_a_holm_family_holds_its_error_rate():
    text = edited(study("factorial"), "count = 8", "count = 16")
    shares = plan.run_preflight(load(text), effect=0, simulations=300).power["significant"]
    assert 0 < sum(share for name, share in shares.items() if "main" in name) < 0.09
