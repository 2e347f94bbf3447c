import datetime as dt
import io
import zipfile

import openpyxl
import pytest
from openpyxl.comments import Comment
from prereg import tables
from prereg.model.errors import TableError
from tests.tables.test_table import everything


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def read(book, expect=()):
    sink = io.BytesIO()
    book.save(sink)
    return tables.read(sink.getvalue(), "a.xlsx", expect=expect)


def opened(data):
    return openpyxl.load_workbook(io.BytesIO(data))


def test_values_keep_their_digits_type_and_format():
    row = [9, "009", "0.30000000000000004", True, dt.datetime(2024, 1, 2), dt.time(9, 30), "#DIV/0!"]
    book = workbook(data=[list("abcdefg"), row])
    book["data"]["A2"].number_format = "000"
    book["data"]["C2"].data_type = "n"
    table = read(book)
    texts = ["009", "009", "0.30000000000000004", "TRUE", "2024-01-02", "09:30:00", "#DIV/0!"]
    assert [table.text(name)[0] for name in table.columns] == texts
    cells = opened(tables.write(table)).active[2]
    assert [cell.value for cell in cells] == [*row[:2], 0.1 + 0.2, *row[3:]]
    assert cells[0].number_format == "000"
    with pytest.raises(TableError, match=r"a\.xlsx, row 2: '#DIV/0!'"):
        table.numbers("g")


def test_nothing_but_the_table_is_written_unless_the_layout_is_kept():
    rows = [["Caffeine first"], [], [None, "id", "arm"], [None, 1, "caffeine"], [], [None, 2, "placebo"]]
    book = workbook(key=[["A", "caffeine"], ["B", "placebo"]], caffeine=rows)
    book["caffeine"]["C4"].comment = Comment("caffeine", "")
    book.properties.title = "caffeine"
    table = read(book, ["arm"]).changed({"arm": ["A", "B"]})
    assert (table.where(1), table.skipped) == ("a.xlsx, sheet 'caffeine', row 6", ("1 title row", "1 other sheet"))
    data = tables.write(table)
    assert b"caffeine" not in everything(data).lower()
    assert list(opened(data).active.values) == [(None, "id", "arm"), (None, 1, "A"), (None, 2, "B")]
    assert {entry.date_time[0] for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()} == {1980}
    kept = opened(tables.write(table, keep_layout=True))
    assert (kept.sheetnames, kept["caffeine"]["C4"].value) == (["key", "caffeine"], "A")


def test_rows_on_a_second_sheet_are_never_dropped():
    with pytest.raises(TableError, match="more than one sheet that could be the table: 'one', 'two'"):
        read(workbook(one=[["arm", "x"], ["a", 1]], two=[["arm", "x"], ["b", 2]]), ["arm"])


def test_a_value_merged_over_rows_belongs_to_each():
    book = workbook(data=[["arm", "x"], ["a", 1], [None, 2], [None, 3]])
    book["data"].merge_cells("A2:A3")
    book["data"]["XFD1048576"].number_format = "0.0"
    assert read(book).text("arm") == ["a", "a", ""]


def test_a_formula_without_a_value_is_not_an_empty_cell():
    with pytest.raises(TableError, match="cell B2 has a formula that was never calculated"):
        read(workbook(data=[["a", "b"], [1, "=A2*2"]]))


def test_a_long_cell_is_not_cut():
    with pytest.raises(TableError, match="cell A2 would have more than"):
        tables.write(tables.from_columns("a.xlsx", {"a": ["x" * 40_000]}))
