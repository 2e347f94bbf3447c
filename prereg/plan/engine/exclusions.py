"""Keeps the account of the rows that are left out: by rule, and by arm."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import UNSET

from prereg.plan.engine.frame import Frame
from prereg.plan.engine.vector import Mask, count
from prereg.plan.report.report_schema import ArmCount, ExclusionCount
from prereg.plan.spec.conventions import FIRST_ALGORITHM
from prereg.plan.spec.data_schema import Rule
from prereg.plan.spec.expression import Value, show
from prereg.plan.spec.schema import Plan

_MOST_ARMS = 64


class Exclusions:
    """Takes rows out rule by rule. A row counts under the first rule that it meets."""

    def __init__(self, plan: Plan, frame: Frame) -> None:
        self._frame = frame
        self._arms = arms_of(plan)
        self.kept = frame.everything()
        self.counts: list[ExclusionCount] = []

    def take_out(self, name: str, rule: Rule, rows: Mask, *, undetermined: int = 0) -> None:
        """Exclude these rows, and count those among them that were still kept."""
        newly = rows & self.kept
        units = self._frame.count_groups(rule.per, newly) if rule.per else None
        self.counts.append(
            ExclusionCount(
                rule=name,
                when=rule.expression.text,
                rows=count(newly),
                units=units,
                undetermined=undetermined,
                by_arm=count_by_arm(self._frame, self._arms, newly) or UNSET,
            )
        )
        self.kept = self.kept & ~rows


def count_by_arm(frame: Frame, arms: Mapping[str, tuple[Value, ...]], rows: Mask) -> list[ArmCount]:
    """Return how many of the rows have each level of each column, or nothing if there are none."""
    counts: list[ArmCount] = []
    if not rows.any():
        return counts
    for column, levels in arms.items():
        values = frame.columns[column].take(rows)
        for level in levels:
            counts.append(ArmCount(column, show(level), count(values.among([level]))))
        counts.append(ArmCount(column, None, count(~values.among(levels))))
    return counts


def arms_of(plan: Plan) -> dict[str, tuple[Value, ...]]:
    """Return the levels of each column that is blinded, or whose levels a hypothesis compares."""
    if plan.algorithm == FIRST_ALGORITHM:  # Its reports count nothing by arm.
        return {}
    names = [blinded.column for blinded in plan.blinding.columns] if plan.blinding else []
    for hypothesis in plan.hypotheses.values():
        names += hypothesis.estimand.compared
        if hypothesis.model:
            names += hypothesis.model.tested_columns
    arms = {}
    for name, column in plan.contract.items():
        levels = (False, True) if column.type == "boolean" else column.levels
        if name in names and 0 < len(levels) <= _MOST_ARMS:
            arms[name] = levels
    return arms
