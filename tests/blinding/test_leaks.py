"""The leak search finds what names a condition, and leaves honest data alone."""

import base64
import contextlib
import io
import json
import pickle
import random

import openpyxl
import pytest
from prereg import tables
from prereg.blinding import leaks, needles
from tests.blinding.support import api, blinding_of, frozen
from tests.support.studies import BLINDING

SETTINGS = """
[blinding]
column = "treatment"
leak_patterns = ['gpt-\\d', '"model": "(?!hidden)']
leak_exclude_columns = ["difficulty"]
[blinding.conditions]
control = { dose = "0" }
treatment = { dose = "1" }
low = { dose = "1" }
"placébo" = { dose = "0" }
"对照" = { dose = "0" }
none = { dose = "0" }
A = { dose = "0" }
"""


def found(name, content, settings=SETTINGS):
    messages, data = [], content if isinstance(content, bytes) else content.encode()
    with contextlib.suppress(leaks.Unsearchable):
        messages.extend(leaks.Search(blinding_of(settings)).in_file(name, io.BytesIO(data)))
    return "\n".join(messages)


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, lines in sheets.items():
        sheet = book.create_sheet(title)
        for line in lines:
            sheet.append(line)
    book.save(stream)
    return stream.getvalue()


CODED = [["treatment", "score"], ["X1", 1], ["X2", 2]]
LEAKS = [
    ("run_Control2.txt", "", "the path"),
    ("a.log", "one\ntwo\narm=CONTROL\n", "line 3"),
    ("a.log", json.dumps("first\ncontrol"), "line 1"),
    ("a.log", "dose_low2", "line 1"),
    ("a.log", json.dumps("PLACÉBO"), "line 1"),
    ("a.log", "place\u0301bo", "line 1"),
    ("a.log", "placébo".encode("cp1252"), "line 1"),
    ("a.log", "control".encode("utf-16"), "line 1"),
    ("a.log", "这是对照组", "line 1"),
    ("a.log", "ran GPT-6", "a match of"),
    ("a.pkl", pickle.dumps({"arm": "control"}), "a.pkl holds"),
    ("a.csv", "treatment,score\nX1,1\n a ,2\n", "line 3"),
    ("a.csv", "treatment,score\nNone,2\n", "line 2"),
    ("a.csv", "treatment,dose\nX1,0\n", "column 'dose'"),
    ("a.csv", "id,control\n1,2\n", "header"),
    ("a.csv", "treatment,is_control\n" + "X1,1\nX2,0\n" * 4, "header"),
    ("a.csv", "X1 is control\ntreatment,score\nX1,1\nX2,1\n", "outside its table"),
    ("a.csv", 'treatment,score\nX1,"control\n', "line 1"),
    ("a.csv", "treatment,note\nX1,control\n".encode("utf-16-le"), "line 2"),
    ("a.json", '{"arm": "control", "rows": [{"treatment": "X1"}]}', "outside its table"),
    ("a.json", '{"treatment": "X1", "model": "big"}', "a match of"),
    ("a.xlsx", workbook(data=CODED, key=[["X1"], ["control"]]), "outside its table"),
    ("a.xlsx", workbook(control=CODED), "outside its table"),
    ("a.parquet", tables.write(tables.from_columns("a.parquet", {"note": ["", "control"]})), "row 2"),
]
HONEST = [
    ("controller.log", "A slow, uncontrolled flow, none of it below 9low or low4x"),
    ("a.log", base64.b32encode(random.Random(1).randbytes(10**6))),
    ("a.bin", b"\0" + random.Random(1).randbytes(10**6) + b" low "),
    ("a.csv", "treatment,locus_of_control,grade,missing\n" + "X1,1,A,None\nX2,1,B,\nX1,2,B,\nX2,2,A,\n" * 3),
    ("a.csv", "A title\ntreatment,difficulty\nX1,low\nX2,high\n"),
    ("a.csv", "Control vs. treatment, week 2\ntreatment,score\nX1,1\nX2,1\n"),
    ("a.csv", "id,Were you in control or treatment?\n1,2\n"),
    ("a.csv", "item,dose\n1,0\n"),
    ("a.json", '{"seed": 1, "model": "hidden", "rows": [{"treatment": "X1"}]}'),
    ("a.xlsx", workbook(data=CODED)),
    ("a.csv", ""),
]


