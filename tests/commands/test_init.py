import json
from itertools import product

import pytest

# Synthetic tables for each template, in which the second arm is better by a known amount.
DATA = {
    "general": (
        "participant,arm,score",
        [f"p{n},{('control', 'treatment')[n % 2]},{n // 2 + 20 * (n % 2)}" for n in range(60)],
        20,
    ),
    "short": (
        "participant,group,attention_passed,rating",
        [f"p{n},{('control', 'treatment')[n % 2]},yes,{1 + n // 2 % 5 + 2 * (n % 2)}" for n in range(200)],
        2,
    ),
    "ml-eval": (
        "eval.model,id,epoch,eval.created,scores.match.value",
        [
            f"provider/{name},{item},{epoch},2026-03-01T09:30:00,{'C' if item < solved else 'I'}"
            for item, epoch, (name, solved) in product(range(100), range(1, 6), [("baseline", 50), ("candidate", 60)])
        ],
        0.1,
    ),
    "agent": (
        "task,repeat,condition,status,success",
        [
            f"t{task},{repeat},{name},ok,{int(task < solved)}"
            for task, repeat, (name, solved) in product(range(30), (1, 2, 3), [("baseline", 10), ("candidate", 25)])
        ],
        0.5,
    ),
}


@pytest.mark.parametrize("template", DATA)
def test_each_template_has_a_working_plan(repo, template):
    header, rows, effect = DATA[template]
    table = "\n".join([header, *rows, ""])
    repo.prereg("init", "p1", "--template", template)
    assert {problem["code"] for problem in repo.json("check")["problems"]} == {"template-text"}
    if template == "agent":
        repo.prereg("blind")
        table = repo.prereg("mask", "-", "--out", "-", stdin=table).stdout
    for name in ("PROTOCOL.md", "p1.prereg.toml"):
        repo.write({name: repo.read(name).replace("TODO: ", "")})
    repo.prereg("freeze")
    repo.commit({"results/data.csv": table})
    for command in (["analyze"], ["seal"], *[["unblind", "--yes"]] * (template == "agent")):
        repo.prereg(*command)
    result = json.loads(repo.read("report/final/report.json"))["hypotheses"][0]
    assert (result["estimate"], result["label"]) == (effect, "benefit")
    assert repo.json("verify", "--reproduce")["verdict"] == "verified"


def test_a_bare_start_can_be_frozen_and_blocks_early_outcomes(repo):
    assert repo.json("init", "p1")["files"] == ["PROTOCOL.md", "p1.prereg.toml"]
    assert "6 open point(s)" in repo.prereg("status").stdout
    repo.stage({"results/a.csv": "1"})
    assert "outcome-before-freeze" in repo.run("git", "commit", "-m", "Early", code=1).output
    repo.git("rm", "--force", "results/a.csv")
    assert "a timestamp is owed" in repo.prereg("freeze").stdout


def test_it_adopts_a_protocol_and_overwrites_nothing(repo):
    repo.write({"docs/plan é.md": "Mine", "PROTOCOL.md": "Also mine", "runs/old.json": "{}"})
    repo.refuses("init", "p1", "--protocol", "docs/absent.md", finding="usage", code=2)
    repo.refuses("init", "p1", "--outcomes", "../outside", finding="study-file-invalid", code=2)
    answer = repo.json("init", "p1", "--protocol", "docs/plan é.md", "--outcomes", "runs/*.json")
    assert answer["files"] == ["p1.prereg.toml"]
    assert "runs/old.json" in answer["notes"][0]
    repo.refuses("init", "P1", finding="refused")
    repo.write({"runs/old.json": None})
    assert repo.json("freeze")["files"] == ["docs/plan é.md", "p1.prereg.toml"]
    assert repo.read("PROTOCOL.md") == "Also mine"


def test_a_second_study_in_the_folder_gets_its_own_files(repo):
    for study in ("p1", "p2"):
        repo.prereg("init", study)
        repo.prereg("freeze", "--study", study)
    assert 'outcomes = ["results-p2/"]' in repo.read("p2.prereg.toml")
    assert repo.json("verify")["verdict"] == "verified"
