"""The sum of each rank is found without listing all pairs."""

import random
from fractions import Fraction
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from prereg.stats import ranking
from prereg.stats.ranking import PairSums, Ranks
from prereg.stats.wide import narrow


@pytest.mark.parametrize("listed", [0, 9, 1000])
@pytest.mark.parametrize("largest", [4, 1000, 2**61 - 1, 2**62 - 1, 10**21])
def test_every_rank_agrees_with_a_list_of_all_pairs(monkeypatch, listed, largest):
    monkeypatch.setattr(ranking, "TUNING_PAIRS_LISTED", listed)
    chance = random.Random(largest)
    a = [largest, -largest, -largest, *(chance.randint(-largest, largest) for _ in range(5))]
    b = [largest, *(chance.randint(-largest, largest) for _ in range(5))]
    first, second = (narrow(np.array(values, object)) for values in (a, b))

    differences = [x - y for x, y in product(a, b)]
    averages = [Fraction(x + y, 2) for x, y in combinations_with_replacement(a, 2)]
    for sums, expected in (
        (PairSums.differences(first, second, 1), differences),
        (PairSums.averages(first, 1), averages),
    ):
        assert [sums.at(rank + 1) for rank in range(sums.size)] == sorted(expected)


@pytest.mark.parametrize("step", [1, 2**59, 2**60, 10**21, 10**400])
def test_long_integers_have_the_ranks_of_short_ones_in_the_same_order(step):
    chance = random.Random(1)
    pairs = [(chance.randint(-4, 4), chance.randint(0, 2)) for _ in range(60)]
    long = Ranks.of(np.array([3 * step * high + low for high, low in pairs], object))
    short = Ranks.of(np.array([3 * high + low for high, low in pairs]))
    assert long.doubled.tolist() == short.doubled.tolist()
    assert long.ties == short.ties
