"""A plan's way through freeze, analyze and `verify --reproduce`."""

import hashlib
import json
import re
import tomllib

import prereg.plan
import pytest
from prereg.plan.spec import conventions
from tests.support.studies import EFFECT, RAW

STUDY = """\
protocol = ["README.md"]
outcomes = ["results/"]

[plan.columns]
id = "text"
condition = ["control", "treatment"]
score = "number"

[plan.design]
unique = "id"
total = 200

[plan.hypotheses.H1]
statement = "The treatment raises the score."
outcome = "score"
contrast.condition = { treatment = 1, control = -1 }
test = "t"
"""


@pytest.fixture
def analysed(repo):
    repo.write({"s1.prereg.toml": STUDY})
    repo.prereg("freeze")
    repo.commit({"results/data.csv": RAW})
    repo.prereg("analyze")
    return repo


def test_the_record_holds_every_choice_and_the_preflight(analysed):
    plan = tomllib.loads(analysed.read(".prereg/s1/001-freeze.toml"))["plan"]
    report = json.loads(analysed.read("report/final/report.json"))
    assert (plan["choices"]["algorithm"], plan["preflight"]["passed"]) == (report["algorithm"], True)
    assert "welch" in json.dumps(plan["choices"])
    assert report["hypotheses"][0]["estimate"] == EFFECT


def test_freeze_refuses_what_check_calls_an_error(repo):
    repo.write({"s1.prereg.toml": STUDY.replace("treatment = 1", "treated = 1")})
    assert "s1.prereg.toml:16: error level-not-in-design" in repo.prereg("check", code=1).stdout
    repo.refuses("freeze", finding="level-not-in-design")
    repo.refuses("preflight", finding="level-not-in-design")


def test_preflight_simulates_power_and_leaves_no_outcome(repo):
    repo.write({"s1.prereg.toml": STUDY})
    before = repo.state()
    said = repo.prereg("preflight", "--effect", "0.4").stdout
    assert "SYNTHETIC" in said
    assert 70 <= int(re.search(r"H1: (\d+)", said)[1]) <= 90  # 80% in theory
    assert repo.state() == before


def test_a_broken_contract_names_file_and_line(repo):
    repo.write({"s1.prereg.toml": STUDY})
    repo.prereg("freeze")
    repo.commit({"results/data.csv": RAW, "results/more.csv": "id,condition,score\n900,control,1\n007,control,1\n"})
    assert "results/more.csv, line 3" in repo.refuses("analyze", finding="duplicate-cell")["error"]["message"]


def test_an_edited_report_does_not_reproduce(analysed):
    assert "byte for byte" in analysed.prereg("verify", "--reproduce").stdout
    analysed.commit({"report/final/report.md": analysed.read("report/final/report.md").replace("100", "101")})
    analysed.refuses("verify", finding="report-differs")


def test_a_report_of_an_earlier_protocol_is_not_accused(analysed):
    analysed.write({"s1.prereg.toml": STUDY + 'variance = "pooled"\n'})
    analysed.prereg("amend", "-m", "Pooled")
    assert analysed.json("verify")["studies"][0]["results"] == []
    analysed.refuses("verify", "--reproduce", finding="not-reproduced", code=3)
    analysed.prereg("analyze")
    analysed.prereg("verify", "--reproduce")


def test_each_seal_is_reproduced_under_its_own_plan(analysed, other, tmp_path):
    analysed.prereg("seal")
    analysed.write({"s1.prereg.toml": STUDY + 'variance = "pooled"\n'})
    analysed.prereg("amend", "-m", "Pooled")
    analysed.prereg("analyze")
    analysed.prereg("seal")
    clone = other("auditor").clone(analysed, tmp_path / "bare", "--bare")
    assert clone.prereg("verify", "--reproduce").stdout.count("byte for byte") == 2


@pytest.mark.parametrize(
    ("change", "finding", "code"),
    [
        ({"algorithm": "9.9"}, "not-reproduced", 3),
        ({"conventions": {"summaries": "of-a-later-release"}}, "not-reproduced", 3),
        ({"seed": 5}, "report-differs", 1),
    ],
)
def test_a_plan_runs_only_under_the_choices_on_record(analysed, monkeypatch, change, finding, code):
    """As if another version of prereg had made the amendment."""
    resolved = prereg.plan.resolved
    monkeypatch.setattr(prereg.plan, "resolved", lambda plan: resolved(plan) | change)
    prereg.Study(path=analysed.path).amend("Nothing else changes")
    analysed.refuses("verify", "--reproduce", finding=finding, code=code)
    analysed.prereg("analyze", code=1)


@pytest.mark.slow
@pytest.mark.parametrize("change", [{}, {"algorithm": "1.1"}])
def test_an_amendment_that_changes_no_file_never_accuses_the_last_report(analysed, monkeypatch, change):
    resolved = prereg.plan.resolved
    monkeypatch.setattr(prereg.plan, "resolved", lambda plan: resolved(plan) | change)
    study = prereg.Study(path=analysed.path)
    study.amend("Nothing else changes")
    assert study.report().findings == ()
    assert ("prereg analyze" if change else "prereg seal") in analysed.prereg("status").output


