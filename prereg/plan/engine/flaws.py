"""Tells a result that is undefined, such as log(0), from one that is missing.

A missing value may be left out of an analysis. An undefined one may not, since something was
observed, and to leave out just the zeros can reverse the sign of an effect.
"""

from __future__ import annotations

import numpy as np

from prereg.plan.engine.vector import Mask, Vector


def with_flaws(op: str, args: list[Vector], result: Vector) -> Vector:
    """Return an operation's result with a flaw wherever no missing argument explains a gap.

    log(0), and log(0) + 1:         undefined
    log(0) + a missing value:       missing
    if(x > 0, log(x), 0) at x = 0:  0
    """
    result = result._replace(flaws=None)
    if result.known.all():
        return result
    return result.with_flaw(~result.known & _needs_a_value(op, args))


def _needs_a_value(op: str, args: list[Vector]) -> Mask:
    if op == "if":
        condition, if_true, *if_false = args
        otherwise = if_false[0].flawed() if if_false else False
        chosen = np.where(condition.true(), if_true.flawed(), otherwise)
        return condition.flawed() | (condition.known & chosen)

    any_flawed = np.zeros(1, bool)
    all_observed = np.ones(1, bool)
    for arg in args:
        any_flawed = any_flawed | arg.flawed()
        all_observed = all_observed & arg.observed()
    # One side can settle these, so a missing side does not make the other one idle.
    return any_flawed if op in ("and", "or", "any of") else all_observed
