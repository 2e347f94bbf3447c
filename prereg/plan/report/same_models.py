"""Says how far the numbers that come from a fitted model may differ between two machines.

Those numbers are a model's own, the adjusted p-values of its family, and the left sides of criteria
that use either. Every other number of a report is exact.
"""

from __future__ import annotations

import math
import re
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from prereg.plan.report.model_schema import ModelFigures
from prereg.plan.report.report_schema import CriterionState, Report
from prereg.plan.report.result_schema import ReportedResult

TOLERANCE = 1e-8
# A coefficient that is all but 0 is only as precise as its standard error makes it.
_NOISE = 1e-10
_ANY_FIELD_BUT_N = r"(?!n\b)"
_P_VALUES = ("p", "adjusted_p", "wald_p")
_OTHER_FITTED = ("estimate", "low", "high", "standard_error", "statistic", "df")


class Leeway(NamedTuple):
    """The fields of one part of a report, and of all inside it, that need not be exact."""

    fields: tuple[str, ...] = ()
    standard_error: float = 0

    def of(self, field: str, computed: object) -> float:
        """Return how far a stored number may lie from the computed value of this field."""
        if field not in self.fields or not isinstance(computed, float):
            return 0
        if field in _P_VALUES:
            # Far in the tail, p moves by its logarithm times as much as its statistic.
            return TOLERANCE * computed * max(1, -math.log(computed)) if computed > 0 else 0
        scale = 1 if field == "statistic" else self.standard_error
        return max(TOLERANCE * abs(computed), _NOISE * scale)


def limits_of(report: Report) -> list[Report]:
    """Return the lowest and the highest version of a report, or none if it has no model."""
    if not any(isinstance(result.test, ModelFigures) for result in report.hypotheses):
        return []
    return [_at_the_limit(report, -1), _at_the_limit(report, 1)]


def _at_the_limit(report: Report, side: Literal[-1, 1]) -> Report:
    """Return the report with each number as low, or as high, as its leeway allows."""

    def moved(part: Any, leeway: Leeway) -> Any:
        if isinstance(part, list):
            return [moved(item, leeway) for item in part]
        if not isinstance(part, Struct):
            return part
        leeway = leeway_of(part, report) or leeway
        changes = {}
        for field, value in asdict(part).items():
            distance = leeway.of(field, value)
            changes[field] = value + side * distance if distance else moved(value, leeway)
        return replace(part, **changes)

    limit: Report = moved(report, Leeway())
    return limit


def leeway_of(part: object, report: Report) -> Leeway | None:
    """Return the leeway of a result or a criterion of the report, and None for any other part."""
    if not isinstance(part, ReportedResult | CriterionState):
        return None
    models = [result for result in report.hypotheses if isinstance(result.test, ModelFigures)]
    families = {result.family for result in models if result.family}
    if isinstance(part, ReportedResult):
        if isinstance(part.test, ModelFigures):
            return Leeway((*_P_VALUES, *_OTHER_FITTED), part.standard_error or 0)
        return Leeway(("adjusted_p",) if part.family in families else ())

    used = [result for result in models if _uses(part, result, _ANY_FIELD_BUT_N)]
    relatives = [result for result in report.hypotheses if result.family in families]
    if not used and not any(_uses(part, result, "adjusted_p") for result in relatives):
        return Leeway()
    return Leeway(("value",), max((result.standard_error or 0 for result in used), default=0))


def _uses(criterion: CriterionState, result: ReportedResult, field_pattern: str) -> bool:
    owners = f"{re.escape(result.id)}|{re.escape(result.hypothesis)}"
    return re.search(rf"(?<!\w)({owners})\.{field_pattern}", criterion.rule) is not None
