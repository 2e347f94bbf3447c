"""Shows that each result can get each of its labels, and that malformed tables are refused."""

from __future__ import annotations

import math
from fractions import Fraction

from prereg.model.errors import Refused, TableError, UsageError
from prereg.model.problems import Power, Preflight
from prereg.plan.engine.contract import check_grid, check_rows
from prereg.plan.engine.frame import Frame
from prereg.plan.preflight.malformed_tables import Malformed, malformed_tables
from prereg.plan.preflight.simulation import Direction, Scenario, Simulation
from prereg.plan.preflight.synthetic_rows import SyntheticRows
from prereg.plan.spec.hypothesis import Hypothesis, Label
from prereg.plan.spec.schema import Plan

MAX_SIMULATIONS = 100_000

# The position of a draw in these is its seed. Noise alone is significant now and then, and a curve
# does not always fit, so a label that is left to chance gets further draws.
_FIRST_DRAWS: tuple[Direction, ...] = (1, -1, 0)
_ONE_MORE_TRY: tuple[Direction, ...] = (0, 1)
_FURTHER_DRAWS = _ONE_MORE_TRY * 20
_LEFT_TO_CHANCE = ("null", "estimated")


def preflight(plan: Plan, effect: float | None, sd: float, simulations: int) -> Preflight:
    """Return how the plan behaves on synthetic rows, with its power if `effect` is given."""
    _require_sensible(effect, sd, simulations)
    rows = SyntheticRows(plan)
    try:
        _check_contract(plan, rows.frame)
        simulation = Simulation(plan, rows)
        labels = _labels_reached(simulation)
    except Refused as error:
        failure = f"the planned rows cannot be analysed: {error.message}"
        return Preflight(rows=rows.frame.rows, labels={}, rejected={}, failures=(failure,))

    rejected = {}
    for malformed in malformed_tables(plan, rows.frame):
        rejected[malformed.fault] = _is_refused(plan, malformed)
    failures = [f"a table with {fault} is not refused" for fault in rejected if not rejected[fault]]
    for layout in simulation.layouts:
        variant = layout.variant
        if plan.hypotheses[variant.hypothesis].is_confirmatory:
            for label, was_reached in labels[variant.id].items():
                if not was_reached:
                    failures.append(f"{variant.id} can never report {label!r}")

    return Preflight(
        rows=rows.frame.rows,
        labels=labels,
        rejected=rejected,
        failures=tuple(failures),
        power=None if effect is None else _power(simulation, effect, sd, simulations),
    )


def _require_sensible(effect: float | None, sd: float, simulations: int) -> None:
    effect_is_finite = effect is None or math.isfinite(effect)
    if not (effect_is_finite and 0 < sd < math.inf and 1 <= simulations <= MAX_SIMULATIONS):
        raise UsageError(
            f"power needs a finite effect, a positive sd and 1 to {MAX_SIMULATIONS:,} simulations"
        )


def _check_contract(plan: Plan, frame: Frame) -> None:
    check_rows(plan, frame)
    check_grid(plan, frame, frame.everything())


def _is_refused(plan: Plan, malformed: Malformed) -> bool:
    try:
        _check_contract(plan, malformed.frame)
    except TableError as error:
        return error.code in malformed.codes
    return False


def _possible_labels(hypothesis: Hypothesis) -> list[Label]:
    if hypothesis.test:
        return hypothesis.test.labels()
    if hypothesis.curve:
        return ["estimated", "not estimable"]
    return ["estimated"]


def _labels_reached(simulation: Simulation) -> dict[str, dict[str, bool]]:
    """Return for each result the labels that it should be able to get, and whether it did."""
    labels: dict[str, dict[str, bool]] = {}
    for layout in simulation.layouts:
        hypothesis = simulation.plan.hypotheses[layout.variant.hypothesis]
        labels[layout.variant.id] = dict.fromkeys(_possible_labels(hypothesis), False)

    for seed, direction in enumerate(_FIRST_DRAWS + _FURTHER_DRAWS):
        if seed >= len(_FIRST_DRAWS) and not any(map(_awaits_luck, labels.values())):
            break
        for result in simulation.run_clearest(direction, seed, intervals=seed == 0):
            if result.label in labels[result.id]:
                labels[result.id][result.label] = True
    return labels


def _awaits_luck(reached: dict[str, bool]) -> bool:
    return any(label in reached and not reached[label] for label in _LEFT_TO_CHANCE)


def _power(simulation: Simulation, effect: float, sd: float, simulations: int) -> Power:
    scenario = Scenario(Fraction(str(effect)), Fraction(str(sd)))
    scenarios = {name: scenario for name, each in simulation.plan.hypotheses.items() if each.test}
    hits: dict[str, int] = {}
    for seed in range(simulations):
        for result in simulation.run(scenarios, seed):
            hits.setdefault(result.id, 0)
            if result.significant:
                hits[result.id] += 1
    shares = {name: count / simulations for name, count in hits.items()}
    return Power(effect=effect, sd=sd, simulations=simulations, significant=shares)
