"""t tests, quantiles and adjusted p-values against scipy, numpy and statsmodels."""

import decimal
from fractions import Fraction

import numpy as np
import pytest
from prereg import stats
from prereg.stats.student import critical, upper_tail
from pytest import approx
from scipy import stats as scipy_stats
from statsmodels.stats import multitest, weightstats
from tests.stats.samples import SIDES


def pairs(method):
    rng = np.random.default_rng(1)
    for size in (2, 3, 7, 30, 400):
        yield rng.normal(0.3, 1, size), rng.normal(0, 3, size if method == "paired" else rng.integers(2, 40))


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("method", ["one-sample", "paired", "welch", "pooled"])
def test_t_test(method, side):
    for a, b in pairs(method):
        if method == "one-sample":
            b, peer = None, scipy_stats.ttest_1samp(a, 0, alternative=side)
        elif method == "paired":
            peer = scipy_stats.ttest_rel(a, b, alternative=side)
        else:
            peer = scipy_stats.ttest_ind(a, b, equal_var=method == "pooled", alternative=side)
        ours = stats.t_test(a, b, method=method, alternative=side, level=0.9)
        expected = peer.pvalue, peer.statistic, peer.df, *peer.confidence_interval(0.9)
        assert (ours.p, ours.t, ours.df, ours.low, ours.high) == approx(expected, rel=1e-9, abs=0)


def test_null_at_the_end_of_the_interval_gives_alpha():
    values = [1.5, 2, 7, 3.25]
    assert stats.t_test(values, null=stats.t_test(values).low).p == approx(0.05, rel=1e-12)


@pytest.mark.parametrize("method", ["paired", "welch", "pooled"])
def test_tost(method):
    for a, b in pairs(method):
        if method == "paired":
            p = weightstats.ttost_paired(a, b, -1.5, 1.5)[0]
        else:
            p = weightstats.ttost_ind(a, b, -1.5, 1.5, usevar="unequal" if method == "welch" else method)[0]
        ours = stats.tost(a, b, margin=1.5, method=method)
        assert ours.p == approx(p, rel=1e-9, abs=0)
        assert (ours.p < 0.05) == (-1.5 < ours.low < ours.high < 1.5)


@pytest.mark.parametrize("df", [1, 1.37, 2, 9, 399.5, 401, 10**4, 10**7])
def test_student_distribution_far_into_its_tails(df):
    for t in (-40, -1, 0, 1e-9, 0.5, 2.999, 3.001, 8, 30):
        ours = upper_tail(decimal.Decimal(t), decimal.Decimal(df))
        assert float(ours) == approx(scipy_stats.t.sf(t, df), rel=1e-9, abs=0)
    for tail in (1e-30, 1e-6, 0.025, 0.4999, 0.5, 0.9):
        ours = critical(Fraction(tail), decimal.Decimal(df))
        assert scipy_stats.t.sf(float(ours), df) == approx(tail, rel=1e-9, abs=0)


@pytest.mark.parametrize("unit", ["e-320", "e300", "e2000"])
def test_t_does_not_depend_on_the_unit(unit):
    a, b = [1, 2, 4, 8], [3, 3, 9]
    scaled = stats.t_test([f"{v}{unit}" for v in a], [f"{v}{unit}" for v in b], method="welch")
    assert scaled.p == stats.t_test(a, b, method="welch").p


def test_a_large_offset_costs_no_digits():
    a, b = np.array([1, 2, 4, 8]), np.array([3, 3, 9])
    assert stats.t_test(a + 10**18, b + 10**18, method="pooled") == stats.t_test(a, b, method="pooled")


def test_the_callers_decimal_context_is_ignored():
    expected = stats.tost([1, 2.5, 4], ["3", "3", "9.125"], margin=9, method="welch")
    with decimal.localcontext(prec=2, rounding=decimal.ROUND_UP, traps=[decimal.Inexact, decimal.FloatOperation]):
        assert stats.tost([1, 2.5, 4], ["3", "3", "9.125"], margin=9, method="welch") == expected


NUMPY_QUANTILES = [
    "inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf", "hazen", "weibull",
    "linear", "median_unbiased", "normal_unbiased",
]  # fmt: skip


@pytest.mark.parametrize(("number", "method"), list(enumerate(NUMPY_QUANTILES, 1)))
def test_quantiles(number, method):
    if number == 3 and np.__version__.startswith("1."):
        pytest.skip("numpy 1 takes the odd order statistic at a tie, where Hyndman and Fan take the even one")
    for size in (1, 2, 5, 8):
        values = np.random.default_rng(size).normal(size=size)
        for q in np.arange(17) / 16:
            assert stats.quantile(values, q, type=number) == approx(np.quantile(values, q, method=method), rel=1e-12)


@pytest.mark.parametrize("method", ["holm", "bonferroni"])
def test_adjust(method):
    for size in (1, 4, 15):
        family = (np.random.default_rng(size).uniform(size=size) ** 4).round(3)
        assert stats.adjust(family, method=method) == approx(multitest.multipletests(family, method=method)[1])


def test_adjusting_does_not_round_across_a_threshold():
    assert stats.adjust([0.1, 0.5, 0.9], method="holm")[0] == 0.3 != 0.1 * 3
    assert stats.adjust_exact([Fraction(1, 60)] * 3, method="bonferroni") == [Fraction(1, 20)] * 3
