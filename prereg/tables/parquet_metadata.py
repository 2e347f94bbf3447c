"""Chooses the metadata that a Parquet file keeps when it is written again."""

from __future__ import annotations

import json
from collections.abc import Mapping

import pyarrow as pa

from prereg.model.errors import TableError
from prereg.tables import json_values
from prereg.tables.names import counted
from prereg.tables.screen import Screen
from prereg.tables.table import Table

_PANDAS = b"pandas"


def screened(metadata: Mapping[bytes, bytes] | None, screen: Screen) -> dict[bytes, bytes]:
    """Return the entries that the screen lets pass, apart from that of pandas."""
    kept = {}
    for key, value in (metadata or {}).items():
        if key != _PANDAS and not screen.hides({key.decode(errors="replace"): _parsed(value)}):
            kept[key] = value
    return kept


def _parsed(value: bytes) -> object:
    """Return the JSON values that an entry holds, or else its text."""
    text = value.decode(errors="replace")
    try:
        return json_values.parse(text, "").values
    except (TableError, RecursionError):
        return text


def left_out(schema: pa.Schema, screen: Screen) -> tuple[str, ...]:
    """Return a phrase that counts the entries that the screen hides."""
    count = 0
    for metadata in (schema.metadata, *(field.metadata for field in schema)):
        count += len((metadata or {}).keys() - {_PANDAS}) - len(screened(metadata, screen))
    return (f"{counted(count, 'value')} of the file's metadata",) if count else ()


def of_file(schema: pa.Schema, table: Table, screen: Screen) -> dict[bytes, bytes]:
    """Return the metadata of the whole file."""
    kept = screened(schema.metadata, screen)
    try:
        if not screen.hides(None):
            kept[_PANDAS] = _for_pandas(schema.pandas_metadata, table, screen)
    except (KeyError, TypeError, ValueError):
        pass  # There is none, or it no longer describes the table.
    return kept


def _for_pandas(old: json_values.Record, table: Table, screen: Screen) -> bytes:
    """Return what pandas notes of its index and of the types of the untouched columns."""
    untouched = {part.name for part in table.parts if not part.edited}
    names = {part.name for part in table.parts}
    index = [name for name in old["index_columns"] if isinstance(name, dict) or name in names]
    columns = []
    for column in old["columns"]:
        if column["field_name"] in untouched:
            columns.append(column)
        elif column["field_name"] in index:
            text = {"pandas_type": "unicode", "numpy_type": "object", "metadata": None}
            columns.append({**column, **text})
    new = {**old, "index_columns": index, "columns": columns}
    if screen.hides(_parsed(json.dumps(old.get("attributes")).encode())):
        new.pop("attributes", None)
    return json.dumps(new).encode()
