"""Draws the outcome of a model on the planned rows, for `check` and `preflight`."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from prereg.model.errors import Refused
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.result import Result
from prereg.plan.models.design import design_of, last_tested_column
from prereg.plan.models.measure import measure_rows
from prereg.plan.models.rows import Floats, ModelRows, as_doubles, vector_of
from prereg.plan.spec.formula import Variable
from prereg.plan.spec.hypothesis import DirectedTest, Hypothesis
from prereg.plan.spec.model import Model, ModelKind
from prereg.plan.spec.schema import Plan
from prereg.stats import NotEstimable, Stream

# These fix the outcomes that are drawn, and so the preflight that a record holds.
_SEED = 0
_ROWS_FOR_A_CLEAR_CASE = 20_000
_MOMENTS = 200  # at which the events of a Cox model fall
# Effects for one standard deviation of the term. Too strong a one separates, so several are tried.
_STRENGTHS = (1, 0.5, 1.5, 2, 0.25, 3) * 5
_OVERWHELMING = 1000
_LARGEST_PREDICTOR = 15

_USUAL_RATE: dict[ModelKind, float] = {"linear": 0, "logistic": 0.5, "poisson": 1, "cox": 0.5}


class Truth(NamedTuple):
    """The true value of the last tested coefficient, and the noise around it."""

    effect: float
    sd: float
    rate: float | None  # of events in the reference group, or for a Cox model in all rows

    def rate_in(self, kind: ModelKind) -> float:
        """Return the rate, or the one that is assumed if none is given."""
        return _USUAL_RATE[kind] if self.rate is None else self.rate


class ModelSimulation:
    """One result of a model, laid over the synthetic rows."""

    def __init__(self, plan: Plan, layout: Layout, settled: Collection[str]) -> None:
        """`settled` names the columns whose values the design fixes."""
        self._plan = plan
        self._layout = layout
        self._settled = settled
        self._hypothesis = plan.hypotheses[layout.variant.hypothesis]
        assert self._hypothesis.model
        self.model = self._hypothesis.model

        stream = Stream(_SEED)
        predictors = self.model.formula.predictors()
        values = {variable: self._planned_values(variable, stream) for variable in predictors}
        clusters = layout.clusters if layout.estimand.cluster else None
        self.rows = ModelRows(values, np.zeros(len(layout.rows)), clusters)

    def _planned_values(self, variable: Variable, stream: Stream) -> Floats:
        """Return the synthetic values. Where the plan leaves them open, assume the best."""
        layout = self._layout
        try:
            values = as_doubles(variable, vector_of(variable, layout.frame).take(layout.rows))
        except OverflowError:
            raise Refused(
                f"{variable.name} gives a number that is too large to work with"
            ) from None
        if self._has_open_levels(variable, values):
            levels, of_rows = np.unique(values, return_inverse=True)
            halves = np.argsort(stream.uniform(len(levels))) % 2
            return np.asarray(halves[of_rows], float)
        if all(name in self._settled for name in variable.expression.tree.names()):
            return values

        is_finite = np.isfinite(values)
        distinct = np.unique(values[is_finite])
        size = len(values)
        if len(distinct) < max(len(variable.levels), 2):
            if not variable.is_factor:
                return stream.normal(size)
            return stream.integers(len(variable.levels) or 2, size).astype(float)
        values[~is_finite] = distinct[0]
        is_computed_factor = variable.is_factor and variable.column not in self._plan.contract
        return values % 2 if is_computed_factor and not variable.levels else values

    def _has_open_levels(self, variable: Variable, values: Floats) -> bool:
        """Return True for a factor that, for all the plan says, could have only two levels."""
        contract = self._plan.contract
        design = self._plan.design
        name = variable.column
        column = contract.get(name)
        if column is None or not variable.is_factor or variable.levels or column.count:
            return False
        if name in design.cells:
            return False
        tested = [contract.get(other) for other in self.model.tested_columns]
        if tested and all(other and other.per == (name,) for other in tested):
            return False  # It determines the term, however many levels it has.
        if name not in design.unique:
            return True
        is_whole_key = set(design.unique) <= {name, *column.inside}
        return not is_whole_key and len(np.unique(values)) == len(values)

    def drawn(self, hypothesis: Hypothesis, truth: Truth, stream: Stream) -> Result:
        """Return the result of one draw."""
        predictor = _predictor(self.model, self.rows, truth.effect)
        return self._result(
            hypothesis, _with_outcome(self.model, self.rows, predictor, truth, stream)
        )

    def clearest(self, direction: int, stream: Stream) -> Result:
        """Return a clear result on one side of the null, or with 0 one at the null."""
        test = self._hypothesis.test
        truth = Truth(float(test.null) if isinstance(test, DirectedTest) else 0, 1, None)
        clear_p = self._needed_p()
        rows = self.rows
        if rows.size > _ROWS_FOR_A_CLEAR_CASE:
            rows = rows.take(np.argsort(stream.uniform(rows.size))[:_ROWS_FOR_A_CLEAR_CASE])
        own_part = _own_part_of_term(self.model, rows)
        if own_part is None:
            direction = 0
            own_part = np.zeros(rows.size)
        at_null = _predictor(self.model, rows, truth.effect)

        strengths = (_OVERWHELMING,) if self.model.kind == "linear" else _STRENGTHS
        results = []
        for strength in strengths:
            predictor = at_null + direction * strength * own_part
            drawn = _with_outcome(self.model, rows, predictor, truth, stream)
            result = self._result(self._hypothesis, drawn)
            results.append(result)
            if result.p is not None and (not direction or _weakness(result, direction) < clear_p):
                break
        return min(results, key=lambda result: _weakness(result, direction))

    def _needed_p(self) -> Fraction:
        """Return a p that is significant in any family of the plan's results."""
        test = self._hypothesis.test
        assert test
        return test.alpha / len(self._plan.roles()) ** 2

    def _result(self, hypothesis: Hypothesis, rows: ModelRows) -> Result:
        variant = self._layout.variant
        result = Result(variant.id, variant.hypothesis, hypothesis)
        try:
            measure_rows(result, rows)
        except NotEstimable as error:
            result.note = error.message
        return result


