"""Fits the logistic curve of a hypothesis, with a bootstrap interval for its midpoint."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from prereg import stats
from prereg.plan.engine.grouping import Groups
from prereg.plan.engine.layout import Layout
from prereg.plan.engine.result import rounded
from prereg.plan.engine.task import Task, with_width
from prereg.plan.engine.vector import Mask, Vector, align, count, known_in_all
from prereg.plan.report.result_schema import CurvePoint, Ends, FittedCurve
from prereg.plan.spec.hypothesis import Curve
from prereg.stats.wide import SAFE, Array


class _Tallies(NamedTuple):
    """The successes and trials at each distinct x, which is `x / x_scale`."""

    x: Array
    x_scale: int
    successes: Array
    trials: Array
    used: Mask  # the layout's rows that are counted

    def points(self) -> list[CurvePoint]:
        """Return the tallies as the report holds them."""
        columns = (self.x.tolist(), self.successes.tolist(), self.trials.tolist())
        points = []
        for x, successes, trials in zip(*columns, strict=True):
            points.append(CurvePoint(rounded(Fraction(x, self.x_scale)), successes, trials))
        return points


def fit_curve(task: Task, curve: Curve, outcome: Vector) -> None:
    """Fill in the points, the fit and the interval, or raise NotEstimable at the first to fail."""
    result = task.result
    tallies = _tally(task.layout, curve, outcome)
    points = tallies.points()
    result.n = sum(point.trials for point in points)
    result.rows = count(tallies.used)
    result.missing_rows = task.layout.unplaced + count(~tallies.used)
    result.curve = FittedCurve(x=curve.x, fit=curve.fit, points=points, slope=None, midpoint=None)
    if not points:
        raise stats.NotEstimable("not estimable: no row has a value")

    x = stats.Scaled(tallies.x, tallies.x_scale)
    fit = stats.logistic(x, tallies.successes, tallies.trials, method=curve.fit)
    result.estimate = stats.fraction(fit.midpoint)
    result.aic = fit.aic_bernoulli if curve.fit == "mle" else fit.aic_rss
    result.curve = replace(
        result.curve,
        slope=rounded(fit.slope),
        midpoint=rounded(fit.midpoint),
        intercept=rounded(fit.intercept),
        deviance=rounded(fit.deviance),
        loglik_bernoulli=rounded(fit.loglik_bernoulli),
        aic_binomial=rounded(fit.aic_binomial),
        rss=rounded(fit.rss),
        aic=rounded(result.aic),
    )

    interval = result.hypothesis.interval
    if interval and interval.replicates:
        seed = task.bootstrap_seed()
        resampled = stats.logistic_bootstrap(
            x,
            tallies.successes,
            tallies.trials,
            method=curve.fit,
            replicates=interval.replicates,
            level=interval.level,
            seed=seed,
        )
        ends = with_width(resampled.midpoint)
        separated = resampled.not_estimable
        result.interval = replace(ends, seed=str(seed), separated_replicates=separated)
        slope_ends = Ends(low=rounded(resampled.slope.low), high=rounded(resampled.slope.high))
        result.curve = replace(result.curve, slope_interval=slope_ends)


def _tally(layout: Layout, curve: Curve, outcome: Vector) -> _Tallies:
    columns = layout.frame.columns
    x = columns[curve.x].take(layout.rows).whole()
    if curve.trials:
        trials = columns[curve.trials].take(layout.rows)
    else:
        trials = Vector.of([Fraction(1)]).spread(len(layout.rows))
    successes, trials = align(outcome, trials.whole())
    used = known_in_all([x, successes, trials])

    scale = trials.scale
    scaled_successes = successes.values[used]
    scaled_trials = trials.values[used]
    if scale >= SAFE:
        scaled_successes = scaled_successes.astype(object)
        scaled_trials = scaled_trials.astype(object)
    out_of_range = (scaled_successes < 0) | (scaled_successes > scaled_trials)
    fractional = (scaled_successes % scale != 0) | (scaled_trials % scale != 0)
    _refuse_as_counts(layout, curve, layout.rows[used][out_of_range | fractional])

    levels = Groups.of(x.values[used])
    return _Tallies(
        x=levels.pick(x.values[used]),
        x_scale=x.scale,
        successes=levels.sums(scaled_successes // scale),
        trials=levels.sums(scaled_trials // scale),
        used=used,
    )


def _refuse_as_counts(layout: Layout, curve: Curve, rows: Array) -> None:
    assert layout.estimand.outcome
    names = layout.estimand.outcome.tree.names()
    if curve.trials:
        names.append(curve.trials)
    layout.frame.refuse(
        layout.frame.mask_of(rows),
        names,
        "is not a number of successes",
        code="out-of-range",
        hint="a curve is fitted to true/false outcomes, or to counts with `trials`",
    )
