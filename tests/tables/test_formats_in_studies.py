"""A plan reads the files of statistics packages, unless it was frozen before it could."""

import shutil

import pandas as pd
import pyreadstat
import pytest
from tests.support.people import ROOT

pytestmark = pytest.mark.slow

STUDY_FILE = """\
protocol = ["PROTOCOL.md"]
outcomes = ["results/"]
[plan.columns]
id = "text"
arm = ["control", "drug"]
mood = { min = 1, max = 5 }
[plan.design]
unique = "id"
total = { min = 4, max = 8 }
[plan.hypotheses.H1]
statement = "The drug raises the mood."
outcome = "mood"
contrast.arm = { drug = 1, control = -1 }
test = "t"
"""


def freeze(repo, **options):
    repo.commit({"PROTOCOL.md": "# Protocol\n", "s.prereg.toml": STUDY_FILE})
    repo.prereg("freeze", **options)


def export_from_spss(repo, rows):
    frame = pd.DataFrame({"id": list("abcdef"), "arm": [1, 2] * 3, "mood": [1, 4, 2, 5, 3, 3]}).head(rows)
    labels = {"arm": {1: "control", 2: "drug"}, "mood": {1: "low", 5: "high"}}
    (repo.path / "results").mkdir(exist_ok=True)
    pyreadstat.write_sav(frame, str(repo.path / "results/a.sav"), variable_value_labels=labels)
    repo.git("add", "results")
    repo.git("commit", "-m", "Export")


def sealed_estimate(repo):
    repo.prereg("analyze")
    repo.prereg("seal")
    (study,) = repo.json("verify", "--reproduce")["studies"]
    assert study["verdict"] == "verified"
    return study["results"][0]["estimate"]


def test_an_export_that_grows_is_analysed_and_verified(repo):
    freeze(repo)
    export_from_spss(repo, rows=4)
    export_from_spss(repo, rows=6)
    assert sealed_estimate(repo) == 2


def test_a_plan_of_an_earlier_release_reads_only_what_it_read_then(repo, tmp_path):
    ignore = shutil.ignore_patterns("*.pyc")
    package = shutil.copytree(ROOT / "prereg", tmp_path / "earlier/prereg", ignore=ignore)
    conventions = package / "plan/spec/conventions.py"
    source = conventions.read_text(encoding="utf-8")
    conventions.write_text(source.replace('tables="logs-and-packages",', ""), encoding="utf-8")
    freeze(repo, env={"PYTHONPATH": str(package.parent)})

    export_from_spss(repo, rows=6)
    repo.commit({"results/a.csv": "id,arm,mood\na,control,1\nb,drug,4\nc,control,2\nd,drug,5\n"})
    assert sealed_estimate(repo) == 3
