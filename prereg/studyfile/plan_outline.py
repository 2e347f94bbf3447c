"""The few keys of a [plan] that the rules need: which files it reads, and what a row is.

`prereg.plan` parses the whole table and reports its mistakes. Here a malformed key is ignored.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from prereg.model.patterns import Patterns
from prereg.model.schedule import Schedule


def key(plan: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the columns that identify a row: the design's `unique`, or else its `cells`."""
    if "prepare" in plan:  # The design is then of other rows than the outcomes.
        return ()
    design = _table(plan.get("design"))
    return _names(design.get("unique")) or _names(design.get("cells"))


def files(plan: Mapping[str, Any], folder: str) -> Patterns:
    """Return the patterns of the plan's `files`."""
    try:
        return Patterns(_names(plan.get("files")), folder, ignore_case=True)
    except ValueError:
        return Patterns()


def declared_columns(plan: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the names of the plan's `columns`."""
    return tuple(_outcome_columns(plan))


def required_columns(plan: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the declared columns that are not optional, or all of them if all are."""
    columns = _outcome_columns(plan)
    required = [name for name, column in columns.items() if not _table(column).get("optional")]
    return tuple(required or columns)


def schedule(plan: Mapping[str, Any]) -> Schedule | None:
    """Return the planned number of rows, and the numbers at which interim looks are registered."""
    total = _table(plan.get("design")).get("total")
    least = total.get("min") if isinstance(total, dict) else total
    most = total.get("max") if isinstance(total, dict) else total
    if not isinstance(least, int) or not isinstance(most, int):
        return None
    at = _table(plan.get("looks")).get("at")
    counts = [count for count in at if isinstance(count, int)] if isinstance(at, list) else []
    return Schedule(least, most, tuple(sorted(count for count in counts if count < least)))


def _outcome_columns(plan: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the plan's `columns`, unless they are those of the tables that `prepare` makes."""
    return {} if "prepare" in plan else _table(plan.get("columns"))


def _table(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _names(value: object) -> tuple[str, ...]:
    if isinstance(value, str):
        return (value,)
    if isinstance(value, list):
        return tuple(name for name in value if isinstance(name, str))
    return ()
