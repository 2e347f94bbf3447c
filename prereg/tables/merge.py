"""Many short tables as a few long ones, so that a file per run costs no more than a row per run."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import groupby

from prereg.tables.column import Cells
from prereg.tables.table import Column, Origin, Table

SHORT = 1000


class _Merged(Table):
    def __init__(self, tables: Sequence[Table]) -> None:
        self._places = [(table, row) for table in tables for row in range(len(table))]
        parts = [
            Column(
                part.name,
                Cells([cell for table in tables for cell in table.parts[position].cells.text()]),
            )
            for position, part in enumerate(tables[0].parts)
        ]
        super().__init__(
            f"{tables[0].name} (and {len(tables) - 1} more)",
            parts,
            len(self._places),
            Origin("delimited"),
        )

    def where(self, row: int) -> str:
        table, place = self._places[row]
        return table.where(place)


def merged(tables: Iterable[Table]) -> list[Table]:
    """The same rows in the same order, with short neighbours that have the same columns joined. For reading only.

    `where` still names each row's own file.
    """
    result: list[Table] = []
    for columns, group in groupby(tables, _joinable):
        run = list(group)
        result += [_Merged(run)] if columns and len(run) > 1 else run
    return result


def _joinable(table: Table) -> tuple[str, ...]:
    # With another delimiter, what 1.234 means depends on the rest of its own file.
    return table.columns if len(table) < SHORT and table.origin.delimiter in ("", ",") else ()
