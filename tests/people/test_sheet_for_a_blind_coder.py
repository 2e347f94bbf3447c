"""Nothing that tells the arm reaches a coder, and the coding goes on all the same."""

import json
import time

import prereg
import pytest
from prereg import tables
from prereg.checkout.sheets.blackout import Blackout
from tests.blinding.support import blinding_of, drafted, frozen, rows

ITEMS = [number * 37 % 60 for number in range(60)]


def items(**further):
    """Sixty items that were numbered arm by arm, and then shuffled."""
    columns = {
        "item": [f"item-{item:03}" for item in ITEMS],
        "condition": ["control" if item < 30 else "treatment" for item in ITEMS],
        "kit": ["north" if item < 30 else "south" for item in ITEMS],
    }
    for name, cell_of in further.items():
        columns[name] = [cell_of(item) for item in ITEMS]
    return tables.write(tables.from_columns("raw.csv", columns))


def reply(item):
    guess = ["I had the Treatment", "I was a control", "no idea at all"][item % 3]
    return f"{guess}, number {item * 7919 % 1009}"


@pytest.fixture
def here(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    return repo


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("The CONTROL arm, not the controller", "The [...] arm, not the controller"),
        ("I had no_treatment", "I had [...]"),
        ("İİ \x1b[1mtreat\x1b[0mment!", "İİ [...]!"),
        ("Kit 12 helped", "[...] helped"),
    ],
)
def test_names_and_patterns_are_blacked_out(cell, shown):
    blinding = blinding_of(
        '[blinding]\ncolumn = "arm"\nconditions = ["control", "treatment", "no treatment"]\n'
        "leak_patterns = ['kit \\d+']\n"
    )
    assert Blackout(blinding).of_column("reply", [cell]) == [shown]


@pytest.mark.slow
@pytest.mark.parametrize("masked", [False, True])
def test_a_model_judge_gets_the_text_and_nothing_of_the_arm(here, masked):
    study = frozen(here)
    source = "raw.csv"
    here.write({source: items(reply=reply)})
    if masked:
        source = "results/a.csv"
        here.prereg("mask", "raw.csv", "--out", source)
    step = study.sheet(source, out="../sheet.jsonl", show=["item", "kit", "condition", "reply"], ask=["grade"])
    assert "'item', 'kit', 'condition' would show the coder the arm" in step.notes[0]

    sheet = [json.loads(line) for line in here.read("../sheet.jsonl").splitlines()]
    assert list(sheet[0]) == ["sheet_id", "reply", "grade"]
    expected = [reply(item).replace("Treatment", "[...]").replace("control", "[...]") for item in ITEMS]
    assert sorted(row["reply"] for row in sheet) == sorted(expected)

    graded = [row | {"grade": int(row["reply"].split()[-1])} for row in reversed(sheet)]
    here.write({"../graded.jsonl": "".join(json.dumps(row) + "\n" for row in graded)})
    study.join_sheet(source, sheet="../graded.jsonl", out="../coded.jsonl")
    coded = [json.loads(line) for line in here.read("../coded.jsonl").splitlines()]
    assert [row["reply"] for row in coded] == [row["reply"] for row in rows(here.read(source))]
    assert sorted(row["grade"] for row in coded) == sorted(item * 7919 % 1009 for item in ITEMS)
    if not masked:
        assert [row["grade"] for row in coded] == [item * 7919 % 1009 for item in ITEMS]


def test_no_mark_is_left_where_only_one_arm_names_its_condition(here):
    here.write({"raw.csv": items(reply=lambda item: f"The {'treatment ' * (item >= 30)}task {item % 7} was fine")})
    study = drafted(here)
    study.sheet("raw.csv", out="sheet.csv", show=["reply"])
    sheet = rows(here.read("sheet.csv"))
    assert {row["reply"] for row in sheet} == {f"The task {number} was fine" for number in range(7)}
    here.write({"done.csv": here.read("sheet.csv").replace("fine,", "fine,good")})
    assert study.join_sheet("raw.csv", sheet="done.csv", out="coded.csv").summary.startswith("joined coding to 60")


def test_replies_that_are_longer_in_one_arm_are_still_coded(here):
    here.write({"raw.csv": items(reply=lambda item: "very " * item + "good work")})
    drafted(here).sheet("raw.csv", out="sheet.csv", show=["reply"])
    assert len({row["reply"] for row in rows(here.read("sheet.csv"))}) == 60


def test_an_id_with_a_space_is_no_free_text(here):
    here.write({"raw.csv": items(who=lambda item: f"Patient {item}", reply=reply)})
    drafted(here).sheet("raw.csv", out="sheet.csv", show=["who", "reply"])
    assert list(rows(here.read("sheet.csv"))[0]) == ["sheet_id", "reply", "coding"]


def test_an_outcome_that_follows_the_arm_exactly_can_be_let_through(here):
    here.write({"raw.csv": items()})
    with pytest.raises(prereg.PreregError, match="'kit' would show the coder the arm"):
        drafted(here).sheet("raw.csv", out="sheet.csv", show=["kit"])
    here.write({"s1.prereg.toml": here.read("s1.prereg.toml") + 'leak_exclude_columns = ["kit"]\n'})
    prereg.Study().sheet("raw.csv", out="sheet.csv", show=["kit"])
    assert {row["kit"] for row in rows(here.read("sheet.csv"))} == {"north", "south"}


@pytest.mark.slow
def test_twenty_thousand_columns_go_out_and_come_back(here):
    names = [f"q{number}" for number in range(20_000)]
    lines = [",".join(["condition", *names])]
    lines += [
        ",".join([arm, *[f"word {row // 2}"] * len(names)]) for row, arm in enumerate(["control", "treatment"] * 3)
    ]
    here.write({"wide.csv": "\n".join(lines) + "\n"})
    study = drafted(here)
    start = time.process_time()
    study.sheet("wide.csv", out="sheet.jsonl", show=names)
    here.write({"done.jsonl": here.read("sheet.jsonl").replace('""', '"good"')})
    study.join_sheet("wide.csv", sheet="done.jsonl", out="coded.csv")
    assert time.process_time() - start < 40  # Comparing every pair of columns takes minutes.
    assert [row["coding"] for row in rows(here.read("coded.csv"))] == ["good"] * 6
