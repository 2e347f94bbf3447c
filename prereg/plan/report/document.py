"""The plan as it is recorded, and the report as canonical JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from prereg import stats
from prereg.plan.engine.analysis import analyse
from prereg.plan.engine.conclusions import Result
from prereg.plan.report.markdown import markdown
from prereg.plan.spec.schema import ALGORITHM, Plan, plain
from prereg.stats.exact import to_float
from prereg.tables import Table

VERSION = f"{ALGORITHM}.{stats.ALGORITHM}"
DUMMY = (
    "DUMMY LABELS: THESE NUMBERS MEAN NOTHING. The study is still blind, so conditions were given to the rows at "
    "random. This report shows only that the registered analysis runs."
)
CONVENTIONS = {
    "significance": "adjusted p < alpha, compared exactly",
    "ties": "an arrangement that ties with the data counts as extreme",
    "monte_carlo": "p = (count + 1) / (draws + 1)",
    "bootstrap": "percentile interval, Hyndman-Fan quantile type 7",
    "sub_seeds": "first 8 bytes of SHA-256(seed|level|hypothesis|pair|test), big-endian, into PCG64",
    "incomplete": "a unit that lacks a value for any weighted level is left out, and counted",
    "inversion": "an inverted interval holds every value with p >= 1 - level; one of no width is not reported",
    "summaries": "they skip missing values and replaced attempts, and see excluded rows",
    "families": "a test that cannot be computed stays in its family with p = 1",
}


def resolved(plan: Plan) -> dict[str, Any]:
    found = plain(plan._replace(source=None, blinding=None))  # type: ignore[arg-type]
    found["columns"] = found.pop("contract")
    # Where order is a choice, a list keeps it whatever a writer does with keys.
    for key in ("derived", "exclude", "gates"):
        if key in found:
            found[key] = [
                {"id": name, **(value if isinstance(value, dict) else {"criteria": value})}
                for name, value in found[key].items()
            ]
    return {"algorithm": VERSION, **found, "conventions": dict(CONVENTIONS)}


def run(plan: Plan, tables: Sequence[Table], title: str, labels: str) -> dict[str, bytes]:
    head = {"format": 1, "algorithm": VERSION, "title": title, "labels": labels}
    report = jsonable(
        {**head, "warning": DUMMY if labels == "dummy" else None, **analyse(plan, tables)}
    )
    text = json.dumps(report, sort_keys=True, indent=1, ensure_ascii=False, allow_nan=False) + "\n"
    texts = {"report.json": text, "report.md": markdown(report)}
    return {name: content.encode(errors="backslashreplace") for name, content in texts.items()}


def jsonable(value: Any) -> Any:
    """Exact numbers become the nearest double. What is infinite, such as an interval's open end, becomes null."""
    if isinstance(value, Result):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, Fraction | float):
        return to_float(value) + 0.0 if math.isfinite(to_float(value)) else None
    return value
