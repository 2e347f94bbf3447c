import csv
import io
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prereg import tables
from prereg.model.errors import TableError
from prereg.tables import delimited, delimited_writing
from prereg.tables.arrow import ArrowCells

CLEAN = "id,arm,score\n009,Zürich,1.5\n010,b,-2\n011,b,\n"
BODY = CLEAN.partition("\n")[2]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
QUALTRICS = 'id,arm,score\nId,"Which arm?\nPick one",Score\n' + ",".join(['"{""ImportId"":""Q""}"'] * 3) + "\n" + BODY
SAVED = {
    "clean": CLEAN.encode(),
    "no final newline": CLEAN.rstrip().encode(),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "semicolons": SEMICOLONS.encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "bars": CLEAN.replace(",", "|").encode(),
    "sep line": b"sep=;\r\n" + SEMICOLONS.encode(),
    "titles": f"Results, January\nExported:,today\n\n{CLEAN}".encode(),
    "padded titles": f"Results, January;;\n;;\n{SEMICOLONS}".encode("utf-8-sig"),
    "a title that names a column": f"Arm,all\n{CLEAN}".encode(),
    "qualtrics": QUALTRICS.encode(),
    "blank rows": CLEAN.replace("\n", "\n\n, ,\n").encode(),
    "header case": f" ID ,Arm,SCORE\n{BODY}".encode(),
    "empty columns": CLEAN.replace("\n", ",,\n").encode(),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()).encode(),
    "trailing delimiter": ("id,arm,score\n" + BODY.replace("\n", ",\n")).encode(),
    "spaces": CLEAN.replace(",b", ',"b"').replace(",", ", ").encode(),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")},
}


def check(table):
    assert [name.lower() for name in table.columns] == ["id", "arm", "score"]
    assert table.text("id") == ["009", "010", "011"]
    values, index = table.levels("arm")
    assert (values, index.tolist()) == (["Zürich", "b"], [0, 1, 1])
    score = table.numbers("score")
    assert (score.scaled.tolist(), score.exponent, score.finite.tolist()) == ([15, -20, 0], -1, [True, True, False])


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize("expect", [(), ("arm",), ("id", "arm", "score", "absent")])
@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(form, expect):
    table = tables.read(SAVED[form], "a.csv", expect=expect)
    check(table)
    check(tables.read(tables.write(table), "-"))
    check(tables.read(tables.write(table, keep_layout=True), "a.csv"))


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize(
    "form", ["crlf", "semicolons", "sep line", "titles", "qualtrics", "empty first column", "utf-16", "cp1252"]
)
def test_a_script_gets_the_layout_it_was_written_for(form):
    assert tables.write(tables.read(SAVED[form], "a.csv"), keep_layout=True) == SAVED[form]


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "a.csv is empty"),
        (b",,\n,,\n", "no header row"),
        (b"a,b\n1,2\n3\n", "line 3 has 1 cell, but the header has 2"),
        (b"a,b\nx,1,5\ny,2,5\n", "line 2 has 3 cells"),
        (b"a,b\nx,1\ny,2,5\nz,2,5\nw,2,5\n", "line 3 has 3 cells"),
        (b"a,b\n1,2\na,b,c\n1,2,3\n1,2,3\n1,2,3\n", "line 3 has 3 cells"),
        (b'a,b\n1,"x\n2,y\n', "line 2: a quoted cell is not closed"),
        (b'a,b\n1,"x\n2,"y"\n', "line 2: a quoted cell"),
        (b"a,b\n1,2\n\0\0\0", "line 3 holds a NUL"),
        (b"a,b\nx,1\ny,2\n,3\nz,1\nTotal,7\nw\n", "line 7"),
        (b"a,b,c\n1,x,1\n2,y,2\nTotal,,3\n", "line 4 looks like a row of totals"),
        ("a,b\nконтроль,1\n".encode("cp1251"), "not text in UTF-8"),
        ("a,b\né,1\n".encode() + b"\xe9,2\n", "mixes encodings"),
        (b'[{"a": 1}]', "does not hold what its suffix says"),
    ],
)
@pytest.mark.parametrize("expect", [(), ("a", "b", "c")])
def test_a_doubtful_file_is_refused(data, message, expect):
    with pytest.raises(TableError, match=message):
        tables.read(data, "a.csv", expect=expect)


