"""Statistics that give the same bits on every machine, on lists or arrays.

Numbers may be floats (read as their shortest decimal), ints, Decimals, Fractions, numeric strings,
or one `Scaled` array of integers. Sums and ties are exact, and neither row order nor the names of
clusters, strata and labels change a result. Bad input raises `StatsError`, a ValueError. Sound data
that cannot give an answer raise `NotEstimable`.

A constant whose name begins with `FORMAT_` is part of the released format: with another value, a
sealed study would no longer reproduce. One that begins with `TUNING_` changes only speed or memory.
"""

from prereg.stats.bootstrap import cluster_bootstrap, cluster_bootstrap_difference
from prereg.stats.correlations import CorrelationMethod, correlation
from prereg.stats.counts import Pairs, Share
from prereg.stats.curves import FitMethod
from prereg.stats.dosebootstrap import LogisticIntervals, logistic_bootstrap
from prereg.stats.doseresponse import LogisticFit, logistic
from prereg.stats.elementary import logistic_curve
from prereg.stats.exact import Scaled, fraction, scale
from prereg.stats.multiplicity import AdjustMethod, adjust, adjust_exact
from prereg.stats.permutations import permutation, permutation_interval
from prereg.stats.quantiles import quantile, quantile_exact
from prereg.stats.resampled import Interval, Randomization
from prereg.stats.sequential import MAX_LOOKS, Boundary, Spending, spending_boundaries
from prereg.stats.shares import one_share, paired_shares, share_contrast
from prereg.stats.signflip import sign_flip, sign_flip_interval
from prereg.stats.stream import Stream, subseed
from prereg.stats.tested import Tested
from prereg.stats.ttests import Equivalence, TTest, TTestMethod, t_contrast, t_test, tost
from prereg.stats.validation import (
    MAX_DRAWS,
    MAX_EXACT_CLUSTERS,
    MAX_INTERVAL_ARRANGEMENTS,
    MAX_REPLICATES,
    Alternative,
    NotEstimable,
    StatsError,
)
from prereg.stats.wilcoxon import rank_sum, signed_rank

# This numbers the released format: the `FORMAT_` constants, the order of random draws and the order
# of float operations. It must rise whenever any input would give other bits.
ALGORITHM = 1

__all__ = [
    "ALGORITHM",
    "MAX_DRAWS",
    "MAX_EXACT_CLUSTERS",
    "MAX_INTERVAL_ARRANGEMENTS",
    "MAX_LOOKS",
    "MAX_REPLICATES",
    "AdjustMethod",
    "Alternative",
    "Boundary",
    "CorrelationMethod",
    "Equivalence",
    "FitMethod",
    "Interval",
    "LogisticFit",
    "LogisticIntervals",
    "NotEstimable",
    "Pairs",
    "Randomization",
    "Scaled",
    "Share",
    "Spending",
    "StatsError",
    "Stream",
    "TTest",
    "TTestMethod",
    "Tested",
    "adjust",
    "adjust_exact",
    "cluster_bootstrap",
    "cluster_bootstrap_difference",
    "correlation",
    "fraction",
    "logistic",
    "logistic_bootstrap",
    "logistic_curve",
    "one_share",
    "paired_shares",
    "permutation",
    "permutation_interval",
    "quantile",
    "quantile_exact",
    "rank_sum",
    "scale",
    "share_contrast",
    "sign_flip",
    "sign_flip_interval",
    "signed_rank",
    "spending_boundaries",
    "subseed",
    "t_contrast",
    "t_test",
    "tost",
]
