"""The plan and `mask` read a column with value labels alike, and as it is declared."""

import tomllib
from fractions import Fraction
from types import SimpleNamespace

import pytest
from prereg import tables
from prereg.checkout.masks.column_roles import declared_columns
from prereg.plan.engine.read_frame import read_column
from prereg.tables.declared import as_declared
from prereg.tables.labelled import Variable, table_of
from tests.plan.models.support import plan_text
from tests.plan.support import load

UNKNOWN = {0: "No", 1: "Yes", -99: "Unknown"}


@pytest.mark.parametrize(
    ("declared", "labels", "yes"),
    [
        ('{ type = "boolean", missing = [-99] }', UNKNOWN, True),
        ('{ type = "boolean", missing = ["Unknown"] }', UNKNOWN, True),
        ('{ type = "boolean", missing = [-99] }', {0: "Alive", 1: "Dead", -99: "Lost"}, True),
        ('{ type = "boolean", missing = [-99.0] }', {2: "No", 1: "Yes"}, True),
        ('{ type = "boolean", missing = [-99] }', {1: "No", 0: "Yes"}, True),
        ('{ levels = ["No", "Yes"], missing = [-99] }', UNKNOWN, "Yes"),
        ('{ levels = ["No", "Yes"], missing = [-99] }', {0: "No", 1: "Yes"}, "Yes"),
        ('{ type = "integer", missing = [-99, "n/a"] }', UNKNOWN, Fraction(1)),
        ('{ type = "integer", missing = ["Unknown"] }', UNKNOWN, Fraction(1)),
    ],
)
def test_a_no_a_yes_and_a_missing_code_are_read_so_before_and_after_masking(declared, labels, yes):
    values = [float(code) for code in (*list(labels)[:2], -99)]
    table = table_of("a.sav", "spss", [Variable("id", [1, 2, 3]), Variable("a", values, labels)])
    text = plan_text({"a": declared, "y": '"number"'}, outcome="y", test="t")
    study = SimpleNamespace(plan=tomllib.loads(text)["plan"])
    masked = tables.read(tables.write(as_declared(table, declared_columns(study)), "a.csv"), "a.csv")
    for each in (table, masked):
        vector = read_column(each, "a", load(text).contract["a"])
        assert vector.known.tolist() == [True, True, False]
        assert vector.among([yes]).tolist()[:2] == [False, True]
