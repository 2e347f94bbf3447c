import random
from fractions import Fraction

import pytest
from prereg import tables
from prereg.model.errors import TableError

pytestmark = pytest.mark.usefixtures("either_reader")


def numbers(cells, delimiter=",", beside="x"):
    rows = "".join(f'"{beside}"{delimiter}"{cell}"\n' for cell in cells)
    return tables.read(f"a{delimiter}b\n{rows}".encode(), "a.csv").numbers("b")


def values(*arguments, **options):
    found = numbers(*arguments, **options)
    return [Fraction(value, 10**-found.exponent) for value in found.scaled.tolist()]


def test_values_equal_their_fractions():
    draw = random.Random(1)
    shapes = [
        lambda: f"{draw.uniform(-99, 99):.{draw.randrange(6)}f}",
        lambda: repr(draw.gauss(0, 1)),
        lambda: repr(draw.gauss(0, 1) * 10.0 ** draw.randrange(-320, 300)),
        lambda: str(draw.randrange(-(10 ** draw.randrange(25)), 10**19)),
        lambda: draw.choice(["0", "-0.0", ".5", "5.", "+1", " 7 ", "009", "1E3", "9" * 18, "0." + "0" * 25 + "1"]),
    ]
    for _ in range(200):
        chosen = draw.sample(shapes, draw.randint(1, 2))
        cells = [draw.choice(chosen)() for _ in range(draw.randint(1, 8))]
        assert values(cells) == [Fraction(cell) for cell in cells]


def test_the_scale_does_not_depend_on_spelling():
    for cells in (["1.5", "20"], ["1.5" + "0" * 30, "2e1"], ["1,50", "20,00"]):
        found = numbers(cells)
        assert (found.scaled.tolist(), found.exponent, found.scaled.dtype) == ([15, 200], -1, "int64")


def test_what_is_not_finite_is_marked():
    found = numbers(["", "NA", "nan", "Inf", "-Infinity", "2"])
    assert found.finite.tolist() == [0, 0, 0, 0, 0, 1]
    assert found.scaled.tolist() == [0, 0, 0, 0, 0, 2]
    assert len(numbers([]).scaled) == 0


@pytest.mark.parametrize(
    ("cells", "delimiter", "beside", "first"),
    [
        (["1.234"], ",", "1,5", "1.234"),
        (["1.234"], "\t", "x", "1.234"),
        (["1.234"], ";", "0.5", "1.234"),
        (["1,234"], ";", "0,5", "1.234"),
        (["1,234", "0,123"], ",", "x", "1.234"),
        (["1,234.5"], ",", "x", "1234.5"),
        (["1.234,5"], ";", "x", "1234.5"),
        (["1 234,5"], ";", "x", "1234.5"),
        (["1,234,567"], ",", "x", "1234567"),
        (["−1,5e-3"], ";", "x", "-0.0015"),
    ],
)
def test_a_mark_that_can_mean_one_thing(cells, delimiter, beside, first):
    assert values(cells, delimiter, beside)[0] == Fraction(first)


@pytest.mark.parametrize(
    ("cells", "delimiter", "beside"),
    [
        (["1,234"], ",", "1,5"),
        (["1,234"], "\t", "1,5"),
        (["1,234"], ";", "x"),
        (["1.234"], ";", "x"),
        (["1.234"], ";", "0,5"),
        (["1.234"], "\t", "0,5"),
        (["1.234", "2,5"], ",", "x"),
        (["1,234", "2.5"], ";", "0,5"),
        (["1.234", "1.500.000"], ",", "x"),
        (["1,234", "1,5", "1,500,000"], ",", "x"),
    ],
)
def test_a_mark_that_can_mean_two(cells, delimiter, beside):
    with pytest.raises(TableError, match=r"a.csv, line 2: '1[.,]234' in column 'b' could mean 1234 or 1.234"):
        numbers(cells, delimiter, beside)


@pytest.mark.parametrize(
    "cell",
    ["12 kg", "5%", "#DIV/0!", "-", ".", "--1", "1-", "1.2.3", "1_000", "0x10", "1e", "²", "1e999999999", "9" * 5000],
)
def test_anything_else_is_refused(cell):
    with pytest.raises(TableError, match=r"a.csv, line 4: .* in column 'b' (is not a number|has more than)"):
        numbers(["1", "1", cell])
