"""What stands beside the rows is kept, unless it tells the arm."""

import io
import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from prereg import tables
from prereg.tables.rows import Rows, columns_of

ARMS = ["control"] * 2 + ["drug"] * 3
IDS = ["p1", "p2", "p3", "p4", "p5"]
ROWS = [{"id": unit, "arm": arm} for unit, arm in zip(IDS, ARMS, strict=True)]


def tells(text):
    return bool(re.search(r"\b(arm|control|drug)\b", text))


def coded(data, name, expect=("arm",)):
    table = tables.read(data, name, expect=expect)
    return table.changed({"arm": [f"C{row}" for row in range(len(table))]})


@pytest.mark.parametrize(
    ("value", "is_kept"),
    [
        (10, True),
        (["pilot", "v2"], True),
        ([1, 2, 3], True),
        ({"rate": 0.1, "steps": 5}, True),
        ("all on drug", False),
        ({"control": 1.5, "p": 0.01}, False),
        ([0, 0, 1, 1, 1], False),
        (list("xxyyy"), False),
        ([1.5, 3.5], False),
        ({"first": {"mean": 1.5}, "second": {"mean": 3.5}}, False),
        (["p3", "p4", "p5"], False),
        (dict.fromkeys(IDS, 1), False),
    ],
)
def test_a_value_of_a_json_header(value, is_kept):
    table = coded(json.dumps({"warmup": value, "rows": ROWS}).encode(), "a.json")
    written = json.loads(tables.write(table, tells=tells))
    assert written.get("warmup") == (value if is_kept else None)
    assert tables.left_out(table, tells=tells) == (() if is_kept else ("1 value beside the rows",))
    assert list(json.loads(tables.write(table))) == ["rows"]
    assert json.loads(tables.write(table, keep_layout=True))["warmup"] == value


def test_a_list_that_follows_units_of_several_rows():
    rows = [{**row, "trial": trial} for trial in (1, 2) for row in ROWS]
    document = {"drawn": [0, 0, 1, 1, 1], "dosed": IDS[2:], "trials": ["1", "2"], "rows": rows}
    table = coded(json.dumps(document).encode(), "a.json").reordered(np.roll(np.arange(10), 1))
    assert list(json.loads(tables.write(table, tells=tells))) == ["trials", "rows"]


def test_an_expected_field_of_the_header_is_a_column():
    data = b'{"run": {"arm": "drug", "seed": 7}, "rows": [{"x": 1}, {"x": 2}]}'
    table = tables.read(data, "a.json", expect=["x", "run.arm"])
    assert table.as_text() == {"x": ["1", "2"], "run.arm": ["drug", "drug"]}
    alike = table.changed({"run.arm": ["A", "A"]})
    assert tables.write(alike, tells=tells) == data.replace(b"drug", b"A")
    apart = table.changed({"run.arm": ["A", "B"]})
    assert json.loads(tables.write(apart, tells=tells)) == {
        "run": {"seed": 7},
        "rows": [{"x": 1, "run": {"arm": "A"}}, {"x": 2, "run": {"arm": "B"}}],
    }
    assert tables.write(apart, "a.csv", tells=tells) == b"x,run.arm,run.seed\n1,A,7\n2,B,7\n"
    assert tables.left_out(apart, "a.csv", tells=tells) == ()
    first_line = tables.write(apart, "a.jsonl", tells=tells).splitlines()[0]
    assert json.loads(first_line) == {"x": 1, "run": {"arm": "A"}, "run.seed": 7}


def test_the_first_release_took_no_column_from_a_header():
    data = b'{"site": "x", "rows": [{"a": 1, "b": 2}]}'
    assert tables.read(data, "a.json", expect=["a", "b", "site"], rows_only=True).columns == ("a", "b")


def test_title_rows_and_qualtrics_headers():
    kept = 'Wave 1\nid,arm,Q1\nId,{},How?\n{{"ImportId":"id"}},{{"ImportId":"arm"}},x\n'
    data = "Mean on drug: 3\n" + kept.format("control or drug") + "1,drug,2\n"
    table = coded(data.encode(), "a.csv")
    written = tables.write(table, tells=tells).decode()
    assert written.replace('"{""ImportId"":""arm""}"', '{"ImportId":"arm"}') == (kept.format("") + "1,C0,2\n")
    assert tables.left_out(table, tells=tells) == ("1 title row", "1 cell of the extra header rows")


