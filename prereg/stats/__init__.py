"""Statistics that give the same bits on every machine, on lists or arrays.

Numbers may be floats (read as their shortest decimal), ints, Decimals, Fractions, numeric strings, or one `Scaled`
array of integers. Sums and ties are exact, and neither row order nor the names of clusters, strata and labels change
a result. Bad input raises `StatsError`, a ValueError; sound data that cannot give an answer raise `NotEstimable`.
"""

from prereg.stats.bootstrap import cluster_bootstrap, cluster_bootstrap_difference
from prereg.stats.checks import (
    MAX_DRAWS,
    MAX_EXACT_CLUSTERS,
    MAX_INTERVAL_ARRANGEMENTS,
    MAX_REPLICATES,
    NotEstimable,
    StatsError,
)
from prereg.stats.doseresponse import LogisticFit, LogisticIntervals, logistic, logistic_bootstrap
from prereg.stats.elementary import logistic_curve
from prereg.stats.exact import Scaled, fraction, scale
from prereg.stats.multiplicity import adjust, adjust_exact
from prereg.stats.permutations import permutation, permutation_interval
from prereg.stats.quantiles import quantile, quantile_exact
from prereg.stats.resampled import Interval, Randomization
from prereg.stats.signflip import sign_flip, sign_flip_interval
from prereg.stats.stream import Stream, subseed
from prereg.stats.ttests import Equivalence, TTest, t_test, tost

# Raise this whenever any input would give other bits: block sizes and the order of random draws count too.
ALGORITHM = 1

__all__ = [
    "ALGORITHM", "MAX_DRAWS", "MAX_EXACT_CLUSTERS", "MAX_INTERVAL_ARRANGEMENTS", "MAX_REPLICATES", "Equivalence",
    "Interval", "LogisticFit", "LogisticIntervals", "NotEstimable", "Randomization", "Scaled", "StatsError", "Stream",
    "TTest", "adjust", "adjust_exact", "cluster_bootstrap", "cluster_bootstrap_difference", "fraction", "logistic",
    "logistic_bootstrap", "logistic_curve", "permutation", "permutation_interval", "quantile", "quantile_exact",
    "scale", "sign_flip", "sign_flip_interval", "subseed", "t_test", "tost",
]  # fmt: skip
