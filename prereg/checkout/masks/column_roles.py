"""What the study file says about the columns of its outcomes, as far as blinding needs to know."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from prereg.blinding.concealment import Roles
from prereg.model.study_file import StudyFile
from prereg.tables.declared import Declared
from prereg.tables.labelled import as_text
from prereg.tables.table import fold

_MOST_STAND_INS = 10**9


def roles_of(study: StudyFile) -> Roles:
    """Return which columns identify rows, and which the plan computes with."""
    assert study.blinding
    plan = study.plan or {}
    design = plan.get("design", {})
    has_other_key = "key" in study.keys or "unique" in design
    cells_hold_several = design.get("rows_per_cell", 1) > 1
    return Roles(
        key=() if cells_hold_several and not has_other_key else study.key,
        has_reruns="rerun" in plan,
        ids={fold(name) for name in (*study.key, *study.blinding.grouping_columns)},
        measured={fold(name) for name in _columns_in_use(plan)},
        is_complete=study.has_only_a_plan,
        attempt=_attempt_columns(study),
    )


def _attempt_columns(study: StudyFile) -> tuple[str, ...]:
    """Return the plan's `per` and `attempt` for reruns, unless its attempts are numbered."""
    rerun = (study.plan or {}).get("rerun", {})
    attempt = rerun.get("attempt", "")
    if "attempts" not in rerun or attempt in allowed_values(study):
        return ()
    per = rerun.get("per", [])
    return (per, attempt) if isinstance(per, str) else (*per, attempt)


def _columns_in_use(plan: Mapping[str, Any]) -> list[str]:
    """Return the columns of a plan, without those that it only declares."""
    columns = dict(plan.get("columns", {}))
    uses: list[object] = [value for key, value in plan.items() if key != "columns"]
    for name, column in columns.items():
        if isinstance(column, dict) and "per" in column:
            uses += [name, column["per"]]
    text = json.dumps(uses, ensure_ascii=False, default=str)
    in_use = [name for name in columns if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)]
    if "status" in plan:
        in_use.append(plan["status"].get("column", ""))
    return in_use


def allowed_values(study: StudyFile) -> dict[str, Sequence[object]]:
    """Return some values that each column may hold, if the plan does not allow all."""
    allowed = {}
    for name, column in _declared(study).items():
        if values := _values_of(column):
            allowed[name] = values
    if status := (study.plan or {}).get("status"):
        measured = status["measured"]
        allowed[status["column"]] = [measured] if isinstance(measured, str) else measured
    return allowed


def declared_columns(study: StudyFile) -> dict[str, Declared]:
    """Return how the plan reads each of its columns."""
    declared = {}
    for name, column in _declared(study).items():
        values = _values_of(column)
        holds_numbers = bool(values) and type(values[0]) in (int, float)
        written_type = "number" if holds_numbers else column.get("type", "text")
        declared[name] = Declared(written_type, tuple(map(as_text, column.get("missing", ()))))
    return declared


def _declared(study: StudyFile) -> dict[str, Mapping[str, Any]]:
    """Return the plan's columns, each in the long form of a table."""
    declared: dict[str, Mapping[str, Any]] = {}
    for name, column in (study.plan or {}).get("columns", {}).items():
        if isinstance(column, list):
            declared[name] = {"levels": column}
        elif isinstance(column, str):
            declared[name] = {"type": column}
        else:
            declared[name] = column
    return declared


def _values_of(column: Mapping[str, Any]) -> Sequence[object]:
    if "levels" in column:
        return list(column["levels"])
    if column.get("type") == "boolean":
        return [False, True]
    if column.get("type") not in ("number", "integer") and not {"min", "max"} & column.keys():
        return ()
    low = column.get("min", min(1, column.get("max", 1)))
    high = column.get("max", low + _MOST_STAND_INS)
    return range(math.ceil(low), math.floor(min(high, low + _MOST_STAND_INS)) + 1) or [low]
