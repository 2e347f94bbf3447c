"""Writes JSON and JSON Lines. In a table's own file, only the text of replaced values changes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from json.encoder import encode_basestring_ascii
from typing import NamedTuple

from prereg.tables import json_text
from prereg.tables.json_columns import LACKING, Field, value_at
from prereg.tables.json_origin import JsonOrigin, JsonText
from prereg.tables.json_text import Edits, Span, add_edit, edited
from prereg.tables.json_values import KeyPath, dump
from prereg.tables.literals import ABSENT, encodable, of_text
from prereg.tables.names import suffix
from prereg.tables.screen import Screen
from prereg.tables.table import Column, Table

_PLAIN_KEY = re.compile(r"[\w .-]+", re.ASCII)  # only \u00XX can spell it in another way
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")


class _Change(NamedTuple):
    """One column's new literals. None leaves a row's value as it is."""

    field: Field
    literals: Sequence[str | None]


class _Changes(NamedTuple):
    """What becomes of the rows: values change in place, and then others are put at the end."""

    in_place: list[_Change]
    at_end: list[_Change]


def write(table: Table, name: str, screen: Screen) -> bytes:
    """Return the table as JSON or JSON Lines. `name` is the new file's, or "" to keep the shape."""
    origin = table.origin
    as_array = suffix(name or table.name) == ".json"
    if not isinstance(origin, JsonOrigin):
        return _new_file(_new_records(table), as_array)

    keeps_file = origin.keeps_layout(table.name, name)
    if origin.rows.shape == "lines" and suffix(name) not in ("", suffix(table.name)):
        keeps_file = not as_array
    if origin.text and keeps_file:
        return origin.text.charset.encode(_own_file(table, origin, origin.text, screen))

    if origin.text:
        old = [origin.text.content[start:end] for start, end in _spans(origin, origin.text)]
    else:
        old = [encodable(dump(record)) for record in origin.rows.records]
    records = _edited_records(table, origin, old, in_header=set())
    return _new_file(list(map(json_text.on_one_line, records)), as_array)


def _new_records(table: Table) -> list[str]:
    """Return the rows of a table of another format, in which only new literals keep a type."""
    columns = []
    for part in table.parts:
        literals = list(map(of_text, part.cells.text()))
        for row, literal in enumerate(part.literals or ()):
            if literal is not None:
                literals[row] = literal
        key = of_text(part.name)
        columns.append([literal and f"{key}: {literal}" for literal in literals])
    return ["{" + ", ".join(filter(None, members)) + "}" for members in zip(*columns, strict=True)]


def _new_file(records: Sequence[str], as_array: bool) -> bytes:
    if as_array:
        items = ",".join("\n" + record for record in records)
        return f"[{items}\n]\n".encode()
    return "".join(record + "\n" for record in records).encode()


def _own_file(table: Table, origin: JsonOrigin, text: JsonText, screen: Screen) -> str:
    """Return the file's text with the table's rows, and without what the screen hides."""
    header = _header_edits(table, origin, screen)
    spans = _spans(origin, text)
    old = [text.content[start:end] for start, end in spans]
    records = _edited_records(table, origin, old, header.columns)
    content = _with_records(text.content, spans, records, table.order is not None)
    if header.edits:
        start = text.starts[0]
        content = content[:start] + edited(content[start:], header.edits)
    if text.content.isascii() and not content.isascii():
        return _NOT_ASCII.sub(lambda match: encode_basestring_ascii(match[0])[1:-1], content)
    return content


def _spans(origin: JsonOrigin, text: JsonText) -> list[Span]:
    """Return where each record is in the file's text."""
    if origin.rows.shape in ("lines", "object"):
        return list(map(Span, text.starts, text.ends))
    start = json_text.start_of(text.content, text.starts[0], origin.rows.path)
    return list(json_text.items(text.content, start))


def _with_records(
    content: str, spans: Sequence[Span], records: Sequence[str], is_reordered: bool
) -> str:
    """Return the text with these records in place of the old ones."""
    if not spans:
        return content
    gaps = [content[before.end : after.start] for before, after in pairwise(spans)]
    if is_reordered and gaps:
        # A blank line, or another line end, could mark where one arm's rows ended.
        gaps = [Counter(gaps).most_common(1)[0][0]] * len(records)
    pieces = [content[: spans[0].start]]
    for row, record in enumerate(records):
        if row:
            pieces.append(gaps[row - 1])
        pieces.append(record)
    pieces.append(content[spans[-1].end :])
    return "".join(pieces)


class _Header(NamedTuple):
    edits: Edits
    columns: set[int]  # the positions of the columns that stay in it


