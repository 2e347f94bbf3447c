"""Hands an estimate to the registered test and interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np

from prereg import stats
from prereg.plan.engine.conclusions import Result
from prereg.plan.engine.estimand import Estimate, Layout
from prereg.plan.engine.vector import Groups, Mask, Vector, align
from prereg.plan.spec.schema import Contrast, Hypothesis
from prereg.stats.wide import Array

Seeds = tuple[object, ...]


def infer(layout: Layout, estimate: Estimate, seeds: Seeds, result: Result) -> None:
    """Raises NotEstimable where the data leave the test or the interval undefined."""
    hypothesis, units = layout.hypothesis, estimate.units
    sides = [
        units.known & (layout.labels == layout.weights.index(Fraction(w)))
        for w in (1, -1)
        if _two_groups(layout)
    ]
    samples = [stats.Scaled(units.values[rows], units.scale) for rows in sides or [units.known]]
    clusters = [
        layout.clusters[rows] if hypothesis.cluster else None for rows in sides or [units.known]
    ]
    method, level = hypothesis.variance or "one-sample", hypothesis.level
    alternative = hypothesis.alternative or "two-sided"
    if hypothesis.test == "none" and not level:
        return
    if (result.clusters or result.n) < 2 and hypothesis.test != "permutation":
        raise stats.NotEstimable("not estimable: fewer than two independent units are left")
    if hypothesis.test == "sign-flip":
        draws = (
            hypothesis.draws
            if (result.clusters or result.n) > (hypothesis.exact_up_to or 0)
            else None
        )
        options: dict[str, Any] = {
            "alternative": alternative,
            "draws": draws,
            "seed": stats.subseed(*seeds, "sign_flip"),
        }
        _randomized(
            stats.sign_flip(samples[0], clusters[0], **options), options, hypothesis, result
        )
        if level and hypothesis.interval == "inverted":
            _interval(
                stats.sign_flip_interval(samples[0], clusters[0], level=level, **options),
                hypothesis,
                result,
            )
    elif hypothesis.test == "permutation":
        used = estimate.observations.known & (
            units.known[layout.stages[0].ids] if layout.stages else True
        )
        values = stats.Scaled(estimate.observations.values[used], estimate.observations.scale)
        _permute(layout, values, used, dict(enumerate(layout.weights)), seeds, result)
    elif hypothesis.test == "t":
        t = stats.t_test(*samples, method=method, alternative=alternative)
        result.p, result.test = (
            stats.fraction(t.p),
            {"name": "t", "alternative": alternative, "t": t.t, "df": t.df},
        )
    elif hypothesis.margin:
        tost = stats.tost(*samples, method=method, margin=hypothesis.margin)
        parts = {
            name: getattr(tost, name) for name in ("t_lower", "p_lower", "t_upper", "p_upper", "df")
        }
        result.p, result.test = (
            stats.fraction(tost.p),
            {"name": "tost", "margin": hypothesis.margin, **parts},
        )
    if (
        sides
        and (hypothesis.test == "permutation" or method == "pooled")
        and _spread_misleads(samples)
    ):
        result.note = "the smaller group varies much more, so this test's p is too small and its interval too narrow"
    if level and hypothesis.interval == "t":
        t = stats.t_test(*samples, method=method, alternative=alternative, level=level)
        result.interval = {"method": "t", "level": level, "low": t.low, "high": t.high}
    elif level and hypothesis.replicates:
        options = {
            "replicates": hypothesis.replicates,
            "level": level,
            "seed": stats.subseed(*seeds),
        }
        resample: Any = stats.cluster_bootstrap_difference if sides else stats.cluster_bootstrap
        _interval(
            resample(*samples, *clusters, **options), hypothesis, result, seed=str(options["seed"])
        )


def _spread_misleads(samples: Sequence[stats.Scaled]) -> bool:
    """Whether taking two groups to vary alike understates the standard error by a fifth, which doubles false alarms."""
    if len(samples[0]) == len(samples[1]):
        return False
    try:
        welch, pooled = (
            stats.t_test(*samples, method=method).standard_error for method in ("welch", "pooled")
        )
    except stats.NotEstimable:
        return False
    return pooled < 0.8 * welch


def _two_groups(layout: Layout) -> bool:
    return layout.hypothesis.between and sorted(layout.weights) == [-1, 1]


def _interval(
    found: stats.Interval, hypothesis: Hypothesis, result: Result, **details: object
) -> None:
    ends = {"low": found.exact_low, "high": found.exact_high}
    if {*ends.values()} - {-math.inf, math.inf} == {found.exact_estimate}:
        raise stats.NotEstimable(
            "not estimable: the values vary too little to show how uncertain the estimate is"
        )
    result.interval = {"method": hypothesis.interval, "level": hypothesis.level, **ends, **details}


def _randomized(
    found: stats.Randomization, options: dict[str, Any], hypothesis: Hypothesis, result: Result
) -> None:
    result.p = found.exact_p
    result.test = {
        "name": hypothesis.test,
        "alternative": hypothesis.alternative,
        "exact": found.exact,
    }
    result.test |= {
        "count": found.count,
        "total": found.total,
        "seed": None if found.exact else str(options["seed"]),
    }


def _permute(
    layout: Layout,
    values: stats.Scaled,
    used: Mask,
    weights: dict[int, Any],
    seeds: Seeds,
    result: Result,
) -> Fraction:
    hypothesis, labels = layout.hypothesis, layout.labels[used].astype(np.int64)
    strata = layout.cells.ids[used] // len(weights)
    few = _arrangements_at_most(
        layout.cells.sums(used.astype(np.int64)).reshape(-1, len(weights)),
        hypothesis.exact_up_to or 0,
    )
    options: dict[str, Any] = {"weights": weights, "alternative": hypothesis.alternative}
    options |= {
        "draws": None if few else hypothesis.draws,
        "seed": stats.subseed(*seeds, "permutation"),
    }
    try:
        found = stats.permutation(values, labels, strata, **options)
    except stats.StatsError:
        if not few:
            raise
        # Too many distinct sums to count. That depends on the data alone, and the report says that p is not exact.
        options["draws"] = hypothesis.draws
        found = stats.permutation(values, labels, strata, **options)
    _randomized(found, options, hypothesis, result)
    if hypothesis.level and hypothesis.interval == "inverted":
        _interval(
            stats.permutation_interval(values, labels, strata, level=hypothesis.level, **options),
            hypothesis,
            result,
        )
    return found.exact_estimate


def _arrangements_at_most(tallies: Array, limit: int) -> bool:
    total = 1
    for counts in tallies.tolist():
        for reached, count in zip(accumulate(counts), counts, strict=True):
            if (
                min(count, reached - count) > 64
                or (total := total * math.comb(reached, count)) > limit
            ):
                return False
    return True


def infer_jointly(
    layout: Layout, members: Sequence[tuple[Contrast, Vector]], seeds: Seeds, result: Result
) -> None:
    """Tests the mean of several contrasts, each on its own outcome, under one shuffle of the labels."""
    columns = align(*(layout.estimate(outcome).observations for _, outcome in members))
    used = np.logical_and.reduce([column.known for column in columns])
    result.n = int(Groups.of(layout.stages[0].ids[used]).size if layout.stages else used.sum())
    result.rows = int(
        (
            used[layout.of_rows(0).ids] & np.logical_and.reduce([each.known for _, each in members])
        ).sum()
    )
    ((name, own),) = layout.hypothesis.contrast.items()
    shares = [
        {
            value: term.weight / len(term.levels) / len(members)
            for term in contrast[name]
            for value in term.levels
        }
        for contrast, _ in members
    ]
    weights = {label: [share[term.levels[0]] for share in shares] for label, term in enumerate(own)}
    values = stats.Scaled(
        np.column_stack([column.values[used] for column in columns]), columns[0].scale
    )
    if not used.any() or _permute(layout, values, used, weights, seeds, result) != result.estimate:
        result.p = result.test = None
        raise stats.NotEstimable(
            "not estimable: its members weigh the same units differently, so no one shuffle tests them"
        )


def fit_curve(layout: Layout, outcome: Vector, seeds: Seeds, result: Result) -> None:
    hypothesis, frame = layout.hypothesis, layout.frame
    x = frame.columns[hypothesis.curve].take(layout.rows).whole()
    trials = (
        frame.columns[hypothesis.trials].take(layout.rows)
        if hypothesis.trials
        else Vector.of([Fraction(1)])
    )
    successes, trials = align(outcome, trials.spread(len(layout.rows)).whole())
    used, wrong = x.known & successes.known & trials.known, np.zeros(frame.rows, bool)
    counts, tries = (
        column.values.astype(object) if column.scale >> 62 else column.values
        for column in (successes, trials)
    )
    wrong[layout.rows] = used & (
        (counts < 0) | (counts > tries) | (counts % trials.scale != 0) | (tries % trials.scale != 0)
    )
    named = [
        *(hypothesis.outcome.tree.names() if hypothesis.outcome else ()),
        *filter(None, [hypothesis.trials]),
    ]
    hint = "a curve is fitted to true/false outcomes, or to counts with `trials`"
    frame.refuse(wrong, named, "is not a number of successes", hint, "out-of-range")
    levels = Groups.of(x.values[used])
    doses = levels.pick(x.values[used])
    counts, tries = (levels.sums(column[used] // trials.scale) for column in (counts, tries))
    points = [
        {"x": Fraction(dose, x.scale), "successes": count, "trials": tried}
        for dose, count, tried in zip(doses.tolist(), counts.tolist(), tries.tolist(), strict=True)
    ]
    result.n, result.rows, result.missing_rows = (
        sum(tries.tolist()),
        int(used.sum()),
        layout.unplaced + int((~used).sum()),
    )
    result.curve = {
        "x": hypothesis.curve,
        "fit": hypothesis.fit,
        "points": points,
        "slope": None,
        "midpoint": None,
    }
    if not points:
        raise stats.NotEstimable("not estimable: no row has a value")
    data = (stats.Scaled(doses, x.scale), counts, tries)
    fit = stats.logistic(*data, method=hypothesis.fit)
    result.estimate = stats.fraction(fit.midpoint)
    measures = (
        "slope",
        "midpoint",
        "intercept",
        "deviance",
        "loglik_bernoulli",
        "aic_binomial",
        "rss",
    )
    result.curve |= {name: getattr(fit, name) for name in measures}
    result.curve["aic"] = fit.aic_bernoulli if hypothesis.fit == "mle" else fit.aic_rss
    if hypothesis.level and hypothesis.replicates:
        seed = stats.subseed(*seeds)
        found = stats.logistic_bootstrap(
            *data,
            method=hypothesis.fit,
            replicates=hypothesis.replicates,
            level=hypothesis.level,
            seed=seed,
        )
        _interval(
            found.midpoint,
            hypothesis,
            result,
            seed=str(seed),
            separated_replicates=found.not_estimable,
        )
        result.curve["slope_interval"] = {"low": found.slope.low, "high": found.slope.high}