def _weakness(result: Result, direction: int) -> float:
    """Return p, or more than 1 for a result on the wrong side, and most for one without p."""
    if result.p is None:
        return 3
    if result.estimate is not None and result.is_above_null != (direction > 0):
        return 2
    return float(result.p)


def _own_part_of_term(model: Model, rows: ModelRows) -> Floats | None:
    """Return what the last tested column does not share with the others, if there is any."""
    if rows.are_finite():
        with suppress(NotEstimable):
            design = design_of(model, rows)
            return design.matrix[:, -1] if design else None
    return None


def _predictor(model: Model, rows: ModelRows, effect: float) -> Floats:
    """Return the term's effect and the offsets. It is 0 at the reference, or else on average."""
    if not rows.size:
        return np.zeros(0)
    column = np.nan_to_num(last_tested_column(model, rows), posinf=0, neginf=0)
    has_reference = all(map(rows.is_grouping, model.term.variables))
    predictor = effect * column
    if model.term.variables:
        predictor -= effect * (column.min() if has_reference else column.mean())
    for variable in model.formula.offsets:
        offset = np.nan_to_num(rows.values[variable], posinf=0, neginf=0)
        predictor += offset - offset.mean() if model.term.variables else offset
    return predictor


def _with_outcome(
    model: Model, rows: ModelRows, predictor: Floats, truth: Truth, stream: Stream
) -> ModelRows:
    """Return the rows with a response that follows the predictor."""
    if model.kind == "linear":
        return rows._replace(response=predictor + truth.sd * stream.normal(rows.size))
    rate = truth.rate_in(model.kind)
    ratios = np.exp(np.clip(predictor, -_LARGEST_PREDICTOR, _LARGEST_PREDICTOR))
    uniform = stream.uniform(rows.size)
    if model.kind == "logistic":
        shares = rate * ratios / (1 - rate + rate * ratios)
        return rows._replace(response=(uniform < shares).astype(float))
    if model.kind == "poisson":
        from scipy.stats import poisson

        return rows._replace(response=np.maximum(poisson.ppf(uniform, rate * ratios), 0))

    # Observation ends for all at once, when the share `rate` of the rows have had their event.
    waits = -np.log1p(-uniform) / ratios
    order = (np.argsort(np.argsort(waits)) + 1) / max(rows.size, 1)
    times = dict.fromkeys(model.formula.times, np.zeros(rows.size))
    times[model.formula.times[-1]] = np.ceil(_MOMENTS * order)
    return rows._replace(values={**rows.values, **times}, response=(order <= rate).astype(float))


def assumptions(hypothesis: Hypothesis, truth: Truth) -> str:
    """Return in words what the power of a model is simulated under."""
    model = hypothesis.model
    assert model
    rate = truth.rate_in(model.kind)
    noise = {
        "linear": f"normal noise of sd {truth.sd:g} around the model",
        "logistic": f"the effect is a log odds ratio, with yes in {100 * rate:.3g}% without it",
        "poisson": f"the effect is a log rate ratio, with a mean count of {rate:.3g} without it",
        "cox": f"the effect is a log hazard ratio, with events in {100 * rate:.3g}% of rows",
    }
    words = [noise[model.kind]]
    if model.is_joint:
        words.append("only the last coefficient has the effect")
    if not all(variable.is_factor for variable in model.term.variables):
        words.append("numbers spread evenly over their declared range, or else over 0 to 100")
    if hypothesis.estimand.cluster:
        words.append("an upper limit, since the rows of a cluster are drawn independently")
    return "; ".join(words)
