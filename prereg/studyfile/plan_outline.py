"""The few keys of a [plan] that the rules need: which files it reads, and what a row is.

`prereg.plan` parses the whole table and reports its mistakes. Here a malformed key is ignored.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from prereg.model.patterns import PLACEHOLDER, Patterns
from prereg.model.schedule import Schedule


def key(plan: Mapping[str, Any], written: tuple[str, ...] = ()) -> tuple[str, ...]:
    """Return the columns that identify a row: those written, the design's `unique`, or its `cells`.

    The columns that these lie `inside` count too, and those that `files` takes from a path.
    """
    if "prepare" in plan:  # The design is then of other rows than the outcomes.
        return written
    design = _table(plan.get("design"))
    names = written or _names(design.get("unique")) or _names(design.get("cells"))
    if not names:
        return ()
    outer = list(_path_columns(plan))
    for name in names:
        outer += _names(_table(_outcome_columns(plan).get(name)).get("inside"))
    return tuple(dict.fromkeys([*names, *outer]))


def files(plan: Mapping[str, Any], folder: str) -> Patterns:
    """Return the patterns of the plan's `files`."""
    columns = tuple(_table(plan.get("columns")))
    try:
        return Patterns(_names(plan.get("files")), folder, ignore_case=True, columns=columns)
    except ValueError:
        return Patterns()


def declared_columns(plan: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the names of the plan's `columns`."""
    return tuple(_outcome_columns(plan))


def required_columns(plan: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the declared columns in a file that are not optional, or all of them if all are."""
    from_path = _path_columns(plan)
    columns = {name: keys for name, keys in _outcome_columns(plan).items() if name not in from_path}
    required = [name for name, keys in columns.items() if not _is_optional(_table(keys))]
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


def _is_optional(column: Mapping[str, Any]) -> bool:
    return bool(column.get("optional") or column.get("missing"))


def _path_columns(plan: Mapping[str, Any]) -> tuple[str, ...]:
    named = PLACEHOLDER.findall("/".join(_names(plan.get("files"))))
    return tuple(name for name in named if name in _outcome_columns(plan))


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
