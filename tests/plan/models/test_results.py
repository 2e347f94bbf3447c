"""What a model reports on awkward data, and how it joins families, criteria and reproduction."""

import json
import math
import random

import pytest
from msgspec.structs import replace
from prereg import plan, tables
from prereg.model.errors import TableError
from prereg.plan.report.same_markdown import shows_the_same
from prereg.plan.report.same_report import says_the_same
from tests.plan.models.support import fitted, plan_text
from tests.plan.support import csv, load, report, run

ARMS = ["a"] * 20 + ["b"] * 20
X = [n * 7 % 11 for n in range(40)]
Y = [n * 5 % 13 + (n >= 20) * 3 for n in range(40)]
MIXED = [0, 1, 0, 0, 1] * 4 + [1, 1, 0, 1, 0] * 4


def counts(yes_of_a, size_of_a, yes_of_b, size_of_b):
    y = [int(n < yes_of_a) for n in range(size_of_a)] + [int(n < yes_of_b) for n in range(size_of_b)]
    return {"arm": ["a"] * size_of_a + ["b"] * size_of_b, "y": y}


@pytest.mark.parametrize(
    ("data", "model", "formula", "reason"),
    [
        (counts(5, 20, 0, 20), "logistic", "y ~ arm", "separation"),
        (counts(20, 20, 9, 20), "logistic", "y ~ arm", "separation"),
        (counts(0, 20, 0, 20), "logistic", "y ~ arm", "no row has an event"),
        (counts(0, 20, 9, 20), "poisson", "y ~ arm", "separation"),
        ({**counts(9, 20, 0, 20), "x": X}, "cox", "Surv(x, y) ~ arm", "separation"),
        ({"arm": ARMS, "x": X, "y": [int(x > 5) for x in X]}, "logistic", "y ~ arm + x", "separation"),
        (
            {"arm": ARMS, "x": X, "y": [int(x + n % 2 > 5) for n, x in enumerate(X)]},
            "logistic",
            "y ~ arm + x",
            "separation",
        ),
        (
            {"arm": ARMS, "x": X, "y": [n % 3 * (x == 10) for n, x in enumerate(X)]},
            "poisson",
            "y ~ arm + x",
            "separation",
        ),
        ({"arm": ARMS, "x": range(40), "y": [1] * 40}, "cox", "Surv(x, y) ~ arm", "separation"),
        ({"arm": ARMS, "x": [0] * 20 + [3] * 20, "y": Y}, "linear", "y ~ arm + x", "aliased"),
        ({"arm": ARMS, "x": [0] * 20 + [3] * 20, "y": MIXED}, "cox", "Surv(x, y) ~ arm + strata(x)", "aliased"),
        ({"arm": ARMS, "y": [None] * 20 + Y[20:]}, "linear", "y ~ arm", "no complete row has arm = a"),
        ({"arm": ARMS, "y": [None] * 40}, "linear", "y ~ arm", "no row has a value"),
        ({"arm": ARMS, "y": [1] * 20 + [2] * 20}, "linear", "y ~ arm", "fits every row exactly"),
        ({"arm": ["a", "b"], "y": [1, 2]}, "linear", "y ~ arm", "as many coefficients as rows"),
        ({"arm": ARMS, "x": X, "y": Y}, "linear", "y ~ arm + log(x)", "log(x) has no finite value in 4 rows"),
        ({"arm": ARMS, "x": X, "y": Y}, "linear", "y ~ arm + factor(x, levels = c(0, 1))", "none of its levels"),
        ({"arm": ARMS, "y": Y}, "logistic", "y ~ arm", "neither 0 nor 1"),
        ({"arm": ARMS, "y": [0.5, *Y[1:]]}, "poisson", "y ~ arm", "is no count in 1 rows"),
        ({"arm": ARMS, "y": [1e200, *Y[1:]]}, "linear", "y ~ arm", "too large"),
    ],
)
def test_what_the_data_do_not_determine_is_not_estimable(data, model, formula, reason):
    result = fitted(data, model=model, formula=formula, term="arm")
    assert (result["label"], result["estimate"], result["p"]) == ("not estimable", None, None)
    assert reason in result["note"]


