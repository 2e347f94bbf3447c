"""Reads and writes Parquet. The fields of a struct become columns with dotted names."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from prereg.model.errors import TableError
from prereg.tables import literals, parquet_metadata
from prereg.tables.arrow import ArrowCells, as_array, scalar, strings, take
from prereg.tables.screen import Screen
from prereg.tables.table import Column, Origin, Table

if TYPE_CHECKING:
    from prereg.tables.column import Index

_NOT_FINITE = ("nan", "inf", "-inf")  # JSON has no such numbers, so their literals are text


class ParquetOrigin(Origin):
    def __init__(self, original: pa.Table) -> None:
        super().__init__("parquet")
        self.original = original

    def literals(self, position: int) -> list[str]:
        leaves = list(_leaves(self.original.schema, self.original.columns))
        return _literals(leaves[position].array)

    def left_out(self, table: Table, screen: Screen) -> tuple[str, ...]:
        return parquet_metadata.left_out(self.original.schema, screen)


class TypedCells(ArrowCells):
    """A column of any type, which is turned into text when it is first used.

    A float gives its shortest exact digits.
    """

    @cached_property
    def array(self) -> pa.ChunkedArray:
        try:
            text = self._array.cast(pa.string())
        except pa.ArrowException:  # lists, maps, and bytes that are not text
            cells = [_as_text(value) for value in self._array.to_pylist()]
            return pa.chunked_array([strings(cells)])
        if text.null_count:
            return text.fill_null(scalar(""))
        return text


class _Leaf(NamedTuple):
    """A field that is no struct, under its dotted name."""

    name: str
    array: pa.ChunkedArray


class _Fields(NamedTuple):
    """The fields of a table or a struct, and the array of each."""

    fields: list[pa.Field]
    arrays: list[pa.Array | pa.ChunkedArray]

    def add(self, field: pa.Field, array: pa.Array | pa.ChunkedArray) -> None:
        self.fields.append(field)
        self.arrays.append(array)


def _as_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes):
        return value.hex()
    return str(value)


def _literals(array: pa.ChunkedArray | pa.Array) -> list[str]:
    """Return the literals of a column. Times and exact decimals are text."""
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_nested)
    is_json_already = any(is_kind(array.type) for is_kind in kinds)
    result = []
    for text, is_null in zip(TypedCells(array).text(), array.is_null().to_pylist(), strict=True):
        if is_null:
            result.append(literals.NULL)
        elif is_json_already and text not in _NOT_FINITE:
            result.append(text)
        else:
            result.append(literals.of_text(text))
    return result


def _typed(part: Column, old: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray:
    """Return an edited column in the type that all its literals share, or else as text."""
    if part.literals is None:
        return _with_nulls(as_array(part.cells), old)
    values: list[str | None] = []
    kinds = set()
    for new_literal, old_literal in zip(part.literals, _literals(old), strict=True):
        literal = old_literal if new_literal is None else new_literal
        if literal in (literals.NULL, literals.ABSENT):
            values.append(None)
            continue
        text = literals.text_of(literal)
        values.append(text)
        if text not in _NOT_FINITE:
            kinds.add(literals.kind_of(literal))

    texts = pa.chunked_array([values], pa.string())
    with suppress(pa.ArrowException, ValueError, OverflowError):
        if kinds == {"boolean"}:
            return texts.cast(pa.bool_())
        if kinds == {"nested"}:
            return pa.chunked_array([[json.loads(value or "null") for value in values]])
        if kinds == {"number"}:
            are_whole = all(value.lstrip("-").isdigit() for value in values if value)
            return texts.cast(pa.int64() if are_whole else pa.float64())
    return texts


def read(data: bytes, name: str) -> Table:
    """Return the table in a Parquet file."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
        original = file.read()
        original.validate(full=True)
    except MemoryError:
        raise  # That says nothing about the file.
    except (pa.ArrowException, OSError, ValueError):
        raise TableError(
            f"{name} is not a Parquet file, or is damaged",
            "check that it was written and copied to its end",
        ) from None
    parts = []
    for position, leaf in enumerate(_leaves(original.schema, original.columns)):
        parts.append(Column(leaf.name, TypedCells(leaf.array), position))
    return Table(name, parts=parts, rows=len(original), origin=ParquetOrigin(original))


