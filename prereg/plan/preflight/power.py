"""Simulates how often each test finds a chosen effect."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from prereg.model.errors import UsageError
from prereg.model.problems import Power, PowerRequest
from prereg.plan.engine.diagnostics import outcome_range
from prereg.plan.engine.layout import Layout
from prereg.plan.models.simulation import assumptions
from prereg.plan.preflight.outcome_draws import Scenario, shares_of_yes
from prereg.plan.preflight.simulation import Simulation, truth_of
from prereg.plan.preflight.synthetic_rows import SyntheticRows
from prereg.plan.preflight.yes_no import ZERO_OR_ONE, YesNo, yes_no
from prereg.plan.spec.hypothesis import Hypothesis
from prereg.plan.spec.hypothesis_tests import Correlation, Proportion
from prereg.plan.spec.schema import Plan

MAX_SIMULATIONS = 100_000


class _Setting(NamedTuple):
    """What one hypothesis is simulated under, if it can be, and the same in words."""

    scenario: Scenario | None
    words: str


def require_sensible(request: PowerRequest) -> None:
    """Raise UsageError unless the request can be simulated."""
    sd_is_sound = request.sd is None or 0 < request.sd < math.inf
    count_is_sound = 1 <= request.simulations <= MAX_SIMULATIONS
    if not (math.isfinite(request.effect) and sd_is_sound and count_is_sound):
        raise UsageError(
            f"power needs a finite effect, a positive sd and 1 to {MAX_SIMULATIONS:,} simulations"
        )
    if request.rate is not None and not 0 <= request.rate <= 1:
        raise UsageError("the rate must lie between 0 and 1", "write 20% as 0.2")


def power(plan: Plan, request: PowerRequest) -> Power:
    """Return the share of simulated studies in which each tested result is significant."""
    simulation = Simulation(plan, SyntheticRows(plan, expected=True))
    scenarios: dict[str, Scenario] = {}
    assumes = {}
    for layout in simulation.layouts:
        name = layout.variant.hypothesis
        hypothesis = plan.hypotheses[name]
        if not hypothesis.test:
            continue
        setting = _setting(plan, hypothesis, layout, request, scenarios)
        words = [setting.words]
        if setting.scenario:
            scenarios[name] = setting.scenario
            words.extend(_rows_assumed(plan, simulation.rows, layout))
        assumes[layout.variant.id] = "; ".join(words)

    hits: Counter[str] = Counter()
    for seed in range(request.simulations):
        for result in simulation.run(scenarios, seed):
            hits[result.id] += bool(result.significant)
    sds = [scenario.sd for scenario in scenarios.values()]
    return Power(
        effect=request.effect,
        sd=request.sd or float(max(sds, default=1)),
        simulations=request.simulations,
        significant={name: count / request.simulations for name, count in hits.items()},
        assumes=assumes,
    )


def _exact(number: float) -> Fraction:
    return Fraction(str(number))


def _setting(
    plan: Plan,
    hypothesis: Hypothesis,
    layout: Layout,
    request: PowerRequest,
    earlier: dict[str, Scenario],
) -> _Setting:
    effect = _exact(request.effect)
    if hypothesis.model:
        sd = _exact(request.sd) if request.sd else _default_sd(plan, hypothesis)
        scenario = Scenario(effect, sd, rate=_exact(request.rate) if request.rate else None)
        return _Setting(scenario, assumptions(hypothesis, truth_of(scenario)))
    members = hypothesis.estimand.mean_of
    if members:
        if not earlier.keys() >= set(members):
            return _Setting(None, "not simulated, since one of its members is not")
        return _Setting(earlier[members[0]], "its members as above")
    if isinstance(hypothesis.test, Correlation):
        if abs(effect) >= 1:
            return _Setting(None, "not simulated, since a correlation lies between -1 and 1")
        return _Setting(Scenario(effect), "both columns normal")

    values = yes_no(plan, hypothesis.estimand.outcome)
    if isinstance(hypothesis.test, Proportion):
        values = ZERO_OR_ONE
    # The mean of a unit's rows is no yes or no, and the user may know how much it varies.
    is_averaged = layout.assigned is not None and not isinstance(hypothesis.test, Proportion)
    if values and not (is_averaged and request.sd):
        return _yes_no_setting(layout, values, request)
    sd = _exact(request.sd) if request.sd else _default_sd(plan, hypothesis)
    return _Setting(Scenario(effect, sd), f"normal noise of sd {float(sd):g}")


def _default_sd(plan: Plan, hypothesis: Hypothesis) -> Fraction:
    """Return 1, or else the largest standard deviation that the outcome's range allows."""
    assert hypothesis.estimand.outcome
    limits = outcome_range(plan, hypothesis.estimand.outcome)
    if limits is None or limits.low == limits.high:
        return Fraction(1)
    return min(Fraction(1), (limits.high - limits.low) / 2)


def _yes_no_setting(layout: Layout, values: YesNo, request: PowerRequest) -> _Setting:
    largest_sd = (values.yes - values.no) / 2
    scenario = Scenario(_exact(request.effect), largest_sd, values)
    if request.rate is not None:
        scenario = scenario._replace(rate=_exact(request.rate))
    elif request.sd and request.sd < largest_sd:
        # A share of p has the standard deviation sqrt(p (1 - p)).
        below_half = math.sqrt(1 - (request.sd / largest_sd) ** 2) / 2
        reference = layout.weights.index(min(layout.weights))
        rate = shares_of_yes(layout, scenario, values)[reference] - Fraction(below_half)
        scenario = scenario._replace(rate=rate)

    shares = shares_of_yes(layout, scenario, values)
    shown = " and ".join(dict.fromkeys(f"{float(100 * share):.3g}%" for share in sorted(shares)))
    if min(shares) < 0 or max(shares) > 1:
        return _Setting(None, f"not simulated, since the share of yes would have to be {shown}")
    return _Setting(scenario, f"yes in {shown}")


def _rows_assumed(plan: Plan, rows: SyntheticRows, layout: Layout) -> Iterator[str]:
    yield f"{len(layout.rows):,} rows"
    where = layout.estimand.where
    if not where:
        return
    even = [name for name in rows.spread_evenly if name in plan.sources(where)]
    if even:
        yield f"`where` finds the values of {' and '.join(even)} equally common"
    measured = [name for name in where.tree.names() if name not in rows.settled]
    if measured:
        yield f"an upper limit, since `where` drops an unknown share by {' and '.join(measured)}"