def test_an_undefined_value_is_not_taken_for_a_missing_one():
    with pytest.raises(TableError, match="infinite or undefined"):
        fitted({"arm": ARMS, "x": X, "y": Y}, model="linear", formula="y ~ arm + I(1 / x)", term="arm")


def test_ids_that_restart_at_each_site_get_a_coefficient_each():
    columns = {"arm": '["a", "b"]', "site": '["s", "t"]', "id": '{ type = "text", inside = "site" }', "y": '"number"'}
    rows = [("ab"[n % 2], "st"[n // 20], n % 20 // 2, y) for n, y in enumerate(Y)]
    study = plan_text(columns, 40, model="linear", formula="y ~ arm + id", term="arm")
    assert report(study, csv("arm,site,id,y", rows))["hypotheses"][0]["test"]["df"] == 19  # 20 pairs


def test_a_variable_can_be_centred_at_its_mean():
    data = {"arm": ARMS, "x": X, "y": Y}
    centred = fitted(data, model="linear", formula="y ~ arm * I(x - mean(x))", term="arm")
    scaled = fitted(data, model="linear", formula="y ~ arm * scale(x)", term="arm")
    assert centred["estimate"] == pytest.approx(scaled["estimate"], rel=1e-9)


def test_a_lost_reference_does_not_make_another_level_the_reference():
    data = {"arm": ["a", "b", "c", "b", "c"] * 8, "y": [y if n % 5 else None for n, y in enumerate(Y)]}
    assert "arm = a" in fitted(data, model="linear", formula="y ~ arm", term="arm[c]")["note"]


@pytest.mark.parametrize("sizes", [(20, 20), (1, 39)])
def test_a_robust_error_needs_more_than_one_cluster_or_row_in_an_arm(sizes):
    arm = ["a"] * sizes[0] + ["b"] * sizes[1]
    keys = {"cluster": "g"} if sizes[0] > 1 else {"errors": "HC3"}
    result = fitted({"arm": arm, "g": arm, "y": Y}, model="linear", formula="y ~ arm", term="arm", **keys)
    assert "too few rows or clusters" in result["note"]


@pytest.mark.parametrize("model", ["logistic", "poisson", "cox"])
def test_a_site_without_events_leaves_the_estimate_of_the_other_sites(model):
    left = "Surv(x, y)" if model == "cox" else "y"
    rest = fitted({"arm": ARMS, "x": X, "y": MIXED}, model=model, formula=f"{left} ~ arm", term="arm")
    data = {"arm": [*ARMS, "a", "b"], "x": [*X, 4, 9], "y": [*MIXED, 0, 0], "site": ["t"] * 40 + ["s"] * 2}
    result = fitted(data, model=model, formula=f"{left} ~ arm + site", term="arm")
    assert (result["estimate"], result["p"]) == pytest.approx((rest["estimate"], rest["p"]), rel=1e-9)
    assert result["n"] == 42
    assert result["note"].startswith("2 rows lie in groups")


def test_with_few_events_the_likelihood_ratio_test_counts_if_it_is_more_cautious():
    result = fitted(counts(2, 400, 1, 10), model="logistic", formula="y ~ arm", term="arm")
    # R: summary(fit), drop1(fit, test = "LRT"), and uniroot on the profile deviance.
    assert result["test"]["wald_p"] == pytest.approx(0.014796917, rel=1e-6)
    assert (result["p"], result["label"]) == (pytest.approx(0.051303052, rel=1e-6), "null")
    assert (result["interval"]["low"], result["interval"]["high"]) == pytest.approx(
        (-0.023234483, 5.531517454), rel=1e-6
    )


def test_where_rs_test_is_sound_it_counts_and_a_note_gives_a_cautious_p_that_disagrees():
    keys = {"model": "linear", "formula": "y ~ x", "term": "x", "errors": "HC3"}
    data = {"x": [*range(39), 90], "y": [n % 7 + n / 14 for n in range(39)] + [9]}
    result = fitted(data, alpha=0.001, **keys)
    assert (result["p"], result["label"]) == (result["test"]["wald_p"], "positive")
    assert "a more cautious test gives p = 0.0" in result["note"]


def test_no_event_in_20_against_10_in_200_is_no_finding_of_a_linear_model():
    result = fitted(counts(10, 200, 0, 20), model="linear", formula="y ~ arm", term="arm", errors="HC3")
    assert result["test"]["wald_p"] < 0.002
    assert (result["test"]["errors"], result["label"]) == ("classical", "null")


def test_a_strong_effect_on_which_newtons_steps_overshoot_is_found():
    data = {"arm": ["a"] * 500 + ["b"] * 2, "y": [1, 0] * 250 + [4000, 6000]}
    assert fitted(data, model="poisson", formula="y ~ arm", term="arm")["estimate"] == pytest.approx(math.log(10_000))


def test_the_units_of_a_variable_do_not_matter():
    keys = {"model": "logistic", "formula": "y ~ arm + x", "term": "x"}
    plain = fitted({"arm": ARMS, "x": X, "y": MIXED}, **keys)
    shifted = fitted({"arm": ARMS, "x": [1_700_000_000 + 86_400 * x for x in X], "y": MIXED}, **keys)
    assert (86_400 * shifted["estimate"], shifted["p"]) == pytest.approx((plain["estimate"], plain["p"]), rel=1e-9)


def test_null_alternative_benefit_and_level_work_as_for_a_t_test():
    shared = {"null": 4.5, "alternative": "less", "benefit": "negative", "alpha": 0.2, "level": 0.9}
    data = {"arm": ARMS, "y": [None, *Y[1:]]}
    model = fitted(data, model="linear", formula="y ~ arm", term="arm", **shared)
    t = fitted(data, outcome="y", test="t", variance="pooled", **{"contrast.arm.a": -1, "contrast.arm.b": 1}, **shared)
    for key in ("estimate", "p", "standard_error"):
        assert model[key] == pytest.approx(t[key], rel=1e-9)
    assert (model["interval"]["low"], model["interval"]["high"]) == (None, pytest.approx(t["interval"]["high"]))
    assert (model["label"], model["n"], model["missing_rows"]) == (t["label"], 39, 1) == ("benefit", 39, 1)


def test_an_exact_estimate_has_no_rounding_noise():
    noise = [0.1, -0.1, 0.7, -0.7] * 10
    for effect in (0, 2):
        y = [round(value + effect * (arm == "b"), 1) for value, arm in zip(noise, ARMS, strict=True)]
        assert fitted({"arm": ARMS, "y": y}, model="linear", formula="y ~ arm", term="arm")["estimate"] == effect


def test_counts_that_vary_too_much_for_classical_errors_are_pointed_out():
    keys = {"model": "poisson", "formula": "y ~ arm", "term": "arm"}
    data = {"arm": ARMS, "y": [y * y for y in Y]}
    assert "p is too small" in fitted(data, **keys)["note"]
    assert fitted(data, **keys, errors="HC3")["note"] == ""


COLUMNS = {"arm": '["b", "a"]', "site": '["s", "t"]', "x": '"number"', "y": '"number"', "ok": "[0, 1]"}
STUDY = (
    plan_text(COLUMNS, 40, model="logistic", formula="ok ~ arm + scale(x)", term="arm")
    + """
[plan.hypotheses.H2]
statement = "In each site."
model = "linear"
formula = "y ~ arm + x"
term = "arm"
separate = "site"
where = "x < 10"
[plan.hypotheses.H3]
statement = "Exact."
outcome = "y"
contrast.arm = { a = 1, b = -1 }
test = "t"
[plan.hypotheses.H4]
statement = "Joint."
model = "linear"
formula = "y ~ arm:site - 1"
term = "arm:site"
[plan.families]
all = { method = "holm", members = ["H1", "H3"] }
[plan.criteria]
fitted = "H1.estimate < 0"
exact = "H3.estimate < 0"
joint = "H4.significant"
"""
)
ROWS = list(zip(ARMS, "st" * 20, X, Y, MIXED, strict=True))
HEADER = "arm,site,x,y,ok"


def test_models_join_families_and_criteria():
    found = report(STUDY, csv(HEADER, ROWS))
    first, site_s, site_t, exact, joint = found["hypotheses"]
    assert first["test"]["term"] == "arm[a]"  # "b" is declared first
    assert first["test"]["ratio"]["estimate"] == pytest.approx(math.exp(first["estimate"]))
    assert first["adjusted_p"] == max(first["p"], exact["adjusted_p"])
    assert (site_s["id"], site_s["n"] + site_t["n"]) == ("H2/s", sum(x < 10 for x in X))
    assert (joint["label"], joint["estimate"], joint["interval"]) == ("different", None, None)
    assert [criterion["met"] for criterion in found["criteria"]] == [True, True, True]


def test_the_order_of_rows_and_files_changes_no_byte():
    shuffled = random.Random(1).sample(ROWS, len(ROWS))
    assert run(STUDY, csv(HEADER, shuffled[:7]), csv(HEADER, shuffled[7:])) == run(STUDY, csv(HEADER, ROWS))


@pytest.fixture(scope="module")
def computed():
    table = tables.read(csv(HEADER, ROWS).encode(), "results/0.csv")
    return plan.compute(load(STUDY), [table], title="Title", labels="open")


@pytest.mark.parametrize(
    ("path", "has_leeway"),
    [
        ("hypotheses 0 estimate", True),
        ("hypotheses 0 p", True),
        ("hypotheses 0 standard_error", True),
        ("hypotheses 0 interval low", True),
        ("hypotheses 0 test ratio high", True),
        ("hypotheses 4 test statistic", True),
        ("hypotheses 3 adjusted_p", True),
        ("criteria 0 value", True),
        ("hypotheses 0 alpha", False),
        ("hypotheses 0 interval level", False),
        ("hypotheses 3 p", False),
        ("hypotheses 3 estimate", False),
        ("criteria 1 value", False),
    ],
)
def test_only_fitted_numbers_may_differ_and_only_in_their_last_digits(computed, path, has_leeway):
    def agrees(factor):
        stored = part = json.loads(plan.report_files(computed)["report.json"])
        *steps, last = [int(step) if step.isdigit() else step for step in path.split()]
        for step in steps:
            part = part[step]
        part[last] *= factor
        return says_the_same(json.dumps(stored).encode(), computed)

    assert (agrees(1), agrees(1 + 5e-9), agrees(1 + 1e-7)) == (True, has_leeway, False)


def test_another_version_of_the_library_agrees_and_another_label_does_not(computed):
    stored = plan.report_files(computed)["report.json"]
    assert says_the_same(stored.replace(b'"statsmodels 0', b'"statsmodels 9'), computed)
    assert not says_the_same(stored.replace(b'"different"', b'"null"'), computed)


def test_markdown_may_round_a_fitted_number_the_other_way(computed):
    def with_estimate(position, estimate):
        results = list(computed.hypotheses)
        results[position] = replace(results[position], estimate=estimate)
        return replace(computed, hypotheses=results)

    def agrees(position, stored, ours):
        shown = plan.report_files(with_estimate(position, stored))["report.md"]
        return shows_the_same(shown, with_estimate(position, ours))

    assert agrees(0, -0.81255 - 1e-12, -0.81255 + 1e-12)
    assert not agrees(0, -0.8126, -0.8125)
    assert not agrees(3, -0.81255 - 1e-12, -0.81255 + 1e-12)
