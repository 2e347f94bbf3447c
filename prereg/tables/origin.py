"""What a table remembers of the file that it came from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from prereg.tables.column import Cells
    from prereg.tables.screen import Screen
    from prereg.tables.table import Table

Format = Literal["delimited", "json", "parquet", "workbook", "inspect", "spss", "stata", "r"]


class Origin:
    """What a format needs to point at a row and to write the table as it was.

    Each format extends this class. A table that came from no file uses it as it is.
    """

    delimiter = ""  # only delimited text has one
    names_have_case = False  # whether "N" and "n" may name two columns

    def __init__(self, format: Format) -> None:
        self.format = format

    def place(self, row: int) -> str:
        """Return where the row is in the file, or "" if the whole file is that row."""
        return f"row {row + 1}"

    def literals(self, position: int) -> list[str] | None:
        """Return the literals of one of the file's columns, or None if all its cells are text."""
        return None

    def description(self, position: int) -> str:
        """Return what the file says of a column besides its name, such as a question's text."""
        return ""

    def unlisted(self, column: str) -> Cells | None:
        """Return the cells that a longer or shorter version of the file has under a folded name."""
        return None

    def surroundings(self) -> Sequence[object]:
        """Return what the file holds besides its table, as JSON values."""
        return []

    def for_reading(self) -> Origin:
        """Return an origin that reads alike, and may have let go of what only writing needs."""
        return self

    def keeps_layout(self, old_name: str, new_name: str) -> bool:
        """Return True if a file of the same format under the new name can be laid out alike."""
        return True

    def for_another_layout(self, table: Table, screen: Screen) -> Table:
        """Return the table as it is written where nothing can stand beside its rows."""
        return table

    def left_out(self, table: Table, screen: Screen) -> tuple[str, ...]:
        """Return a phrase for each part of the file that is not written with this table."""
        return ()
