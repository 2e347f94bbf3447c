"""Reading numbers, the elementary functions and the random stream."""

from collections import Counter
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from prereg import stats
from prereg.stats import elementary
from scipy import stats as scipy_stats

RNG = np.random.default_rng(1)
EDGES = np.array([*(2.0 ** np.arange(-30, 60)), *(float(f"1e{power}") for power in range(-9, 24))])
FLOATS = {
    "short": RNG.normal(size=2000).round(3),
    "short, then long": np.append(np.arange(100.0), 0.1 + 0.2),
    "17 digits": RNG.normal(size=20_000) * 10.0 ** RNG.integers(-8, 18, 20_000),
    "mixed lengths": np.array([float(f"{v:.{RNG.integers(1, 18)}g}") for v in RNG.lognormal(0, 9, 10_000)]),
    "few bits": RNG.integers(1, 2**24, 10_000) / 2.0 ** RNG.integers(0, 45, 10_000),
    "edges": np.concatenate([EDGES, np.nextafter(EDGES, 0), np.nextafter(EDGES, np.inf)]),
    "extremes": np.array([0.0, -0.0, 5e-324, 2.2250738585072014e-308, -1.7976931348623157e308]),
    "all huge": np.array([1e300, -3e200]),
    "zeros": np.zeros(3),
}


def read(values):
    scaled = stats.scale(values)
    return [Fraction(int(integer), scaled.denominator) for integer in scaled.integers]


@pytest.mark.parametrize("kind", FLOATS)
def test_floats_are_their_shortest_decimals(kind):
    assert read(FLOATS[kind]) == [Fraction(repr(value)) for value in FLOATS[kind].tolist()]


@pytest.mark.parametrize(
    "values",
    [
        (0.1, -2, 30),
        ["0.1", " -2.0 ", "3e1"],
        np.array(["0.1", "-2", "30"]),
        [Decimal("0.10"), Fraction(-2), np.int8(30)],
        np.array([0.1, -2, 30], dtype=np.float32),
        pd.Series([0.1, -2, 30], index=[7, 8, 9]),
        stats.Scaled(np.array([1, -20, 300], dtype=np.int16), 10),
    ],
)
def test_every_form_of_a_number_reads_the_same(values):
    assert read(values) == [Fraction(1, 10), -2, 30]


def test_large_integers_keep_every_digit():
    assert read([2**53 + 1, 0.5]) == [2**53 + 1, Fraction(1, 2)]
    assert read(np.array([2**64 - 1], dtype=np.uint64)) == [2**64 - 1]
    assert stats.sign_flip(np.full(4, -(2**63)), [0, 0, 1, 1]).exact_estimate == -(2**63)
    assert stats.sign_flip([1.7e308] * 3).estimate == 1.7e308


def test_exp_and_log_are_good_to_the_last_digits():
    x = np.concatenate([np.linspace(-708, 709, 5001), np.linspace(-1, 1, 1001)])
    np.testing.assert_allclose(elementary.exp(x), np.exp(x), rtol=5e-16)
    np.testing.assert_allclose(elementary.log(np.exp(x)), np.log(np.exp(x)), rtol=7e-16)
    assert [stats.logistic_curve(x, slope=1e300, midpoint=0) for x in (-1e300, 0, 1e300)] == [0, 0.5, 1]


def test_the_stream_has_the_distributions_it_claims():
    stream = stats.Stream(1)
    assert scipy_stats.kstest(stream.uniform(50_000), "uniform").pvalue > 0.001
    assert scipy_stats.kstest(stream.normal(50_001), "norm").pvalue > 0.001
    orders = Counter("".join(stream.shuffled("abcd")) for _ in range(2400))
    assert len(orders) == 24
    assert scipy_stats.chisquare(list(orders.values())).pvalue > 0.001


@pytest.mark.parametrize("bound", [3, 1998, 2**11 + 1, 3 * 2**25, 3 * 2**61])
def test_integers_are_unbiased(bound):
    drawn = stats.Stream(1).integers(bound, 300_000)
    assert 0 <= drawn.min() < drawn.max() < bound
    assert scipy_stats.chisquare(np.bincount(drawn // (bound // 3))).pvalue > 0.001
