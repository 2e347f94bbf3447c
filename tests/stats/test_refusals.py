"""Bad input and input beyond the limits get an error that names the cause."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from prereg import stats

V, AB, TWO = [1, 2, 4, 8], list("aabb"), {"a": 1, "b": -1}
MANY = np.random.default_rng(1).integers(0, 10**12, 200_000)

MALFORMED = [
    ("values is empty", lambda: stats.sign_flip([])),
    ("give a list", lambda: stats.sign_flip("123")),
    ("give a list", lambda: stats.sign_flip({1, 2})),
    ("shape", lambda: stats.sign_flip(np.ones((2, 2)))),
    (r"values\[1\] is .*nan", lambda: stats.sign_flip([1.0, float("nan")])),
    (r"values\[0\] is .*inf", lambda: stats.sign_flip(np.array([np.inf]))),
    (r"values\[1\] is None", lambda: stats.sign_flip([1, None])),
    (r"values\[0\] is '1,5'", lambda: stats.sign_flip(["1,5"])),
    (r"values\[0\] is '1_5'", lambda: stats.sign_flip(["1_5"])),
    ("not a finite number", lambda: stats.sign_flip([1j])),
    ("not a finite number", lambda: stats.sign_flip(np.array([1, "NaT"], dtype="timedelta64[s]"))),
    ("masked", lambda: stats.sign_flip(np.ma.array([1, 2], mask=[0, 1]))),
    ("not integers", lambda: stats.sign_flip(stats.Scaled(np.array([0.5]), 10))),
    ("positive whole denominator", lambda: stats.sign_flip(stats.Scaled(np.array([1]), -10))),
    ("4 in values, 2 in clusters", lambda: stats.sign_flip(V, [1, 2])),
    ("clusters has an entry that is missing", lambda: stats.sign_flip(V, [1, 2, None, 2])),
    ("clusters has an entry that is missing", lambda: stats.sign_flip(V, [1.0, 2.0, np.nan, 2.0])),
    ("clusters has an entry that is missing", lambda: stats.sign_flip(V, ["a", "b", pd.NA, "a"])),
    ("alternative is 'two.sided'", lambda: stats.sign_flip(V, alternative="two.sided")),
    ("seed is None", lambda: stats.sign_flip(V, draws=9)),
    ("seed is -1", lambda: stats.cluster_bootstrap(V, seed=-1)),
    ("draws is 0", lambda: stats.sign_flip(V, draws=0, seed=1)),
    ("level is 95", lambda: stats.cluster_bootstrap(V, level=95, seed=1)),
    ("quantile type is 10", lambda: stats.quantile(V, 0.5, type=10)),
    ("q is outside", lambda: stats.quantile(V, 50)),
    ("'b' has no weight", lambda: stats.permutation(V, AB, weights={"a": 1})),
    ("not a mapping", lambda: stats.permutation(V, AB, weights=[1, -1])),
    ("every weight is 0", lambda: stats.permutation(V, AB, weights={"a": 0, "b": 0})),
    ("give 2: one for each column", lambda: stats.permutation([(1, 2)] * 4, AB, weights=TWO)),
    ("differ in length", lambda: stats.permutation([(1, 2), (1,)], list("ab"), weights=TWO)),
    ("weights 1 and -1", lambda: stats.permutation_interval(V, AB, weights={"a": 2, "b": -2})),
    ("for two samples", lambda: stats.t_test(V, V)),
    ("for one sample", lambda: stats.t_test(V, method="paired")),
    ("4 in a, 3 in b", lambda: stats.tost(V, V[1:], margin=1, method="paired")),
    ("positive margin", lambda: stats.tost(V, V, margin=0, method="welch")),
    (r"pvalues\[1\] is outside", lambda: stats.adjust([0.1, 5], method="holm")),
    ("method is 'fdr'", lambda: stats.adjust([0.1], method="fdr")),
    (r"successes\[1\] is not a count", lambda: stats.logistic([1, 2], [0, 0.5], [9, 9])),
    (r"successes\[0\] is more than", lambda: stats.logistic([1, 2], [10, 5], [9, 9])),
    ("method is 'ols'", lambda: stats.logistic([1, 2], [1, 5], [9, 9], method="ols")),
    ("size is -1", lambda: stats.Stream(1).uniform(-1)),
    ("bound is 0", lambda: stats.Stream(1).integers(0, 5)),
]
TOO_LARGE = [
    ("limited to 40 clusters", lambda: stats.sign_flip(range(41))),
    ("limited to 1,048,576", lambda: stats.sign_flip_interval(range(21))),
    ("limited to 1,048,576", lambda: stats.permutation_interval(range(24), AB * 6, weights=TWO)),
    ("too many distinct arrangements", lambda: stats.permutation(MANY, AB * 50_000, weights=TWO)),
    ("too many distinct arrangements", lambda: stats.permutation(MANY[:100], AB * 25, weights=TWO)),
    ("1 to 10,000,000", lambda: stats.sign_flip(V, draws=10**12, seed=1)),
    ("1 to 1,000,000", lambda: stats.cluster_bootstrap(V, replicates=10**9, seed=1)),
    ("at most 500,000 draws", lambda: stats.sign_flip(MANY, draws=10**7, seed=1)),
    ("over 5,000 digits", lambda: stats.sign_flip(["1e999999999"])),
    ("over 5,000 digits", lambda: stats.sign_flip([10**6000, 1])),
    ("over 5,000 digits", lambda: stats.sign_flip([Fraction(1, n) for n in range(1, 20_000)])),
    ("smallest gap", lambda: stats.logistic([0, 1, 1e40], [1, 5, 9], [9, 9, 9])),
    ("trials", lambda: stats.logistic([1, 2], [1, 5], [9, 10**30])),
]
NOT_ESTIMABLE = [
    ("one cluster", lambda: stats.sign_flip(V, ["x"] * 4)),
    ("one cluster", lambda: stats.cluster_bootstrap([1], seed=1)),
    ("holds only b", lambda: stats.cluster_bootstrap_difference(V, V, AB, ["c"] * 4, seed=1)),
    ("both sides", lambda: stats.permutation(V, AB, AB, weights=TWO)),
    ("do not vary", lambda: stats.tost([1, 1], [1, 1], margin=1, method="welch")),
    ("do not vary", lambda: stats.t_test([0.3, 0.4], [0.1, 0.2], method="paired")),
    ("one value", lambda: stats.t_test([1], V, method="welch")),
    ("two levels", lambda: stats.logistic([1, 1], [1, 5], [9, 9])),
]


@pytest.mark.parametrize(("cause", "call"), MALFORMED + TOO_LARGE + NOT_ESTIMABLE)
def test_refusal(cause, call):
    with pytest.raises(ValueError, match=cause) as raised:
        call()
    assert raised.type is (stats.NotEstimable if (cause, call) in NOT_ESTIMABLE else stats.StatsError)
    assert raised.value.hint
