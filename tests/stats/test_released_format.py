"""The constants that sealed studies depend on keep their values, and the others change no result."""

import importlib
import pkgutil
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from prereg import stats

DOCS = Path(__file__).parents[2] / "docs" / "statistics.md"
RELEASED = {
    "FORMAT_TWO_BYTE_BOUND": 2**11,
    "FORMAT_FOUR_BYTE_BOUND": 2**27,
    "FORMAT_SIGN_FLIP_DRAWS_PER_BLOCK": 2**16,
    "FORMAT_SHUFFLE_DRAWS_PER_BLOCK": 2**17,
    "FORMAT_SHUFFLE_DRAWS_TIMES_ROLES": 2**22,
    "FORMAT_TABLE_UNITS": 24,
    "FORMAT_TABLE_ARRANGEMENTS": 2**15,
    "FORMAT_DEALT_BOUNDARIES": 2**18,
    "FORMAT_BOOTSTRAP_REPLICATES_PER_BLOCK": 2**12,
    "FORMAT_BOOTSTRAP_PICKS_PER_REQUEST": 2**16,
    "FORMAT_LOGISTIC_COUNTS_PER_BLOCK": 2**15,
    "FORMAT_BINOMIAL_MARGIN": 40,
    "FORMAT_BINOMIAL_DEVIATIONS": 10,
    "FORMAT_BUDGET_IN_ALL": 2**26,
    "FORMAT_BUDGET_PER_STEP": 2**23,
    "FORMAT_BUDGET_PER_STATE": 256,
    "FORMAT_BUDGET_LONG_SUM": 2**60,
    "FORMAT_BUDGET_BITS_PER_COST": 512,
    "FORMAT_EXP_TERMS": 14,
    "FORMAT_LOG_TERMS": 12,
    "FORMAT_T_DIGITS": 38,
    "FORMAT_T_SERIES_UP_TO": 3,
    "FORMAT_T_SERIES_LAST_TERM": Decimal("1e-28"),
    "FORMAT_T_TOLERANCE": Decimal("1e-22"),
    "FORMAT_T_LAST_NEWTON_STEP": Decimal("1e-12"),
    "FORMAT_T_STIRLING_FROM": 200,
    "FORMAT_FACTORIAL_STIRLING_FROM": 64,
    "FORMAT_FIT_ITERATIONS": 200,
    "FORMAT_LIKELIHOOD_SETTLED": 1e-9,
    "FORMAT_SQUARES_SETTLED": 1e-9 / 100,
    "FORMAT_SQUARES_ROUNDING": 1e-14,
    "FORMAT_SQUARES_IS_STEP": 1e-9,
    "FORMAT_SQUARES_BEATS_STEP": 1e-10,
    "FORMAT_STEP_TIE": 1e-12,
    "FORMAT_FLAT_SLOPE": 1e-10,
    "FORMAT_GRID_STARTS": 3,
    "FORMAT_GRID_LEVELS": 64,
    "FORMAT_GRID_HEIGHTS": 2**14,
    "FORMAT_GRID_FIRST_SLOPE": 0.5,
    "FORMAT_GRID_SLOPE_RATIO": 1.6,
    "FORMAT_GRID_SLOPES": 60,
    "FORMAT_GRID_STEEPEST_RISE": 6,
    "FORMAT_GRID_LOGITS": (-4.0, -2.5, -1.5, -0.7, 0.0, 0.7, 1.5, 2.5, 4.0),
    "FORMAT_NORMAL_SERIES_UP_TO": 2.5,
    "FORMAT_NORMAL_SERIES_TERMS": 30,
    "FORMAT_NORMAL_FRACTION_TERMS": 60,
    "FORMAT_NORMAL_LARGEST_Z": 36.0,
    "FORMAT_NORMAL_LAST_STEP": 1e-11,
    "FORMAT_CROSSING_PANEL_SPREADS": 3,
    "FORMAT_CROSSING_REACH": 9,
    "FORMAT_BOUNDARY_DIGITS": 8,
    "FORMAT_LEAST_SPENT": 1e-250,
    "FORMAT_P_DIGITS": 12,
    "FORMAT_BISECTIONS": 70,
    "FORMAT_DISCRETE_MARGIN": 200,
    "FORMAT_DISCRETE_DEVIATIONS": 40,
    "FORMAT_DISCRETE_TIE": 1e-7,
    "FORMAT_RANKS_EXACT_BELOW": 50,
    "FORMAT_PAIRS_EXACT_UP_TO": 5000,
    "FORMAT_PAIRS_BITS": 60,
    "FORMAT_SPEARMAN_EXACT_UP_TO": 9,
    "FORMAT_SPEARMAN_SERIES_UP_TO": 1289,
}


