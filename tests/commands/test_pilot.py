"""`preflight --data`, and amending a plan that only a later release refuses."""

import json

import prereg
import pytest
from prereg.plan.lint import check_plan

pytestmark = pytest.mark.slow

HEAD = 'protocol = ["README.md"]\noutcomes = ["results/"]\n'
PLAN = """
[plan.columns]
id = "text"
arm = ["control", "treatment"]
seconds = "number"
score = { min = 0, max = 100, optional = true }

[plan.design]
unique = "id"
cells = "arm"
rows_per_cell = 50
total = 100

[plan.exclude]
hasty = "seconds < 60"

[plan.hypotheses.H1]
statement = "The treatment raises the score."
outcome = "score"
contrast.arm = { treatment = 1, control = -1 }
test = "t"
"""
PILOT = "id,arm,seconds,score\n1,control,90,11.25\n2,control,95,13.25\n3,treatment,99,77.25\n4,treatment,10,79.25\n"


def tried(repo, files, study=HEAD + PLAN, code=0, given="pilot"):
    repo.write({"s1.prereg.toml": study, **files})
    return repo.json("preflight", "--data", given, code=code)["preflight"]


def test_a_small_pilot_fits_shows_no_result_and_changes_nothing(repo):
    repo.write({"s1.prereg.toml": HEAD + PLAN, "pilot/a.csv": PILOT, "pilot/notes.txt": "Went well."})
    repo.write({"more.csv": "id,arm,seconds,score\n5,control,70,12.25\n"})
    before = repo.state()
    pilot = repo.json("preflight", "--data", "pilot", "--data", "more.csv")["preflight"]["pilot"]
    assert pilot == {
        "files": ["pilot/a.csv", "more.csv"],
        "rows": 5,
        "excluded": {"hasty": 1},
        "used": {"H1": 4},
        "mismatches": [],
        "notes": [],
    }
    assert repo.state() == before
    repo.prereg("freeze")
    assert "pilot" not in repo.read(".prereg/s1/001-freeze.toml")


@pytest.mark.parametrize(
    ("table", "says"),
    [
        (PILOT.replace("3,treatment", "3,treated"), "pilot/a.csv, line 4"),
        (PILOT.replace("seconds,score", "time,points"), "seconds, score"),
        ("id,arm,seconds,score\n1,control,1.5,10\n", "exclude every row"),
        ("id,arm,seconds,score\n1,control,90,\n", "every row lacks a value that H1 needs"),
    ],
    ids=range(4),
)
def test_a_mismatch_fails(repo, table, says):
    found = tried(repo, {"pilot/a.csv": table}, code=1)
    assert not found["passed"]
    assert says in "\n".join(found["failures"])


def test_a_pilot_may_lack_an_arm(repo):
    assert tried(repo, {"pilot/a.csv": PILOT.replace("treatment", "control")})["passed"]


def test_a_blinded_pilot_names_its_conditions(repo):
    blinding = (
        '[blinding]\ncolumn = "arm"\nconditions = { control = { dose = "low" }, treatment = { dose = "high" } }\n'
    )
    plan = PLAN.replace('arm = ["control", "treatment"]\n', "")
    plan = plan.replace("arm = { treatment = 1, control", "dose = { high = 1, low")
    found = tried(repo, {"pilot/a.csv": PILOT.replace("control", "Control")}, HEAD + blinding + plan)
    assert found["pilot"]["used"] == {"H1": 3}


def test_a_column_comes_from_the_pilots_path(repo):
    files = {
        "try/control/a.csv": "id,seconds,score\n1,90,5\n",
        "try/treatment/a.csv": "id,seconds,score\n2,90,5\n",
        "try/treatment/settings.json": '{"temperature": 1}',
    }
    study = HEAD + '[plan]\nfiles = ["results/{arm}/*.csv"]\n' + PLAN
    assert tried(repo, files, study, given="try")["pilot"]["used"] == {"H1": 2}


def test_prepare_runs_on_the_pilot(repo):
    script = "import os, shutil\nshutil.copy('results/log.txt', os.environ['PREREG_OUT'] + '/rows.csv')\n"
    study = HEAD.replace('"]', '", "prepare.py"]', 1) + '[plan]\nprepare = ["python", "prepare.py"]\n' + PLAN
    assert tried(repo, {"pilot/log.txt": PILOT, "prepare.py": script}, study)["pilot"]["used"] == {"H1": 3}


def test_a_scripts_results_are_checked_and_not_shown(repo):
    script = "import os\nopen(os.environ['PREREG_OUT'] + '/results.csv', 'w').write('id,estimate,p\\nH1,4.321,0.01')\n"
    study = HEAD.replace('"]', '", "run.py"]', 1) + '[analysis]\ncommand = ["python", "run.py"]\n'
    study += '[plan.hypotheses.H1]\nstatement = "It works."\ntest = "script"\n'
    assert "4.321" not in json.dumps(tried(repo, {"pilot/a.csv": PILOT, "run.py": script}, study))
    assert "H2" in tried(repo, {"run.py": script.replace("H1", "H2")}, study, code=1)["failures"][0]


def test_outcomes_and_their_copies_are_no_pilot(repo):
    found = tried(repo, {"results/a.csv": PILOT}, given="results")
    assert "must leave them before the freeze" in found["pilot"]["notes"][0]
    repo.write({"results/a.csv": None})
    repo.prereg("freeze")
    repo.write({"results/a.csv": PILOT, "copy.csv": PILOT})
    repo.refuses("preflight", "--data", "copy.csv", finding="not-a-pilot")


def test_an_error_that_was_frozen_stops_no_amendment(repo, monkeypatch):
    study = HEAD + PLAN.replace('"score"', '"score > 50"').replace('cells = "arm"\nrows_per_cell = 50\n', "")
    repo.write({"s1.prereg.toml": study})
    repo.refuses("freeze", finding="test-unsuited")
    for name, value in repo.person.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(check_plan, "check_yes_no", lambda *_: [])  # as a release without that check
    prereg.Study(path=repo.path).freeze()

    repo.write({"README.md": "A clearer protocol.\n"})
    assert "warning test-unsuited" in repo.prereg("check").stdout
    repo.prereg("amend", "-m", "Clearer words")
    repo.write({"s1.prereg.toml": study + '[plan.hypotheses.H2]\nstatement = "Again."\nlike = "H1"\n'})
    repo.refuses("amend", "-m", "One more", finding="test-unsuited")
