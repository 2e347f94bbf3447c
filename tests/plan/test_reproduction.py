"""What a record pins, and what counts as the same report."""

import copy
import json
import subprocess
import sys
import tomllib
from typing import get_args

import msgspec
import pytest
import tomli_w
from prereg import plan, tables
from prereg.plan.report.report_schema import WORDING
from prereg.plan.report.same_report import says_the_same
from prereg.plan.spec import conventions
from prereg.plan.spec.choices import UnknownRules, agrees_with_record, recorded_rules
from prereg.plan.spec.conventions import Conventions
from tests.plan.support import EXAMPLES, ROOT, TWO_ARMS, csv, load, study
from tests.plan.test_load import places
from tests.plan.test_reports import GOLDEN

ROWS = csv("participant,arm,score", [(n, ("control", "treatment")[n % 2], n * n) for n in range(6)])


def golden(name):
    return (GOLDEN / f"{name}.report.json").read_bytes().replace(b"\r\n", b"\n")


def same(stored, computed):
    return says_the_same(json.dumps(stored).encode(), computed)


def recorded(text):
    return tomllib.loads(tomli_w.dumps(plan.resolved(load(text))))


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_stored_report_is_read_without_loss(name):
    assert plan.report_files(plan.read_report(golden(name)))["report.json"] == golden(name)


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", "[" * 10**5, '{"format": 1, "format": 1}', '{"format": NaN}', "1e999", "\udcff"]
)
def test_what_is_no_report_raises_value_error(text):
    with pytest.raises(ValueError):
        plan.read_report(text.encode(errors="surrogateescape"))
    assert not says_the_same(text.encode(errors="surrogateescape"), plan.read_report(golden("factorial")))


def test_a_report_is_read_without_numpy():
    code = "import sys; from prereg import plan; plan.read_report(sys.stdin.buffer.read())"
    code += "; assert 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], input=golden("factorial")).returncode == 0


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_value_but_the_wording_is_compared(name):
    stored, computed = json.loads(golden(name)), plan.read_report(golden(name))
    seen = set()
    for parent, key in list(places(stored)):
        value = parent[key]
        shape = (tuple(parent) if isinstance(parent, dict) else None, key, type(value))
        if shape in seen:
            continue
        seen.add(shape)
        if isinstance(value, bool):
            others = [not value, int(value)]
        elif isinstance(value, int | float):
            others = [value + 1 + abs(value), str(value), None]
        else:
            others = [7, "changed 1"]
        for other in others:
            parent[key] = other
            assert same(stored, computed) == (key in WORDING and other != 7), (key, other)
        del parent[key]
        assert same(stored, computed) == (key in WORDING), key
        if isinstance(parent, list):
            parent.insert(key, value)
            parent.append(value)
            assert not same(stored, computed)
            parent.pop()
        else:
            parent[key] = value
            parent["later"] = 0.01
            assert not same(stored, computed)
            parent["later"] = None
            assert same(stored, computed)
            del parent["later"]
    assert same(stored, computed)


def test_a_departure_may_be_reworded_but_keeps_its_numbers():
    computed = plan.compute(load(TWO_ARMS), [tables.read(ROWS.encode(), "a.csv")], title="", labels="open")
    stored = msgspec.to_builtins(computed)
    assert stored["sample"]["departures"] == ["6 rows are in the data, not the planned 60"]
    for departures, agrees in [
        (["There are 6 rows, and 60 were planned."], True),
        (["60 rows, not 6"], False),
        ([], False),
    ]:
        stored["sample"]["departures"] = departures
        assert same(stored, computed) == agrees


def test_a_new_record_holds_ids_that_the_manual_explains():
    assert recorded_rules(recorded(TWO_ARMS)) == ("2.1", conventions.CURRENT)
    manual = (ROOT / "docs/reports.md").read_text()
    for field in msgspec.structs.fields(Conventions):
        assert all(f"| `{field.name}` | `{known}` |" in manual for known in get_args(field.type))


def test_the_sentences_of_algorithm_1_1_stand_for_the_first_ids():
    reworded = dict.fromkeys(Conventions.__struct_fields__, "Any sentence at all.")
    choices = recorded(TWO_ARMS) | {"algorithm": "1.1", "conventions": reworded}
    assert recorded_rules(choices) == ("1.1", Conventions())
    assert Conventions().files == "lone-exclusions-ignored"
    assert agrees_with_record(load(TWO_ARMS), choices)


def test_a_convention_that_a_record_lacks_has_its_first_id():
    assert recorded_rules({"algorithm": "2.1", "conventions": {}}).conventions == Conventions()


@pytest.mark.parametrize(
    "change",
    [
        {"algorithm": "3.1"},
        {"algorithm": "2.2"},
        {"algorithm": "x"},
        {"conventions": {"ties": "x"}},
        {"conventions": {"x": "y"}},
    ],
)
def test_rules_of_a_later_release_are_not_guessed(change):
    with pytest.raises(UnknownRules):
        recorded_rules(recorded(TWO_ARMS) | change)


def test_a_record_may_lack_only_what_the_study_file_does_not_write():
    text = study("phase-boundary")
    loaded, choices = load(text), recorded(text)
    assert agrees_with_record(loaded, choices)

    def agrees_after(change):
        changed = copy.deepcopy(choices)
        change(changed)
        return agrees_with_record(loaded, changed)

    assert agrees_after(lambda record: record["hypotheses"]["parity"].pop("level"))
    assert not agrees_after(lambda record: record["hypotheses"]["parity"].pop("margin"))
    assert not agrees_after(lambda record: record["hypotheses"]["parity"].update(level="0.5"))
    assert not agrees_after(lambda record: record["hypotheses"]["parity"].update(unknown=1))
    assert not agrees_after(lambda record: record["hypotheses"].pop("parity"))
    assert not agrees_after(lambda record: record["exclude"].reverse())
    assert not agrees_after(lambda record: record.pop("exclude"))
