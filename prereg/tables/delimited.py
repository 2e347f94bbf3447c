"""CSV and TSV. Python's strict reader defines what a file means; Arrow reads the long, regular ones faster."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from prereg.model.errors import TableError
from prereg.tables import grid, text
from prereg.tables.column import Cells
from prereg.tables.table import Origin, Table, suffix

LONG_BYTES = 300_000  # below these sizes, importing Arrow costs more than it saves
LONG_ROWS = 20_000
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SEP = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)


@dataclass
class Source(Origin):
    content: str
    delimiter: str = ","
    encoding: str = "utf-8"
    start: int = 0  # of the first row, after any "sep=" line
    header: grid.Header = grid.Header(0, 1, 0)  # noqa: RUF009 (a tuple)
    head: Sequence[grid.Row] = ()
    skipped: tuple[str, ...] = ()
    format: str = "delimited"

    def rows(self, name: str = "", *, strict: bool = True) -> Iterator[tuple[int, int, list[str]]]:
        """Each row's first line, the offset of its end, and its cells."""
        end = self.start

        def lines() -> Iterator[str]:
            nonlocal end
            for match in _LINE.finditer(self.content, self.start):
                end = match.end()
                yield match[0]

        csv.field_size_limit(2**31 - 1)
        reader = csv.reader(
            lines(), delimiter=self.delimiter, strict=strict, skipinitialspace=self.spaced
        )
        line = first = 1 + bool(self.start)
        try:
            for cells in reader:
                yield line, end, cells
                line = first + reader.line_num
        except csv.Error:
            raise TableError(
                f"{name}, line {line}: a quoted cell is not closed, or has text after its closing quote",
                'put the whole cell in quotes, and write a quote inside it as ""',
            ) from None

    @property
    def spaced(self) -> bool:
        """Whether the file is typed like `a, "b"`, where the space is no part of the cell."""
        names = self.head[self.header.row] if self.head else ()
        return len(names) > 1 and all(name.startswith(" ") for name in names[1:])

    def body(self, name: str = "") -> Iterator[tuple[int, int, list[str]]]:
        """The rows that are not blank. In a table of one column, "" is a row with an empty cell."""
        rows = islice(self.rows(name), self.header.body, None)
        alone = len(self.head[self.header.row]) == 1
        return (row for row in rows if any(map(str.strip, row[2])) or (alone and len(row[2]) == 1))

    def offset(self, row: int) -> int:
        return next(islice(self.rows(strict=False), row - 1, None))[1] if row else self.start

    def place(self, row: int) -> str:
        return f"line {next(islice(self.body(), row, None))[0]}"


def read(data: bytes, name: str, expect: Sequence[str]) -> Table:
    source = _dialect(*text.decode(data, name), name, expect)
    names = list(next(islice(source.rows(name), source.header.row, None))[2])
    quick = (
        _long_columns(source, data, names)
        if len(data) >= LONG_BYTES and not source.spaced
        else None
    )
    cells, rows = quick or _columns(source, name, names)
    return grid.table(name, names, cells, rows, source)


def _long_columns(source: Source, data: bytes, names: list[str]) -> tuple[list[Cells], int] | None:
    from prereg.tables import arrow

    start = source.offset(source.header.body)
    if source.encoding.startswith("utf-8"):
        body = memoryview(data)[len(source.content[:start].encode(source.encoding)) :]
    else:
        body = memoryview(source.content[start:].encode())
    # Some programs end each row with the delimiter, but not the header.
    width = max(map(len, [names, *source.head[source.header.body :]]))
    found = arrow.read_delimited(body, source.delimiter, width) if len(names) > 1 else None
    return (
        found
        if found and all(cells.find("(?s).+") is None for cells in found[0][len(names) :])
        else None
    )


def _dialect(content: str, encoding: str, name: str, expect: Sequence[str]) -> Source:
    """The delimiter that finds the expected columns, and the most rows as wide as the header."""
    stated = _SEP.match(content)
    usual = "\t" if suffix(name) == ".tsv" else ","
    present = [delimiter for delimiter in "\t;,|" if content.find(delimiter, 0, 100_000) >= 0]
    candidates = []
    for delimiter in stated[1] if stated else dict.fromkeys([*present, usual]):
        source = Source(content, delimiter, encoding, stated.end() if stated else 0)
        head = [cells for _, _, cells in islice(source.rows(name, strict=False), grid.HEAD + 2)]
        if header := grid.find_header(head, expect):
            source.head, source.header, source.skipped = head, header, header.skipped(head)
            names = head[header.row]
            regular = sum(len(row) == len(names) for row in head[header.row :])
            wide = grid.extent(names) > 1
            candidates.append(
                ((header.matches, wide, wide and regular, not wide and delimiter == usual), source)
            )
    if not candidates:
        raise TableError(f"{name} has no header row", "put the columns' names in the first row")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _columns(source: Source, name: str, names: list[str]) -> tuple[list[Cells], int]:
    width, named = len(names), grid.extent(names)
    flat: list[str] = []
    for line, _, cells in source.body(name):
        if len(cells) != width:
            if len(cells) < named or grid.extent(cells) > width:
                raise TableError(
                    f"{name}, line {line} has {len(cells)} cell{'s' * (len(cells) > 1)}, but the header has {named}",
                    f"give every row one cell per column, put quotes around a cell that holds {source.delimiter!r}, "
                    "and remove notes under the table",
                )
            cells = (cells + [""] * width)[:width]
        flat += cells
    return [Cells(flat[position::width]) for position in range(width)], len(flat) // width


def write(table: Table, name: str, keep_layout: bool) -> bytes:
    source = table.origin if isinstance(table.origin, Source) else None
    delimiter = "\t" if suffix(name or table.name) == ".tsv" else ","
    encoding, newline, top = "utf-8", "\n", ""
    further = []
    if source:
        if suffix(name) in ("", suffix(table.name)) or (
            source.delimiter != "\t" and delimiter == ","
        ):
            delimiter = source.delimiter
        encoding = source.encoding
        newline = (
            "\r\n"
            if source.content.endswith("\r\n", 0, source.offset(source.header.row + 1))
            else "\n"
        )
        if keep_layout and delimiter == source.delimiter:
            top = source.content[: source.offset(source.header.row)]
            table = grid.with_blank_columns(table)
            further = grid.further_headers(
                table, source.head[source.header.row + 1 : source.header.body]
            )
    header = [[part.name for part in table.parts], *further]
    special = delimiter + '"\r\n'
    top += _lines(([quoted(cell, special) for cell in row] for row in header), delimiter, newline)
    if len(table) >= LONG_ROWS and len(table.parts) > 1:
        from prereg.tables import arrow

        body = arrow.write_delimited([part.cells for part in table.parts], delimiter, newline)
        if encoding.startswith("utf-8"):
            return b"".join([top.encode(encoding), *body])
        return text.encode(top + b"".join(body).decode(), encoding)
    columns = [[quoted(cell, special) for cell in part.cells.text()] for part in table.parts]
    return text.encode(top + _lines(zip(*columns, strict=True), delimiter, newline), encoding)


def quoted(cell: str, special: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if any(map(cell.__contains__, special)) else cell


def _lines(rows: Iterable[Sequence[str]], delimiter: str, newline: str) -> str:
    return "".join((delimiter.join(row) or '""') + newline for row in rows)