def constants(prefix):
    """Yield the module, name and value of each constant in the package whose name has this prefix."""
    for entry in pkgutil.iter_modules(stats.__path__):
        module = importlib.import_module(f"prereg.stats.{entry.name}")
        for name, value in list(vars(module).items()):
            if name.startswith(prefix):
                yield module, name, value


def values(size):
    return stats.Stream(size).integers(10**6, size) - 500_000


def shuffle_count(tally, strata, draws):
    """Return the count of a permutation test on strata that each have this tally of labels."""
    labels = np.tile(np.repeat(range(len(tally)), tally), strata)
    stratum = np.repeat(range(strata), sum(tally))
    weights = {label: label + 1 for label in range(len(tally))}
    return stats.permutation(values(len(labels)), labels, stratum, weights=weights, draws=draws, seed=1).count


def curve_midpoint_low(method, replicates):
    successes = [50 + 29 * level for level in range(32)]
    result = stats.logistic_bootstrap(range(32), successes, [1000] * 32, method=method, replicates=replicates, seed=1)
    return result.midpoint.low


# Each case lies at or beyond a block size or a threshold, and has the result that ALGORITHM 1 gives.
CASES = {
    "largest two-byte bound": (lambda: stats.Stream(1).integers(2**11, 99).sum(), 94778),
    "smallest four-byte bound": (lambda: stats.Stream(1).integers(2**11 + 1, 99).sum(), 102328),
    "largest four-byte bound": (lambda: stats.Stream(1).integers(2**27, 99).sum(), 6699629575),
    "smallest eight-byte bound": (lambda: stats.Stream(1).integers(2**27 + 1, 99).sum(), 6788947836),
    "sign flips in two blocks": (lambda: stats.sign_flip(values(20), draws=70_001, seed=1).count, 51988),
    "tables in two blocks": (lambda: shuffle_count([2, 3], strata=3, draws=140_001), 135132),
    "most units in a table": (lambda: shuffle_count([2, 22], strata=2, draws=9999), 2213),
    "too many units for a table": (lambda: shuffle_count([2, 23], strata=2, draws=9999), 4170),
    "many arrangements in a table": (lambda: shuffle_count([8, 9], strata=2, draws=9999), 2652),
    "too many arrangements for a table": (lambda: shuffle_count([9, 9], strata=2, draws=9999), 8581),
    "strata dealt in two lots": (lambda: shuffle_count([9, 9, 9], strata=7, draws=30_001), 11535),
    "smaller blocks for many roles": (lambda: shuffle_count([1] * 33, strata=1, draws=130_001), 12331),
    "bootstrap in two blocks": (lambda: stats.cluster_bootstrap(values(50), replicates=5001, seed=1).low, -56251.36),
    "logistic in two blocks": (lambda: curve_midpoint_low("mle", replicates=1500), 15.341979055113926),
    "least squares": (lambda: curve_midpoint_low("least-squares", replicates=50), 15.336595572989419),
}


def test_format_constants_keep_their_released_values():
    assert stats.ALGORITHM == 1
    assert {name: value for _, name, value in constants("FORMAT_")} == RELEASED


def test_the_docs_list_every_format_constant():
    assert set(re.findall(r"FORMAT_\w+", DOCS.read_text(encoding="utf-8"))) == set(RELEASED)


@pytest.mark.parametrize("case", CASES)
def test_draws_use_the_stream_as_released(case):
    compute, released = CASES[case]
    assert compute() == released


@pytest.mark.parametrize("case", ["tables in two blocks", "least squares"])
def test_tuning_constants_change_no_result(case, monkeypatch):
    for module, name, _ in constants("TUNING_"):
        monkeypatch.setattr(module, name, 0)
    compute, released = CASES[case]
    assert compute() == released