def test_a_command_beside_the_plan_is_never_run_by_an_auditor(repo, tmp_path):
    command = json.dumps(["sh", "-c", f'echo ran >> {tmp_path}/log; touch "$PREREG_OUT/figure.txt"'])
    repo.write({"s1.prereg.toml": f"{STUDY}\n[analysis]\ncommand = {command}\n"})
    repo.prereg("freeze")
    repo.commit({"results/data.csv": RAW})
    assert len(repo.json("analyze")["files"]) == 3
    assert "was not run" in repo.prereg("verify", "--reproduce").stdout
    assert (tmp_path / "log").read_text() == "ran\n"


def test_a_report_with_its_own_receipt_is_judged_by_its_numbers(analysed):
    path, (receipt,) = "report/final/report.json", analysed.path.glob(".prereg/s1/runs/*")
    honest, stated = analysed.read(path), receipt.read_text()

    def commit_with(**fields):
        report = json.loads(honest)
        report["hypotheses"][0] |= fields
        old, new = (hashlib.sha256(text.encode()).hexdigest() for text in (honest, json.dumps(report)))
        analysed.stage({path: json.dumps(report), str(receipt): stated.replace(old, new)})
        analysed.git("commit", "--amend", "--no-edit", "--no-verify")

    commit_with(note="In other words.")
    said = analysed.prereg("verify", "--reproduce").stdout
    assert "every number, label and decision" in said and "byte for byte" not in said
    commit_with(p=0.5)
    analysed.refuses("verify", "--reproduce", finding="report-differs")


WITHOUT_PRACTICE = STUDY.replace("[plan.columns]", '[plan]\nfiles = ["!results/practice.csv"]\n\n[plan.columns]')


def rows_analysed_beside_practice(repo):
    repo.commit({"results/data.csv": RAW, "results/practice.csv": "id,condition,score\n900,control,1\n"})
    repo.prereg("analyze")
    return json.loads(repo.read("report/final/report.json"))["sample"]["analysed"]


def test_files_that_only_exclude_leave_the_other_outcome_tables(repo):
    repo.write({"s1.prereg.toml": WITHOUT_PRACTICE})
    repo.prereg("freeze")
    assert rows_analysed_beside_practice(repo) == 200
    assert "includes the tables" not in repo.prereg("verify", "--reproduce").stdout


def test_a_study_of_algorithm_1_1_keeps_the_rows_that_it_analysed(repo, monkeypatch):
    resolved, released = prereg.plan.resolved, {"algorithm": "1.1", "conventions": {"ties": "A sentence."}}
    monkeypatch.setattr(prereg.plan, "resolved", lambda plan: resolved(plan) | released)
    text = WITHOUT_PRACTICE.replace("total = 200", "total = { min = 200, max = 201 }")
    repo.write({"s1.prereg.toml": text})
    prereg.Study(path=repo.path).freeze()
    assert rows_analysed_beside_practice(repo) == 201
    repo.prereg("seal")

    repo.prereg("amend", "-m", "Something else")
    recorded = tomllib.loads(repo.read(".prereg/s1/003-amendment.toml"))["plan"]["choices"]
    assert recorded["conventions"]["files"] == "lone-exclusions-ignored"

    repo.write({"s1.prereg.toml": text.replace("files = [", 'files = ["results/", ')})
    repo.prereg("amend", "-m", "Leave the practice rows out")
    recorded = tomllib.loads(repo.read(".prereg/s1/004-amendment.toml"))["plan"]["choices"]
    assert recorded["conventions"]["files"] == conventions.CURRENT.files == "exclusions-apply"
    repo.prereg("analyze")
    assert json.loads(repo.read("report/final/report.json"))["sample"]["analysed"] == 200
    said = repo.prereg("verify", "--reproduce").stdout
    assert (said.count("byte for byte"), said.count("includes the tables")) == (2, 1)


def test_check_reads_every_protocol_file_that_is_prose(repo):
    prose = ["paper.typ", "PROTOCOL", "plan-v1.2", "notes.wiki", "README.md"]
    others = ["run.py", "items.csv", "Makefile", ".gitignore"]
    files = {f"protocol/{name}": "TODO: a bootstrap or a permutation\n" for name in prose + others}
    files |= {"protocol/run": "#!/bin/sh\n# TODO\n", "protocol/weights": b"\0 TODO"}
    repo.write(files | {"s1.prereg.toml": 'protocol = ["protocol/"]\noutcomes = ["results/"]\n'})
    found = {(problem.file, problem.code) for problem in prereg.Study(path=repo.path).check()}
    assert found == {(f"protocol/{name}", code) for name in prose for code in ("template-text", "open-choice")}
