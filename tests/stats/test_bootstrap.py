from random import Random
from statistics import mean

import numpy as np
import pytest
from prereg import stats
from pytest import approx
from scipy import stats as scipy_stats
from tests.stats.samples import KINDS, exactly, sample


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("quantile_type", [1, 7])
def test_equals_resampling_by_hand_from_the_same_stream(kind, quantile_type):
    rng = Random(kind)
    groups = sorted((exactly(sample(rng, kind, rng.randint(1, 4))) for _ in range(9)), key=lambda g: (sum(g), len(g)))
    picks = stats.Stream(5).integers(9, 9 * 200).reshape(9, 200).T
    means = [mean(value for pick in row for value in groups[pick]) for row in picks]
    values, clusters = zip(*((value, name) for name, group in enumerate(groups) for value in group), strict=True)
    result = stats.cluster_bootstrap(values, clusters, replicates=200, level=0.9, seed=5, quantile_type=quantile_type)
    ends = [stats.quantile_exact(means, q, type=quantile_type) for q in (0.05, 0.95)]
    assert [result.exact_estimate, result.exact_low, result.exact_high] == [mean(values), *ends]


def percentile(samples, statistic, paired):
    how = {"paired": paired, "n_resamples": 20_000, "method": "percentile", "rng": 1}
    return tuple(scipy_stats.bootstrap(samples, statistic, **how).confidence_interval)


def test_agrees_with_scipy():
    rng = np.random.default_rng(1)
    values, clusters = rng.exponential(size=600), rng.integers(0, 60, 600)
    result = stats.cluster_bootstrap(values, clusters, replicates=20_000, seed=1)
    sums = np.bincount(clusters, values), np.bincount(clusters)
    peer = percentile(sums, lambda sums, sizes, axis: sums.sum(axis) / sizes.sum(axis), paired=True)
    assert (result.low, result.high) == approx(peer, abs=0.004)


def test_difference_of_independent_groups_agrees_with_scipy():
    rng = np.random.default_rng(2)
    a, b = rng.exponential(size=50), rng.normal(size=80).round(2)
    result = stats.cluster_bootstrap_difference(a, b, replicates=20_000, seed=1)
    peer = percentile((a, b), lambda a, b, axis: a.mean(axis) - b.mean(axis), paired=False)
    assert result.estimate == approx(a.mean() - b.mean())
    assert (result.low, result.high) == approx(peer, abs=0.015)


def test_a_cluster_in_both_groups_is_drawn_whole():
    b = [100, 250, -70, 31]
    result = stats.cluster_bootstrap_difference([v + 0.5 for v in b], b[::-1], list("wxyz"), list("zyxw"), seed=1)
    assert (result.estimate, result.low, result.high) == (0.5, 0.5, 0.5)
