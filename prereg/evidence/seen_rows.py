"""Searches other tables, such as those from before the freeze, for the rows of the outcomes."""

from __future__ import annotations

import gzip
import io
import posixpath
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from prereg.evidence.table_reader import TableReader
from prereg.model.blinding import HIDDEN_CELL
from prereg.model.history import Entry, Files
from prereg.model.study_file import OTHER_NAMES_OF_TABLES, is_table
from prereg.tables.copies import CopySearch
from prereg.tables.rows import Rows, stacked

MAX_SEARCHED_BYTES = 2**28
_HEAD_BYTES = 2**20
_FEW_ROWS = 10  # smaller tables, such as one file for each run, are searched a folder at a time
_HIDDEN_CELL = re.compile(HIDDEN_CELL)
_PACKED = (".xlsx", ".parquet")

_Columns = tuple[str, ...]


class SeenRows(NamedTuple):
    """The outcomes' rows that other tables have too."""

    found: dict[str, tuple[int, str]]  # by outcome: how many of its rows, and a path that has some
    unsearched: tuple[str, ...] = ()
    absent: frozenset[str] = frozenset()


def find_seen_rows(
    reader: TableReader, outcomes: Files, others: Mapping[str, str], *, is_complete: bool
) -> SeenRows:
    """Search the objects in `others`, each given with a path, for the rows of the outcomes."""
    if not others or not outcomes:
        return SeenRows({})
    wanted = _wanted_columns(reader, outcomes)

    candidates: dict[str, list[Rows]] = {}
    unsearched = []
    absent = set(others)
    for oid, stored in reader.contents(others, MAX_SEARCHED_BYTES):
        absent.remove(oid)
        path, data = unpacked(others[oid], stored)
        if data is None:
            unsearched.append(path)
        elif _may_have(wanted, path, data):
            rows = reader.parse(data, path)
            if rows is not None:
                place = oid if len(rows) >= _FEW_ROWS else posixpath.dirname(path)
                candidates.setdefault(place, []).append(rows)

    found: dict[str, tuple[int, str]] = {}
    if candidates:
        for files in _by_path_columns(reader, outcomes):
            for columns, tables in _by_columns(reader, files).items():
                found.update(_search(reader, columns, tables, candidates.values(), is_complete))
    if candidates and reader.lacks_any(outcomes):
        unsearched += [tables[0].table.name for tables in candidates.values()]
    return SeenRows(found, tuple(sorted(unsearched)), frozenset(absent))


def may_share_rows(reader: TableReader, outcomes: Files, others: Mapping[str, str]) -> bool:
    """Return False if `find_seen_rows` would pass over all the others, for lack of the columns."""
    wanted = _wanted_columns(reader, outcomes)
    for oid, stored in reader.contents(others, MAX_SEARCHED_BYTES):
        path, data = unpacked(others[oid], stored)
        if data is None or _may_have(wanted, path, data):
            return True
    return False


def may_hold_rows(path: str) -> bool:
    """Return True for a table, also one that is saved as plain text, as a backup or gzipped."""
    name = path.lower().removesuffix(".gz")
    return is_table(name) or name.endswith(OTHER_NAMES_OF_TABLES)


def unpacked(path: str, data: bytes | None) -> tuple[str, bytes | None]:
    """Return the name and content of a file, or of what it holds if it is gzipped."""
    if data and path.lower().endswith(".gz"):
        return path[: -len(".gz")], _unzipped(data)
    return path, data


def _unzipped(data: bytes) -> bytes | None:
    """Return the content of a gzip file, or None if it is damaged or too large."""
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_SEARCHED_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        return None
    return content if len(content) <= MAX_SEARCHED_BYTES else None


def _wanted_columns(reader: TableReader, outcomes: Files) -> list[_Columns]:
    """Return the sets of columns that a table needs to matter. A plan names them itself."""
    if reader.plan_columns:
        compared = [tuple(name for name in reader.plan_columns if name not in reader.blinded)]
    else:
        compared = [columns for columns in _by_columns(reader, outcomes) if columns]
    return [_must_match_by_name(reader, columns) for columns in compared]


def _must_match_by_name(reader: TableReader, columns: Sequence[str]) -> _Columns:
    """Return the columns, but for a key of one column, which may have had another name.

    A measure may not: the right answers among the inputs would pass for a good model's answers.
    """
    if len(reader.key) > 1 or list(columns) == reader.key:
        return tuple(columns)
    return tuple(column for column in columns if column not in reader.key)


