"""Who is at risk at each event, and the residuals of a Cox model under Efron's rule for ties.

statsmodels has score residuals too, but they follow Breslow's rule, carry sums over from one
stratum to the next, and take time in the square of the rows.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from prereg.plan.models.rows import Floats, ModelRows
from prereg.plan.spec.formula import Formula
from prereg.stats.wide import Array


class Spells(NamedTuple):
    """When each row is at risk: after `start`, up to and including `stop`.

    Only the order of times matters, so a stop is an even number and a start an odd one. No start
    then ties with an event, which statsmodels and R would treat differently.
    """

    start: Array
    stop: Array
    strata: Array


def spells_of(formula: Formula, rows: ModelRows) -> Spells:
    """Return the spells of the rows."""
    times = np.concatenate([rows.values[variable] for variable in formula.times])
    ranks = 2 * np.unique(times, return_inverse=True)[1] + 2
    start = np.ones(rows.size, np.int64)
    if len(formula.times) == 2:
        start = ranks[: rows.size] + 1
    return Spells(start, ranks[-rows.size :], rows.groups(formula.strata).ids)


class RiskSets:
    """The rows at risk at each moment, which is a time at which some row of a stratum has an event.

    Of d events that tie, number k sees the d rows with a weight of only 1 - k/d.
    """

    def __init__(self, spells: Spells, events: Floats, risks: Floats) -> None:
        base = spells.strata * (spells.stop.max() + 1)
        self._risks = risks
        self._has_event = events > 0
        keys = (base + spells.stop)[self._has_event]
        moments, self._moment_of_event, ties = np.unique(
            keys, return_inverse=True, return_counts=True
        )
        self._first = np.searchsorted(moments, base + spells.start, "right")
        self._end = np.searchsorted(moments, base + spells.stop, "right")

        # One step for each event, in the order of the moments.
        self._ties = ties
        self._moment_of_step = np.repeat(np.arange(len(moments)), ties)
        earlier_ties = np.arange(len(keys)) - (np.cumsum(ties) - ties)[self._moment_of_step]
        self._gone = earlier_ties / ties[self._moment_of_step]
        self._hazards = 1 / self._sum_at_risk(risks)

    def expected_events(self) -> Floats:
        """Return the number of events that the model expects of each row."""
        return self._risks * self._sum_while_at_risk(self._hazards)

    def score_residuals(self, column: Floats) -> Floats:
        """Return each row's part in the derivative of the log likelihood along a column."""
        means = self._sum_at_risk(self._risks * column) * self._hazards
        residuals = self._risks * self._sum_while_at_risk(means * self._hazards)
        residuals -= column * self.expected_events()
        mean_at_moment = np.bincount(self._moment_of_step, means) / self._ties
        own_means = mean_at_moment[self._moment_of_event]
        residuals[self._has_event] += column[self._has_event] - own_means
        return residuals

    def _sum_at_risk(self, of_rows: Floats) -> Floats:
        """Return for each step the sum over the rows that are at risk."""
        size = len(self._ties) + 1
        changes = np.bincount(self._end, of_rows, size) - np.bincount(self._first, of_rows, size)
        at_risk = np.cumsum(changes[::-1])[::-1][1:]
        tied = np.bincount(self._moment_of_event, of_rows[self._has_event])
        moments = self._moment_of_step
        return np.asarray(at_risk[moments] - self._gone * tied[moments])

    def _sum_while_at_risk(self, of_steps: Floats) -> Floats:
        """Return for each row the sum over the steps at which it is at risk."""
        running = np.append(0, np.cumsum(np.bincount(self._moment_of_step, of_steps)))
        sums = running[self._end] - running[self._first]
        missed = np.bincount(self._moment_of_step, self._gone * of_steps)
        sums[self._has_event] -= missed[self._moment_of_event]
        return np.asarray(sums)
