"""Rows as values, and how earlier rows are found among later ones."""

import itertools
import random

import pytest
from prereg.tables.copies import CopySearch
from prereg.tables.matching import Lost, changed_cells, match_rows
from prereg.tables.rows import value_of


@pytest.mark.parametrize(
    "spellings",
    [
        ["1.5", "1,50", " +1.500 ", "15e-1"],
        ["100000", "1e+05", "100000.0"],
        ["0.3", "0.30000000000000004", ".3"],
        ["true", "TRUE", "True"],
        ["", " ", "NA", "n/a", "NaN", "null"],
        ["Müller", "Mu\u0308ller"],
        ["a\nb", "a\r\nb"],
    ],
)
def test_spellings_of_one_value(spellings):
    assert len({value_of(spelling) for spelling in spellings}) == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [("009", "9"), ("None", ""), ("0", ""), ("a", "A"), ("-1", "1"), ("1.5", "15"), ("1e999", "2e999"),
     ("12345678901234567891", "12345678901234567892"), ("0.1234567890123", "0.1234567890124")],
)  # fmt: skip
def test_values_that_differ(first, second):
    assert value_of(first) != value_of(second)


def test_the_modules_own_example():
    old = [("1", "5"), ("2", ""), ("3", "7"), ("4", "1")]
    new = [("2", "9"), ("1", "5"), ("3", "8"), ("5", "2")]
    assert match_rows(old, new, [0]) == ([Lost(2, 2), Lost(3, None)], {3}, {1: 0})


def test_no_loss_goes_unnoticed():
    """Against brute force: if nothing is reported, each old row has a later row of its own."""
    chance = random.Random(1)
    outcomes = set()
    for _ in range(1500):
        old = [tuple(chance.choices(["", "a", "b"], k=3)) for _ in range(chance.randint(1, 3))]
        new = [tuple(chance.choices(["", "a", "b"], [1, 5, 5], k=3)) for _ in range(chance.randint(1, 5))]
        rows = [row for row in old if any(row)]
        heirs = itertools.permutations(new, len(rows))
        survives = any(not any(map(changed_cells, rows, chosen)) for chosen in heirs)
        lost = match_rows(old, new, []).lost
        assert lost or survives, (old, new)
        outcomes.add(bool(lost))
    assert outcomes == {True, False}


def test_sorting_adding_and_filling_in_lose_nothing_when_rows_have_ids():
    chance = random.Random(2)
    for key in ([], [0]):
        for _ in range(200):
            new = [(str(row), *chance.choices("abc", k=3)) for row in range(12)]
            old = [(row[0], *(chance.choice([cell, cell, ""]) for cell in row[1:])) for row in new[:8]]
            chance.shuffle(new)
            matching = match_rows(old, new, key)
            assert (matching.lost, matching.new_rows) == ([], 4)


def _answers(chance, count, values, difficulty):
    """As from one model on fixed items: two runs agree far more often than two coins."""
    return [(str(n), str(round(difficulty[n] * values + chance.gauss(0, values / 6)))) for n in range(count)]


@pytest.mark.parametrize("values", [1, 5, 100])
@pytest.mark.parametrize("count", [12, 60, 1000])
def test_an_honest_second_run_on_the_same_items_is_no_copy(values, count):
    chance = random.Random(values * count)
    for _ in range(20_000 // count // 4):
        difficulty = [chance.random() for _ in range(count)]
        pilot, study = (_answers(chance, count, values, difficulty) for _ in range(2))
        assert CopySearch(study, [0]).copied_from(pilot) == set()


@pytest.mark.parametrize(("values", "count"), [(1, 60), (5, 20), (100, 8)])
def test_a_pilot_among_new_rows_is_a_copy(values, count):
    chance = random.Random(count)
    study = _answers(chance, 200, values, [chance.random() for _ in range(200)])
    assert CopySearch(study, [0]).copied_from(study[:count]) == set(range(count))


def test_rows_that_nothing_identifies_are_paired_by_position():
    chance = random.Random(3)
    study, other = ([(chance.choice("01"),) for _ in range(100)] for _ in range(2))
    assert CopySearch(study, []).copied_from(study[:50]) == set(range(50))
    assert CopySearch(study, []).copied_from(other) == set()
