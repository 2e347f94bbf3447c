import math
from fractions import Fraction
from itertools import permutations, product
from random import Random
from statistics import mean

import numpy as np
import pytest
from prereg import stats
from scipy import stats as scipy_stats
from tests.stats.samples import KINDS, SIDES, assert_inverts, assert_near, exactly, extreme, sample

TWO = {"a": 1, "b": -1}


def design(rng, names, extra=2):
    """Unbalanced strata, in row order. Only the first is sure to have every label."""
    groups = [[*names, *rng.choices(names, k=rng.randint(0, extra))]]
    groups += [rng.choices(names, k=rng.randint(1, 3)) for _ in range(rng.randint(0, 2))]
    return groups, [name for group in groups for name in group], [s for s, group in enumerate(groups) for _ in group]


def relabellings(groups):
    return ([name for group in each for name in group] for each in product(*(set(permutations(g)) for g in groups)))


def contrast(values, labels, strata, plus, minus):
    """The mean, over the strata that have both, of the `plus` label's mean less the mean of the `minus` labels'."""
    found = []
    for stratum in set(strata):
        cells = {}
        for value, label, where in zip(values, labels, strata, strict=True):
            if where == stratum:
                cells.setdefault(label, []).append(value)
        others = [sum(cells[label]) / len(cells[label]) for label in minus if label in cells]
        if plus in cells and others:
            found.append(sum(cells[plus]) / len(cells[plus]) - sum(others) / len(others))
    return sum(found) / len(found)


def assert_matches(values, labels, strata, weights, side, every, observed, centre=0):
    result = stats.permutation(values, labels, strata, weights=weights, alternative=side)
    assert result.exact_estimate == observed
    assert result.exact_p == Fraction(extreme(every, observed, side, centre), len(every))
    drawn = stats.permutation(values, labels, strata, weights=weights, alternative=side, draws=20_000, seed=1)
    assert_near(drawn, result)


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_brute_force_when_strata_are_unbalanced_or_lack_labels(kind):
    rng = Random(kind)
    for side in SIDES * 2:
        groups, labels, strata = design(rng, "abcd", extra=rng.random() < 0.3)
        values = sample(rng, kind, len(labels))
        numbers = exactly(values)
        every = [contrast(numbers, each, strata, "a", "bc") for each in relabellings(groups)]
        weights = {"a": 1, "b": -0.5, "c": -0.5, "d": 0}
        assert_matches(values, labels, strata, weights, side, every, contrast(numbers, labels, strata, "a", "bc"))


@pytest.mark.parametrize("kind", ["grid", "17 digits"])
def test_each_column_of_a_vector_is_its_own_contrast(kind):
    rng = Random(kind)
    for side in SIDES * 2:
        groups, labels, strata = design(rng, "abc", extra=1)
        x, y = (sample(rng, kind, len(labels)) for _ in "xy")
        observed, *every = (
            contrast(exactly(x), each, strata, "a", "bc") + contrast(exactly(y), each, strata, "b", "c")
            for each in (labels, *relabellings(groups))
        )
        weights = {"a": (1, 0), "b": (-0.5, 1), "c": (-0.5, -1)}
        assert_matches(list(zip(x, y, strict=True)), labels, strata, weights, side, every, observed)


def test_two_sided_is_centred_when_weights_do_not_add_up_to_zero():
    values, labels = exactly([101, 102, 105, 107, 108, 113]), list("aabbbb")
    every = [mean(v for v, name in zip(values, each, strict=True) if name == "a") for each in relabellings([labels])]
    assert_matches(values, labels, None, {"a": 1, "b": 0}, "two-sided", every, Fraction(203, 2), centre=106)


def test_a_label_that_never_occurs_passes_its_weight_on():
    result = stats.permutation([5, 1, 2], list("abb"), weights={"a": 1, "b": -0.5, "c": -0.5})
    assert result.estimate == 3.5


def test_two_groups_of_fifty_ranks_give_the_exact_mann_whitney_p():
    ranks = np.random.default_rng(3).permutation(100)
    result = stats.permutation(ranks, ["a"] * 50 + ["b"] * 50, weights=TWO)
    assert result.total == math.comb(100, 50)
    assert result.p == pytest.approx(scipy_stats.mannwhitneyu(ranks[:50], ranks[50:], method="exact").pvalue, rel=1e-9)


def test_strata_of_pairs_are_a_sign_flip():
    pairs = np.random.default_rng(4).integers(0, 1000, (30, 2))
    result = stats.permutation(pairs.ravel(), list("ab") * 30, np.repeat(range(30), 2), weights=TWO)
    assert result == stats.sign_flip(pairs[:, 0] - pairs[:, 1])


@pytest.mark.parametrize("labels", ["a" * 11 + "b" * 14, "a" * 2 + "b" * 3 + "c" * 21, "a" + "b" * 299])
@pytest.mark.parametrize("kind", ["grid", "thirds", "extremes"])
def test_draws_in_large_strata_match_the_exact_p(labels, kind):
    rng = Random(kind)
    values = [*sample(rng, kind, len(labels)), 1, 0, 0.5]
    rows = values, [*labels, *"abc"], [0] * len(labels) + [1] * 3
    for side in SIDES[:2]:
        how = {"weights": {**TWO, "c": 0}, "alternative": side}
        assert_near(stats.permutation(*rows, **how, draws=20_000, seed=1), stats.permutation(*rows, **how))


@pytest.mark.parametrize("kind", KINDS)
def test_interval_inverts_the_test(kind):
    rng = Random(kind)
    for side, alpha in product(SIDES, [Fraction(1, 10), Fraction(1, 3), Fraction(3, 5)]):
        _, labels, strata = design(rng, "ab", extra=6)
        values = sample(rng, kind, len(labels))

        def p_at(shift, values=values, labels=labels, strata=strata, side=side):
            moved = [value - shift * (label == "a") for value, label in zip(exactly(values), labels, strict=True)]
            return stats.permutation(moved, labels, strata, weights=TWO, alternative=side).exact_p

        interval = stats.permutation_interval(values, labels, strata, weights=TWO, level=1 - alpha, alternative=side)
        assert_inverts(interval, p_at, alpha)


@pytest.mark.parametrize("kind", KINDS)
def test_drawn_interval_leaves_out_zero_exactly_when_the_test_rejects(kind):
    rng = Random(kind)
    for seed, side in enumerate(SIDES * 2):
        _, labels, strata = design(rng, "ab", extra=40)
        rows = sample(rng, kind, len(labels)), labels, strata
        how = {"weights": TWO, "alternative": side, "draws": 199, "seed": seed}
        p = stats.permutation(*rows, **how).exact_p
        for alpha in (p, p + Fraction(1, 1000)):
            if alpha < 1:
                interval = stats.permutation_interval(*rows, level=1 - alpha, **how)
                assert (interval.exact_low <= 0 <= interval.exact_high) == (p >= alpha)


def test_a_large_stratum_with_one_label_is_left_out():
    how = {"weights": TWO, "draws": 999, "seed": 1}
    alone = stats.permutation([1, 2, 4, 8], list("abab"), **how)
    assert stats.permutation([1, 2, 4, 8, *range(40)], list("abab" + "a" * 40), [0] * 4 + [1] * 40, **how) == alone
