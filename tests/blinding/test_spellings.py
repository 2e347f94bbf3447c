"""The leak search reads through colours and separators, and never into what `mask` encrypted."""

import json

import pytest
from prereg import tables
from prereg.blinding import needles
from prereg.blinding.leaks import Search
from tests.blinding.support import blinding_of
from tests.blinding.test_leaks import found

SETTINGS = """
[blinding]
column = "arm"
conditions = ["north_large", "southSmall", "defaced", "dose 1.5", "t-1", "B"]
leak_patterns = ['777']
leak_exclude_columns = ["region"]
"""
ROW_CODE = "R" + "1defaced777".ljust(50, "0")
HIDDEN_CELL = "T" + "1defaced777".ljust(16, "0") * 40
SPELT = [
    "north-large",
    "North Large",
    "northLarge",
    "NORTH.LARGE",
    "north%20large",
    "runs/north/large/1",
    "south_small",
    "dose1_5",
    "\x1b[31mnorth_large\x1b[0m",
    "arm\x1b[1;38:5:2mdefaced\x1b(B\x1b[mok",
    "north_\x1b[1mlarge",
    "\x1b[1md\x1b[2me\x1b[3mfaced",
    json.dumps("\x1b[31mdefaced\x1b[0m"),
    json.dumps(json.dumps("\x1b[31mdefaced")),
    repr("\x1b[31mdefaced"),
    r"\033[31mdefaced",
    "^[[31mdefaced",
    f"{ROW_CODE},defaced",
    f"{HIDDEN_CELL} 777",
]
HARMLESS = ["north,large", "Go north. Large roads", "northlarger", "dose 15", "dose 1.55", "t1"]


@pytest.mark.parametrize("text", SPELT, ids=range(len(SPELT)))
def test_a_name_is_found_however_it_is_spelt(text):
    assert "line 2 " in found("a.log", f"\x1b[1mstart\n{text}\n", SETTINGS)


@pytest.mark.parametrize("text", [*HARMLESS, ROW_CODE, HIDDEN_CELL], ids=lambda text: text[:12])
def test_other_words_and_codes_are_no_leak(text):
    assert found("a.log", text, SETTINGS) == ""
    assert found("a.jsonl", json.dumps({"arm": ROW_CODE, "note": text}), SETTINGS) == ""


def test_a_code_is_known_wherever_a_chunk_ends(monkeypatch):
    monkeypatch.setattr(needles, "_CHUNK", 64)
    monkeypatch.setattr(needles, "_OVERLAP", 16)
    for indent in range(70):
        codes = " " * indent + f"{ROW_CODE},{HIDDEN_CELL}\n" * 2
        assert found("a.log", codes, SETTINGS) == ""
        assert "line 3 " in found("a.log", codes + "defaced", SETTINGS)


@pytest.mark.parametrize("clean_rows", [0, 30_000])
def test_the_rows_that_name_a_condition(clean_rows):
    lines = ["arm,note,region"]
    lines += [f"R{row:032x},note {row:b},x" for row in range(clean_rows)]
    lines += ["b,fine,North Large", f"{ROW_CODE},North Large,777", f",{HIDDEN_CELL},x", ",777,x"]
    table = tables.read("\n".join(lines).encode(), "a.csv")
    search = Search(blinding_of(SETTINGS))

    def named(column):
        return (search.named_rows(table, column).nonzero()[0] - clean_rows).tolist()

    assert named("arm") == [0]
    assert named("Note") == [1, 3]
    assert named("region") == [1]


def test_a_header_cannot_follow_codes_that_no_two_units_share():
    lines = ["arm,was_defaced", *(f"R{row // 10:032x},{row // 10 % 2}" for row in range(80))]
    assert found("a.csv", "\n".join(lines), SETTINGS) == ""
