"""Tells the rows that count from those that repeat them, even in a sample that is not complete."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from prereg.plan.engine.attempts import counting_attempts, failed_attempts
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.read_frame import read_frame
from prereg.plan.engine.selection import derive
from prereg.plan.engine.vector import Mask
from prereg.plan.spec.schema import Plan
from prereg.tables import Table


class Standings(NamedTuple):
    """What the retry rule makes of each row, in the order of the tables' names."""

    counts: Mask  # it is in the sample
    is_repeat: Mask  # it came after an attempt that succeeded
    things: Groups  # the rows of all attempts at one thing are one group


def standings(plan: Plan, tables: Sequence[Table]) -> Standings:
    """Return the standing of each row, under a plan in which the first success counts."""
    rerun = plan.rerun
    assert rerun and rerun.attempts
    frame = read_frame(plan, tables)
    derive(plan, frame, (rerun.attempt,))
    failed = failed_attempts(frame, rerun)
    numbers, counting = counting_attempts(frame, rerun, failed)
    counts = numbers == counting
    things = frame.groups(*rerun.per)
    has_succeeded = things.widen(counts & ~failed)
    return Standings(counts, has_succeeded & (numbers > counting), things)
