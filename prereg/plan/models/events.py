"""The events of a model that counts them: whether they are valid, absent from a group, or few."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.vector import Mask, count
from prereg.plan.models.rows import Floats, ModelRows, not_estimable
from prereg.plan.spec.expression import TRUTH, show
from prereg.plan.spec.formula import ModelTerm
from prereg.plan.spec.model import Model


class Scarcity(NamedTuple):
    """The fewest events that one of the compared groups has, and that one expects by its size."""

    observed: float
    expected: float


class Events(NamedTuple):
    """What a model takes as an event, and how many it has. What does not apply is None."""

    name: str | None
    total: int | None


def events_of(model: Model, rows: ModelRows) -> Events:
    """Return the events of rows whose response is valid, and still coded as in the data."""
    if model.kind == "linear":
        return Events(None, None)
    if model.kind == "poisson":
        return Events(None, int(rows.response.sum()))
    code = 2 if _is_coded_1_and_2(model, rows.response) else 1
    formula = model.formula
    name = f"{formula.response.name} = {code}"
    if formula.response_levels:
        name = f"{formula.response.expression.text} = {show(formula.response_levels[1])}"
    elif formula.response.expression.kind == TRUTH:
        name = formula.response.name + (" = true" if formula.response.column else "")
    return Events(name, count(rows.response == code))


def _is_coded_1_and_2(model: Model, response: Floats) -> bool:
    """Return True for R's other coding of the event of a Cox model."""
    return bool(model.kind == "cox" and response.min() == 1 and response.max() == 2)


def with_valid_response(model: Model, rows: ModelRows) -> ModelRows:
    """Return the rows with events as 1, or raise NotEstimable if the model cannot take them."""
    response = rows.response
    name = model.formula.response.name
    if _is_coded_1_and_2(model, response):
        response = response - 1
    if model.kind in ("logistic", "cox"):
        _refuse((response != 0) & (response != 1), f"{name} is neither 0 nor 1")
    if model.kind == "poisson":
        _refuse((response < 0) | (response % 1 != 0), f"{name} is no count")
    if len(model.formula.times) == 2:
        start, stop = model.formula.times
        _refuse(rows.values[start] >= rows.values[stop], f"{stop.name} is not after {start.name}")
    return rows._replace(response=response)


def _refuse(rows: Mask, fault: str) -> None:
    if rows.any():
        raise not_estimable(f"{fault} in {count(rows):,} rows")


def is_yes_or_no(response: Floats) -> bool:
    """Return True if a response takes exactly two values."""
    is_lowest = response == response.min()
    return bool(np.all(is_lowest | (response == response.max())) and not is_lowest.all())


def separated_rows(model: Model, rows: ModelRows) -> Mask:
    """Return the rows of groups that have their own coefficient and only one outcome.

    The likelihood is highest when such a coefficient is infinite. The group then tells nothing
    about the other coefficients, which are those of a fit without it.
    """
    separated = np.zeros(rows.size, bool)
    if model.kind == "linear":
        return separated
    groupings = []
    for term in model.formula.terms:
        if _fits_each_group(model, term, rows):
            groupings.append(rows.groups(term.variables))
    if model.kind == "cox":
        groupings.append(rows.groups(model.formula.strata))

    before = -1
    while count(separated) > before:
        before = count(separated)
        for groups in groupings:
            is_mixed = groups.any(~separated & (rows.response > 0))
            if model.kind == "logistic":
                is_mixed &= groups.any(~separated & (rows.response == 0))
            separated |= ~is_mixed[groups.ids]
    return separated


def _fits_each_group(model: Model, term: ModelTerm, rows: ModelRows) -> bool:
    if all(variable.is_factor for variable in term.variables):
        return True
    has_baseline = model.kind == "cox" or not model.formula.terms[0].codings
    return has_baseline and len(term.variables) == 1 and rows.is_grouping(term.variables[0])


def scarcity_of(model: Model, rows: ModelRows) -> Scarcity:
    """Return how few events the compared groups have. Of a yes or no, both answers are events."""
    response = rows.response
    if model.kind in ("poisson", "cox"):
        kinds_of_event = [response]
    elif is_yes_or_no(response):
        kinds_of_event = [
            (response == end).astype(float) for end in (response.min(), response.max())
        ]
    else:
        return Scarcity(math.inf, math.inf)

    compared = _compared_rows(model, rows)
    groups = Groups.of(tested_groups(model, rows).ids[compared])
    # A number has no groups, so its lower and its upper half stand in for them.
    least_share = min(groups.counts().min() / count(compared), 0.5)
    observed = np.array([np.bincount(groups.ids, events[compared]) for events in kinds_of_event])
    return Scarcity(float(observed.min()), float(least_share * observed.sum(axis=1).min()))


def _compared_rows(model: Model, rows: ModelRows) -> Mask:
    """Return the rows whose levels the tested coefficients name, or have as their reference."""
    compared = np.ones(rows.size, bool)
    for number, coding in enumerate(model.term.codings):
        levels = coding.variable.levels
        if levels:
            named = {coefficient[number] for coefficient in model.tested}
            if coding.omits_reference:
                named.add(levels[0])
            positions = [position for position, level in enumerate(levels) if level in named]
            compared &= np.isin(rows.values[coding.variable], positions)
    return compared


def tested_groups(model: Model, rows: ModelRows) -> Groups:
    """Return the groups that the tested term compares. There is one if it has only numbers."""
    return rows.groups(tuple(filter(rows.is_grouping, model.term.variables)))
