"""Limits, errors and the checks of arguments that every procedure shares."""

from __future__ import annotations

from numbers import Integral
from typing import Any

from prereg.model.errors import Refused

MAX_DRAWS = 10_000_000
MAX_REPLICATES = 1_000_000
MAX_EXACT_CLUSTERS = 40
MAX_INTERVAL_ARRANGEMENTS = 2**20
MAX_WORK = 10**11  # draws times the units that each one moves
MAX_DIGITS = 5_000


class StatsError(Refused, ValueError):
    """The input is malformed, or beyond a stated limit."""

    code = "statistics-invalid"


class NotEstimable(StatsError):
    """The input is sound, but these data do not determine the answer."""

    code = "not-estimable"


def one_of(name: str, value: object, *allowed: object) -> None:
    if value not in allowed:
        raise StatsError(f"{name} is {value!r}", f"use one of {', '.join(map(repr, allowed))}")


def check_alternative(alternative: str) -> None:
    one_of("alternative", alternative, "two-sided", "greater", "less")


def repetitions(name: str, value: Any, limit: int, units: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= limit:
        raise StatsError(f"{name} is {value!r}", f"give a whole number from 1 to {limit:,}")
    if int(value) * units > MAX_WORK:
        raise StatsError(
            f"{value:,} {name} of {units:,} steps each pass the limit of {MAX_WORK:,} steps",
            f"use at most {MAX_WORK // units:,} {name}",
        )
    return int(value)


def same_length(**lengths: int) -> None:
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{length:,} in {name}" for name, length in lengths.items())
        raise StatsError(f"the lengths differ: {found}", "give one entry for each row")
