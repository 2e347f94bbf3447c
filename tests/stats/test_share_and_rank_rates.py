"""Tests of shares, ranks, correlations and contrasts hold their error rates.

For shares the rates are exact: they add up the probability of each table that is not negligible.
"""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from prereg import stats
from prereg.stats import Pairs, Scaled, Share
from prereg.stats.ranking import PairSums
from scipy.stats import binom, multinomial

pytestmark = pytest.mark.slow
DRAWS = 600
LIMIT = 0.05 + 2.5 * math.sqrt(0.05 * 0.95 / DRAWS)


def tables(sizes, shares):
    """Yield the counts of independent groups, and their probability."""
    groups = []
    for size, share in zip(sizes, shares, strict=True):
        chances = enumerate(binom.pmf(range(size + 1), size, share))
        groups.append([(Share(count, size), chance) for count, chance in chances if chance > 1e-5])
    for table in itertools.product(*groups):
        chance = math.prod(chance for _, chance in table)
        if chance > 1e-6:
            yield [share for share, _ in table], chance


@pytest.mark.parametrize(("size", "share"), [(20, 0.9), (200, 0.005), (35, 0.5)])
def test_one_share(size, share):
    rejected = missed = 0
    for (observed,), chance in tables([size], [share]):
        found = stats.one_share(observed, null=share)
        rejected += chance * (found.p < 0.05)
        missed += chance * (not found.low <= share <= found.high)
    assert 0 < rejected <= 0.05 and missed <= 0.05


@pytest.mark.parametrize("sizes", [(20, 200), (30, 30)])
@pytest.mark.parametrize("share", [0.005, 0.05, 0.3])
def test_fisher(sizes, share):
    rejected = 0
    for shares, chance in tables(sizes, [share, share]):
        rejected += chance * (stats.share_contrast(shares, interval=False).p < 0.05)
    assert rejected <= 0.05


@pytest.mark.parametrize("sizes", [(20, 200), (200, 20), (60, 60)])
@pytest.mark.parametrize("control", [0.055, 0.1, 0.9, 0.995])
def test_non_inferiority(sizes, control):
    rejected = 0
    for shares, chance in tables(sizes, [control - 0.05, control]):
        found = stats.share_contrast(shares, null=-0.05, alternative="greater", interval=False)
        rejected += chance * (found.p < 0.05)
    assert rejected <= 0.05


@pytest.mark.parametrize("share", [0.005, 0.03])
def test_an_interaction_of_rare_events(share):
    rejected = 0
    for shares, chance in tables([15, 100, 60, 15], [share] * 4):
        rejected += chance * (stats.share_contrast(shares, [1, -1, -1, 1], interval=False).p < 0.05)
    assert rejected <= 0.05


@pytest.mark.parametrize(("first", "second"), [(0.02, 0.02), (0.2, 0.2), (0.005, 0.055), (0.1, 0.15)])
def test_pairs(first, second):
    null = round(first - second, 3)
    rejected = missed = 0
    for counts in itertools.product(range(20), repeat=2):
        chance = multinomial.pmf([*counts, 40 - sum(counts)], 40, [first, second, 1 - first - second])
        found = stats.paired_shares(Pairs(*counts, 40), null=null)
        rejected += chance * (found.p < 0.05)
        missed += chance * (not found.low <= null <= found.high)
    assert rejected <= 0.05 and missed <= 0.05


def normal(draw, size, spread=1):
    return Scaled(np.rint(draw.normal(0, spread * 10**4, size)).astype(np.int64))


def ratings(draw, size):
    return Scaled(draw.choice([-2, -1, 0, 1, 2], size, p=[0.02, 0.18, 0.6, 0.18, 0.02]))


def interaction(draw):
    groups = [normal(draw, size, spread) for size, spread in [(6, 4), (30, 1), (12, 2), (40, 1)]]
    return stats.t_contrast(groups, [1, -1, -1, 1])


@pytest.mark.parametrize(
    "run",
    [
        lambda draw: stats.rank_sum(normal(draw, 6), normal(draw, 40)),
        lambda draw: stats.rank_sum(ratings(draw, 10), ratings(draw, 100)),
        lambda draw: stats.signed_rank(normal(draw, 12)),
        lambda draw: stats.signed_rank(ratings(draw, 60)),
        lambda draw: stats.correlation(normal(draw, 12), normal(draw, 12)),
        lambda draw: stats.correlation(normal(draw, 12), normal(draw, 12), method="spearman"),
        lambda draw: stats.correlation(ratings(draw, 40), normal(draw, 40), method="spearman"),
        interaction,
    ],
)
def test_true_nulls_are_seldom_rejected_or_missed(run):
    draw = np.random.default_rng(1)
    found = [run(draw) for _ in range(DRAWS)]
    assert 0.02 < np.mean([each.p < 0.05 for each in found]) < LIMIT
    assert np.mean([not each.low <= 0 <= each.high for each in found]) < LIMIT


@pytest.mark.parametrize("size", [1, 10**30])
def test_pairwise_sums_against_a_list(size):
    draw = np.random.default_rng(2)
    a, b = (draw.integers(-9, 9, count).astype(object) * size for count in (7, 6))
    differences = PairSums.differences(a, b, 3)
    assert [differences.at(rank + 1) for rank in range(42)] == sorted(Fraction(x - y, 3) for x in a for y in b)
    pairs = itertools.combinations_with_replacement(a, 2)
    averages = PairSums.averages(a, 1)
    assert [averages.at(rank + 1) for rank in range(28)] == sorted(Fraction(x + y, 2) for x, y in pairs)
