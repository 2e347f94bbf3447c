"""Quick tests of whether a column, or an order of rows, has to do with the arm.

They decide only what `mask` hides, so a false alarm costs nothing that the unblinding does not
give back. No result of a study depends on them.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from prereg.tables.column import Index

LEAST_ROWS_FOR_A_PATTERN = 10  # fewer rows often fall into one by chance
_LEAST_ROWS_PER_VALUE = 3  # with fewer, a column follows the arm by chance
_MOST_VALUES_PER_ARM = 4  # with more, the column is rather an id or a measurement
_LONGEST_PERIOD = 32
_SCORE = 3.1  # standard deviations, so p = 0.001
_SCORE_AMONG_MANY = 3.9  # where every period or every word is tried


def count_combinations(*columns: Index) -> int:
    """Return how many different rows these columns of small numbers have."""
    sizes = [int(column.max(initial=0)) + 1 for column in columns]
    return len(np.unique(np.ravel_multi_index(columns, sizes)))


def follows_exactly(values: Index, arms: Index, strata: Index) -> bool:
    """Return True if, inside each stratum, the arm fixes the value or the value fixes the arm.

    For the arms X Y X Y, the doses 0 10 0 10 are fixed by the arm, and the batches 1 3 2 4 fix it.
    """
    if not values.any():  # A constant follows nothing, and most columns have no gaps.
        return False
    stratum_count = count_combinations(strata)
    arm_count = count_combinations(strata, arms)
    value_count = count_combinations(strata, values)
    has_enough_rows = len(arms) >= _LEAST_ROWS_PER_VALUE * arm_count
    if not has_enough_rows or min(arm_count, value_count) <= stratum_count:
        return False
    pair_count = count_combinations(strata, arms, values)
    arm_fixes_value = pair_count == arm_count
    value_fixes_arm = pair_count == value_count
    most_values = min(_MOST_VALUES_PER_ARM * arm_count, len(values) // _LEAST_ROWS_PER_VALUE)
    return arm_fixes_value or (value_fixes_arm and value_count <= most_values)


def is_associated(values: Index, arms: Index, *, is_one_of_many: bool = False) -> bool:
    """Return True if Pearson's chi-square test finds that the values differ between the arms."""
    _, value_numbers = np.unique(values, return_inverse=True)
    _, arm_numbers = np.unique(arms, return_inverse=True)
    observed = np.zeros((value_numbers.max(initial=0) + 1, arm_numbers.max(initial=0) + 1))
    np.add.at(observed, (value_numbers, arm_numbers), 1)
    freedom = (observed.shape[0] - 1) * (observed.shape[1] - 1)
    if not freedom:
        return False
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / len(arms)
    statistic = float(((observed - expected) ** 2 / expected).sum())
    # Wilson and Hilferty's approximation turns it into a normal score.
    variance = 2 / (9 * freedom)
    score = (math.cbrt(statistic / freedom) - (1 - variance)) / math.sqrt(variance)
    return bool(score > (_SCORE_AMONG_MANY if is_one_of_many else _SCORE))


def has_pattern(arms: Index) -> bool:
    """Return True if the arms come in runs, with a period or in pairs: XXXYYY, XYXYXY, XYYXYX.

    Rows at some fixed distance then share their arm more often than by chance, or less often.
    """
    count = len(arms)
    if count < LEAST_ROWS_FOR_A_PATTERN:
        return False
    sizes = np.bincount(arms).astype(float)
    chance = float((sizes * (sizes - 1)).sum()) / (count * (count - 1))
    if chance in (0, 1):
        return False

    is_sorted_by_arm = np.count_nonzero(np.diff(arms)) < np.count_nonzero(sizes)
    if is_sorted_by_arm and sizes[sizes > 0].min() >= _LEAST_ROWS_PER_VALUE:
        return True
    for distance in range(1, min(_LONGEST_PERIOD, count // 3) + 1):
        pairs = count - distance
        alike = np.count_nonzero(arms[distance:] == arms[:-distance])
        spread = math.sqrt(pairs * chance * (1 - chance))
        if alike == pairs or abs(alike - pairs * chance) > _SCORE_AMONG_MANY * spread:
            return True
    return False
