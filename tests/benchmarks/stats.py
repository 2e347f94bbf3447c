"""prereg.stats beside the fastest form found in scipy, on synthetic data."""

from functools import partial

import numpy as np
from prereg import stats
from scipy import optimize, special
from scipy import stats as scipy_stats

REPLICATES, DRAWS = 2000, 100_000


def cases():
    """Yields (name, ours, peer_name, peer, the highest allowed ratio of our wall time to the peer's)."""
    rng = np.random.default_rng(1)
    for digits, kind in ((3, "3 decimals"), (30, "17 digits")):

        def sample(size, digits=digits):
            values = rng.normal(0.1, 1, size)
            return values.round(digits) if digits < 17 else values

        yield bootstrap(f"cluster bootstrap, 1,000 clusters, {kind}", sample(5000), rng.integers(0, 1000, 5000))
        yield sign_flip(f"exact sign-flip, 17 clusters, {kind}", sample(17), None, 1 / 100)
        yield sign_flip(f"Monte Carlo sign-flip, 200 clusters, {kind}", sample(200), 20_000, 1 / 5)
        yield permutation(f"permutation, 5 strata of 6, {kind}", sample((5, 6)), [4, -1, -1, -1, -1, 0], DRAWS)
        yield permutation(f"permutation, 50 strata of 8, {kind}", sample((50, 8)), [1, -1] * 4, 20_000)
        yield permutation(f"permutation, 10 strata of 40, {kind}", sample((10, 40)), [1, -1] * 20, 20_000)
    x = np.array([0, 0.01, 0.015, 0.018, 0.02, 0.022, 0.025, 0.028, 0.03, 0.05, 0.5])
    successes = rng.binomial(30, special.expit(80 * (x - 0.024)))
    yield logistic("2,000 logistic refits, likelihood", x, successes, "mle")
    yield logistic("2,000 logistic refits, least squares from three starts", x, successes, "least-squares")
    yield from shares()
    yield from ranks(*rng.normal(0, 1000, (2, 500_000)).astype(np.int64))


def shares():
    """Both sides give an interval for one share. scipy has none for a difference."""

    def binomial():
        return scipy_stats.binomtest(501_000, 10**6).proportion_ci()

    ours = partial(stats.one_share, stats.Share(501_000, 10**6), null=0.5)
    yield "exact binomial test, 1,000,000 trials", ours, "scipy binomtest", binomial, 20
    ours = partial(stats.share_contrast, [stats.Share(250_700, 500_000), stats.Share(250_000, 500_000)])
    peer = partial(scipy_stats.fisher_exact, [[250_700, 249_300], [250_000, 250_000]])
    yield "Fisher's exact test, 1,000,000 rows", ours, "scipy fisher_exact", peer, 2


def ranks(a, b):
    """Ours also gives an estimate and an interval, which scipy's rank-sum test does not."""
    peer = partial(scipy_stats.mannwhitneyu, a, b)
    yield "rank-sum test, 1,000,000 rows", partial(stats.rank_sum, a, b), "scipy mannwhitneyu", peer, 2
    ours = partial(stats.correlation, a, b, method="spearman")
    yield "Spearman's correlation, 500,000 rows", ours, "scipy spearmanr", partial(scipy_stats.spearmanr, a, b), 1


def bootstrap(name, values, clusters):
    def peer():
        sums, sizes = np.bincount(clusters, values), np.bincount(clusters)
        return scipy_stats.bootstrap(
            (sums[sizes > 0], sizes[sizes > 0]),
            lambda sums, sizes, axis: sums.sum(axis) / sizes.sum(axis),
            paired=True,
            vectorized=True,
            n_resamples=REPLICATES,
            batch=100,
            method="percentile",
            rng=1,
        )

    ours = partial(stats.cluster_bootstrap, values, clusters, replicates=REPLICATES, seed=1)
    return name, ours, "scipy bootstrap on cluster sums, batched", peer, 1 / 2


def sign_flip(name, values, draws, target):
    ours = partial(stats.sign_flip, values, draws=draws, seed=1)
    if draws is None:
        peer = partial(scipy_stats.permutation_test, (values,), np.sum, permutation_type="samples", n_resamples=np.inf)
        return name, ours, "scipy permutation_test", peer, target
    rng = np.random.default_rng(1)

    def signed(size):
        return (rng.integers(0, 2, size, dtype=np.int8) * 2 - 1) * values

    peer = partial(scipy_stats.monte_carlo_test, values, signed, np.sum, n_resamples=draws, batch=1000)
    return name, ours, "scipy monte_carlo_test, batched", peer, target


def permutation(name, values, labels, draws):
    """Each label is its own weight."""
    strata, size = values.shape
    by_unit = np.tile([label / labels.count(label) for label in labels], strata) / strata
    rng = np.random.default_rng(1)

    def shuffled(size):
        return rng.permuted(np.broadcast_to(values, (size[0], *values.shape)), axis=2).reshape(size)

    def peer():
        return scipy_stats.monte_carlo_test(
            values.ravel(), shuffled, lambda rows, axis: rows @ by_unit, n_resamples=draws, batch=1000
        )

    rows = values.ravel(), np.tile(labels, strata), np.repeat(np.arange(strata), size)
    ours = partial(stats.permutation, *rows, weights={label: label for label in labels}, draws=draws, seed=1)
    return name, ours, "scipy monte_carlo_test, batched", peer, 1 / 10


def logistic(name, x, successes, method):
    """scipy cannot batch these fits, so each starts from the estimate and is given its derivatives."""
    fit = stats.logistic(x, successes, [30] * len(x), method=method)
    start, design = [fit.intercept, fit.slope], np.column_stack([np.ones_like(x), x])

    def gradient(line, shares):
        p = special.expit(design @ line)
        return design * (p * (1 - p))[:, None]

    def errors(line, shares):
        return special.expit(design @ line) - shares

    def refit(shares):
        if method == "mle":
            return optimize.fsolve(
                lambda line: errors(line, shares) @ design, start, fprime=lambda line: design.T @ gradient(line, shares)
            )
        return optimize.leastsq(errors, start, args=(shares,), Dfun=gradient)[0]

    def peer():
        drawn = np.random.default_rng(1).binomial(30, successes / 30, (REPLICATES, len(x)))
        lines = np.array([refit(shares) for shares in drawn / 30])
        return np.quantile(-lines[:, 0] / lines[:, 1], [0.025, 0.975])

    ours = partial(stats.logistic_bootstrap, x, successes, [30] * len(x), method=method, replicates=REPLICATES, seed=1)
    return name, ours, "scipy MINPACK with derivatives, in a loop", peer, 1 / 10