def _header_edits(table: Table, origin: JsonOrigin, screen: Screen) -> _Header:
    """Return what becomes of the header. A column leaves it once its cells differ."""
    header = _Header({}, set())
    hidden = origin.hidden_members(table, screen)
    for path in hidden:
        add_edit(header.edits, path, ABSENT)
    part_at = {part.position: part for part in table.parts}
    for position in range(origin.row_fields, len(origin.fields)):
        path = origin.fields[position].paths[0]
        part = part_at.get(position)
        literals = set(table.literals_of(part)) if part else set()
        is_hidden = any(path[: len(member)] == member for member in hidden)
        if part is None or len(literals) != 1 or is_hidden:
            add_edit(header.edits, path, ABSENT)
            continue
        header.columns.add(position)
        if part.edited:
            add_edit(header.edits, path, literals.pop())
    return header


def _edited_records(
    table: Table, origin: JsonOrigin, old: Sequence[str], in_header: set[int]
) -> list[str]:
    """Return the text of each of the table's rows, made from that of the file's records."""
    changes = _changes(table, origin, in_header)
    records = [old[row] for row in table.file_rows()]
    in_place = [_after_quick_way(change, records) for change in changes.in_place]
    in_place = [change for change in in_place if change.literals.count(None) < len(table)]
    if not in_place and not changes.at_end:
        return records

    for row, file_row in enumerate(table.file_rows()):
        edits: Edits = {}
        for field, literals in in_place:
            literal = literals[row]
            if literal is not None and (path := field.path_in(origin.rows.records[file_row])):
                add_edit(edits, path, literal)
        additions: Edits = {}
        for field, literals in changes.at_end:
            if literal := literals[row]:
                add_edit(additions, field.paths[0], literal)
        for step in (edits, additions):
            if step:
                records[row] = edited(records[row], step)
    return records


def _after_quick_way(change: _Change, records: list[str]) -> _Change:
    """Put the new values that are easy to place into the records, and return the others."""
    key = change.field.paths[0][-1]
    if len(change.field.paths) > 1 or not _PLAIN_KEY.fullmatch(key):
        return change
    spelt_key = of_text(key)
    others = list(change.literals)
    for row, literal in enumerate(others):
        if literal and (record := json_text.replaced(records[row], spelt_key, literal)):
            records[row] = record
            others[row] = None
    return change._replace(literals=others)


def _changes(table: Table, origin: JsonOrigin, in_header: set[int]) -> _Changes:
    changes = _Changes([], [])
    removal = [ABSENT] * len(table)
    kept = {part.position for part in table.parts}
    for position, field in enumerate(origin.fields[: origin.row_fields]):
        if position not in kept:
            changes.in_place.append(_Change(field, removal))

    # A value cannot take the place of an object, so what is in that moves to dotted keys.
    taken = {_field(part, origin).paths[0] for part in table.parts if part.edited}
    for part in table.parts:
        field = _field(part, origin)
        path = field.paths[0]
        is_displaced = any(path[:length] in taken for length in range(1, len(path)))
        is_in_rows = part.position is not None and part.position < origin.row_fields
        if part.position in in_header or (is_in_rows and not part.edited and not is_displaced):
            continue
        literals = _literals_in_place(table, part, origin) if is_in_rows else None
        if literals is not None and not is_displaced:
            changes.in_place.append(_Change(field, literals))
            continue
        if is_in_rows:
            changes.in_place.append(_Change(field, removal))
        if is_displaced or not _can_nest(path, origin):
            field = Field(field.name, [(field.name,)])
        changes.at_end.append(_Change(field, table.literals_of(part)))
    return changes


def _field(part: Column, origin: JsonOrigin) -> Field:
    if part.position is None:
        return Field(part.name, [(part.name,)])
    return origin.fields[part.position]


def _literals_in_place(
    table: Table, part: Column, origin: JsonOrigin
) -> Sequence[str | None] | None:
    """Return a column's new literals, or None if a row gains the key.

    The key then moves to the end of every row, or its place would show which rows had it.
    """
    in_file = _field(part, origin).values(origin.rows.records, LACKING)
    old = [in_file[row] for row in table.file_rows()]
    literals = part.literals or _new_literals(part, old)
    if any(new and value is LACKING for new, value in zip(literals, old, strict=True)):
        return None
    return literals


def _new_literals(part: Column, old: Sequence[object]) -> list[str | None]:
    """Return a replaced column's literals. An empty cell leaves a null or a missing key alone."""
    literals: list[str | None] = []
    for cell, value in zip(part.cells.text(), old, strict=True):
        stays_empty = not cell and (value is None or value is LACKING)
        literals.append(None if stays_empty else of_text(cell))
    return literals


def _can_nest(path: KeyPath, origin: JsonOrigin) -> bool:
    """Return True if no record has another value where the path needs an object."""
    for length in range(1, len(path)):
        for record in origin.rows.records:
            outer = value_at(record, path[:length])
            if outer is not LACKING and not (outer and isinstance(outer, dict)):
                return False
    return True
