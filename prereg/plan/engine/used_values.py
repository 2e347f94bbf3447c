"""Refuses an infinite or undefined value where a hypothesis would take it for a missing one."""

from __future__ import annotations

from prereg.plan.engine.frame import Frame
from prereg.plan.engine.vector import Mask
from prereg.plan.spec.expression import Names
from prereg.plan.spec.hypothesis import Estimand, Hypothesis
from prereg.plan.spec.hypothesis_tests import Correlation
from prereg.plan.spec.schema import Plan


def require_defined_values(plan: Plan, frame: Frame, kept: Mask) -> None:
    """Raise TableError if a value that a hypothesis needs has a flaw."""
    if not frame.marks_undefined:
        return
    for hypothesis in plan.hypotheses.values():
        estimand = hypothesis.estimand
        rows = kept & _may_be_compared(estimand, frame)
        if estimand.where:
            where = frame.value(estimand.where)
            frame.require_defined(where, rows, estimand.where.text)
            rows &= where.true()
        if estimand.outcome:
            frame.require_defined(frame.value(estimand.outcome), rows, estimand.outcome.text)
        for variable in hypothesis.model.formula.variables() if hypothesis.model else ():
            frame.require_defined(frame.value(variable.expression), rows, variable.expression.text)
        for name in _other_columns(hypothesis):
            frame.require_defined(frame.columns[name], rows, name)


def _may_be_compared(estimand: Estimand, frame: Frame) -> Mask:
    """Return all rows but those of a level that the contrast leaves out."""
    named = {column: list(levels) for column, levels in estimand.pairs.items()}
    for column, terms in estimand.contrast.items():
        named[column] = [level for term in terms for level in term.levels]
    rows = frame.everything()
    for column, levels in named.items():
        rows &= frame.among(column, levels) | frame.columns[column].flawed()
    return rows


def _other_columns(hypothesis: Hypothesis) -> Names:
    """Return the columns that a hypothesis reads besides those of its expressions."""
    estimand = hypothesis.estimand
    names = [*estimand.compared, *estimand.unit, *estimand.within]
    names += [estimand.cluster, estimand.separate]
    if hypothesis.curve:
        names += [hypothesis.curve.x, hypothesis.curve.trials]
    if isinstance(hypothesis.test, Correlation):
        names.append(hypothesis.test.with_column)
    return tuple(name for name in names if name)
