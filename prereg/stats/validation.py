"""Limits, errors and the checks of arguments that every procedure shares."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Literal, TypeAlias, TypeVar, get_args

from prereg.model.errors import Refused

MAX_DRAWS = 10_000_000
MAX_REPLICATES = 1_000_000
MAX_EXACT_CLUSTERS = 40
MAX_INTERVAL_ARRANGEMENTS = 2**20
MAX_WORK = 10**11  # draws times the units that each one moves
MAX_DIGITS = 5_000

Alternative: TypeAlias = Literal["two-sided", "greater", "less"]
Choice = TypeVar("Choice")


class StatsError(Refused, ValueError):
    """The input is malformed, or beyond a stated limit."""

    code = "statistics-invalid"


class NotEstimable(StatsError):
    """The input is sound, but these data do not determine the answer."""

    code = "not-estimable"


def check_choice(name: str, value: object, allowed: Sequence[Choice]) -> Choice:
    """Return the allowed choice that equals `value`, or raise StatsError."""
    for choice in allowed:
        if choice == value:
            return choice
    listed = ", ".join(map(repr, allowed))
    raise StatsError(f"{name} is {value!r}", f"use one of {listed}")


def check_alternative(alternative: str) -> Alternative:
    """Return the alternative hypothesis, or raise StatsError if there is none of that name."""
    allowed: tuple[Alternative, ...] = get_args(Alternative)
    return check_choice("alternative", alternative, allowed)


def whole_number(value: object) -> int | None:
    """Return an integer of Python or numpy as an int, and None for anything else or a bool."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        return None
    return int(value)


def check_repetitions(name: str, value: object, *, limit: int, steps_each: int) -> int:
    """Return a number of draws or replicates, or raise StatsError if it or its work is too big."""
    repetitions = whole_number(value)
    if repetitions is None or not 1 <= repetitions <= limit:
        raise StatsError(f"{name} is {value!r}", f"give a whole number from 1 to {limit:,}")
    if repetitions * steps_each > MAX_WORK:
        raise StatsError(
            f"{repetitions:,} {name} of {steps_each:,} steps each "
            f"pass the limit of {MAX_WORK:,} steps",
            f"use at most {MAX_WORK // steps_each:,} {name}",
        )
    return repetitions


def check_same_length(lengths: dict[str, int]) -> None:
    """Raise StatsError unless the named arguments all have the same length."""
    if len(set(lengths.values())) > 1:
        listed = ", ".join(f"{length:,} in {name}" for name, length in lengths.items())
        raise StatsError(f"the lengths differ: {listed}", "give one entry for each row")
