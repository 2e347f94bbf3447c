import math
from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from prereg import stats
from pytest import approx
from scipy import optimize, special

METHODS = ("mle", "least-squares")


def experiments(count, noise=0.0):
    rng = np.random.default_rng(1)
    for case in range(count):
        levels = rng.integers(4, 10)
        x = np.sort(rng.lognormal(0, 2, levels) if case % 2 else rng.uniform(-3, 3, levels))
        trials = rng.choice([20, 30, 1000], levels)
        logits = rng.choice([-1, 1]) * np.linspace(-2.5, 2.5, levels) + rng.normal(0, noise, levels)
        yield x, rng.binomial(trials, special.expit(logits)), trials


def test_likelihood_agrees_with_statsmodels():
    for x, successes, trials in experiments(25):
        counts = np.column_stack([successes, trials - successes])
        peer = sm.GLM(counts, sm.add_constant(x), family=sm.families.Binomial()).fit(tol=1e-12)
        fit = stats.logistic(x, successes, trials, method="mle")
        assert (fit.intercept, fit.slope) == approx(tuple(peer.params), rel=1e-7)
        assert fit.predict(x[1]) == approx(peer.fittedvalues[1], rel=1e-7)
        assert (fit.deviance, fit.loglik_binomial, fit.aic_binomial) == approx((peer.deviance, peer.llf, peer.aic))


def test_least_squares_is_as_good_as_scipy_from_many_starts():
    for x, successes, trials in experiments(40, noise=1.2):
        shares, lowest = successes / trials, math.inf
        for a, b in combinations(range(len(x)), 2):
            z, (start, end) = (x - x[a]) / (x[b] - x[a]), special.logit(shares[[a, b]].clip(0.03, 0.97))
            found = optimize.leastsq(
                lambda line, z, y: special.expit(line[0] + line[1] * z) - y,
                [start, end - start],
                (z, shares),
                None,
                True,
            )
            lowest = min(lowest, (found[2]["fvec"] ** 2).sum())
        try:
            rss = stats.logistic(x, successes, trials, method="least-squares").rss
        except stats.NotEstimable:
            rss = min(
                (y[:i] ** 2).sum() + ((1 - y[i + 1 :]) ** 2).sum() for y in (shares, 1 - shares) for i in range(len(x))
            )
        assert rss <= lowest * (1 + 1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_one_row_for_each_trial_with_a_continuous_x(method):
    rng = np.random.default_rng(2)
    x = rng.normal(size=3000)
    hits = rng.uniform(size=3000) < special.expit(2 * (x - 0.5))
    if method == "mle":
        peer = sm.Logit(hits, sm.add_constant(x)).fit(disp=False).params
    else:
        peer = optimize.curve_fit(lambda x, a, b: special.expit(a + b * x), x, hits, ftol=1e-14)[0]
    fit = stats.logistic(x, hits, method=method)
    assert (fit.intercept, fit.slope) == approx(tuple(peer), rel=1e-5)


def test_rows_are_pooled_by_level():
    pooled = stats.logistic([1, 2, 3], [1, 2, 3], [4, 4, 4])
    assert stats.logistic([1, 2, 3] * 4, [1, 1, 1, 0, 1, 1, 0, 0, 1, 0, 0, 0]) == pooled
    assert stats.logistic([1, 2, 3, 9], [1, 2, 3, 0], [4, 4, 4, 0]) == pooled


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "successes", [[0, 0, 9, 9], [9, 9, 9, 0], [0, 4, 9, 9], [0, 0, 0, 1], [0] * 4, [9] * 4, [3] * 4, [3, 5, 5, 3]]
)
def test_separated_or_flat_outcomes_are_not_estimable(successes, method):
    with pytest.raises(stats.NotEstimable, match="not estimable"):
        stats.logistic([1, 2, 3, 4], successes, [9] * 4, method=method)


def test_least_squares_can_be_a_step_where_the_likelihood_is_not():
    rows = [1, 2, 3, 4, 5], [1, 0, 0, 30, 30], [30] * 5
    assert 3 < stats.logistic(*rows, method="mle").midpoint < 4
    with pytest.raises(stats.NotEstimable, match="separated"):
        stats.logistic(*rows, method="least-squares")


@pytest.mark.parametrize("method", METHODS)
def test_far_levels_offsets_and_units_cost_no_digits(method):
    plain = stats.logistic([0, 1, 2], [2, 4, 8], [10] * 3, method=method)
    for far in (10**4, 10**9, 10**29):
        wide = stats.logistic([0, 1, 2, far], [2, 4, 8, 10], [10] * 4, method=method)
        assert (wide.slope, wide.midpoint) == approx((plain.slope, plain.midpoint), rel=1e-9)
    distant = stats.logistic([*range(-(10**15), 5 - 10**15), 0, 1, 2], [0] * 5 + [2, 4, 8], [10] * 8, method=method)
    assert (distant.slope, distant.midpoint) == approx((plain.slope, plain.midpoint), rel=1e-9)
    assert stats.logistic([10**17 + x for x in range(3)], [2, 4, 8], [10] * 3, method=method).slope == plain.slope
    assert stats.logistic([0, 1e-300, 2e-300], [2, 4, 8], [10] * 3, method=method).slope == approx(plain.slope * 1e300)


@pytest.mark.parametrize("method", METHODS)
def test_bootstrap_agrees_with_single_refits_of_numpy_draws(method):
    x, successes, trials = [1, 2, 3, 4], np.array([20, 70, 140, 900]), np.array([200, 200, 200, 1000])
    drawn = np.random.default_rng(1).binomial(trials, successes / trials, (300, 4))
    fits = [stats.logistic(x, each, trials, method=method) for each in drawn]
    result = stats.logistic_bootstrap(x, successes, trials, method=method, level=0.8, seed=1)
    assert result.not_estimable == 0
    for name in ("slope", "midpoint"):
        ours, refits = getattr(result, name), [getattr(fit, name) for fit in fits]
        assert ours.estimate == getattr(stats.logistic(x, successes, trials, method=method), name)
        assert (ours.low, ours.high) == approx(tuple(np.quantile(refits, [0.1, 0.9])), abs=0.3 * np.std(refits))


@pytest.mark.parametrize("method", METHODS)
def test_separated_replicates_widen_the_intervals(method):
    result = stats.logistic_bootstrap([1, 2, 3, 4], [0, 1, 29, 30], [30] * 4, method=method, seed=1)
    assert result.not_estimable / result.replicates == approx(1 - (1 - (29 / 30) ** 30) ** 2, abs=0.04)
    assert (result.slope.high, result.midpoint.low, result.midpoint.high) == (math.inf, 2, 3)
    assert 0 < result.slope.low < result.slope.estimate


def test_replicates_without_a_success_leave_the_midpoint_unbounded():
    result = stats.logistic_bootstrap([1, 2, 3, 4], [0, 1, 0, 1], [30] * 4, seed=1)
    assert (result.midpoint.low, result.midpoint.high) == (-math.inf, math.inf)
