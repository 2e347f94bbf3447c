"""Parquet. Fields of a struct become dotted column names."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from prereg.model.errors import TableError
from prereg.tables.arrow import ArrowCells, as_array, strings
from prereg.tables.table import Column, Origin, Table


@dataclass
class Source(Origin):
    table: Any
    format: str = "parquet"


class TypedCells(ArrowCells):
    """A column of any type, turned into text when first asked. A float gives its shortest exact digits."""

    @cached_property
    def array(self) -> Any:
        try:
            text = self._array.cast(pa.string())
        except pa.ArrowException:  # lists, maps, and bytes that are not text
            return pa.chunked_array([strings([_text(value) for value in self._array.to_pylist()])])
        return text.fill_null(strings([""])[0]) if text.null_count else text


def _text(value: object) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else value.hex() if isinstance(value, bytes) else str(value)


def read(data: bytes, name: str, expect: Sequence[str]) -> Table:
    try:
        table = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read()
        table.validate(full=True)
    except (pa.ArrowException, OSError, ValueError):
        raise TableError(
            f"{name} is not a Parquet file, or is damaged",
            "check that it was written and copied to its end",
        ) from None
    leaves = _leaves(table.schema, table.columns, "")
    parts = [
        Column(title, TypedCells(array), position) for position, (title, array) in enumerate(leaves)
    ]
    return Table(name, parts, len(table), Source(table))


def _leaves(fields: Any, arrays: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for field, array in zip(fields, arrays, strict=True):
        if pa.types.is_struct(field.type):
            yield from _leaves(field.type, array.flatten(), f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, array


def write(table: Table, name: str, keep_layout: bool) -> bytes:
    columns, added, metadata = [], list(table.parts), None
    if isinstance(table.origin, Source):
        original = table.origin.table
        kept = {part.position: part for part in table.parts}
        leaves = [array for _, array in _leaves(original.schema, original.columns, "")]
        parts = [kept.get(position) for position in range(len(leaves))]
        columns = list(_rebuilt(original.schema, original.columns, iter(parts)))
        added = [part for part in table.parts if part.position is None]
        # pandas keeps its index and types there, which hold only while each column is still of its kind.
        if keep_layout and all(
            part and (not part.edited or "string" in str(leaf.type))
            for part, leaf in zip(parts, leaves, strict=True)
        ):
            metadata = original.schema.metadata
    columns += [(pa.field(part.name, pa.string()), as_array(part.cells)) for part in added]
    schema = pa.schema([field for field, _ in columns], metadata)
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_arrays([array for _, array in columns], schema=schema), sink)
    return bytes(sink.getvalue())


def _rebuilt(fields: Any, arrays: Any, parts: Iterator[Column | None]) -> Iterator[tuple[Any, Any]]:
    """The original fields, each leaf kept, replaced or left out. A new one is plain text with no dictionary."""
    for field, array in zip(fields, arrays, strict=True):
        if pa.types.is_struct(field.type):
            whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
            children = [whole.field(position) for position in range(field.type.num_fields)]
            if inner := list(_rebuilt(field.type, children, parts)):
                values = [
                    a.combine_chunks() if isinstance(a, pa.ChunkedArray) else a for _, a in inner
                ]
                struct = pa.StructArray.from_arrays(
                    values, fields=[f for f, _ in inner], mask=whole.is_null()
                )
                yield pa.field(field.name, struct.type, field.nullable), struct
        elif (part := next(parts)) and part.edited:
            yield pa.field(field.name, pa.string()), _with_nulls(as_array(part.cells), array)
        elif part:
            yield field, array


def _with_nulls(new: Any, old: Any) -> Any:
    """A null that is still empty stays null."""
    if not old.null_count:
        return new
    still = pa.compute.and_(old.is_null(), pa.compute.equal(new, strings([""])[0]))
    return pa.compute.if_else(still, pa.nulls(1, pa.string())[0], new)
