"""Published and independently derived answers, from the data sets beside the repository."""

import csv
import json
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

import pytest
from prereg import stats
from pytest import approx

FOLDER = Path(__file__).parents[3] / "shared" / "known-answers"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the known answers are not beside the repository")


def load(name):
    case = next(case for case in json.loads((FOLDER / "expected.json").read_text())["cases"] if case["id"] == name)
    rows = list(csv.DictReader((FOLDER / case["file"]).read_text().splitlines()))
    return {column: [row[column] for row in rows] for column in rows[0]}, case["expected"]


def differences(a, b):
    return [Fraction(x) - Fraction(y) for x, y in zip(a, b, strict=True)]


def test_darwin():
    data, expected = load("darwin_signflip")
    gains = differences(data["cross"], data["self"])
    both, greater, less = (stats.sign_flip(gains, alternative=side) for side in ("two-sided", "greater", "less"))
    assert expected == {
        "mean": both.estimate,
        "total": both.total,
        "count_greater": greater.count,
        "count_tied": greater.count + less.count - both.total,
        "count_two_sided": both.count,
        "p_two_sided": both.p,
    }


def test_sleep_sign_flip_keeps_the_zero():
    data, expected = load("sleep_signflip")
    result = stats.sign_flip(differences(data["extra"][10:], data["extra"][:10]))
    assert expected == {"mean": result.estimate, "count_two_sided": result.count, "total": result.total}


@pytest.mark.parametrize("method", ["welch", "pooled", "paired"])
def test_sleep_tost(method):
    data, expected = load("sleep_tost")
    result = stats.tost(data["extra"][:10], data["extra"][10:], margin=0.5, method=method)
    assert {key: getattr(result, key) for key in expected[method]} == approx(expected[method], rel=1e-12)


@pytest.mark.parametrize("method", ["holm", "bonferroni"])
def test_adjusted_p(method):
    data, expected = load("bh1995_holm")
    assert stats.adjust(data["p"], method=method) == approx(expected[method], rel=1e-15)


@pytest.mark.parametrize(("name", "method", "rel"), [("bliss_mle", "mle", 1e-10), ("bliss_ls", "least-squares", 1e-6)])
def test_bliss(name, method, rel):
    data, expected = load(name)
    fit = stats.logistic(data["dose"], data["killed"], data["n"], method=method)
    found = {key: getattr(fit, {"k": "slope", "aic": "aic_rss"}.get(key, key)) for key in expected}
    assert found == approx(expected, rel=rel)


@pytest.mark.parametrize("effect", ["N", "P", "NxP"])
def test_npk(effect):
    data, expected = load("npk_factorial")
    blocks = defaultdict(Fraction)
    for block, n, p, crop in zip(data["block"], data["N"], data["P"], data["yield"], strict=True):
        n, p = 2 * int(n) - 1, 2 * int(p) - 1
        blocks[block] += Fraction(crop) * {"N": Fraction(n, 2), "P": Fraction(p, 2), "NxP": n * p}[effect]
    result = stats.sign_flip(blocks.values())
    assert expected[effect] == {"estimate": result.estimate, "count_two_sided": result.count, "total": result.total}


def test_quantile_types():
    data, expected = load("quantile_types")
    eighths = [8 * gain for gain in differences(data["cross"], data["self"])]
    for name, answers in expected.items():
        assert [stats.quantile(eighths, q, type=int(name[-1])) for q in (0.1, 0.8)] == approx(answers, rel=1e-12)


def test_ties_that_floats_lose():
    data, expected = load("float_ties")
    result = stats.sign_flip([float(effect) for effect in data["effect"]], data["cluster"])
    assert (result.count, result.total, result.p) == (expected["count_two_sided"], expected["total"], expected["p"])


def test_subseeds_and_their_stream():
    data, expected = load("subseed")
    assert [str(stats.subseed(*key.split("|"))) for key in data["key"]] == expected["seeds"]
    assert [str(word) for word in stats.Stream(expected["seeds"][0]).words(3)] == expected["pcg64_first_raw"]


def test_curve_from_given_parameters():
    data, expected = load("seed2_criteria")
    at = {x: stats.logistic_curve(x, slope=data["k"][0], midpoint=data["lambda_crit"][0]) for x in (0, 0.01, 0.5)}
    baseline = int(data["baseline_escaped"][0]) / int(data["baseline_n"][0])
    assert at[0.5] - at[0.01] == approx(expected["jump"], rel=1e-12)
    assert (at[0] - baseline) / (1 - baseline) == approx(expected["p_star_0"], rel=1e-12)


PROVIDERS = {
    "opus-5-5": "anthropic",
    "opus-5": "anthropic",
    "astra": "openai",
    "sol": "openai",
    "grok": "xai",
    "gemini-flash": "google",
}


@pytest.mark.parametrize("name", [*PROVIDERS, "D"])
def test_names_hidden(name):
    data, expected = load("names_hidden")
    owners = list(PROVIDERS) if name == "D" else [name]
    shares = [[Fraction(int(data[PROVIDERS[owner]][row]), 20) for owner in owners] for row in range(30)]

    def weight(label, owner):
        others = [other for other in PROVIDERS if PROVIDERS[other] != PROVIDERS[owner]]
        return ((label == owner) - Fraction(label in others, len(others))) / len(owners)

    weights = {label: [weight(label, owner) for owner in owners] for label in PROVIDERS}
    exact, drawn = (
        stats.permutation(shares, data["orchestrator"], data["feature"], weights=weights, alternative="greater", **how)
        for how in ({}, {"draws": 100_000, "seed": 17})
    )
    assert (round(exact.estimate, 3), round(exact.p, 6)) == (expected[name]["d"], expected[name]["exact_p"])
    assert drawn.p == approx(exact.p, abs=0.005)
