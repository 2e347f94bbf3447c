"""Renders what report.md says about a model."""

from __future__ import annotations

import math
from collections.abc import Iterator

from prereg.plan.report.markup import cell, escaped
from prereg.plan.report.model_schema import ModelFigures, Ratio
from prereg.plan.spec.model import LARGEST_LOGARITHM, RATIOS, ModelKind

_CLUSTER_CORRECTIONS: dict[ModelKind, str] = {
    "linear": "times G/(G-1) and (n-1)/(n-k)",
    "logistic": "times G/(G-1)",
    "poisson": "times G/(G-1)",
    "cox": "with no factor",
}


def model_test_figures(figures: ModelFigures) -> str:
    """Return the statistic and its degrees of freedom, as in "two-sided, t = 2.1, df = 17"."""
    is_joint = figures.coefficients > 1
    parts = [f"joint test of {figures.coefficients} coefficients"]
    if not is_joint:
        parts = [figures.alternative]
    parts.append(f"{figures.distribution} = {cell(figures.statistic)}")

    degrees = [str(figures.coefficients)] if is_joint else []
    if figures.df is not None:
        degrees.append(cell(figures.df))
    if degrees:
        parts.append(f"df = {' and '.join(degrees)}")
    return ", ".join(parts)


def tested_value(figures: ModelFigures) -> str:
    """Return the value that is tested, as in "0.2624 (hazard ratio 1.3)"."""
    if figures.model not in RATIOS:
        return cell(figures.null)
    ratio = math.exp(min(figures.null, LARGEST_LOGARITHM))
    return f"{cell(figures.null)} ({RATIOS[figures.model]} {cell(ratio)})"


def model_facts(figures: ModelFigures) -> Iterator[str]:
    """Yield the lines that say what was fitted, and how its errors were found."""
    yield f"Formula: {escaped(figures.formula)}; term: {escaped(figures.term)}"
    if figures.ratio:
        yield f"{figures.ratio.measure.capitalize()}: {_with_ends(figures.ratio)}"
    errors: str = figures.errors
    if figures.errors == "clustered":
        errors += f" (the sandwich over G clusters, {_CLUSTER_CORRECTIONS[figures.model]})"
    yield f"Errors: {errors}; method: {figures.method}"
    if figures.event:
        yield f"Event: {escaped(figures.event)}"
    if figures.events is not None:
        yield f"Events: {figures.events:,}"


def ratio_beside(figures: ModelFigures) -> str:
    """Return what follows a coefficient in the table of results, as in " (odds ratio 2.1)"."""
    ratio = figures.ratio
    return f" ({ratio.measure} {cell(ratio.estimate) or 'inf'})" if ratio else ""


def _with_ends(ratio: Ratio) -> str:
    numbers = (ratio.estimate, ratio.low, ratio.high)
    estimate, low, high = (cell(number, *numbers) or "inf" for number in numbers)
    return f"{estimate} ({low} to {high})"
