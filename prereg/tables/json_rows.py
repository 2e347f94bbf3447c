"""JSON and JSON Lines. Numbers keep their digits, and nested keys become dotted column names."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from json.encoder import encode_basestring
from typing import Any

from prereg.model.errors import TableError
from prereg.tables import text
from prereg.tables.column import Cells
from prereg.tables.table import Column, Origin, Table, fold, shown, suffix

Record = dict[str, Any]
_SPACE = re.compile(r"[\s\ufeff]*")


class _RepeatedKey(Exception):
    pass


def _record(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise _RepeatedKey(next(key for key in keys if keys.count(key) > 1))
    return record


# A number is held as the bytes of its digits, which no other JSON value can be mistaken for.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_record,
    parse_float=str.encode,
    parse_int=str.encode,
    parse_constant=str.encode,
)


@dataclass
class Source(Origin):
    records: list[Record]
    shape: str  # "lines", "array", "object" or "wrapped"
    lines: Sequence[int] = ()
    wrapper: Record | None = None
    path: tuple[str, ...] = ()  # to the rows inside the wrapper
    parts: Sequence[Column] = ()
    format: str = "json_rows"

    def place(self, row: int) -> str:
        if self.shape == "lines":
            return f"line {self.lines[row]}"
        return "" if self.shape == "object" else f"item {row + 1}"

    def left_out(self, table: Table) -> tuple[str, ...]:
        count = len(self.telling(table))
        return (f"{count} value{'s' * (count > 1)} beside the rows",) if count else ()

    def telling(self, table: Table) -> set[tuple[str, ...]]:
        """The keys beside the rows that mention a replaced or dropped column, or one of its values."""
        if not self.wrapper:
            return set()
        untouched = {part.position for part in table.parts if not part.edited}
        gone = [part for part in self.parts if part.position not in untouched]
        words = {fold(word) for part in gone for word in {part.name, *part.cells.text()}} - {""}
        words |= {encode_basestring(word)[1:-1] for word in words}
        found, level = set(), self.wrapper
        for depth, step in enumerate(self.path):
            for key in level.keys() - {step}:
                content = fold(_dump({key: level[key]}))
                short = set(re.findall(r"[^\W_]+", content))
                if any(
                    word in (short if len(word) < 3 and word.isalnum() else content)
                    for word in words
                ):
                    found.add((*self.path[:depth], key))
            level = level[step]
        return found


def read(data: bytes, name: str, expect: Sequence[str]) -> Table:
    try:
        source = _find_rows(*_documents(text.decode(data, name)[0], name), name, expect)
        for row, record in enumerate(source.records):
            if not isinstance(record, dict):
                raise TableError(
                    f"{name}, {source.place(row)} is not a JSON object",
                    'write each row as an object, such as {"condition": "a", "score": 1}',
                )
        parts = _columns(source.records)
    except RecursionError:
        raise TableError(
            f"{name} is nested too deeply to be a table", "write each row as a flat object"
        ) from None
    source.parts = parts
    return Table(name, parts, len(source.records), source)


def _documents(content: str, name: str) -> tuple[list[Any], list[int]]:
    """Every JSON value in the text, and the line on which it starts."""
    values, lines = [], []
    line, start, end = 1, 0, 0
    while (space := _SPACE.match(content, end)) and space.end() < len(content):
        line += content.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = _DECODER.raw_decode(content, start)
        except json.JSONDecodeError as error:
            raise TableError(
                f"{name}, line {error.lineno}, character {error.colno} is not JSON: {error.msg.removesuffix(' at')}",
                "check that the file was written to its end; JSON allows no comments, single quotes or trailing commas",
            ) from None
        except _RepeatedKey as error:
            raise TableError(
                f"{name}: an object from line {line} on has the key {shown(error.args[0])} twice",
                "remove one of them",
            ) from None
        values.append(value)
        lines.append(line)
    return values, lines


def _find_rows(values: list[Any], lines: list[int], name: str, expect: Sequence[str]) -> Source:
    if len(values) == 1 and isinstance(values[0], list):
        return Source(values[0], "array")
    if len(values) != 1 or not isinstance(values[0], dict) or suffix(name) in (".jsonl", ".ndjson"):
        return Source(values, "lines", lines)
    document = values[0]
    whole = Source(values, "object")
    arrays = [
        Source(rows, "wrapped", wrapper=document, path=path)
        for path, rows in _leaves(document)
        if isinstance(rows, list)
        and (any(isinstance(row, dict) for row in rows) or (not rows and len(document) == 1))
    ]
    if not arrays:
        return whole
    wanted = set(map(fold, expect))
    found = [
        (
            len(
                wanted
                & {fold(".".join(path)) for row in option.records for path, _ in _leaves(row)}
            ),
            option,
        )
        for option in [whole, *arrays]
    ]
    most = max(count for count, _ in found)
    best = (
        [option for count, option in found if count == most]
        if most
        else arrays
        if len(arrays) == 1
        else [whole]
    )
    if len(best) > 1:
        places = " and ".join(
            shown(".".join(option.path)) if option.path else "the top level" for option in best
        )
        raise TableError(
            f"{name} has the same columns in {places}",
            "keep them in one place, or use one file for each",
        )
    return best[0]


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict) and (value or not path):
        for key, inner in value.items():
            yield from _leaves(inner, (*path, key))
    else:
        yield path, value


def _columns(records: list[Record]) -> list[Column]:
    columns: dict[tuple[str, int], tuple[str, list[str]]] = {}
    layouts: dict[tuple[str, ...], list[list[str]]] = {}  # rows mostly share their keys
    for row, record in enumerate(records):
        names, values = tuple(record), list(record.values())
        if dict in map(type, values):
            leaves = list(_leaves(record))
            names, values = (
                tuple(".".join(path) for path, _ in leaves),
                [value for _, value in leaves],
            )
        if names not in layouts:
            layouts[names] = []
            repeats: dict[str, int] = {}
            for name in names:
                repeats[fold(name)] = repeats.get(fold(name), 0) + 1
                key = fold(name), repeats[fold(name)]
                if key not in columns:
                    columns[key] = name, [""] * len(records)
                layouts[names].append(columns[key][1])
        for cells, value in zip(layouts[names], values, strict=True):
            cells[row] = value if type(value) is str else "" if value is None else _dump(value)
    return [
        Column(name, Cells(cells), position)
        for position, (name, cells) in enumerate(columns.values())
    ]


def _dump(value: Any) -> str:
    if type(value) is bytes:
        return value.decode()
    if type(value) is str:
        return encode_basestring(value)
    if type(value) is dict:
        return (
            "{"
            + ", ".join(
                [f"{encode_basestring(key)}: {_dump(inner)}" for key, inner in value.items()]
            )
            + "}"
        )
    if type(value) is list:
        return "[" + ", ".join(map(_dump, value)) + "]"
    return json.dumps(value)


def write(table: Table, name: str, keep_layout: bool) -> bytes:
    source = table.origin
    if not isinstance(source, Source):
        source = Source([{}] * len(table), "array" if suffix(table.name) == ".json" else "lines")
        table = table.changed({column: table.text(column) for column in table.columns})
    shape = source.shape
    if suffix(name) not in ("", suffix(table.name)):
        shape = "lines" if suffix(name) != ".json" else "array" if shape == "lines" else shape
    edits = {fold(part.name): (part.name, part.cells.text()) for part in table.parts if part.edited}
    known = {fold(part.name) for part in source.parts}
    dropped = known - {fold(part.name) for part in table.parts if not part.edited}
    records = []
    for row, record in enumerate(source.records):
        pending = {key: cells[row] for key, (_, cells) in edits.items()}
        record = _edited(record, "", pending, dropped)
        record.update(
            {edits[key][0]: cell for key, cell in pending.items() if cell or key not in known}
        )
        records.append(record)
    if shape == "lines":
        content = "".join(_dump(record) + "\n" for record in records)
    elif shape == "object":
        content = _dump(records[0]) + "\n"
    else:
        rows = ("[" + ",".join("\n" + _dump(record) for record in records) + "\n]").encode(
            errors="backslashreplace"
        )
        content = (
            _dump(
                _wrapped(
                    source.wrapper,
                    source.path,
                    rows,
                    set() if keep_layout else source.telling(table),
                )
            )
            + "\n"
        )
    return content.encode(
        errors="backslashreplace"
    )  # half a surrogate pair goes back to its JSON escape


def _edited(record: Record, prefix: str, pending: dict[str, str], dropped: set[str]) -> Record:
    """A copy of the record with its new cells, which leave `pending` as they find their place."""
    result = {}
    for key, value in record.items():
        column = fold(prefix + key)
        if type(value) is dict and value:
            result[key] = _edited(value, f"{prefix}{key}.", pending, dropped)
        elif column in pending:
            cell = pending.pop(column)
            result[key] = None if value is None and not cell else cell  # type: ignore[assignment]
        elif column not in dropped:
            result[key] = value
    return result


def _wrapped(wrapper: Any, path: tuple[str, ...], rows: bytes, omit: set[tuple[str, ...]]) -> Any:
    if not path:
        return rows
    inner = _wrapped(wrapper[path[0]], path[1:], rows, {keys[1:] for keys in omit})
    return {
        key: inner if key == path[0] else value
        for key, value in wrapper.items()
        if (key,) not in omit
    }
