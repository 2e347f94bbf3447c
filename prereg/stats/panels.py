"""A smooth function on an interval, held as its values at the nodes of equal panels.

Each panel has the 16 nodes of the Gauss-Legendre rule, which serve both to integrate and to
interpolate. The nodes and the order of the operations are part of the released format.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from prereg.stats.elementary import add_up
from prereg.stats.wide import Array

# The positive nodes on -1 to 1, each with its weight. They are written out because numpy computes
# them with LAPACK, whose last bits vary.
_HALF_RULE = np.array(
    [
        (0.09501250983763744, 0.18945061045506864),
        (0.2816035507792589, 0.18260341504492364),
        (0.45801677765722737, 0.16915651939500265),
        (0.6178762444026438, 0.1495959888165767),
        (0.755404408355003, 0.12462897125553407),
        (0.8656312023878318, 0.0951585116824926),
        (0.9445750230732326, 0.062253523938647456),
        (0.9894009349916499, 0.027152459411754176),
    ]
)
_NODES = np.concatenate([-_HALF_RULE[::-1, 0], _HALF_RULE[:, 0]])
_WEIGHTS = np.concatenate([_HALF_RULE[::-1, 1], _HALF_RULE[:, 1]])


class Panels(NamedTuple):
    """`number` panels of one `width`, side by side from `start` upwards."""

    start: float
    width: float
    number: int

    @classmethod
    def covering(cls, start: float, end: float, *, widest: float) -> Panels:
        """Return the fewest panels, none wider than `widest`, that fill the interval."""
        number = math.ceil((end - start) / widest)
        return cls(start, (end - start) / number, number)

    def nodes(self) -> Array:
        """Return the nodes of all panels, in rising order."""
        offsets = np.arange(self.number)[:, None] + (_NODES + 1) / 2
        result: Array = self.start + self.width * offsets.ravel()
        return result

    def weights(self) -> Array:
        """Return the weight that each node has in an integral."""
        return np.tile(_WEIGHTS * (self.width / 2), self.number)

    def most_nodes_within(self, length: float) -> int:
        """Return a number of nodes that no interval of this length exceeds."""
        return len(_NODES) * min(math.ceil(length / self.width), self.number)


class Sampled(NamedTuple):
    """A function's value at each node of the panels."""

    panels: Panels
    values: Array

    def refined(self, *, widest: float) -> Sampled:
        """Return the same function, with its panels halved until none is wider than `widest`."""
        panels = self.panels
        values = self.values
        while panels.width > widest:
            by_node = values.reshape(panels.number, -1).T
            values = add_up(by_node[:, :, None] * _halving_weights()[:, None, :]).ravel()
            panels = Panels(panels.start, panels.width / 2, panels.number * 2)
        return Sampled(panels, values)


@cache
def _halving_weights() -> Array:
    """Return, in one row for each node, its Lagrange polynomial at the nodes of both halves."""
    new_nodes = np.concatenate([_NODES - 1, _NODES + 1]) / 2
    weights = np.ones((len(_NODES), len(new_nodes)))
    for row, node in enumerate(_NODES):
        for other in np.delete(_NODES, row):
            weights[row] *= (new_nodes - other) / (node - other)
    return weights