def test_the_older_header_of_qualtrics_is_no_observation():
    data = b"V1,V6,arm,\nResponseID,IPAddress,arm,\nR_1,,drug,\n"
    table = coded(data, "a.csv")
    assert table.description("V6") == "IPAddress"
    assert tables.write(table, tells=tells) == data.replace(b"drug", b"C0")
    assert tables.write(table.changed({}, ["V1"]), tells=tells) == b"V6,arm,\n,C0,\n"
    assert len(tables.read(data, "a.csv", rows_only=True)) == 2


def test_the_older_header_as_someone_retyped_it():
    data = b"v1, arm\nResponseId, Group\nR_1, drug\n"
    assert tables.write(coded(data, "a.csv"), tells=tells) == data.replace(b"drug", b"C0")


def test_other_sheets():
    book = openpyxl.Workbook()
    book.active.title = "drug trial"
    sheets = {
        "drug trial": [["id", "arm"], *zip(IDS, ARMS, strict=True)],
        "Sheet1": [["Collected in May"]],
        "Key": [["control", 1]],
        "Means": [["mean"], [1.5], [3.5]],
        "Slots": [[unit] for unit in [*IDS, "p6", "p7"]],
    }
    for title, rows in sheets.items():
        sheet = book[title] if title in book else book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    table = coded(file.getvalue(), "a.xlsx")
    written = openpyxl.load_workbook(io.BytesIO(tables.write(table, tells=tells)))
    assert written.sheetnames == ["Sheet2", "Sheet1"]
    assert tables.left_out(table, tells=tells) == ("3 other sheets",)


def test_parquet_keeps_harmless_metadata_and_no_old_order():
    frame = pd.DataFrame({"id": pd.Categorical(IDS), "arm": pd.Categorical(ARMS), "n": range(5)})
    frame.attrs = {"best": "drug"}
    source = pa.Table.from_pandas(frame.set_index(pd.Index(list("vwxyz"), name="key")))
    metadata = {**source.schema.metadata, b"lab": b"Bern", b"drawn": b"[0, 0, 1, 1, 1]"}
    file = io.BytesIO()
    pq.write_table(source.replace_schema_metadata(metadata), file)
    table = coded(file.getvalue(), "a.parquet").reordered(np.array([4, 0, 3, 1, 2]))

    data = tables.write(table, tells=tells)
    written = pq.read_table(io.BytesIO(data))
    assert set(written.schema.metadata) == {b"lab", b"pandas"}
    assert b"drug" not in data
    assert written["id"].chunk(0).dictionary.to_pylist() == ["p5", "p1", "p4", "p2", "p3"]
    assert list(written.to_pandas().index) == list("zvywx")


def test_keys_that_differ_in_case_stay_apart():
    data = b'{"N":100,"n":1}\n{"n":2,"N":200}\n{"n":3}\n'
    table = tables.read(data, "a.jsonl")
    assert table.as_text() == {"N": ["100", "200", ""], "n": ["1", "2", "3"]}
    assert tables.write(table, "a.csv") == b"N,n\n100,1\n200,2\n,3\n"
    without_first = tables.read(data.partition(b"\n")[2], "a.jsonl")
    assert Rows(without_first).values("n") == Rows(table).values("n")[1:]


def calls(rows):
    records = [{"id": row, "calls": {f"c{row}": {"ok": True}}} for row in range(rows)]
    return json.dumps(records).encode()


def test_an_object_keyed_by_ids_is_one_cell():
    table = tables.read(calls(600), "a.json")
    assert table.columns == ("id", "calls.*")
    assert table.text("calls.*")[7] == '{"c7": {"ok": true}}'
    assert tables.read(calls(600), "a.json", expect=["calls.c7.ok"]).text("calls.c7.ok")[7] == "true"


def test_rows_stay_equal_when_their_keys_become_too_many_for_columns():
    before = Rows(tables.read(calls(20), "a.json"))
    after = Rows(tables.read(calls(600), "a.json"))
    columns = columns_of([before, after])
    assert before.over(columns) == after.over(columns)[:20]


def test_a_sheet_in_json_lines_keeps_its_cells_as_they_are():
    sheet = tables.from_columns("x", {"id": ["009"], "text": ["=1\u2028"]})
    data = tables.write_sheet(sheet, "a.jsonl")
    assert data == b'{"id": "009", "text": "=1\\u2028"}\n'
    assert tables.read(data, "a.jsonl").unguarded().as_text() == sheet.as_text()
