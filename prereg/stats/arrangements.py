"""The exact distribution of the sum of scores over all arrangements of roles within strata.

This is dynamic programming. Units get their roles one at a time, and the state is how many places
are still open in each role of the current stratum. One half works from the front of the design and
one from the back, until they meet.
"""

from __future__ import annotations

import math
import operator
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import NamedTuple

from prereg.stats.enumeration import Budget, Distribution, Halves
from prereg.stats.strata import Batch, Counts
from prereg.stats.wide import magnitude

# Released format: what a state costs in the `Budget`, which decides whether a p is exact. Handling
# one more array takes about as long as this many more sums.
FORMAT_BUDGET_PER_STATE = 256

_BETWEEN_STRATA: Counts = ()


def multinomial(counts: Counts) -> int:
    """Return the number of ways to give a stratum's units their roles, n! / (n1! n2! ...)."""
    ways = 1
    units = 0
    for count in counts:
        units += count
        ways *= math.comb(units, count)
    return ways


def count_arrangements(batches: list[Batch]) -> int:
    """Return the number of arrangements, or raise StatsError if no budget covers so many units."""
    units = sum(batch.units for batch in batches)
    Budget(largest_sum=1).spend(units * FORMAT_BUDGET_PER_STATE)
    arrangements = 1
    for batch in batches:
        strata = len(batch.roles)
        arrangements *= multinomial(batch.counts) ** strata
    return arrangements


def next_roles(open_places: Counts) -> Iterator[tuple[int, Counts]]:
    """Yield each role that the next unit can take, with the places that are open after it."""
    for role, places in enumerate(open_places):
        if places:
            remaining = list(open_places)
            remaining[role] -= 1
            yield role, tuple(remaining)


class _Unit(NamedTuple):
    """The places in a unit's stratum, and the unit's score in each role."""

    counts: Counts
    scores: list[int]


class _Half:
    """For each state, the distribution of the sum over the units at one end of the design."""

    def __init__(self, empty_sum: Distribution) -> None:
        self.states = {_BETWEEN_STRATA: empty_sum}
        self.last_cost = 0

    def add(self, unit: _Unit, budget: Budget) -> None:
        """Give one more unit each role that is open, in every state."""
        states = self.states
        if _BETWEEN_STRATA in states:  # The unit begins a stratum, so all its places are open.
            states = {unit.counts: states[_BETWEEN_STRATA]}

        self.last_cost = 0
        for open_places, distribution in states.items():
            open_roles = len(open_places) - open_places.count(0)
            self.last_cost += open_roles * (len(distribution.sums) + FORMAT_BUDGET_PER_STATE)
        budget.spend(self.last_cost)

        parts_by_state = defaultdict(list)
        for open_places, distribution in states.items():
            for role, remaining in next_roles(open_places):
                state = remaining if any(remaining) else _BETWEEN_STRATA
                parts_by_state[state].append(distribution.shifted(unit.scores[role]))
        self.states = {state: Distribution.merge(parts) for state, parts in parts_by_state.items()}


def enumerate_halves(batches: list[Batch]) -> list[Halves]:
    """Return pairs of distributions, such that each arrangement is a sum from both of one pair."""
    largest_sum = sum(magnitude(batch.scores) * batch.units for batch in batches)
    budget = Budget(largest_sum)
    empty_sum = Distribution.of_empty_sum(largest_sum, count_arrangements(batches))
    waiting = deque(_units(batches))
    front = _Half(empty_sum)
    back = _Half(empty_sum)
    while waiting:
        # The smaller half grows next.
        if back.last_cost < front.last_cost:
            unit = waiting.pop()
            back.add(unit, budget)
        else:
            unit = waiting.popleft()
            front.add(unit, budget)

    if _BETWEEN_STRATA in front.states:
        return [Halves(front.states[_BETWEEN_STRATA], back.states[_BETWEEN_STRATA])]
    # They met inside the last unit's stratum. The back must leave open what the front has filled.
    pairs = []
    for open_places, distribution in front.states.items():
        filled = tuple(map(operator.sub, unit.counts, open_places))
        pairs.append(Halves(distribution, back.states[filled]))
    return pairs


def _units(batches: list[Batch]) -> Iterator[_Unit]:
    """Yield every unit of the design, one stratum after another."""
    for batch in batches:
        for stratum in batch.scores.tolist():
            for scores in stratum:
                yield _Unit(batch.counts, scores)
