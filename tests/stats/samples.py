"""Synthetic samples of the kinds that break naive arithmetic."""

from fractions import Fraction

SIDES = ("two-sided", "greater", "less")
KINDS = {
    "grid": lambda rng: rng.randint(-6, 9) / 20,
    "17 digits": lambda rng: rng.gauss(0.3, 1),
    "thirds": lambda rng: rng.randint(-4, 6) / 3,
    "extremes": lambda rng: rng.choice([1e300, -1e300, 1e-300, -2e-300, 5e-324, 1.0]),
    "near int64": lambda rng: rng.choice([1, -1]) * (2 ** rng.randint(52, 64) + rng.randint(-1, 1)),
    "fractions": lambda rng: Fraction(rng.randint(-9, 9), rng.randint(1, 9)),
}


def sample(rng, kind, size):
    return [KINDS[kind](rng) for _ in range(size)]


def exactly(values):
    return [Fraction(str(value)) for value in values]


def extreme(statistics, observed, side, centre=0):
    if side == "two-sided":
        return sum(abs(value - centre) >= abs(observed - centre) for value in statistics)
    return sum(value >= observed if side == "greater" else value <= observed for value in statistics)


def assert_inverts(interval, p_at, alpha):
    """The test accepts each end of the interval, and rejects just beyond it."""
    for end, outward in ((interval.exact_low, -1), (interval.exact_high, 1)):
        if isinstance(end, float):
            assert end * outward == float("inf")
            assert p_at(outward * 10**400) >= alpha
        else:
            assert p_at(end) >= alpha > p_at(end + Fraction(outward, 10**400))


def assert_near(drawn, exact):
    assert (drawn.exact, drawn.exact_p) == (False, Fraction(drawn.count + 1, drawn.total + 1))
    assert abs(drawn.count / drawn.total - exact.p) <= 4.5 * (exact.p * (1 - exact.p) / drawn.total) ** 0.5