def _by_path_columns(reader: TableReader, outcomes: Files) -> Iterable[Files]:
    """Group the outcomes by the cells in their paths. A pilot's file may be one model's alone."""
    groups: dict[tuple[str, ...], dict[str, Entry]] = {}
    for path, entry in outcomes.items():
        groups.setdefault(tuple(reader.values_in(path).values()), {})[path] = entry
    return groups.values()


def _by_columns(reader: TableReader, outcomes: Files) -> dict[_Columns, dict[str, Rows]]:
    """Group the outcomes by the columns in which they are compared.

    With a plan those are its own, so that an added column hides no copy. A blinded column never
    counts, since `mask` puts codes where the earlier file has names.
    """
    declared = reader.declared_columns - reader.path_columns
    groups: dict[_Columns, dict[str, Rows]] = {}
    for path, rows in reader.read(outcomes).items():
        columns = []
        for column in rows.columns:
            if column not in reader.blinded and (not declared or column in declared):
                columns.append(column)
        groups.setdefault(tuple(columns), {})[path] = rows
    return groups


def _may_have(wanted: list[_Columns], path: str, data: bytes) -> bool:
    """Return False if the start of a text file lacks a column's name, which spares parsing it."""
    if path.lower().endswith(_PACKED):
        return True
    head = data[:_HEAD_BYTES].replace(b"\0", b"").lower()  # UTF-16 has a NUL beside each letter
    for columns in wanted:
        # A nested JSON key is known by its last part.
        names = [column.rpartition(".")[2] for column in columns if column.isascii()]
        if all(name.encode() in head for name in names):
            return True
    return False


def _search(
    reader: TableReader,
    columns: _Columns,
    outcomes: Mapping[str, Rows],
    candidates: Iterable[list[Rows]],
    is_complete: bool,
) -> Iterator[tuple[str, tuple[int, str]]]:
    filled = [
        column
        for column in columns
        if any(column in rows.filled_columns for rows in outcomes.values())
    ]
    # A form that is still to be filled in agrees with its template in every row.
    if not filled or (len(filled) < len(columns) and not is_complete):
        return
    named = _must_match_by_name(reader, filled)

    # A copy that went through `mask` may have hidden columns, its ids too, and another order.
    hidden = _hidden_columns(outcomes.values(), filled) if reader.blinded else set()
    measures = set(filled).difference(reader.key or filled[:1])
    if hidden and measures <= hidden:
        return
    filled = [column for column in filled if column not in hidden]
    key = []
    if hidden.isdisjoint(reader.key):
        key = [position for position, column in enumerate(filled) if column in reader.key]

    own_rows = stacked(outcomes.values(), filled)
    search = CopySearch(own_rows, key, any_order=bool(reader.blinded))
    sources: dict[int, str] = {}
    ids = {row[key[0]] for row in own_rows} if key else set()
    for group in candidates:
        tables = [rows for rows in group if set(named) <= set(rows.columns)]
        if not all(any(column in rows.filled_columns for rows in tables) for column in named):
            continue
        earlier_rows = []
        for rows in tables:
            earlier_rows += rows.over(_names_in(rows, filled, ids))
        for position in search.copied_from(earlier_rows):
            sources.setdefault(position, tables[0].table.name)

    start = 0
    for path, rows in outcomes.items():
        copies = [sources[row] for row in range(start, start + len(rows)) if row in sources]
        start += len(rows)
        if copies:
            yield path, (len(copies), copies[0])


def _hidden_columns(outcomes: Iterable[Rows], columns: Sequence[str]) -> set[str]:
    """Return those of the columns in which `mask` hid some cell."""
    hidden = set()
    for rows in outcomes:
        for column in columns:
            if any(map(_HIDDEN_CELL.fullmatch, rows.values(column))):
                hidden.add(column)
    return hidden


def _names_in(table: Rows, columns: Sequence[str], ids: set[str]) -> list[str]:
    """Return the columns as a table names them. A renamed key is the one with most of the ids."""
    spare = [column for column in table.columns if column not in columns]
    if not spare or set(columns) <= set(table.columns):
        return list(columns)
    renamed = max(spare, key=lambda column: len(ids.intersection(table.values(column))))
    return [column if column in table.columns else renamed for column in columns]
