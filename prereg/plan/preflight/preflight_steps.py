"""Shows that each result can get each of its labels, and that malformed tables are refused."""

from __future__ import annotations

from prereg.model.errors import Refused, TableError
from prereg.model.problems import PowerRequest, Preflight
from prereg.plan.engine.contract import check_grid, check_rows
from prereg.plan.engine.frame import Frame
from prereg.plan.preflight.malformed_tables import Malformed, malformed_tables
from prereg.plan.preflight.power import power, require_sensible
from prereg.plan.preflight.simulation import Direction, Simulation, open_direction
from prereg.plan.preflight.synthetic_rows import SyntheticRows
from prereg.plan.spec.hypothesis import Hypothesis, Label
from prereg.plan.spec.hypothesis_tests import Proportion
from prereg.plan.spec.schema import Plan

# The position of a draw in these is its seed. Noise alone is significant now and then, and a curve
# does not always fit, so a label that is left to chance gets further draws.
_FIRST_DRAWS: tuple[Direction, ...] = (1, -1, 0)
_ONE_MORE_TRY: tuple[Direction, ...] = (0, 1)
_FURTHER_DRAWS = _ONE_MORE_TRY * 20
_LEFT_TO_CHANCE = ("null", "estimated")


def preflight(
    plan: Plan, effect: float | None, sd: float | None, simulations: int, rate: float | None = None
) -> Preflight:
    """Return how the plan behaves on synthetic rows, with its power if `effect` is given."""
    request = None if effect is None else PowerRequest(effect, sd, rate, simulations)
    if request:
        require_sensible(request)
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
        for label in _required_labels(plan.hypotheses[variant.hypothesis]):
            if not labels[variant.id][label]:
                failures.append(f"{variant.id} can never report {label!r}")

    return Preflight(
        rows=rows.frame.rows,
        labels=labels,
        rejected=rejected,
        failures=tuple(failures),
        power=power(plan, request) if request else None,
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


def _required_labels(hypothesis: Hypothesis) -> list[Label]:
    """Return the labels without which the plan fails. A share may have room on one side only."""
    test = hypothesis.test
    if not hypothesis.is_confirmatory:
        return []
    if isinstance(test, Proportion):
        is_upward = open_direction(test, hypothesis.estimand) > 0
        return [test.label(significant=True, positive=is_upward), "null"]
    return _possible_labels(hypothesis)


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
