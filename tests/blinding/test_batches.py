"""Small batches, batches of one arm, batches that replace others, and batches with codes."""

import io
import random
import sys

import prereg
import pytest
from prereg.blinding.ciphers import is_hidden_cell
from prereg.cli.root import run
from prereg.rules.blinding_report import shared_codes
from tests.blinding.masked_studies import ARMS, as_csv, commit_results, finish, mask, plan, script, start, stored
from tests.blinding.support import api, rows

pytestmark = pytest.mark.slow


def people(first, last, arms=ARMS):
    records = []
    for row in range(first, last):
        draw = random.Random(row)
        arm = draw.choice(arms)
        dose = 10 * ARMS.index(arm)
        records.append({"id": f"p{row}", "condition": arm, "dose": dose, "age": 20 + row % 7, "score": draw.random()})
    return records


def hidden(records, column):
    return sum(bool(is_hidden_cell(record[column])) for record in records)


def test_a_plans_first_rows_hide_what_may_follow_the_arm_and_stay_as_they_are(repo):
    start(repo, plan())
    assert "too few rows" in mask(repo, people(0, 5))
    first = stored(repo)
    assert [hidden(first, column) for column in ("id", "dose", "age", "score")] == [0, 5, 0, 0]
    commit_results(repo)
    mask(repo, people(100, 130), out="results/other.csv")
    assert hidden(stored(repo, "results/other.csv"), "age") == 0
    mask(repo, people(0, 30))
    assert all(record in stored(repo) for record in first)
    assert [hidden(stored(repo), column) for column in ("dose", "age")] == [30, 0]
    finish(repo)


def test_a_scripts_first_rows_hide_what_is_listed_and_a_late_column_is_counted(repo):
    study = start(repo, script())
    assert "list it in `hide`" in mask(repo, people(0, 4))
    commit_results(repo)
    repo.write({"s1.prereg.toml": script(blinding='hide = ["Dose"]\n')})
    study.amend("Hide the dose")
    assert "it stays readable in 4 earlier rows" in mask(repo, people(4, 5), out="results/b.csv")
    assert hidden(stored(repo, "results/b.csv"), "dose") == 1
    commit_results(repo)
    assert "'dose' had made-up values" in "".join(study.analyze().notes).replace('"', "'")
    finish(repo)


def test_a_listed_column_that_looks_like_an_id_does_not_group_the_rows(repo):
    start(repo, script(blinding='hide = ["batch"]\n'))
    records = people(0, 40, ARMS[:1]) + people(40, 80, ARMS[1:])
    mask(repo, [record | {"batch": row // 4} for row, record in enumerate(records)])
    assert len({record["batch"] for record in stored(repo)}) == 80


def test_the_first_rows_can_still_be_hidden_before_their_commit(repo):
    study = start(repo, script())
    assert "mask this table in place" in mask(repo, people(0, 4))
    repo.write({"s1.prereg.toml": script(blinding='hide = ["dose"]\n')})
    study.amend("Hide the dose")
    study.mask(repo.path / "results/data.csv", repo.path / "results/data.csv")
    assert hidden(stored(repo), "dose") == 4
    assert repo.git("log", "--all", "--", "results") == ""


def test_batches_of_one_arm_are_reported_and_can_be_mixed(repo):
    start(repo, plan())
    for number, arm in enumerate(ARMS):
        assert "mix the files" in mask(repo, people(20 * number, 20 * number + 20, [arm]), out=f"../{number}.csv")
    api(repo).mask([repo.path.parent / "0.csv", repo.path.parent / "1.csv"], repo.path / "results/data.csv")
    assert hidden(stored(repo), "dose") == hidden(stored(repo), "id") == 40
    report = finish(repo)
    assert report.blinding.one_arm_batches == 2
    assert "masked by itself" in "".join(shared_codes(report))
    assert "batches of one condition" in " ".join(repo.prereg("verify").output.split())


def test_rows_go_only_if_that_is_meant(repo):
    start(repo, plan())
    mask(repo, people(0, 40))
    before = repo.read("results/data.csv")
    with pytest.raises(prereg.Refused, match="10 rows would go, and git has no copy"):
        mask(repo, people(0, 30), remove_rows=1)
    commit_results(repo)
    with pytest.raises(prereg.Refused, match="40 rows would go, and the new table has none"):
        mask(repo, people(40, 80))
    assert repo.read("results/data.csv") == before
    assert "removed 1 row that" in mask(repo, people(1, 45))
    assert "removed 1 row that" in mask(repo, people(2, 45), remove_rows=1)
    assert "changed 1 row that" in mask(repo, [*people(2, 44), people(44, 45)[0] | {"score": 7}])


@pytest.mark.parametrize("source", ["results/data.csv", "../judged.csv"])
def test_a_judges_answers_join_a_masked_outcome(repo, source):
    study = start(repo, plan())
    mask(repo, people(0, 40))
    commit_results(repo)
    before = stored(repo)
    repo.write({source: as_csv([record | {"kind": 1, "why": "a control answer"} for record in before])})
    study.mask(repo.path / source, repo.path / "results/data.csv")
    assert hidden(stored(repo), "why") == 40
    assert [record | {"why": ""} for record in stored(repo)] == [old | {"kind": "1", "why": ""} for old in before]
    finish(repo)
    study.unmask(repo.path.parent / "open")
    assert {record["why"] for record in rows(repo.read("../open/results/data.csv"))} == {"a control answer"}


def test_a_cell_that_only_looks_hidden_comes_back(repo):
    study = start(repo, plan())
    mask(repo, people(0, 40), out="../other.csv")
    hidden_cell = stored(repo, "../other.csv")[0]["dose"]
    lookalike = hidden_cell[:5] + hidden_cell[5:][::-1].replace("=", "A")
    assert is_hidden_cell(lookalike)
    records = people(0, 40)
    records[3]["age"] = lookalike
    assert "no outcome of study s1" in mask(repo, records, out="sub/results/data.csv")
    (repo.path / "sub/results/data.csv").unlink()
    mask(repo, records)
    finish(repo)
    study.unmask(repo.path.parent / "open")
    assert lookalike in [record["age"] for record in rows(repo.read("../open/results/data.csv"))]


def test_ctrl_c_says_how_to_resume(repo, monkeypatch, capsys):
    study = start(repo, plan())

    class Interrupted(io.BytesIO):
        def read1(self, size=-1):
            if piece := super().read1(size):
                return piece
            raise KeyboardInterrupt

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Interrupted(as_csv(people(0, 30)).encode())))
    monkeypatch.chdir(repo.path)
    assert run(["mask", "-", "--out", "results/data.csv"]) == 130
    assert "prereg mask --resume" in " ".join(capsys.readouterr().err.split())
    study.mask(resume=True)
    assert len(stored(repo)) == 30
