import io
import zipfile

import openpyxl
import pytest
from prereg import tables
from prereg.model.errors import TableError

FORMATS = [".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx"]
CELLS = {
    "id": ["009", "1e5", "3"],
    "arm": ["caffeine", "placebo", ""],
    "note": [' a,"b"\r\n\t', "é😀_x000D_\x1b", "=1+1"],
}


def everything(data):
    if not data.startswith(b"PK"):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize("target", FORMATS)
@pytest.mark.parametrize("source", FORMATS)
def test_from_any_format_to_any_other(source, target):
    table = tables.read(tables.write(tables.from_columns(f"a{source}", CELLS)), f"a{source}")
    changed = table.changed({"ARM": ["x", "y", ""], "new": ["", "", ""]}, drop=["Id"])
    data = tables.write(changed, f"b{target}")
    assert data == tables.write(changed, f"b{target}")
    assert b"caffeine" not in everything(data)
    back = tables.read(data, f"b{target}")
    assert {name: back.text(name) for name in back.columns} == {
        "arm": ["x", "y", ""],
        "note": CELLS["note"],
        "new": [""] * 3,
    }
    assert table.text("id") == CELLS["id"]


@pytest.mark.parametrize("suffix", FORMATS)
def test_standard_input_is_known_by_its_content(suffix):
    data = tables.write(tables.from_columns(f"a{suffix}", CELLS))
    table = tables.read(data, "-")
    assert (table.name, table.text("note"), tables.write(table)) == ("standard input", CELLS["note"], data)


@pytest.mark.parametrize("suffix", [".json", ".parquet", ".xlsx"])
def test_a_cut_file_is_refused(suffix):
    data = tables.write(tables.from_columns(f"a{suffix}", CELLS))
    with pytest.raises(TableError, match=f"a{suffix}"):
        tables.read(data[:-20], f"a{suffix}")


def test_names_and_levels_ignore_what_the_eye_does():
    table = tables.read("Cafe\u0301 ,b\n e\u0301,1\né ,2\nÉ,3\n".encode(), "a.csv")
    values, index = table.levels("CAFÉ")
    assert (values, index.tolist()) == (["é", "É"], [0, 0, 1])


def test_an_absent_column_lists_the_others():
    table = tables.read(b"a,b\n1,2\n", "x.csv", expect=["c"])
    for use in (table.text, lambda column: table.changed({}, drop=[column])):
        with pytest.raises(TableError, match=r"x\.csv has no column 'c'; its columns are: 'a', 'b'"):
            use("c")


@pytest.mark.parametrize(
    ("name", "data"), [("a.csv", b"arm,x,Arm\ndrug,1,drug\n"), ("a.json", b'{"arm": "drug", "x": 1, "Arm": "drug"}')]
)
def test_a_twin_column_cannot_carry_the_names_through(name, data):
    table = tables.read(data, name)
    with pytest.raises(TableError, match="2 columns named 'arm'"):
        table.changed({"arm": ["A"]})
    assert b"drug" not in tables.write(table.changed({}, drop=["arm"]))
    assert b"drug" not in tables.write(table.changed({"arm": ["A"]}, drop=["arm"]))


def test_title_rows_are_left_out_and_reported():
    table = tables.read(b"Rows 1 and 2 had caffeine\nid,arm\n1,caffeine\n", "a.csv").changed({"arm": ["A"]})
    assert (tables.write(table), table.skipped) == (b"id,arm\n1,A\n", ("1 title row",))


RISKY = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "'=1", "''-x", "'tis", "#N/A", "plain"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_a_sheet_holds_no_formula_and_reads_back_equal(suffix):
    data = tables.write_sheet(tables.from_columns("t", {"=name": RISKY, "code": [""] * len(RISKY)}), f"s{suffix}")
    back = tables.read(data, f"s{suffix}")
    assert back.unguarded().text("=name") == RISKY
    if suffix == ".xlsx":
        assert {cell.data_type for cell in openpyxl.load_workbook(io.BytesIO(data)).active["A"]} == {"s"}
    else:
        assert {cell[0] for cell in [back.columns[0], *back.text("'=name")]} == {"'", "#", "p"}


def test_a_file_per_run_merges_and_still_names_its_file():
    runs = [b'{"x": 1.5}', b'{"x": 2}', b'{"y": 1}', b'{"x": 3}', b'{"x": "many"}']
    first, second, third = tables.merged(tables.read(data, f"{n}.json") for n, data in enumerate(runs))
    assert (first.numbers("x").scaled.tolist(), first.where(1), second.columns) == ([15, 20], "1.json", ("y",))
    with pytest.raises(TableError, match=r"4\.json: 'many' in column 'x'"):
        third.numbers("x")


def test_coded_cells_give_the_levels_of_their_text():
    import numpy as np

    coded = tables.Coded(["unused", "b", "a", "b"], np.array([2, 3, 1, 2]))
    levels, index = tables.from_columns("t.csv", {"x": coded}).levels("x")
    assert (levels, index.tolist()) == (["a", "b"], [0, 1, 1, 0])


@pytest.mark.parametrize(
    ("name", "data", "around"),
    [
        ("a.csv", b"Day 2\nid,arm\n1,X\n", '[["Day 2"]]'),
        ("a.json", b'{"lab": "B", "data": {"n": 1.50, "rows": [{"arm": "X"}]}}', '[{"lab": "B"}, {"n": "1.50"}]'),
        ("a.jsonl", b'{"arm": "X"}\n', "[]"),
    ],
)
def test_surroundings_are_what_the_file_holds_besides_the_table(name, data, around):
    assert tables.read(data, name).surroundings() == around
