"""Ids at any depth of a JSON row give one column, so that a table grows only with its rows."""

import json

import pytest
from prereg import tables

ROWS = range(1200)


def json_lines(inner):
    return "".join(json.dumps({"id": row, "calls": inner(row)}) + "\n" for row in ROWS).encode()


@pytest.mark.parametrize(
    ("inner", "columns"),
    [
        (lambda row: {f"tool{row % 40}": {f"call{row}": 1}}, ("id", "calls.*")),
        (lambda row: {"count": 1, "by_id": {f"call{row}": 1}}, ("id", "calls.count", "calls.by_id.*")),
        (lambda row: {"a": {"b": {f"call{row}": {"ok": True}}}}, ("id", "calls.a.b.*")),
    ],
    ids=["spread over many objects", "beside a plain field", "deep"],
)
def test_ids_give_one_column_and_are_written_as_they_were(inner, columns):
    data = json_lines(inner)
    table = tables.read(data, "a.jsonl")
    assert table.columns == columns
    assert tables.write(table) == data
