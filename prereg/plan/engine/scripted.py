"""Turns the numbers that a study's own command gave into a result that the plan can judge."""

from __future__ import annotations

from fractions import Fraction

from prereg.plan.engine.result import ExactInterval, Result
from prereg.plan.report.result_schema import SCRIPT_COUNT
from prereg.plan.script_results import ScriptResult
from prereg.plan.spec.hypothesis import Hypothesis, ScriptTest

_SOURCE = "the numbers are those of the study's script, and were not recomputed"


def scripted_result(name: str, hypothesis: Hypothesis, given: ScriptResult) -> Result:
    """Return a result that still lacks its family and its label."""
    test = hypothesis.test
    assert isinstance(test, ScriptTest)
    result = Result(name, name, hypothesis, n=given.n, n_of=SCRIPT_COUNT)
    if given.estimate is None and given.p is not None and test.alternative == "two-sided":
        result.p = given.p
        result.note = f"{_SOURCE}; it gave no estimate, so the result has no direction"
        return result
    if given.estimate is None:
        result.note = given.why_none or "the script gave no estimate"
        return result
    if given.p is not None and given.p < test.alpha and not _has_side(test, given.estimate):
        result.note = "the script's p is below alpha, but its estimate is on no side that is tested"
        return result

    notes = [_SOURCE]
    result.estimate = given.estimate
    result.p = given.p
    if given.p is None:
        notes.append("it gave no p, so nothing was tested")
    if given.low is not None and given.high is not None:
        result.interval = ExactInterval(given.low, given.high)
        if not given.low <= given.estimate <= given.high:
            notes.append("its estimate lies outside its interval")
    elif given.low is not None or given.high is not None:
        notes.append("it gave only one end of the interval")
    result.note = "; ".join(notes)
    return result


def _has_side(test: ScriptTest, estimate: Fraction) -> bool:
    """Return True if the registered test could find an estimate on this side significant."""
    if test.alternative == "greater":
        return estimate > test.null
    if test.alternative == "less":
        return estimate < test.null
    return estimate != test.null
