import math
from fractions import Fraction
from itertools import product
from random import Random

import numpy as np
import pytest
from prereg import stats
from scipy import stats as scipy_stats
from tests.stats.samples import KINDS, SIDES, assert_inverts, assert_near, exactly, extreme, sample


def clustered(rng, kind, most):
    count = rng.randint(2, most)
    clusters = [*range(count), *rng.choices(range(count), k=rng.randint(0, 6))]
    return sample(rng, kind, len(clusters)), clusters


@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_brute_force(kind):
    rng = Random(kind)
    for side in SIDES * 6:
        values, clusters = clustered(rng, kind, 7)
        rows = list(zip(exactly(values), clusters, strict=True))
        flipped = [sum(v * signs[c] for v, c in rows) for signs in product((1, -1), repeat=max(clusters) + 1)]
        result = stats.sign_flip(values, clusters, alternative=side)
        assert (result.count, result.total) == (extreme(flipped, flipped[0], side), len(flipped))
        assert result.exact_estimate == flipped[0] / len(values)
        assert_near(stats.sign_flip(values, clusters, alternative=side, draws=20_000, seed=1), result)


@pytest.mark.parametrize("side", SIDES)
def test_agrees_with_scipy(side):
    values = np.random.default_rng(1).integers(-40, 60, 10)
    peer = scipy_stats.permutation_test((values,), np.sum, permutation_type="samples", alternative=side)
    assert stats.sign_flip(values, alternative=side).p == peer.pvalue


def test_forty_clusters_with_distinct_sums_are_exact():
    flipped = 0x1B3C5D7E9F
    values = [-(2**bit) if flipped >> bit & 1 else 2**bit for bit in range(40)]
    result = stats.sign_flip(values, alternative="greater")
    assert (result.count, result.total, result.exact) == (flipped + 1, 2**40, True)


def test_draws_on_thousands_of_clusters_follow_the_binomial():
    result = stats.sign_flip([1] * 1520 + [-1] * 1481, alternative="greater", draws=70_000, seed=2)
    assert result.p == pytest.approx(scipy_stats.binom.sf(1519, 3001, 0.5), abs=0.006)


@pytest.mark.parametrize("kind", KINDS)
def test_interval_inverts_the_test(kind):
    rng = Random(kind)
    for side, alpha in product(SIDES, [Fraction(1, 20), Fraction(1, 8), Fraction(3, 5)] * 2):
        values, clusters = clustered(rng, kind, 9)

        def p_at(centre, values=values, clusters=clusters, side=side):
            return stats.sign_flip([v - centre for v in exactly(values)], clusters, alternative=side).exact_p

        assert_inverts(stats.sign_flip_interval(values, clusters, level=1 - alpha, alternative=side), p_at, alpha)


@pytest.mark.parametrize("kind", KINDS)
def test_drawn_interval_leaves_out_zero_exactly_when_the_test_rejects(kind):
    rng = Random(kind)
    for seed, side in enumerate(SIDES * 4):
        values, clusters = clustered(rng, kind, 30)
        how = {"alternative": side, "draws": 199, "seed": seed}
        p = stats.sign_flip(values, clusters, **how).exact_p
        for alpha in (p, p + Fraction(1, 1000)):
            if alpha < 1:
                interval = stats.sign_flip_interval(values, clusters, level=1 - alpha, **how)
                assert (interval.exact_low <= 0 <= interval.exact_high) == (p >= alpha)


def test_five_clusters_cannot_bound_a_95_percent_interval_and_six_can():
    five, six = (stats.sign_flip_interval(range(1, count + 1)) for count in (5, 6))
    assert (five.low, five.high, six.low, six.high) == (-math.inf, math.inf, 1, 6)
