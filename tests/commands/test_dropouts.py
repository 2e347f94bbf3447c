"""A participant who left before being assigned has a row with no arm."""

import json

import prereg
import pytest
from tests.commands.test_evaluations import from_template

pytestmark = pytest.mark.slow

ROWS = [f"p{n},{('control', 'treatment')[n % 2]},{n // 2 + 20 * (n % 2)}" for n in range(58)]
TABLE = "\n".join(["participant,arm,score", *ROWS, "p58,,", "p59,control,", ""])


def test_a_blind_study_leaves_the_row_to_its_rule(repo):
    blind = ["# [blinding]", "[blinding]", "# column", "column", "# conditions", "conditions"]
    from_template(repo, "general", *blind, 'arm = ["control", "treatment"]', "")
    study = prereg.Study("study", repo.path)
    repo.prereg("blind")
    study.freeze()
    repo.commit({"results/data.csv": repo.prereg("mask", "-", "--out", "-", stdin=TABLE).stdout})
    study.analyze()
    study.seal()
    repo.prereg("unblind", "--yes")
    report = json.loads(repo.read("report/final/report.json"))
    (result,) = report["hypotheses"]
    assert (result["estimate"], result["n"], report["exclusions"][0]["rows"]) == (20, 58, 1)
    assert repo.json("verify")["verdict"] == "verified"
