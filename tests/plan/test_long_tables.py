"""A long table is analysed in threads, which must change no answer."""

import pytest
from prereg import TableError
from prereg.plan.engine import threads
from prereg.tables import delimited
from tests.benchmarks import factorial


def as_long(monkeypatch):
    monkeypatch.setattr(threads, "LONG_ROWS", 0)
    monkeypatch.setattr(delimited, "LONG_BYTES", 0)


def test_threads_give_the_same_results(tmp_path, monkeypatch):
    file = tmp_path / "results.csv"
    file.write_bytes(factorial.make_table(640))
    in_turn = factorial.with_plan(file)
    assert any(result["bounds"] for result in in_turn.values())
    as_long(monkeypatch)
    assert factorial.with_plan(file) == in_turn


def test_threads_give_the_error_of_the_first_column(tmp_path, monkeypatch):
    file = tmp_path / "results.csv"
    file.write_bytes(factorial.make_table(256).replace(b"position,order,", b"place,turn,"))
    with pytest.raises(TableError) as in_turn:
        factorial.with_plan(file)
    as_long(monkeypatch)
    with pytest.raises(TableError) as together:
        factorial.with_plan(file)
    assert together.value.message == in_turn.value.message
