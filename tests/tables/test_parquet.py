import datetime as dt
import io
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from prereg import tables


def saved(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


def test_types_are_read_as_exact_text_and_written_back():
    typed = {
        "big": (pa.array([2**64 - 1, None], pa.uint64()), ["18446744073709551615", ""]),
        "double": (pa.array([0.1 + 0.2, float("nan")]), ["0.30000000000000004", "nan"]),
        "single": (pa.array([0.1, 2], pa.float32()), ["0.1", "2"]),
        "decimal": (pa.array([Decimal("1.50"), None]), ["1.50", ""]),
        "day": (pa.array([dt.date(2024, 1, 2), None]), ["2024-01-02", ""]),
        "flag": (pa.array([True, False]), ["true", "false"]),
        "list": (pa.array([[1, 2], None]), ["[1, 2]", ""]),
        "bytes": (pa.array([b"\xff", None]), ["ff", ""]),
        "level": (pa.array(["a", None]).dictionary_encode(), ["a", ""]),
        "nothing": (pa.nulls(2), ["", ""]),
    }
    data = saved(pa.table({"arm": ["a", "b"], **{name: array for name, (array, _) in typed.items()}}), row_group_size=1)
    table = tables.read(data, "a.parquet")
    assert {name: table.text(name) for name in typed} == {name: text for name, (_, text) in typed.items()}
    assert table.numbers("big").scaled.tolist() == [2**64 - 1, 0]
    before, after = (
        pq.read_table(io.BytesIO(file)) for file in (data, tables.write(table.changed({"arm": ["x", "y"]})))
    )
    assert after.schema == before.schema
    assert repr(after.drop_columns("arm").to_pylist()) == repr(before.drop_columns("arm").to_pylist())


def test_no_dictionary_statistic_or_metadata_keeps_a_name():
    frame = pd.DataFrame({"arm": pd.Categorical(["caffeine", "placebo"]), "secret": ["caffeine"] * 2, "x": [1, 2]})
    frame.attrs["first"] = "caffeine"
    data = tables.write(tables.read(frame.to_parquet(), "a.parquet").changed({"arm": ["A", "B"]}, drop=["secret"]))
    back = pq.ParquetFile(io.BytesIO(data))
    assert list(back.metadata.metadata) == [b"ARROW:schema"]
    assert not back.schema_arrow.metadata
    assert back.read().to_pydict() == {"arm": ["A", "B"], "x": [1, 2]}
    assert b"caffeine" not in data


def test_a_script_keeps_its_pandas_index():
    frame = pd.DataFrame({"arm": pd.Categorical(["A", "B"])}, index=pd.Index([7, 3], name="id"))
    table = tables.read(frame.to_parquet(), "a.parquet").changed({"arm": ["x", "y"]})
    assert pd.read_parquet(io.BytesIO(tables.write(table, keep_layout=True)))["arm"].to_dict() == {7: "x", 3: "y"}


def test_a_field_inside_a_struct():
    rows = [{"run": {"arm": "drug", "n": 1, "x": {"y": 2}}}, {"run": None}, {"run": {"arm": None, "n": 3, "x": None}}]
    table = tables.read(saved(pa.Table.from_pylist(rows), row_group_size=2), "a.parquet")
    assert table.text("run.arm") == ["drug", "", ""]
    data = tables.write(table.changed({"run.arm": ["A", "", ""]}, drop=["run.x.y"]))
    assert pq.read_table(io.BytesIO(data))["run"].to_pylist() == [{"arm": "A", "n": 1}, None, {"arm": None, "n": 3}]


def test_no_rows():
    table = tables.read(saved(pa.table({"a": pa.array([], pa.float64())})), "a.parquet")
    assert (table.levels("a")[0], len(table.numbers("a").scaled)) == ([], 0)
    assert len(tables.read(tables.write(table.changed({"a": []})), "a.parquet")) == 0
