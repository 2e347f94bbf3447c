"""A long table gets the labels that a short one would, without a Python string for each code."""

import hashlib
import json
from types import SimpleNamespace

import numpy as np
import pytest
from prereg import TableError, tables
from prereg.blinding import mapping
from prereg.blinding.dummy_labels import with_dummy_labels
from prereg.blinding.labels import with_true_labels
from prereg.blinding.row_groups import permutation, without_gaps
from prereg.tables import delimited
from tests.blinding.support import blinding_of

SETTINGS = '[blinding]\ncolumn = "arm"\nconditions = ["placebo", "low", "high"]\n'
ARMS = ["placebo", "low", "high", "low", ""] * 60
SHARED = {"XAAAAA": "low", "XBBBBB": "high", "XCCCCC": "placebo"}
MAPPING = {"table": {"arm": {"": SHARED}}, "salt": "ab" * 32, "coded_by_row": ["arm"]}
KEY = mapping.read_key(json.dumps(MAPPING).encode())


@pytest.fixture(autouse=True, params=["python", "arrow"])
def either_reader(request, monkeypatch):
    if request.param == "arrow":
        monkeypatch.setattr(delimited, "LONG_BYTES", 0)


def mixed_codes(first_unit=0):
    """Codes of single rows, some repeated and some with spaces, among shared codes and blanks."""
    shared_code = {arm: code for code, arm in SHARED.items()}
    cells = []
    for row, arm in enumerate(ARMS):
        if not arm:
            cells.append("NA" if row % 2 else "")
        elif row % 7 == 0:
            cells.append(shared_code[arm].lower())
        else:
            cells.append(KEY.code(arm, unit=first_unit + row // 10) + " " * (row % 3))
    return cells


def table_of(cells):
    lines = [f"s{row % 4},p{row // 2},{cell}\n" for row, cell in enumerate(cells)]
    return tables.read(("site,person,arm\n" + "".join(lines)).encode(), "a.csv")


def test_every_kind_of_code_gets_its_true_label():
    true = with_true_labels(table_of(mixed_codes()), blinding_of(SETTINGS), KEY)
    assert true.text("arm") == ARMS


@pytest.mark.parametrize(("cell", "fault"), [("R" + "0" * 32, "damaged"), ("R" + "0" * 31, "not one of the study's")])
def test_a_bad_code_is_named_by_its_line(cell, fault):
    cells = mixed_codes()
    cells[200] = cell
    with pytest.raises(TableError, match=f"line 202: .*{fault}"):
        with_true_labels(table_of(cells), blinding_of(SETTINGS), KEY)


@pytest.mark.parametrize(
    ("design", "digest"),
    [("", "98c63f526655"), ('within = ["site"]', "963649041667"), ('unit = "person"', "6cccf1344469")],
)
def test_a_seed_gives_the_dummy_labels_that_it_always_gave(design, digest):
    both = [table_of(mixed_codes()), table_of(mixed_codes(first_unit=20))]
    dummies = with_dummy_labels(both, blinding_of(SETTINGS + design), KEY.codes(), 15)
    written = repr([table.text("arm") for table in dummies])
    assert hashlib.sha256(written.encode()).hexdigest()[:12] == digest


@pytest.mark.parametrize("numbers", [[], [7, 2, 7], [-1, 3, 0, -1], [10**12, -5, 10**12]])
def test_closing_gaps_keeps_the_order(numbers):
    ranks = [sorted(set(numbers)).index(number) for number in numbers]
    assert without_gaps(np.array(numbers, np.intp)).tolist() == ranks


def test_equal_draws_keep_the_order_of_their_rows():
    draws = np.arange(1000, dtype=np.uint64) % 3
    stream = SimpleNamespace(random_raw=lambda _: draws)
    assert permutation(1000, stream).tolist() == sorted(range(1000), key=draws.__getitem__)