def test_a_cell_that_equals_a_wanted_name_is_no_header():
    table = tables.read(b"id,factor\n1,dose\n2,arm\n3,age\n", "a.csv", expect=["arm"])
    assert (table.columns, len(table)) == (("id", "factor"), 3)


def test_total_can_be_a_value():
    assert len(tables.read(b"a,b\nnone,1\npart,2\ntotal,3\n", "a.csv")) == 3


@pytest.mark.usefixtures("either_reader")
def test_where_counts_the_lines_of_the_original():
    table = tables.read(b'sep=,\nTitle\n\na,b\n1,"x\ny"\n\n,\n2,z\n', "results/a.csv")
    assert [table.where(0), table.where(1)] == ["results/a.csv, line 5", "results/a.csv, line 9"]


def test_one_column_keeps_its_empty_cells():
    table = tables.from_columns("a.csv", {"x": ["1", "", "2"]})
    assert tables.read(tables.write(table), "a.csv").text("x") == ["1", "", "2"]


def test_the_suffix_chooses_the_delimiter_only_when_it_changes():
    table = tables.read(b"a;b\n1,5;x\n", "a.csv")
    assert tables.write(table, "b.csv") == b"a;b\n1,5;x\n"
    assert tables.write(table, "b.tsv") == b"a\tb\n1,5\tx\n"
    assert tables.write(tables.read(b"a\tb\n1,5\tx\n", "a.tsv"), "b.csv") == b'a,b\n"1,5",x\n'


def test_a_name_outside_the_code_page_is_written_as_utf8():
    table = tables.read(CLEAN.encode("cp1252"), "a.csv").changed({"id": ["α", "β", "γ"]})
    back = tables.read(tables.write(table), "a.csv")
    assert (back.text("id"), back.text("arm")[0]) == (["α", "β", "γ"], "Zürich")


def outcome(data, long):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "LONG_BYTES", 0 if long else 10**9)
        patch.setattr(delimited_writing, "LONG_ROWS", 0 if long else 10**9)
        try:
            table = tables.read(data, "a.csv", expect=["a", "b"])
        except TableError as error:
            return str(error)
        return table.text("a"), table.text("b"), table.levels("a")[0], tables.write(table)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from([*'x1é ,,"\n\r\xa0\ufeff', "x,y\n", '"x",', '""', "\r\n"]), max_size=12))
def test_both_readers_agree_on_any_text(pieces):
    data = ("sep=,\na,b\n" + "".join(pieces)).encode()
    assert outcome(data, long=True) == outcome(data, long=False)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text('ab ,;"\n\r\té😀', max_size=5), min_size=1, max_size=6))
def test_any_cell_survives(cells):
    data = tables.write(tables.from_columns("a.csv", {"a": ["1"] * len(cells), "b": cells}))
    assert [row[1] for row in csv.reader(io.StringIO(data.decode(), newline=""))][1:] == cells
    assert outcome(data, long=True)[1::2] == outcome(data, long=False)[1::2] == (cells, data)


def test_a_file_of_many_blocks():
    rows = 120_000
    data = ("id,arm,note\n" + "".join(f'{n:07},{n // 50_000},"a\n""{n}"""\n' for n in range(rows))).encode()
    table = tables.read(data, "a.csv")
    assert isinstance(table.parts[0].cells, ArrowCells)
    values, index = table.levels("arm")
    assert (values, index.tolist()) == (["0", "1", "2"], [n // 50_000 for n in range(rows)])
    assert table.numbers("id").scaled.tolist() == list(range(rows))
    assert tables.write(table.changed({"arm": tables.Coded(values, index)})) == data


@pytest.mark.parametrize(("rows", "unwanted"), [(256, "pyarrow"), (100_000, "pandas")])
def test_heavy_libraries_stay_unloaded(rows, unwanted):
    script = f"""
import sys
from prereg import tables
assert tables.is_table("A.CSV") and not tables.is_table("a.md") and "numpy" not in sys.modules
table = tables.read(b"a,b\\n" + b'"x,",1.5\\n,\\ny,\\n' * {rows}, "a.csv")
table.numbers("b"), table.levels("a"), tables.write(table.changed({{"b": table.text("a")}}))
assert {unwanted!r} not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