def _leaves(
    fields: Iterable[pa.Field], arrays: Iterable[pa.ChunkedArray], prefix: str = ""
) -> Iterator[_Leaf]:
    for field, array in zip(fields, arrays, strict=True):
        if pa.types.is_struct(field.type):
            yield from _leaves(field.type, array.flatten(), f"{prefix}{field.name}.")
        else:
            yield _Leaf(prefix + field.name, array)


def write(table: Table, screen: Screen) -> bytes:
    """Return the table as a Parquet file. Its statistics are computed anew."""
    metadata = None
    if isinstance(table.origin, ParquetOrigin):
        original = table.origin.original
        if table.order is not None:
            original = _reordered(original, table.order)
        leaves = list(_leaves(original.schema, original.columns))
        part_at = {part.position: part for part in table.parts}
        part_of_leaf = [part_at.get(position) for position in range(len(leaves))]
        output = _rebuilt(original.schema, original.columns, iter(part_of_leaf), screen)
        added = [part for part in table.parts if part.position is None]
        metadata = parquet_metadata.of_file(original.schema, table, screen)
    else:
        output = _Fields([], [])
        added = list(table.parts)

    for part in added:
        output.add(pa.field(part.name, pa.string()), as_array(part.cells))
    schema = pa.schema(output.fields, metadata or None)
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_arrays(output.arrays, schema=schema), sink)
    return bytes(sink.getvalue())


def _reordered(original: pa.Table, order: Index) -> pa.Table:
    """Return these rows. A dictionary is made anew, since it lists values in their old order."""
    table = take(original, order)
    for position, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and not field.type.ordered:
            values = table.column(position).cast(field.type.value_type)
            table = table.set_column(position, field, values.dictionary_encode().cast(field.type))
    return table


def _rebuilt(
    fields: Iterable[pa.Field],
    arrays: Iterable[pa.Array | pa.ChunkedArray],
    parts: Iterator[Column | None],
    screen: Screen,
) -> _Fields:
    """Return the original fields, with each leaf kept, replaced or left out.

    `parts` gives the column of each leaf in turn, or None if it was dropped. A replaced leaf is
    plain text, so that no dictionary keeps its old values.
    """
    output = _Fields([], [])
    for field, array in zip(fields, arrays, strict=True):
        if pa.types.is_struct(field.type):
            struct = _rebuilt_struct(_one_chunk(array), field.type, parts, screen)
            if struct is not None:
                output.add(pa.field(field.name, struct.type, field.nullable), struct)
            continue
        part = next(parts)
        if part is None:
            continue
        if part.edited:
            edited = _typed(part, array)
            output.add(pa.field(field.name, edited.type), edited)
        else:
            metadata = parquet_metadata.screened(field.metadata, screen)
            output.add(pa.field(field.name, field.type, field.nullable, metadata or None), array)
    return output


def _rebuilt_struct(
    struct: pa.StructArray,
    struct_type: pa.StructType,
    parts: Iterator[Column | None],
    screen: Screen,
) -> pa.StructArray | None:
    """Return the struct with its leaves rebuilt, or None if all of them were dropped."""
    children = [struct.field(position) for position in range(struct_type.num_fields)]
    inner = _rebuilt(struct_type, children, parts, screen)
    if not inner.fields:
        return None
    arrays = [_one_chunk(array) for array in inner.arrays]
    return pa.StructArray.from_arrays(arrays, fields=inner.fields, mask=struct.is_null())


def _one_chunk(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _with_nulls(new: pa.ChunkedArray, old: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the new cells, with a null wherever the old cell was null and the new one is empty."""
    if not old.null_count:
        return new
    stays_null = pc.and_(old.is_null(), pc.equal(new, scalar("")))
    null = pa.nulls(1, pa.string())[0]
    return pc.if_else(stays_null, null, new)
