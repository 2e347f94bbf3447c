"""Reads the pool, and works out what a sequence draws from it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping

from prereg import tables
from prereg.collection.sequence import Randomizer
from prereg.model.allocation import Place, stratum_words
from prereg.model.collection import Allocation
from prereg.model.errors import TableError
from prereg.tables.names import shown

Pool = Mapping[str, dict[str, str]]  # each unit's stratum


def read_pool(design: Allocation, data: bytes) -> Pool:
    """Return the units of a pool, or raise TableError. A unit may have several rows."""
    columns = [design.unit, *design.strata]
    table = tables.read(data, design.pool, expect=columns)
    pool: dict[str, dict[str, str]] = {}
    for row, cells in enumerate(zip(*map(table.text, columns), strict=True)):
        unit, *values = (cell.strip() for cell in cells)
        if not unit or not all(values):
            message = f"{table.where(row)}: the unit or its stratum is blank"
            raise TableError(message, "fill it in, or take the row out of the pool")
        stratum = dict(zip(design.strata, values, strict=True))
        if pool.setdefault(unit, stratum) != stratum:
            message = f"{table.where(row)}: {shown(unit)} is in two strata"
            raise TableError(message, "give each unit one")
    if len(pool) < design.size:
        message = f"{design.pool} has {len(pool):,} unit(s), and {design.size:,} are to be drawn"
        raise TableError(message, "lower `size` in [allocation]")
    return pool


def draw(
    design: Allocation, randomizer: Randomizer, pool: Pool, earlier: Collection[str]
) -> list[Place]:
    """Return the units that fill the sample, with their conditions, after those drawn earlier."""
    candidates = [unit for unit in pool if unit not in earlier]
    units = randomizer.drawn(candidates, max(design.size - len(earlier), 0))
    by_stratum = defaultdict(list)
    for unit in units:
        by_stratum[stratum_words(design.strata, pool[unit])].append(unit)

    places = {}
    for words, members in by_stratum.items():
        count = len(members)
        arms = randomizer.conditions(words, 1, count) if design.conditions else [""] * count
        for number, (unit, arm) in enumerate(zip(members, arms, strict=True), 1):
            places[unit] = Place(unit, number, pool[unit], arm)
    return [places[unit] for unit in units]
