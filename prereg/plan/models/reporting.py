"""Puts the test of a model's term into a result, in the units of the formula."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from prereg.plan.engine.result import ExactInterval, Result, rounded
from prereg.plan.models.events import Events
from prereg.plan.models.inference import Inference, TermTest, Tests
from prereg.plan.models.libraries import fitting_library
from prereg.plan.report.model_schema import ModelFigures, Ratio
from prereg.plan.spec.hypothesis import Alternative, DirectedTest
from prereg.plan.spec.model import RATIOS, ModelKind

# Further digits differ between machines. Without them an estimate of exactly 2 meets ">= 2".
_DIGITS = 12
# A standard error that is understated by a fifth doubles the false alarms.
_MISLEADING_RATIO = 0.8


def fill_in(
    result: Result,
    inference: Inference,
    tests: Tests,
    unit: float,
    events: Events,
    separated: int,
) -> None:
    """Fill in the estimate, the interval, p, the figures and the note."""
    model = result.hypothesis.model
    assert model
    registered = result.hypothesis.test
    is_directed = isinstance(registered, DirectedTest)
    alternative = registered.alternative if isinstance(registered, DirectedTest) else "two-sided"
    null = registered.null if isinstance(registered, DirectedTest) else 0
    chosen = tests.chosen

    ratio = None
    if is_directed:
        error = tests.wald.standard_error / unit
        result.estimate = _settled(chosen.estimates[0] / unit, error)
        result.standard_error = float(_settled(error))
        result.interval = _interval(result, inference, chosen, alternative, unit)
        ratio = _ratio(model.kind, result)
    result.p = _settled(chosen.p(alternative))
    notes = _notes(model.kind, inference, tests, separated)
    cautious_p = tests.cautious.p(alternative)
    if registered and result.p < registered.alpha <= cautious_p:
        cause = "rows or clusters" if tests.cautious.method == "effective df" else "events"
        notes.append(
            f"few {cause} bear on the term, and a more cautious test gives p = {cautious_p:.2g}"
        )
    result.note = "; ".join(notes)
    result.figures = ModelFigures(
        model=model.kind,
        formula=model.formula.text,
        term=model.tested_name,
        coefficients=len(model.tested),
        alternative=alternative,
        null=float(null),
        errors=chosen.errors,
        method=chosen.method,
        distribution=chosen.distribution,
        statistic=rounded(_settled(chosen.statistic, 1)),
        df=None if chosen.df is None else rounded(_settled(chosen.df)),
        wald_p=rounded(_settled(tests.wald.p(alternative))),
        ratio=ratio,
        event=events.name,
        events=events.total,
        library=fitting_library(),
    )


def _settled(value: float, error: float = 0) -> Fraction:
    """Return a number without the digits that are noise, beside itself or beside its error."""
    size = max(abs(value), error)
    if not size:
        return Fraction(0)
    return round(Fraction(value), _DIGITS - 1 - math.floor(math.log10(size)))


def _interval(
    result: Result, inference: Inference, test: TermTest, alternative: Alternative, unit: float
) -> ExactInterval | None:
    planned = result.hypothesis.interval
    if planned is None:
        return None
    missed = float(1 - planned.level) / (2 if alternative == "two-sided" else 1)

    def end(side: int) -> Fraction | float:
        value = inference.interval_end(test, side, missed) / unit
        return _settled(value, test.standard_error / unit) if math.isfinite(value) else value

    low = -math.inf if alternative == "less" else end(-1)
    high = math.inf if alternative == "greater" else end(1)
    return ExactInterval(low, high)


def _ratio(kind: ModelKind, result: Result) -> Ratio | None:
    if kind == "linear" or result.interval is None or result.estimate is None:
        return None
    return Ratio(
        measure=RATIOS[kind],
        estimate=_exponential(result.estimate),
        low=_exponential(result.interval.low),
        high=_exponential(result.interval.high),
    )


def _exponential(coefficient: Fraction | float) -> float | None:
    with np.errstate(over="ignore"):
        ratio = float(np.exp(float(coefficient)))
    return rounded(_settled(ratio)) if math.isfinite(ratio) else None


def _notes(kind: ModelKind, inference: Inference, tests: Tests, separated: int) -> list[str]:
    wald = tests.wald
    chosen = tests.chosen
    notes = []
    if separated:
        notes.append(
            f"{separated:,} rows lie in groups whose outcome the model predicts perfectly, "
            "and do not bear on the term"
        )
    if chosen.method == "likelihood ratio":
        notes.append("events are few, so the more cautious likelihood-ratio test is used")
    elif chosen.errors != wald.errors:
        notes.append(f"events are few, so the more cautious {chosen.errors} errors are used")
    if chosen.method == "effective df":
        notes.append(
            "few rows or clusters bear on the term, so its robust error is corrected for bias "
            "and has its effective degrees of freedom"
        )
    if chosen.errors == "classical" and kind in ("linear", "poisson"):
        robust = inference.hc3_error()
        if robust and chosen.standard_error < _MISLEADING_RATIO * robust:
            notes.append(
                "the outcome varies more than classical errors assume, "
                "so this test's p is too small and its interval too narrow"
            )
    return notes
