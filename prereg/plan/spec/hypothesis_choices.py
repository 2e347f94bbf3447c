"""Writes the choices of one hypothesis as a record holds them."""

from __future__ import annotations

from msgspec.structs import asdict

from prereg.plan.spec.hypothesis import Hypothesis, Test
from prereg.plan.spec.plain_choices import Choices, applicable


def hypothesis_choices(hypothesis: Hypothesis) -> Choices:
    """Return the choices of a hypothesis in one flat table, under the study file's keys."""
    choices: Choices = {"statement": hypothesis.statement, "role": hypothesis.role}
    if hypothesis.elsewhere:
        return applicable({**choices, "elsewhere": hypothesis.elsewhere})
    choices.update(asdict(hypothesis.estimand))

    curve = hypothesis.curve
    if curve:
        choices.update(curve=curve.x, trials=curve.trials, fit=curve.fit)
    elif hypothesis.test:
        choices.update(_test_choices(hypothesis.test))
    else:
        choices.update(test="none")
    if hypothesis.model:
        choices.update(hypothesis.model.choices(), outcome=None, test=None)
    choices.update(variance=hypothesis.variance)

    interval = hypothesis.interval
    if interval:
        choices.update(
            interval=interval.method, level=interval.level, replicates=interval.replicates
        )
    else:
        choices.update(interval="none")
    choices.update(asdict(hypothesis.breakdowns))
    return applicable(choices)


def _test_choices(test: Test) -> Choices:
    choices: Choices = {"test": test.name, **asdict(test)}
    choices["with"] = choices.pop("with_column", None)
    # Without it, a plan that tests against 0 has the choices that earlier releases recorded.
    if choices.get("null") == 0:
        del choices["null"]
    return choices
