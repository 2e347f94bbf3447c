"""In its own format, a table changes only where a cell was replaced, and shows nothing of it."""

import codecs
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from prereg import tables
from prereg.tables import delimited, delimited_writing

# ONE and TWO stand for the cells that are replaced.
TEXTS = {
    "mixed.csv": 'id,arm,x\r\n"a",ONE,1.50\n\n,,\n"b ""c""",TWO,"l\r\nm"\r\n\r\n',
    "no end.csv": "id,arm,x\na,ONE,1\nb,TWO,2",
    "old mac.csv": "id,arm,x\ra,ONE,1\rb,TWO,2\r",
    "sep.csv": "sep=;\r\nid;arm;x\r\na;ONE;1,5\r\nb;TWO;2\r\n",
    "from r.csv": '"","arm","x"\n"1","ONE",NA\n"2","TWO",2\n',
    "trailing.csv": "id,arm,x\na,ONE,1,\nb,TWO,2,\n",
    "short.csv": "id,arm,x,,\na,ONE,1\nb,TWO,2,,\n",
    "spaced.csv": 'id, arm, x\na, ONE, "1"\nb, TWO, 2\n',
    "quotes.tsv": 'id\tarm\tx\n5" tall\tONE\tsay "hi"\n"é"\tTWO\t\n',
    "tight.jsonl": '{"t":"a\\u2028\\/b","arm":"ONE","x":1E+2}\r\n\r\n{ "arm" : "TWO" , "x":-0.0 }',
    "pretty.json": '{\n  "rows": [\n    {\n      "r": {"arm": 1},\n      "arm": "ONE"\n    },\n'
    '    {\n      "arm": "TWO"\n    }\n  ],\n  "v": 1.10\n}',
}
ENCODINGS = [
    (b"", "utf-8"),
    (b"", "cp1252"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
]


def rewritten(text, name, change):
    table = tables.read(text.encode(), name, expect=["arm"])
    return tables.write(change(table), keep_layout=True).decode()


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize(("mark", "encoding"), ENCODINGS)
@pytest.mark.parametrize("name", TEXTS)
def test_only_the_replaced_cells_change(name, mark, encoding):
    table = tables.read(mark + TEXTS[name].encode(encoding), name, expect=["arm"])
    expected = mark + TEXTS[name].replace("ONE", "A").replace("TWO", "B").encode(encoding)
    assert tables.write(table.changed({"arm": ["A", "B"]}), tells=lambda _: False) == expected
    assert tables.write(table.with_literals("arm", ['"A"', '"B"']), keep_layout=True) == expected


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.csv", 'x,arm\n1,"a, b"\n2, c \n', "x,arm\n1,A\n2,B\n"),
        ("a.csv", "arm, x\ncontrol,   1\ntreatment, 2\n", "arm, x\nA, 1\nB, 2\n"),
        (
            "a.jsonl",
            '{"arm":   1,   "x": 1}\n{"arm": "b", "x": 2}\n',
            '{"arm": "A", "x": 1}\n{"arm": "B", "x": 2}\n',
        ),
        (
            "a.jsonl",
            '{"x":{"arm":0},"\\u0061rm":1}\n{"x":{"arm":0},"arm":2}\n',
            '{"x":{"arm":0},"\\u0061rm":"A"}\n{"x":{"arm":0},"arm":"B"}\n',
        ),
        ("a.jsonl", '{"arm":1,"x":1}\n{"x":2}\n', '{"x":1,"arm":"A"}\n{"x":2,"arm":"B"}\n'),
    ],
)
def test_a_replaced_cell_does_not_show_what_it_was(name, old, new):
    assert rewritten(old, name, lambda table: table.changed({"arm": ["A", "B"]})) == new


def test_an_inner_key_that_only_one_arm_has_is_hidden_and_restored():
    old = '{"dose": {"mg": 5}, "x": 1}\n{"x": 2}\n'
    hidden = rewritten(old, "a.jsonl", lambda table: table.with_literals("dose.mg", ['"h"'] * 2))
    assert hidden == '{"x": 1, "dose": {"mg": "h"}}\n{"x": 2, "dose": {"mg": "h"}}\n'
    back = rewritten(hidden, "a.jsonl", lambda table: table.with_literals("dose.mg", ["5", ""]))
    assert back == '{"x": 1, "dose": {"mg": 5}}\n{"x": 2}\n'


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("a.csv", 'a,b\n"1",x\n2,y\n\n3,z\r\n4,w', 'a,b\n4,w\n3,z\n2,y\n"1",x'),
        ("a.csv", 'a,b\r\n"1",x\r\n2,y\r\n3,z\r\n4,w\r\n', 'a,b\r\n4,w\r\n3,z\r\n2,y\r\n"1",x\r\n'),
        ("a.jsonl", '{"a":1}\n{"a":2}\n\n{"a":3}\n{"a": 4}', '{"a": 4}\n{"a":3}\n{"a":2}\n{"a":1}'),
    ],
)
def test_reordered_rows_keep_their_bytes_but_no_mark_of_the_old_order(name, old, new):
    assert rewritten(old, name, lambda table: table.reordered(np.arange(4)[::-1])) == new


def test_new_text_in_an_ascii_json_file_is_escaped():
    new = rewritten('{"arm":"a"}\n', "a.jsonl", lambda table: table.changed({"arm": ["é\u2028"]}))
    assert new == '{"arm":"\\u00e9\\u2028"}\n'


CELLS = st.sampled_from(["x", "", " y", '"q"', '"a,""\r\n"', "é", '""'])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=5),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "\n", "\r\n", "\n\n"]),
    st.sampled_from("abc"),
)
def test_long_and_short_files_are_written_alike(rows, newline, ending, column):
    lines = ["sep=,", "id,a,b,c", *[",".join(["1", *row]) for row in rows]]
    data = (newline.join(lines) + ending).encode()
    results = []
    for limit in (0, 10**9):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(delimited, "LONG_BYTES", limit)
            patch.setattr(delimited_writing, "LONG_ROWS", limit)
            table = tables.read(data, "a.csv")
            assert tables.write(table) == data
            edited = table.with_literals(column, ['"n,"', *table.literals(column)[1:]])
            edited = edited.changed({"new": ["v"] * len(rows)}, drop=["id"])
            results.append(tables.write(edited.reordered(np.arange(len(rows))[::-1])))
    assert results[0] == results[1]


VALUES = st.recursive(
    st.none() | st.integers(0, 9) | st.text('a"}, :\\', max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.dictionaries(st.sampled_from("abc"), VALUES), min_size=1, max_size=3),
    st.sampled_from([None, 2]),
)
def test_any_json_column_can_be_hidden_and_restored(records, indent):
    table = tables.read(json.dumps(records, indent=indent).encode(), "a.json")
    for column in table.columns:
        data = tables.write(table.with_literals(column, ['"h"'] * len(table)))
        hidden = tables.read(data, "a.json")
        assert hidden.text(column) == ["h"] * len(table)
        back = tables.read(tables.write(hidden.with_literals(column, table.literals(column))), "a.json")
        assert {name: back.literals(name) for name in back.columns} == {
            name: table.literals(name) for name in table.columns
        }
