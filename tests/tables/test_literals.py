"""Reordering, literals and the bytes that identify a row, in every format."""

import io

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from prereg import tables


def parquet_file(**columns):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue()


def workbook_file(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    sink = io.BytesIO()
    book.save(sink)
    return sink.getvalue()


FILES = {
    "a.csv": (b"id,x\na,10\nb,\nc,2.5\n", ['"10"', '""', '"2.5"']),
    "a.jsonl": (b'{"id":"a","x":10}\n{"id":"b"}\n{"id":"c","x":[null]}\n', ["10", "", "[null]"]),
    "a.json": (b'[{"id":"a","x":"10"},{"id":"b","x":null},{"id":"c","x":true}]',
               ['"10"', "null", "true"]),
    "a.parquet": (parquet_file(id=["a", "b", "c"], x=[10, None, 2.5]), ["10", "null", "2.5"]),
    "b.parquet": (parquet_file(id=["a", "b", "c"], x=[[1], None, []]), ["[1]", "null", "[]"]),
    "a.xlsx": (workbook_file(["id", "x"], ["a", 10], ["b"], ["c", True]), ["10", "null", "true"]),
}  # fmt: skip


def saved(table):
    return tables.read(tables.write(table), table.name)


@pytest.mark.parametrize("name", FILES)
def test_hidden_cells_come_back_with_their_types(name):
    data, literals = FILES[name]
    table = tables.read(data, name)
    assert table.literals("x") == literals
    hidden = saved(table.with_literals("x", ['"h1"', '"h2"', '"h3"']))
    assert hidden.text("x") == ["h1", "h2", "h3"]
    assert saved(hidden.with_literals("x", literals)).literals("x") == literals


@pytest.mark.parametrize("name", FILES)
def test_reordered_rows_keep_their_types_and_their_place_in_messages(name):
    data, literals = FILES[name]
    table = tables.read(data, name)
    moved = table.reordered(np.array([1, 2, 0])).reordered(np.array([1, 0, 2]))
    assert moved.where(0) == table.where(2)
    assert saved(moved).text("id") == ["c", "b", "a"]
    assert saved(moved).literals("x") == literals[::-1]


def test_row_bytes_are_the_same_in_every_format():
    columns = {"a": [" e\u0301\x1f", "x\0", "x", ""], "b": ["1\u3000", "y", "\0y", "\1"]}
    expected = [b"\xc3\xa9\x001", b"x\x020\x00y", b"x\x00\x020y", b"\x00\x021"]
    assert tables.from_columns("a", columns).row_bytes(["a", "b"]) == expected
    assert tables.read(parquet_file(**columns), "a.parquet").row_bytes(["A", "b"]) == expected
    plain = tables.read(parquet_file(a=[" e\u0301\x1f"], b=[1]), "a.parquet")
    assert plain.row_bytes(["a", "b"]) == expected[:1]
