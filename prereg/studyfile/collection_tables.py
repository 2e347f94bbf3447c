"""Parses the [collection] and [allocation] tables of a study file."""

from __future__ import annotations

import re

from prereg.model.blinding import Blinding
from prereg.model.collection import QUICKNET, Allocation, Beacon, Collection
from prereg.model.patterns import resolve
from prereg.studyfile.fields import Fields

_DEFAULT_WAIT = 600
_LONGEST_WAIT = 366 * 24 * 3600
_LARGEST_BLOCK = 10_000
_CHAIN_ADDRESS = re.compile(r"(https?://[!-~]+)/([0-9a-f]{64})/?")


def parse_collection(fields: Fields) -> Collection:
    """Return what [collection] declares, or raise ValueError with a sentence that names the key."""
    collection = Collection(
        command=fields.texts("command"),
        env=fields.texts("env"),
        attempts=fields.get("attempts", int, 0),
        publish=fields.get("publish", bool, False),
        beacon=_beacon(fields),
        records_runs="beacon" not in fields.raw or bool(fields.raw.keys() - {"beacon", "wait"}),
    )
    fields.refuse_unknown()
    if "attempts" in fields.raw and collection.attempts < 1:
        raise fields.wrong("attempts", "must be at least 1")
    return collection


def _beacon(fields: Fields) -> Beacon | None:
    name = fields.get("beacon", str, "")
    wait = fields.get("wait", int, _DEFAULT_WAIT)
    if "beacon" not in fields.raw:
        if "wait" in fields.raw:
            raise fields.wrong("wait", "has no effect without `beacon`")
        return None
    if not 0 <= wait <= _LONGEST_WAIT:
        raise fields.wrong("wait", "must be a number of seconds, of at most a year")
    if name == "quicknet":
        return Beacon(QUICKNET, "", wait)
    address = _CHAIN_ADDRESS.fullmatch(name)
    if not address:
        raise fields.wrong("beacon", 'must be "quicknet", or an address that ends in a chain hash')
    return Beacon(address[2], address[1], wait)


def parse_allocation(fields: Fields, folder: str, blinding: Blinding | None) -> Allocation:
    """Return what [allocation] declares. A blinded study gives it its conditions."""
    column, conditions = _arms(fields, blinding)
    pool = fields.get("pool", str, "")
    allocation = Allocation(
        unit=fields.get("unit", str, blinding.unit or None if blinding else None),
        column=column,
        conditions=conditions,
        ratio=_whole_numbers(fields, "ratio") or (1,) * len(conditions),
        blocks=_whole_numbers(fields, "blocks"),
        strata=fields.texts("strata"),
        pool=resolve(folder, pool) if pool else "",
        size=fields.get("size", int, None if pool else 0),
    )
    fields.refuse_unknown()
    _check_arms(fields, allocation)
    if allocation.pool and allocation.size < 1:
        raise fields.wrong("size", "must be at least 1")
    if allocation.size and not allocation.pool:
        raise fields.wrong("size", "has no effect without `pool`")
    columns = [allocation.unit, *allocation.strata, allocation.column]
    if not allocation.unit.strip() or len({name.casefold() for name in columns}) < len(columns):
        raise fields.wrong("unit", "must name a column that `column` and `strata` do not")
    return allocation


def _arms(fields: Fields, blinding: Blinding | None) -> tuple[str, tuple[str, ...]]:
    """Return the column of the arm and its conditions, both empty if nothing is assigned."""
    column = fields.get("column", str, "")
    conditions = fields.texts("conditions")
    if not blinding:
        return column, conditions
    # A study that draws items may well give each item every condition.
    only_draws = "pool" in fields.raw and not {"column", "ratio", "blocks"} & fields.raw.keys()
    if only_draws and not conditions:
        return "", ()
    for blinded in blinding.columns:
        if column in ("", blinded.column) and conditions in ((), blinded.conditions):
            return blinded.column, blinded.conditions
    raise fields.wrong("column", "and `conditions` come from [blinding]; leave them out")


def _whole_numbers(fields: Fields, key: str) -> tuple[int, ...]:
    numbers = fields.get(key, list, [])
    for number in numbers:
        if type(number) is not int or not 1 <= number <= _LARGEST_BLOCK:
            raise fields.wrong(key, f"must list whole numbers from 1 to {_LARGEST_BLOCK:,}")
    return tuple(numbers)


def _check_arms(fields: Fields, allocation: Allocation) -> None:
    count = len(allocation.conditions)
    only_draws = allocation.pool and not count
    if only_draws and not (allocation.column or allocation.blocks or allocation.strata):
        if allocation.ratio:
            raise fields.wrong("ratio", "has no effect without `conditions`")
        return
    if count < 2 or len({name.casefold() for name in allocation.conditions}) < count:
        raise fields.wrong("conditions", "must name at least two different conditions")
    if not allocation.column.strip():
        raise fields.wrong("column", "is missing")
    if len(allocation.ratio) != count:
        raise fields.wrong("ratio", f"must hold one number for each of the {count} conditions")
    shares = sum(allocation.ratio)
    if any(size % shares for size in allocation.blocks):
        raise fields.wrong("blocks", f"must list multiples of {shares}, so that each is balanced")
    if allocation.strata and not allocation.blocks:
        raise fields.wrong("strata", "balance nothing without `blocks`; add blocks = [4, 6]")
