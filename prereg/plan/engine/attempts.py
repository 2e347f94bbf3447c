"""Decides which attempt counts, where [plan.rerun] lets a failed one be made again."""

from __future__ import annotations

from datetime import UTC, datetime
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.plan.engine.frame import Frame
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.vector import Mask
from prereg.plan.spec.data_schema import Rerun
from prereg.stats.wide import Array

FAILED_TWICE = "failed twice"
FAILED_ALWAYS = "failed every attempt"
_REPLACED = "replaced by a rerun"
_SURPLUS = "came after the attempt that counts"


class Attempts(NamedTuple):
    """The rows of the one attempt at each thing that is in the sample, and those left out."""

    collected: Mask
    excluded: dict[str, Mask]  # by the name that the report gives them


def judge_attempts(frame: Frame, rerun: Rerun) -> Attempts:
    """Return what becomes of each attempt, or raise TableError if one is lacking or not allowed."""
    failed = failed_attempts(frame, rerun)
    if rerun.attempts:
        attempts = _first_success(frame, rerun, failed)
    else:
        attempts = _one_rerun(frame, rerun, failed)
    condition = frame.value(rerun.when, (*rerun.per, rerun.attempt))
    frame.require_defined(condition, attempts.collected & ~failed, rerun.when.text)
    return attempts


def failed_attempts(frame: Frame, rerun: Rerun) -> Mask:
    """Return the rows of each attempt in which some row meets the rule's condition."""
    key = (*rerun.per, rerun.attempt)
    return frame.groups(*key).widen(frame.value(rerun.when, key).true())


def counting_attempts(frame: Frame, rerun: Rerun, failed: Mask) -> tuple[Array, Array]:
    """Return, for each row, the number of its attempt and that of the attempt that counts."""
    units = frame.groups(*rerun.per)
    numbers = _attempt_numbers(frame, rerun)
    counting = np.full(units.size, rerun.attempts)
    np.minimum.at(counting, units.ids[~failed], numbers[~failed])
    return numbers, counting[units.ids]


def _one_rerun(frame: Frame, rerun: Rerun, failed: Mask) -> Attempts:
    """Judge attempts that are numbered 1 and 2, of which a second one needs a failed first."""
    key = (*rerun.per, rerun.attempt)
    units = frame.groups(*rerun.per)
    is_second = frame.among(rerun.attempt, [Fraction(2)])
    needs_rerun = units.widen(failed & ~is_second)
    has_rerun = units.widen(is_second)
    why = "is a rerun, but no first attempt failed"
    frame.refuse(is_second & ~needs_rerun, key, why, code="rerun-not-allowed")
    _refuse_giving_up(frame, rerun, needs_rerun & ~has_rerun, "run it once more, as attempt 2")
    replaced = needs_rerun & ~is_second
    return Attempts(~replaced, {_REPLACED: replaced, FAILED_TWICE: failed & is_second})


def _first_success(frame: Frame, rerun: Rerun, failed: Mask) -> Attempts:
    """Judge attempts of which the first success counts, or else the last one that is allowed."""
    units = frame.groups(*rerun.per)
    numbers, counting = counting_attempts(frame, rerun, failed)
    collected = numbers == counting
    hint = f"run it again, and keep this file; the plan asks for up to {rerun.attempts} attempts"
    _refuse_giving_up(frame, rerun, ~units.widen(collected), hint)
    excluded = {
        _REPLACED: numbers < counting,
        FAILED_ALWAYS: collected & failed,
        _SURPLUS: numbers > counting,
    }
    return Attempts(collected, excluded)


def _refuse_giving_up(frame: Frame, rerun: Rerun, rows: Mask, hint: str) -> None:
    """Refuse a failure that is left standing, since to pick which ones to repeat is to select."""
    key = (*rerun.per, rerun.attempt)
    frame.refuse(rows, key, "failed and has no rerun", code="rerun-missing", hint=hint)


def _attempt_numbers(frame: Frame, rerun: Rerun) -> Array:
    """Return 1 for the rows of the first attempt at a thing, 2 for the second, and so on."""
    units = frame.groups(*rerun.per)
    attempts = Groups.crossing(frame.rows, [units, _in_order_of_time(frame, rerun.attempt)])
    firsts = np.full(units.size, attempts.size)
    np.minimum.at(firsts, units.ids, attempts.ids)
    return np.asarray(attempts.ids - firsts[units.ids] + 1)


def _in_order_of_time(frame: Frame, name: str) -> Groups:
    """Return the groups of a column of numbers, of ISO times, or of texts of one length."""
    vector = frame.columns[name]
    hint = "give each attempt a number, or a time such as 2026-03-01T09:30:00+00:00"
    frame.refuse(~vector.known, [name], "does not say which attempt it is", code="value-absent")
    if vector.names is None:
        return frame.groups(name)
    try:
        times = np.array([_seconds(text) for text in vector.names])
    except ValueError:
        # As text, "try10" would come before "try2".
        lengths = np.array([len(text) for text in vector.names])[vector.values]
        why = "cannot be put in order with the other attempts"
        frame.refuse(lengths != lengths[0], [name], why, code="unknown-level", hint=hint)
        return frame.groups(name)
    return Groups.crossing(frame.rows, [Groups.of(times[vector.values]), frame.groups(name)])


def _seconds(text: str) -> float:
    time = datetime.fromisoformat(text)
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
