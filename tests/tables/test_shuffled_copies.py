"""Rows that were shuffled, and have lost their ids, are still told from a fresh sample."""

import random

import pytest
from prereg.tables.copies import CopySearch


def sample(draw, count, spread):
    return [(str(round(draw.gauss(50, spread))),) for _ in range(count)]


def test_a_shuffled_copy_is_found_only_where_the_order_may_differ():
    draw = random.Random(1)
    earlier = sample(draw, 100, spread=10)
    rows = draw.sample(earlier, len(earlier))
    assert CopySearch(rows, (), any_order=True).copied_from(earlier) == set(range(100))
    assert CopySearch(rows, ()).copied_from(earlier) == set()


@pytest.mark.parametrize("spread", [0.5, 2, 10, 30])
def test_a_pilot_from_the_same_population_is_no_copy(spread):
    draw = random.Random(2)
    for pilot, study in [(10, 10), (20, 60), (30, 500), (60, 60), (400, 40)] * 20:
        assert (
            CopySearch(sample(draw, study, spread), (), any_order=True).copied_from(sample(draw, pilot, spread))
            == set()
        )
