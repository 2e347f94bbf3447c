"""On simulated null data each procedure errs about as often as it says."""

import numpy as np
import pytest
from prereg import stats
from scipy import special
from scipy import stats as scipy_stats

RUNS = 500
CLUSTERS = np.repeat(range(10), [1, 2, 3, 4, 5] * 2)
LABELS, STRATA, TWO = list("aabbbbb" + "aaaab" + "abb"), np.repeat(range(3), [7, 5, 3]), {"a": 1, "b": -1}


def clustered(rng):
    return (rng.standard_t(3, 10)[CLUSTERS] + rng.normal(size=len(CLUSTERS))).round(3)


def misses(interval, truth):
    return not interval.low <= truth <= interval.high


def logistic_midpoint(rng, seed):
    x = np.arange(6)
    successes = rng.binomial(60, special.expit(x - 2.2))
    return misses(stats.logistic_bootstrap(x, successes, [60] * 6, replicates=399, seed=seed).midpoint, 2.2)


ERRORS = {
    "exact sign-flip": lambda rng, seed: stats.sign_flip(clustered(rng), CLUSTERS).p <= 0.05,
    "drawn sign-flip": lambda rng, seed: stats.sign_flip(clustered(rng), CLUSTERS, draws=19, seed=seed).p <= 0.05,
    "sign-flip interval": lambda rng, seed: misses(
        stats.sign_flip_interval(clustered(rng) + 3, CLUSTERS, draws=199, seed=seed), 3
    ),
    "permutation": lambda rng, seed: (
        stats.permutation(rng.exponential(size=15) + 9 * STRATA, LABELS, STRATA, weights=TWO, draws=99, seed=seed).p
        <= 0.05
    ),
    "permutation interval": lambda rng, seed: misses(
        stats.permutation_interval(
            rng.exponential(size=30) + np.tile([2, 0, 0], 10), list("abb") * 10, weights=TWO, draws=99, seed=seed
        ),
        2,
    ),
    "bootstrap, 200 clusters": lambda rng, seed: misses(
        stats.cluster_bootstrap(rng.normal(size=200).round(3), replicates=399, seed=seed), 0
    ),
    "Welch": lambda rng, seed: stats.t_test(rng.normal(0, 4, 8), rng.normal(0, 1, 20), method="welch").p <= 0.05,
    "TOST at its margin": lambda rng, seed: (
        stats.tost(rng.normal(2, 1, 20), rng.normal(0, 1, 20), margin=2, method="pooled").p <= 0.05
    ),
    "Holm": lambda rng, seed: min(stats.adjust(rng.uniform(size=6), method="holm")) <= 0.05,
    "logistic midpoint": logistic_midpoint,
}


@pytest.mark.parametrize("procedure", ERRORS)
def test_errs_one_time_in_twenty(procedure):
    rng = np.random.default_rng(1)
    least, most = scipy_stats.binom.interval(0.998, RUNS, 0.05)
    assert least <= sum(ERRORS[procedure](rng, seed) for seed in range(RUNS)) <= most
