"""Reads a data frame from R's .rds and .RData files. The parser runs nothing that a file holds."""

from __future__ import annotations

import datetime as dt
import hashlib
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from rdata.conversion import convert_char
from rdata.parser import RObject, RObjectType, parse_data

from prereg.model.errors import TableError
from prereg.tables.json_values import dump
from prereg.tables.labelled import Variable, table_of
from prereg.tables.names import fold, shown, suffix
from prereg.tables.table import Table

_NUMBERS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)
_FIRST_DAY = dt.datetime(1970, 1, 1)
_MISSING_INTEGER64 = -(2**63)


def read(data: bytes, name: str, expect: Sequence[str]) -> Table:
    """Return the data frame of an .rds file, or the one of a workspace that fits best."""
    try:
        with warnings.catch_warnings(action="ignore"):
            # The extension only decides which warning is given.
            content = parse_data(data, extension=suffix(name)).object
            is_workspace = content.info.type is RObjectType.LIST
            objects = _pairs(content) if is_workspace else {"": content}
            chosen = _choose_frame(objects, name, expect)
            variables = _variables(objects[chosen], name, prefix="")
    except TableError:
        raise
    except MemoryError:
        raise  # That says nothing about the file.
    except Exception:  # rdata has no error type of its own
        raise TableError(
            f"{name} is not a data file of R, is damaged, or holds what only R can read",
            "save the data frame alone with saveRDS(), or as CSV",
        ) from None
    # The other objects are not read, so only the file's digest shows that they are unchanged.
    digest = hashlib.sha256(data).hexdigest()
    others = [f"{key} {digest}" for key in objects if key != chosen]
    return table_of(name, "r", variables, others)


def _choose_frame(objects: dict[str, RObject], name: str, expect: Sequence[str]) -> str:
    """Return the name of the data frame that has most expected columns."""
    wanted = set(map(fold, expect))
    counts = {}
    for key, item in objects.items():
        if "data.frame" in _attribute(item, "class"):
            counts[key] = len(wanted.intersection(map(fold, _attribute(item, "names"))))
    if not counts:
        raise TableError(f"{name} holds no data frame", "save the table with saveRDS(), or as CSV")
    best = [key for key, count in counts.items() if count == max(counts.values())]
    if len(best) > 1:
        raise TableError(
            f"{name} has more than one data frame that could be the table: "
            + ", ".join(map(shown, best)),
            "save the one that you mean with saveRDS()",
        )
    return best[0]


def _variables(frame: RObject, name: str, prefix: str) -> list[Variable]:
    variables = []
    row_names = _attribute(frame, "row.names")
    if row_names and isinstance(row_names[0], str):
        variables.append(Variable(f"{prefix}row.names", row_names))
    for key, column in zip(_attribute(frame, "names"), frame.value, strict=True):
        classes = _attribute(column, "class")
        if "data.frame" in classes:
            variables += _variables(column, name, f"{prefix}{key}.")
        elif "POSIXlt" in classes or any(size != 1 for size in _attribute(column, "dim")[1:]):
            raise TableError(
                f"{name}, column {shown(key)} has several values in each row",
                "turn it into plain columns in R, and save the data frame again",
            )
        else:
            variables.append(_variable(prefix + key, column, classes))
    return variables


def _variable(name: str, column: RObject, classes: Sequence[str]) -> Variable:
    values = _values(column)
    levels = _attribute(column, "levels")
    if column.info.type is RObjectType.VEC:
        values = [None if value is None else dump(value) for value in values]
    elif "factor" in classes:
        values = [value and levels[value - 1] for value in values]
    elif "integer64" in classes:
        whole = np.asarray(column.value, np.float64).view(np.int64).tolist()
        values = [None if value == _MISSING_INTEGER64 else value for value in whole]
    elif "Date" in classes:
        values = [_time(value, dt.timedelta(days=1)) for value in values]
        values = [value and value.date() for value in values]
    elif "POSIXct" in classes:
        values = [_time(value, dt.timedelta(seconds=1)) for value in values]

    labels = {}
    if labelled := _pairs(column.attributes).get("labels"):
        labels = dict(zip(_values(labelled), _attribute(labelled, "names"), strict=False))
        labels.pop(None, None)
    description = " ".join(map(str, _attribute(column, "label")))
    return Variable(name, _without_user_missing(values, column), labels, description, levels)


def _time(value: float | None, unit: dt.timedelta) -> dt.datetime | None:
    """Return the time, in UTC, that lies this many units after 1970 began."""
    return None if value is None or np.isinf(value) else _FIRST_DAY + value * unit


def _without_user_missing(values: list[Any], column: RObject) -> list[Any]:
    """Return the values with None for those that haven marks as missing in SPSS."""
    missing = set(_attribute(column, "na_values"))
    if bounds := _attribute(column, "na_range"):
        low, high = bounds
        missing.update(value for value in values if value is not None and low <= value <= high)
    return [None if value in missing else value for value in values] if missing else values


def _values(vector: RObject) -> Any:
    """Return a vector's values as a list, with None for NA and NaN, or None for NULL."""
    kind = vector.info.type
    if kind in _NUMBERS:
        return [None if value != value else value for value in vector.value.tolist()]
    if kind is RObjectType.STR:
        return list(map(_text, vector.value))
    if kind is RObjectType.VEC:
        return list(map(_values, vector.value))
    if kind is RObjectType.NILVALUE:
        return None
    raise NotImplementedError(kind)


def _text(characters: RObject) -> str | None:
    text = convert_char(characters, default_encoding="utf-8")
    return text.decode("cp1252") if isinstance(text, bytes) else text


def _attribute(item: RObject, key: str) -> list[Any]:
    """Return the values of one of an object's attributes, or none if it lacks that."""
    attribute = _pairs(item.attributes).get(key)
    return list(_values(attribute) or ()) if attribute else []


def _pairs(pairs: RObject | None) -> dict[str, RObject]:
    """Return the items of one of R's linked lists, by name."""
    items = {}
    while pairs is not None and pairs.info.type is RObjectType.LIST:
        item, rest = pairs.value
        if pairs.tag is not None:
            symbol = pairs.tag.referenced_object or pairs.tag
            items[_text(symbol.value) or ""] = item
        pairs = rest
    return items
