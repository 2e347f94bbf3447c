"""The recursive integration that finds each look's critical z from the looks before it.

Under the null, the z of every look is standard normal. The z of two looks have the correlation
r = sqrt(earlier fraction / later fraction), and given either one, the other is normal around r
times it, with the spread sqrt(1 - r**2).

The recursion carries a look's *survival*: for each z inside its boundary, the probability that no
earlier look stopped the study, given that z. Unlike a density, this is not tiny far out in the
tail, so an early boundary at z = 20 is found as accurately as one at z = 2.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.stats import normal
from prereg.stats.elementary import add_up
from prereg.stats.panels import Panels, Sampled

FORMAT_CROSSING_PANEL_SPREADS = 3  # A panel is at most this many spreads wide.
FORMAT_CROSSING_REACH = 9  # A normal variable is taken to lie within this many spreads.

TUNING_CROSSING_TERMS_PER_BLOCK = 2**14


class Look(NamedTuple):
    """A look's information fraction, and the probability that it is the first to cross upwards."""

    fraction: Fraction
    spends: float


class _Step(NamedTuple):
    """How the z of one look and that of the next are related."""

    correlation: float
    spread: float

    @classmethod
    def between(cls, earlier: Look, later: Look) -> _Step:
        """Return the step from one look to a later one."""
        shared = earlier.fraction / later.fraction
        return cls(math.sqrt(shared), math.sqrt(1 - shared))

    @property
    def widest_panel(self) -> float:
        """Return the width of the widest panel that follows a normal curve of this spread."""
        return FORMAT_CROSSING_PANEL_SPREADS * self.spread

    @property
    def reach(self) -> float:
        """Return the distance beyond which a normal curve of this spread is left out."""
        return FORMAT_CROSSING_REACH * self.spread


def critical_values(looks: list[Look], *, two_sided: bool) -> list[float]:
    """Return the critical z of each look. No value depends on a later look."""
    if not looks:
        return []
    z = normal.critical(looks[0].spends)
    values = [z]
    panels = _inside(z, two_sided=two_sided, widest=FORMAT_CROSSING_PANEL_SPREADS)
    survival = Sampled(panels, np.ones_like(panels.nodes()))
    for position in range(1, len(looks)):
        step = _Step.between(looks[position - 1], looks[position])
        survival = survival.refined(widest=step.widest_panel)
        z = _next_critical(survival, step, last_z=z, spends=looks[position].spends)
        values.append(z)
        if position + 1 < len(looks):
            panels = _inside(z, two_sided=two_sided, widest=step.widest_panel)
            survival = _next_survival(survival, step, panels)
    return values


def _inside(z: float, *, two_sided: bool, widest: float) -> Panels:
    """Return panels over the values at which a look with this critical z lets the study go on."""
    lowest = -z if two_sided else -FORMAT_CROSSING_REACH
    return Panels.covering(lowest, z, widest=widest)


def _next_critical(survival: Sampled, step: _Step, *, last_z: float, spends: float) -> float:
    """Return the z that the next look is the first to pass with the probability `spends`."""
    nodes = survival.panels.nodes()
    masses = survival.values * survival.panels.weights() * normal.density(nodes)

    def first_crossing(z: float) -> normal.Tail:
        near = nodes >= min(step.correlation * z, last_z) - step.reach
        distances = (z - step.correlation * nodes[near]) / step.spread
        probability = add_up(masses[near] * normal.upper_tail(distances))
        density = add_up(masses[near] * normal.density(distances)) / step.spread
        return normal.Tail(float(probability), float(density))

    return normal.solve_tail(first_crossing, spends, start=last_z)


def _next_survival(survival: Sampled, step: _Step, panels: Panels) -> Sampled:
    """Return the next look's survival on its panels.

    At each z it is the integral of this look's survival against the normal curve around r * z.
    Only the window of nodes within that curve's reach is added up.
    """
    nodes = survival.panels.nodes()
    weighted = survival.values * survival.panels.weights() / step.spread
    centres = step.correlation * panels.nodes()
    window_size = survival.panels.most_nodes_within(2 * step.reach)
    window_starts = np.searchsorted(nodes, centres - step.reach)
    window_starts = np.minimum(window_starts, len(nodes) - window_size)

    values = np.empty_like(centres)
    block_size = max(1, TUNING_CROSSING_TERMS_PER_BLOCK // window_size)
    for first in range(0, len(centres), block_size):
        block = slice(first, first + block_size)
        windows = np.arange(window_size)[:, None] + window_starts[block]
        distances = (nodes[windows] - centres[block]) / step.spread
        values[block] = add_up(weighted[windows] * normal.density(distances))
    return Sampled(panels, values)
