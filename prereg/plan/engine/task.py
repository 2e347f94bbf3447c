"""What every test and interval needs: the rows, the seeds, and the result to fill in."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

from prereg import stats
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.result import ExactInterval, Result
from prereg.plan.spec.conventions import Conventions

# These words enter the seeds, so they are part of the format.
StreamName = Literal["sign_flip", "permutation"]


class Task(NamedTuple):
    """The work on one result."""

    layout: Layout
    root_seed: int
    result: Result
    conventions: Conventions

    def bootstrap_seed(self) -> int:
        """Return the seed of the result's bootstrap."""
        return stats.subseed(self.root_seed, *self.layout.variant.seed_parts)

    def test_seed(self, stream: StreamName) -> int:
        """Return the seed of the result's test, which its inverted interval shares."""
        return stats.subseed(self.root_seed, *self.layout.variant.seed_parts, stream)


def with_width(interval: stats.Interval) -> ExactInterval:
    """Return the ends of an interval, or raise NotEstimable if it only repeats the estimate."""
    finite_ends = {interval.exact_low, interval.exact_high} - {-math.inf, math.inf}
    if finite_ends == {interval.exact_estimate}:
        raise stats.NotEstimable(
            "not estimable: the values vary too little to show how uncertain the estimate is"
        )
    return ExactInterval(interval.exact_low, interval.exact_high)
