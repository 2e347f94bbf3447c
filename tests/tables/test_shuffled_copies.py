"""Rows that were shuffled, and have lost their ids, are still told from a fresh sample."""

import random

import pytest
from prereg.tables.copies import copied_rows


def sample(draw, count, spread):
    return [(str(round(draw.gauss(50, spread))),) for _ in range(count)]


def test_a_shuffled_copy_is_found_only_where_the_order_may_differ():
    draw = random.Random(1)
    earlier = sample(draw, 100, spread=10)
    rows = draw.sample(earlier, len(earlier))
    assert copied_rows(rows, earlier, (), any_order=True) == set(range(100))
    assert copied_rows(rows, earlier, ()) == set()


@pytest.mark.parametrize("spread", [0.5, 2, 10, 30])
def test_a_pilot_from_the_same_population_is_no_copy(spread):
    draw = random.Random(2)
    for pilot, study in [(10, 10), (20, 60), (30, 500), (60, 60), (400, 40)] * 20:
        assert copied_rows(sample(draw, study, spread), sample(draw, pilot, spread), (), any_order=True) == set()