@pytest.mark.parametrize(("name", "content", "words"), LEAKS, ids=range(len(LEAKS)))
def test_a_leak_is_found(name, content, words):
    assert words in found(name, content)


@pytest.mark.parametrize(("name", "content"), HONEST, ids=range(len(HONEST)))
def test_honest_data_raises_no_alarm(name, content):
    assert found(name, content) == ""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pdf", b"%PDF-1.4 stream"),
        ("a.pkl", pickle.dumps(1, protocol=2)),
        ("a.png", b"\x89PNG\r\n\x1a\n\0"),
        ("a.rds", b"A\n3\n"),
        ("a.xlsx", b"PK\x03\x04\0"),
    ],
)
def test_a_file_that_cannot_be_relabelled_is_not_called_clean(name, content):
    with pytest.raises(leaks.Unsearchable):
        list(leaks.Search(blinding_of(SETTINGS)).in_file(name, io.BytesIO(content)))


def test_where_a_chunk_ends_makes_no_difference(monkeypatch):
    monkeypatch.setattr(needles, "_CHUNK", 64)
    monkeypatch.setattr(needles, "_OVERLAP", 16)
    for lines in range(200):
        assert f"line {lines + 1} " in found("a.log", "\n" * lines + "treatment" + "." * 70, BLINDING)
        assert found("a.log", "." * lines + "uncontrol,controller" + "." * 70, BLINDING) == ""


def test_a_long_table_gives_the_same_answers():
    table = "treatment,note\n" + "X1,controller\nX2,slow\n" * 20_000
    assert found("a.csv", table) == ""
    assert "line 40002" in found("a.csv", table + 'X1,"so\nPLACÉBO"\n')


def telling(settings=BLINDING, **columns):
    table = tables.from_columns("a.csv", {name: list(map(str, cells)) for name, cells in columns.items()})
    return leaks.columns_that_follow_a_code(table, blinding_of(settings))


def test_columns_that_follow_the_arm():
    draw, arm = random.Random(2).randrange, [row % 2 for row in range(60)]
    columns = {
        "dose": [10 * one for one in arm],
        "batch": [f"{one}{draw(3)}" for one in arm],
        "given_at": [draw(10**6) if one else "" for one in arm],
        "id": range(60),
        "score": [draw(7) + one for one in arm],
        "sex": [draw(2) for _ in arm],
        "site": ["a"] * 60,
        "comment": [""] * 59 + ["late"],
    }
    assert telling(condition=arm, **columns) == ["dose", "batch", "given_at", "id"]
    assert telling(condition=[]) == telling(condition=[0, 1], score=[0, 1]) == []


def test_a_code_follows_the_arm_only_within_its_stratum():
    site, code = [row // 20 for row in range(40)], [row % 2 for row in range(40)]
    dose = [one ^ two for one, two in zip(site, code, strict=True)]
    settings = BLINDING + 'per = "site"\nstrata = ["0", "1"]'
    assert telling(settings, site=site, condition=code, dose=dose, doctor=site) == ["dose"]


def test_the_hook_analyze_and_seal_all_refuse_a_leak(study_at):
    repo = study_at("analysed", blinded=True)
    assert "no leak in 1 file" in repo.prereg("leakcheck").stdout
    repo.stage({"results/run.log": "started\narm: treatment\n"})
    said = repo.run("git", "commit", "-m", "Log", code=1).output
    assert "run.log, line 2" in said and "treatment" not in said
    repo.commit({})
    for command in ("leakcheck", "analyze", "seal"):
        repo.refuses(command, finding="blinding-leak")
    repo.prereg("leakcheck", "--exclude", "**/*.log")


def test_any_folder_with_exclusions(repo, tmp_path):
    frozen(repo, BLINDING + 'leak_exclude = ["skills/", "README.md"]')
    files = {"one/skills/a.md": "control", "one/docs/a.md": "control", "one/config": "", "two/config": "\ncontrol"}
    repo.write({tmp_path / name: text for name, text in files.items()})
    answer = repo.refuses("leakcheck", "../one", "../two", "--exclude", "docs/", finding="blinding-leak")
    assert [one["path"] for one in answer["findings"]] == ["two/config"]
    assert "no leak" in api(repo).leakcheck(repo.path).summary  # the protocol may name the conditions
    repo.write({f"results/{row}.json": json.dumps({"condition": f"X{row % 2}", "dose": row % 2}) for row in range(8)})
    assert "'dose' may give the arm away" in repo.prereg("leakcheck").output
