"""Simulated power, against R's power.t.test, power.prop.test and the exact binomial."""

import pytest
from prereg.model.errors import UsageError
from prereg.plan.preflight.preflight_steps import preflight
from tests.plan.support import TWO_ARMS, edited, load

SITES = edited(TWO_ARMS, '"text"', '"text"\nsite = ["a", "b", "c", "d"]\nage = "number"', "60", "128")
EVENTS = edited(TWO_ARMS, "{ min = 0, max = 100 }", '"boolean"', '"t"', '"proportion"', "60", "600")
SHARE = edited(EVENTS, "contrast.arm = { treatment = 1, control = -1 }", 'null = 0.5\nalternative = "greater"')
CORRELATION = edited(
    SITES, "contrast.arm = { treatment = 1, control = -1 }\n", "", '"t"', '"correlation"\nwith = "age"'
)


def power(text, effect, sd=None, rate=None, simulations=600):
    return preflight(load(text), effect, sd, simulations, rate).power


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "effect", "options", "expected"),
    [
        (SITES + "where = \"site == 'a'\"", 0.5, {}, 0.277),  # power.t.test(16, 0.5)
        (edited(TWO_ARMS, "100", "1"), 0.3, {}, 0.627),  # power.t.test(30, 0.3, 0.5)
        (TWO_ARMS + 'null = -5\nalternative = "greater"', 0, {"sd": 10}, 0.606),  # the same, one.sided
        (EVENTS, 0.12, {}, 0.838),  # power.prop.test(300, 0.44, 0.56)
        (EVENTS, 0.1, {"rate": 0.1}, 0.931),  # power.prop.test(300, 0.1, 0.2)
        (edited(SHARE, "600", "30"), 0.7, {}, 0.730),  # 1 - pbinom(19, 30, 0.7)
        (CORRELATION, 0.25, {}, 0.82),  # by Fisher's z
    ],
    ids=range(7),
)
def test_power_agrees_with_r(text, effect, options, expected):
    assert power(text, effect, **options)["significant"]["H1"] == pytest.approx(expected, abs=0.055)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (SITES + "where = \"site in ['a', 'b']\"", "64 rows; `where` finds the values of site equally common"),
        (SITES + 'where = "first"\n[plan.derived]\nfirst = "site == \'a\'"', "32 rows"),
        (SITES + 'where = "age > 65"', "128 rows; an upper limit"),
        (
            edited(SITES, "128", '128\ncells = "site"\nrows_per_cell = 32') + "[plan.exclude]\nx = \"site == 'd'\"",
            "96 rows",
        ),
        (EVENTS, "yes in 40% and 60%"),
    ],
    ids=range(5),
)
def test_power_says_what_it_assumes(text, says):
    assert says in power(text, 0.2, simulations=1)["assumes"]["H1"]


def test_an_impossible_effect_has_no_power():
    found = power(EVENTS, 0.3, rate=0.8, simulations=1)
    assert found["significant"] == {}
    assert "80% and 110%" in found["assumes"]["H1"]
    with pytest.raises(UsageError, match="between 0 and 1"):
        power(EVENTS, 0.1, rate=20)
