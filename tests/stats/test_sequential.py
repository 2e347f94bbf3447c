"""Alpha spending for interim looks, against rpact, adaptive quadrature and simulation."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from prereg import stats
from prereg.stats import crossing, normal
from scipy.integrate import quad
from scipy.special import ndtr, ndtri

OBRIEN_FLEMING = "obrien-fleming"
POCOCK = "pocock"
each_spending = pytest.mark.parametrize("spending", [OBRIEN_FLEMING, POCOCK])
each_sides = pytest.mark.parametrize("sides", [1, 2])

# From rpact 4.4.0 (conda-forge's r-rpact) on R 4.5.3, with typeOfDesign "asOF" or "asP":
#   getDesignGroupSequential(informationRates = fractions, typeOfDesign = ..., sided = sides,
#                            alpha = 0.05, tolerance = 1e-10)$criticalValues
# Its own integration is off by up to 5e-7, which sets the tolerance.
RPACT = [
    ([0.5, 1], OBRIEN_FLEMING, 1, [2.5379876, 1.6621066]),
    ([0.5, 1], OBRIEN_FLEMING, 2, [2.9625880, 1.9685956]),
    ([0.5, 1], POCOCK, 1, [1.8662139, 1.8848753]),
    ([0.5, 1], POCOCK, 2, [2.1569992, 2.2009770]),
    ([0.3, 1], OBRIEN_FLEMING, 1, [3.3929514, 1.6459895]),
    ([0.3, 1], OBRIEN_FLEMING, 2, [3.9285725, 1.9602229]),
    ([0.3, 1], POCOCK, 1, [2.0377642, 1.8109807]),
    ([0.3, 1], POCOCK, 2, [2.3118353, 2.1236934]),
    ([1 / 3, 2 / 3, 1], OBRIEN_FLEMING, 1, [3.2001020, 2.1408152, 1.6948120]),
    ([1 / 3, 2 / 3, 1], OBRIEN_FLEMING, 2, [3.7103029, 2.5114275, 1.9930475]),
    ([1 / 3, 2 / 3, 1], POCOCK, 1, [2.0020138, 1.9937968, 1.9803042]),
    ([1 / 3, 2 / 3, 1], POCOCK, 2, [2.2794282, 2.2949111, 2.2959384]),
    ([0.2, 0.7, 1], OBRIEN_FLEMING, 1, [4.2291951, 2.0717279, 1.7023522]),
    ([0.2, 0.7, 1], OBRIEN_FLEMING, 2, [4.8768849, 2.4380049, 1.9999316]),
    ([0.2, 0.7, 1], POCOCK, 1, [2.1762115, 1.9021040, 1.9795284]),
    ([0.2, 0.7, 1], POCOCK, 2, [2.4379767, 2.2019062, 2.2955943]),
    ([0.25, 0.5, 0.75, 1], OBRIEN_FLEMING, 1, [3.7495518, 2.5399426, 2.0160699, 1.7201771]),
    ([0.25, 0.5, 0.75, 1], OBRIEN_FLEMING, 2, [4.3326336, 2.9631316, 2.3590443, 2.0140901]),
    ([0.25, 0.5, 0.75, 1], POCOCK, 1, [2.0999027, 2.0767118, 2.0531628, 2.0347687]),
    ([0.25, 0.5, 0.75, 1], POCOCK, 2, [2.3683277, 2.3675243, 2.3581677, 2.3500295]),
    ([0.3, 0.45, 0.8, 1], OBRIEN_FLEMING, 1, [3.3929514, 2.7097722, 1.9220015, 1.7330109]),
    ([0.3, 0.45, 0.8, 1], OBRIEN_FLEMING, 2, [3.9285725, 3.1489759, 2.2592737, 2.0266645]),
    ([0.3, 0.45, 0.8, 1], POCOCK, 1, [2.0377642, 2.1521044, 1.9936572, 2.0469465]),
    ([0.3, 0.45, 0.8, 1], POCOCK, 2, [2.3118353, 2.4421873, 2.2999070, 2.3632851]),
    ([0.2, 0.4, 0.6, 0.8, 1], OBRIEN_FLEMING, 1, [4.2291951, 2.8881365, 2.2980903, 1.9618215, 1.7397045]),
    ([0.2, 0.4, 0.6, 0.8, 1], OBRIEN_FLEMING, 2, [4.8768849, 3.3570119, 2.6802801, 2.2898168, 2.0310320]),
    ([0.2, 0.4, 0.6, 0.8, 1], POCOCK, 1, [2.1762115, 2.1437477, 2.1132853, 2.0895992, 2.0709984]),
    ([0.2, 0.4, 0.6, 0.8, 1], POCOCK, 2, [2.4379767, 2.4268139, 2.4101938, 2.3966454, 2.3859846]),
    ([0.25, 0.4, 0.5, 0.9, 1], OBRIEN_FLEMING, 1, [3.7495518, 2.8924089, 2.5776438, 1.7865853, 1.7639573]),
    ([0.25, 0.4, 0.5, 0.9, 1], OBRIEN_FLEMING, 2, [4.3326336, 3.3587223, 2.9887377, 2.1053334, 2.0574244]),
    ([0.25, 0.4, 0.5, 0.9, 1], POCOCK, 1, [2.0999027, 2.1785308, 2.2140109, 1.9722591, 2.0859706]),
    ([0.25, 0.4, 0.5, 0.9, 1], POCOCK, 2, [2.3683277, 2.4637203, 2.5072299, 2.2813013, 2.4025012]),
]


@pytest.mark.parametrize(("fractions", "spending", "sides", "expected"), RPACT)
def test_boundaries_match_rpact(fractions, spending, sides, expected):
    looks = stats.spending_boundaries(fractions, 0.05, spending, sides)
    assert [look.z for look in looks] == pytest.approx(expected, abs=1e-6)
    assert [look.nominal_p for look in looks] == pytest.approx(sides * ndtr(-np.array(expected)), rel=3e-6, abs=0)
    assert looks[-1].cumulative_alpha == 0.05


def spent_on_one_side(fraction, alpha, spending):
    if spending == POCOCK:
        return alpha * math.log1p((math.e - 1) * fraction)
    return 2 * ndtr(ndtri(alpha / 2) / math.sqrt(fraction))


def first_crossing(fractions, boundaries, sides):
    """Return the chance that the last of two or three looks is the first to cross, upwards.

    Given the z of the last look but one, the looks before and after it are independent, so one integral does.
    """
    forward = math.sqrt(fractions[-2] / fractions[-1])
    forward_spread = math.sqrt(1 - forward**2)

    def integrand(z):
        value = math.exp(-z * z / 2) / math.sqrt(2 * math.pi) * ndtr((forward * z - boundaries[-1]) / forward_spread)
        if len(fractions) == 2:
            return value
        back = math.sqrt(fractions[0] / fractions[1])
        spread = math.sqrt(1 - back**2)
        below = ndtr((-boundaries[0] - back * z) / spread) if sides == 2 else 0
        return value * (ndtr((boundaries[0] - back * z) / spread) - below)

    top = boundaries[-2]
    bottom = -top if sides == 2 else -12
    points = [top - 2.0**-power for power in range(14)] + [forward * boundaries[-1]]
    return quad(integrand, bottom, top, points=points, epsabs=0, epsrel=1e-10, limit=500)[0]


@each_sides
@each_spending
@pytest.mark.parametrize(
    ("fractions", "final"),
    [
        ([0.01, 0.05, 1], False),
        ([0.01, 0.0101, 0.0102], False),
        ([0.05, 0.051, 0.06], False),
        ([0.5, 0.500001, 1], False),
        ([0.3, 0.999999, 1], False),
        ([0.5, 0.5001, 0.5002], True),
        ([0.3, 0.6, 0.93], True),
        ([0.3, 0.6, 1.08], True),
    ],
)
def test_early_close_and_final_looks_have_seven_right_digits(fractions, final, spending, sides):
    looks = stats.spending_boundaries(fractions, 0.05, spending, sides, final=final)
    spent = [spent_on_one_side(fraction, 0.05 / sides, spending) for fraction in fractions]
    if final:
        spent[-1] = 0.05 / sides
    assert [look.cumulative_alpha / sides for look in looks] == pytest.approx(spent, rel=1e-7, abs=0)
    assert looks[0].nominal_p == looks[0].cumulative_alpha

    # The true threshold lies between one that is a little too strict and one that is a little too lax.
    boundaries = [-ndtri(look.nominal_p / sides) for look in looks]
    for position in (1, 2):
        chances = []
        for factor in (1 - 2e-7, 1 + 2e-7):
            moved = [*boundaries[:position], -ndtri(factor * looks[position].nominal_p / sides)]
            chances.append(first_crossing(fractions[: position + 1], moved, sides))
        assert chances[0] < spent[position] - spent[position - 1] < chances[1]


@each_sides
@each_spending
def test_later_looks_change_no_earlier_boundary(spending, sides):
    fractions = [0.1, 0.4, 0.401, 0.8, 0.97]
    looks = stats.spending_boundaries(fractions, 0.05, spending, sides, final=True)
    for count in range(1, len(fractions)):
        assert stats.spending_boundaries(fractions[:count], 0.05, spending, sides) == looks[:count]


@each_sides
@each_spending
@pytest.mark.parametrize("fraction", [0.001, 0.9, 1, 1.1])
def test_a_single_final_look_is_the_ordinary_test(fraction, spending, sides):
    (look,) = stats.spending_boundaries([fraction], 0.05, spending, sides, final=True)
    assert look == ({1: 1.6448536, 2: 1.959964}[sides], 0.05, 0.05)


def test_a_look_too_early_for_floats_cannot_reject():
    looks = stats.spending_boundaries([0.001, 0.5, 1], 0.05, OBRIEN_FLEMING, 2)
    assert looks[0] == (math.inf, 0, 0)
    assert looks[1:] == stats.spending_boundaries([0.5, 1], 0.05, OBRIEN_FLEMING, 2)
    assert stats.spending_boundaries([0.001], 0.05, OBRIEN_FLEMING, 2) == looks[:1]


@each_sides
@each_spending
def test_the_false_positive_rate_is_alpha(spending, sides):
    studies = 200_000
    fractions = np.array([0.15, 0.4, 0.45, 0.8, 1.05])
    looks = stats.spending_boundaries(fractions, 0.05, spending, sides, final=True)
    noise = stats.Stream(2027).normal(studies * len(looks)).reshape(studies, -1)
    z = np.cumsum(noise * np.sqrt(np.diff(fractions, prepend=0)), axis=1) / np.sqrt(fractions)
    p = ndtr(-z) if sides == 1 else 2 * ndtr(-abs(z))
    stopped = np.logical_or.accumulate(p < [look.nominal_p for look in looks], axis=1)
    for look, rate in zip(looks, stopped.mean(axis=0), strict=True):
        assert abs(rate - look.cumulative_alpha) < 3.5 * math.sqrt(look.cumulative_alpha / studies)


@pytest.mark.parametrize("terms_per_block", [0, crossing.TUNING_CROSSING_TERMS_PER_BLOCK])
def test_the_bits_before_rounding_are_pinned(terms_per_block, monkeypatch):
    monkeypatch.setattr(crossing, "TUNING_CROSSING_TERMS_PER_BLOCK", terms_per_block)
    looks = [crossing.Look(Fraction(rows, 200), spends=0.005) for rows in (20, 100, 101, 200)]
    assert crossing.critical_values(looks, two_sided=False) == [
        2.575829303548901,
        2.548256441865735,
        2.3026264927433284,
        2.432145629982838,
    ]
    assert crossing.critical_values(looks, two_sided=True) == [
        2.575829303548901,
        2.5482529688615303,
        2.3026199809000203,
        2.4320775779017003,
    ]


def test_the_thresholds_are_pinned_for_any_type_of_number():
    for fractions in ([0.01, 0.5, 1], ["0.01", Fraction(1, 2), Decimal(1)], np.array([0.01, 0.5, 1])):
        assert stats.spending_boundaries(fractions, "0.05", OBRIEN_FLEMING, 2) == [
            (22.383143, 5.7449667e-111, 5.7449667e-111),
            (2.962588, 0.0030506455, 0.0030506455),
            (1.9685956, 0.048999544, 0.05),
        ]
        assert stats.spending_boundaries(fractions, 0.025, POCOCK, 1) == [
            (3.3353754, 0.00042592158, 0.00042592158),
            (2.1675372, 0.015096958, 0.015502863),
            (2.2031494, 0.013792109, 0.025),
        ]


def test_the_normal_tail_is_accurate_however_small():
    z = np.linspace(-8, 36, 4401)
    assert normal.upper_tail(z) == pytest.approx(ndtr(-z), rel=1e-12, abs=0)
    for probability in (0.4999, 0.025, 1e-20, 1e-250):
        assert normal.critical(probability) == pytest.approx(-ndtri(probability), abs=1e-12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fractions": []}, "not a list of 1 to 100 numbers"),
        ({"fractions": np.linspace(0.1, 1, 101)}, "not a list of 1 to 100 numbers"),
        ({"fractions": np.ones((2, 2))}, "not a list of 1 to 100 numbers"),
        ({"fractions": 0.5}, "fractions is 0.5"),
        ({"fractions": [0, 1]}, r"fractions\[0\] is 0"),
        ({"fractions": [0.5, 0.5]}, r"fractions\[1\] is 0.5"),
        ({"fractions": [0.5, 0.4]}, r"fractions\[1\] is 0.4"),
        ({"fractions": [0.5, math.nan]}, r"fractions\[1\]"),
        ({"fractions": [0.5, None]}, r"fractions\[1\]"),
        ({"fractions": [0.5, 0.5000001]}, "adds less than 0.000001"),
        ({"fractions": [0.5, 1.1]}, "more than was planned"),
        ({"fractions": [100, 200]}, "leaves no alpha"),
        ({"fractions": [1, 1.1], "final": True}, "leaves no alpha"),
        ({"alpha": 0}, "alpha is 0"),
        ({"alpha": 0.5}, "alpha is 0.5"),
        ({"alpha": "five"}, "alpha"),
        ({"spending": "haybittle"}, "spending is 'haybittle'"),
        ({"sides": 3}, "sides is 3"),
        ({"sides": True}, "sides is True"),
    ],
)
def test_bad_input_is_refused(change, message):
    arguments = {"fractions": [0.5, 1], "alpha": 0.05, "spending": POCOCK, "sides": 2}
    with pytest.raises(stats.StatsError, match=message):
        stats.spending_boundaries(**arguments | change)
