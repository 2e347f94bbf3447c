"""Computes the result of a hypothesis that has a model."""

from __future__ import annotations

import gc
import math
from fractions import Fraction
from functools import cache
from importlib import import_module

import numpy as np

from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.result import Result
from prereg.plan.engine.vector import count
from prereg.plan.models.design import Design, design_of
from prereg.plan.models.events import events_of, scarcity_of, separated_rows, with_valid_response
from prereg.plan.models.rows import (
    ModelRows,
    absent_levels,
    complete_rows,
    not_estimable,
    require_values,
)
from prereg.plan.spec.hypothesis import DirectedTest
from prereg.plan.spec.model import Model


def measure_model(layout: Layout, result: Result) -> None:
    """Fill in the result from the layout's rows, or raise NotEstimable."""
    assert result.hypothesis.model
    rows, complete = complete_rows(result.hypothesis.model, layout)
    result.missing_rows = layout.unplaced + count(~complete)
    measure_rows(result, rows)


def measure_rows(result: Result, complete: ModelRows) -> None:
    """Fill in the result from its complete rows, or raise NotEstimable."""
    # statsmodels takes a second to load, so only a plan with a model pays for it.
    _load_statsmodels()
    from prereg.plan.models.fitting import Regression
    from prereg.plan.models.inference import Inference
    from prereg.plan.models.reporting import fill_in

    model = result.hypothesis.model
    assert model

    # 1. Count the rows, and check their values.
    result.n = complete.size
    result.rows = complete.size
    require_values(complete)
    all_rows = with_valid_response(model, complete)
    events = events_of(model, complete)
    if events.total == 0:
        raise not_estimable(f"no row has an event ({events.name or 'a count above 0'})")
    if model.kind == "logistic" and events.total == complete.size:
        raise not_estimable(f"every row has the event ({events.name})")
    clusters = None if all_rows.clusters is None else Groups.of(all_rows.clusters)
    result.clusters = clusters.size if clusters else None

    # 2. Set aside the groups that the model predicts perfectly, and fit the rest.
    separated = separated_rows(model, all_rows)
    rows = all_rows.take(~separated) if separated.any() else all_rows
    if clusters:
        clusters = clusters._replace(ids=clusters.ids[~separated])
    design = _estimable_design(model, all_rows, rows)
    regression = Regression(model, rows, design)

    # 3. Test the term.
    test = result.hypothesis.test
    null = test.null if isinstance(test, DirectedTest) else Fraction(0)
    try:
        inference = Inference(regression, regression.fit(), clusters, float(null) * design.unit)
        tests = inference.tests(scarcity_of(model, rows))
    except np.linalg.LinAlgError:
        raise not_estimable("the rows hold next to no information on a coefficient") from None
    if not math.isfinite(tests.chosen.squared):
        raise not_estimable("the estimate is too far from `null` to work with")
    fill_in(result, inference, tests, design.unit, events, count(separated))


@cache
def _load_statsmodels() -> None:
    """Import the library without the search for garbage, which adds a fifth to the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        import_module("statsmodels.base.model")
        # This counts the new objects as old ones, or the next search would go through them all.
        gc.freeze()
        gc.unfreeze()
    finally:
        if was_enabled:
            gc.enable()


def _estimable_design(model: Model, all_rows: ModelRows, rows: ModelRows) -> Design:
    """Return the design of the rows that are left, or raise NotEstimable with the cause."""
    design = design_of(model, rows)
    if design:
        return design
    name = model.tested_name
    if rows is not all_rows and design_of(model, all_rows):
        outcome = "only one outcome" if model.kind == "logistic" else "no event"
        raise not_estimable(f"separation: a group has {outcome}, so {name} has no finite estimate")
    absent = absent_levels(model, all_rows)
    if absent:
        raise not_estimable(f"no complete row has {absent[0]}")
    raise not_estimable(f"{name} is aliased: it does not vary, or the other terms determine it")
