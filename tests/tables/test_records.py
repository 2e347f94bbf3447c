import pytest
from prereg import tables
from prereg.model.errors import TableError

ROW = (
    '{"run": {"arm": "drug", "seed": 10442658907668369282}, "x": 1.50, "tiny": 1E-400, '
    '"ok": true, "no": null, "list": [1.0, {"a": "é"}], "nan": NaN}'
)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("a.json", "%s\n"),
        ("a.jsonl", "%s\n"),
        ("a.json", "[\n%s\n]\n"),
        ("a.json", '{"v": 1.0, "data": {"rows": [\n%s\n]}}\n'),
    ],
)
def test_only_the_replaced_value_changes(name, shape):
    table = tables.read((shape % ROW).encode(), name, expect=["run.arm"])
    cells = [table.text(column)[0] for column in table.columns]
    assert cells == ["drug", "10442658907668369282", "1.50", "1E-400", "true", "", '[1.0, {"a": "é"}]', "NaN"]
    assert tables.write(table.changed({"Run.Arm": ["A"]}), keep_layout=True).decode() == shape % ROW.replace(
        "drug", "A"
    )


def test_keys_that_differ_by_case_between_rows_are_one_column():
    table = tables.read(b'{"arm": "drug"}\n\n{"ARM": "none"}\n{"x": 1}\n{"arm": null}\n', "a.jsonl")
    assert (table.text("arm"), table.where(1)) == (["drug", "none", "", ""], "a.jsonl, line 3")
    assert (
        tables.write(table.changed({"arm": ["A", "B", "", ""]}))
        == b'{"arm": "A"}\n\n{"ARM": "B"}\n{"x": 1}\n{"arm": null}\n'
    )


def test_expected_columns_tell_a_run_from_a_wrapper():
    data = b'{"arm": "a", "steps": [{"t": 1}, {"t": 2}]}'
    assert len(tables.read(data, "a.json", expect=["arm"])) == 1
    assert len(tables.read(data, "a.json", expect=["t"])) == 2


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"arm": "a", "arm": "b"}', "the key 'arm' twice"),
        (b'{"arm": 1}\n{"arm": ', "line 2, character 9 is not JSON"),
        (b'[{"arm": 1}, 2]', "item 2 is not a JSON object"),
        (b'{"one": [{"arm": 1}], "two": [{"arm": 2}]}', "same columns in 'one' and 'two'"),
        (b'{"arm": 1, "steps": [{"arm": 1}]}', "same columns in the top level and 'steps'"),
        (b'{"a":' * 100_000, "nested too deeply"),
    ],
    ids=range(6),
)
def test_a_doubtful_document_is_refused(data, message):
    with pytest.raises(TableError, match=message):
        tables.read(data, "a.json", expect=["arm"])


def test_half_a_character_survives_in_json_and_is_refused_elsewhere():
    table = tables.read(b'{"a": "\\ud83d"}\n', "a.jsonl")
    assert tables.write(table) == b'{"a": "\\ud83d"}\n'
    with pytest.raises(TableError, match="half of a Unicode character"):
        tables.write(table, "a.csv")
