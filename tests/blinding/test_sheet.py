"""A coder's sheet shows nothing of a row's source, and comes back whole or not at all."""

import json

import openpyxl
import prereg
import pytest
from prereg import tables
from tests.blinding.support import drafted, rows

TEXTS = ["=1+1", "+cmd", "-2", "@x", "'=kept", "009", 'a "b",\nc', "", *(f"reason {row}" for row in range(32))]
TASKS = {"task": list(map(str, range(40))), "condition": ["X1"] * 20 + ["X2"] * 20, "reason": TEXTS}


@pytest.fixture
def study(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    repo.write({"tasks.csv": tables.write(tables.from_columns("tasks.csv", TASKS))})
    return drafted(repo)


def answer(text):
    return f"length {len(text)}"


def finished(study, repo):
    study.sheet("tasks.csv", out="sheet.csv", show=["reason"])
    sheet = rows(repo.read("sheet.csv"))
    return [row | {"coding": answer(row["reason"].removeprefix("'"))} for row in sheet]


def join(study, repo, sheet, **options):
    columns = {name: [row[name] for row in sheet] for name in sheet[0]}
    repo.write({"done.csv": tables.write(tables.from_columns("done.csv", columns))})
    study.join_sheet("tasks.csv", sheet="done.csv", out="coded.csv", **options)
    return rows(repo.read("coded.csv"))


def test_a_workbook_goes_out_and_comes_back_on_another_machine(study, repo, other):
    repo.prereg("sheet", "tasks.csv", "--column", "reason", "--ask", "kind", "--out", "sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    header, *body = book.active.iter_rows()
    assert [cell.value for cell in header] == ["sheet_id", "reason", "kind"]
    shown = [row[1].value or "" for row in body]
    assert sorted(shown) == sorted(TEXTS) and shown != TEXTS and all(row[1].data_type != "f" for row in body)
    for row, text in zip(body, shown, strict=True):
        row[2].value = answer(text)
    book.save("sheet.xlsx")
    repo.refuses("sheet", "tasks.csv", "--column", "reason", "--out", "sheet.xlsx", finding="refused")
    repo.write({"tasks.csv": repo.read("tasks.csv").replace("\n", "\r\n")})
    repo.prereg("sheet", "tasks.csv", "--join", "sheet.xlsx", "--out", "coded.csv", env=other("co-author").env)
    coded = rows(repo.read("coded.csv"))
    assert {name: [row[name] for row in coded] for name in coded[0]} == TASKS | {"kind": list(map(answer, TEXTS))}


def test_a_text_sheet_has_no_formula_and_survives_a_spreadsheet(study, repo):
    sheet = finished(study, repo)
    assert not any(row["reason"].startswith(tuple("=+-@")) for row in sheet)
    study.sheet("tasks.csv", out="again.csv", show=["reason"])
    again = rows(repo.read("again.csv"))
    assert {row["sheet_id"] for row in again}.isdisjoint(row["sheet_id"] for row in sheet)
    assert [row["reason"] for row in again] != [row["reason"] for row in sheet]
    saved = [row | {"reason": row["reason"].lstrip("0"), "note": ""} for row in reversed(sheet)]
    coded = join(study, repo, saved, ask=["coding"])
    assert [(row["reason"], row["coding"]) for row in coded] == [(text, answer(text)) for text in TEXTS]


def sorted_without_ids(sheet):
    return [row | {"sheet_id": other["sheet_id"]} for row, other in zip(sheet, reversed(sheet), strict=True)]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda sheet: sheet[2:], "lacks 2 row"),
        (lambda sheet: [*sheet, sheet[0]], "appears twice"),
        (lambda sheet: [sheet[0] | {"sheet_id": "R1"}, *sheet[1:]], "line 2: 'R1' is no id"),
        (lambda sheet: [sheet[0] | {"coding": " "}, *sheet[1:]], "line 2: 'coding' is empty, in 1 row"),
        (lambda sheet: [{"sheet_id": row["sheet_id"], "reason": row["reason"]} for row in sheet], "no column that"),
        (lambda sheet: [{"coding": row["coding"]} for row in sheet], "no column 'sheet_id'"),
        (sorted_without_ids, "text of another row"),
    ],
)
def test_a_sheet_that_is_not_whole_is_refused(study, repo, damage, words):
    with pytest.raises(prereg.TableError, match=words):
        join(study, repo, damage(finished(study, repo)))
    assert not (repo.path / "coded.csv").exists()


def test_a_sheet_fits_only_the_table_that_it_came_from(study, repo):
    sheet = finished(study, repo)
    repo.write({"tasks.csv": repo.read("tasks.csv").replace("0,X1,=1+1\n", "") + "0,X1,=1+1\n"})
    with pytest.raises(prereg.TableError, match="not a sheet of these tables"):
        join(study, repo, sheet)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"show": ["Condition"]}, "show the coder the arm"),
        ({"show": ["task"], "ask": ["note"]}, "is taken"),
        ({"show": ["absent"]}, "no column 'absent'"),
        ({"show": ["task"], "out": "sheet.json"}, "spreadsheet"),
    ],
)
def test_a_sheet_that_would_not_serve_is_not_written(study, repo, options, words):
    repo.write({"notes.csv": "task,condition,note\n1,X1,got the treatment\n"})
    with pytest.raises(prereg.PreregError, match=words):
        study.sheet("notes.csv", **{"out": "sheet.csv"} | options)
    assert not list(repo.path.glob("sheet.*"))


def test_one_file_for_each_run(study, repo):
    runs = {f"runs/{run}.json": {"run": str(run), "reason": "x" * run} for run in range(1, 6)}
    repo.write({name: json.dumps(run | {"late": 1} if "3" in name else run) for name, run in runs.items()})
    study.sheet(*runs, out="sheet.csv", show=["reason"])
    repo.write(
        {
            "done.csv": "sheet_id;n\n"
            + "".join(f"{row['sheet_id']};{len(row['reason'])}\n" for row in rows(repo.read("sheet.csv")))
        }
    )
    study.join_sheet(*reversed(runs), sheet="done.csv", out="coded.csv")
    assert [(row["run"], row["n"], row["late"]) for row in rows(repo.read("coded.csv"))] == [
        (run, run, "1" * (run == "3")) for run in "12345"
    ]
