"""Long columns are held in quicker ways, which must answer as plain cells do."""

import random

import numpy as np
import pytest
from prereg import tables
from prereg.blinding.row_groups import combinations
from prereg.tables import arrow, arrow_csv, column, delimited, delimited_writing
from prereg.tables.arrow_repeated import RepeatedCells
from prereg.tables.charsets import LazyText

WORDS = ["a", " a", "a\x1f", "", " ", "b\u00a0", "é", "e\u0301", "NA"]
NUMBERS = ["1", "-2.50", "", "NA", "1e3", "0.1234567890123456789012"]


@pytest.fixture
def read_both(monkeypatch):
    """Reads a file with Arrow, in many chunks, and with Python."""
    monkeypatch.setattr(arrow_csv, "_CHUNK_BYTES", 512)

    def read(data):
        for limit in (0, 10**9):
            monkeypatch.setattr(delimited, "LONG_BYTES", limit)
            yield tables.read(data, "a.csv")

    return read


def random_file(seed, words=WORDS):
    chance = random.Random(seed)
    lines = ["id,word,number"]
    for row in range(300):
        in_use = words[: 2 + row // 30]  # so that later chunks bring new values
        lines.append(f"{row},{chance.choice(in_use)},{chance.choice(NUMBERS)}")
    return "\n".join(lines).encode()


@pytest.mark.parametrize("seed", range(3))
def test_repeated_cells_answer_as_plain_ones(read_both, seed):
    long, short = read_both(random_file(seed))
    quick, plain = long.cells("word"), short.cells("word")
    assert isinstance(quick, RepeatedCells)
    assert not isinstance(long.cells("id"), RepeatedCells)

    rows = np.random.RandomState(seed).permutation(300)[:200]
    assert quick.text(7, 290) == plain.text(7, 290)
    assert quick.select(rows).text() == plain.select(rows).text()
    assert quick.coded().values == plain.coded().values
    assert list(quick.coded()) == plain.text()
    for pattern in ("a", "", "NA", "b", "z"):
        assert quick.find(pattern) == plain.find(pattern)
        assert quick.matching(pattern).tolist() == plain.matching(pattern).tolist()
    letters = np.flatnonzero(plain.matching("[ab]"))
    assert quick.select(letters).packed(1).data == plain.select(letters).packed(1).data
    for ours, theirs in zip(long.numbers("number"), short.numbers("number"), strict=True):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("words", [WORDS, WORDS[:5]])
def test_values_are_numbered_alike_across_long_tables(read_both, words):
    long, short = zip(*(read_both(random_file(seed, words)) for seed in (1, 2)), strict=True)
    columns = ["word", "number"]
    assert combinations(long, columns).tolist() == combinations(short, columns).tolist()


@pytest.mark.parametrize(
    ("body", "lets_go"),
    [
        ("1,x\n2,y\n3,z\n", True),
        ("1,x\r\n2,y\r\n3,z", True),
        ("1,x\r2,y\r3,z\r", True),
        ("1,x\n\n2,y\n3,z", False),
        ("\n1,x\r2,y\r\n3,z\r\n", False),
        ('1,"x\ny"\n2,y\n3,z\n', False),
        ("1,x\n , \n2,y\n3,z\n", False),
    ],
)
def test_a_table_for_reading_names_the_same_lines(read_both, body, lets_go):
    long, short = read_both(f"sep=,\na,b\n{body}".encode())
    slim = long.for_reading()
    assert [slim.where(row) for row in range(3)] == [short.where(row) for row in range(3)]
    assert (slim.origin is not long.origin) == lets_go


def test_a_long_file_is_never_decoded_whole(read_both, monkeypatch):
    monkeypatch.delattr(LazyText, "whole")
    monkeypatch.setattr(delimited_writing, "LONG_ROWS", 0)
    table = next(read_both(random_file(0)))
    assert len(table) == 300
    assert tables.write(table, "a.csv") == random_file(0)


@pytest.mark.parametrize("words", [WORDS, ["a", "é", "e\u0301", ""]])
def test_rows_have_the_same_bytes_in_many_batches(read_both, monkeypatch, words):
    monkeypatch.setattr(arrow, "BATCH_ROWS", 7)
    long, short = read_both(random_file(0, words))
    assert long.row_bytes(long.columns) == short.row_bytes(short.columns)


@pytest.mark.parametrize("tail", [b"", b"\n"])
def test_a_reordered_file_is_written_alike_in_many_batches(read_both, monkeypatch, tail):
    monkeypatch.setattr(delimited_writing, "LONG_ROWS", 0)
    monkeypatch.setattr(arrow_csv, "_BATCH_ROWS", 7)
    monkeypatch.setattr(column, "BATCH_ROWS", 7)
    codes = [f"R{row:03}" for row in range(300)]
    order = np.random.RandomState(0).permutation(300)
    long, short = read_both(random_file(0) + tail)
    quick = long.changed({"word": column.Packed("".join(codes).encode(), 4)}).reordered(order)
    plain = short.changed({"word": codes}).reordered(order)
    assert tables.write(quick, "a.csv") == tables.write(plain, "a.csv")
