"""The methods say how many rows were collected, removed and missing in each arm, and in how many clusters."""

import pytest
from tests.commands.test_results import Lab

pytestmark = pytest.mark.slow

STUDY = """\
protocol = ["README.md"]
outcomes = ["results/"]

[plan.columns]
id = "integer"
village = "text"
arm = ["control", "cash"]
before = { type = "number", optional = true }
after = { type = "number", optional = true }

[plan.design]
unique = "id"
total = 48

[plan.hypotheses.H1]
statement = "Cash helps."
model = "linear"
formula = "after ~ arm + before"
term = "arm"
cluster = "village"
"""


def households(start, end):
    lines = ["id,village,arm,before,after"]
    for n in range(start, end):
        before = "" if n == 0 else n * 5 % 7
        after = "" if n in (4, 5, 12) else n * 7 % 11
        lines.append(f"{n},v{n // 4},{('control', 'cash')[n // 4 % 2]},{before},{after}")
    return "\n".join(lines) + "\n"


def test_a_dropped_district_was_still_collected(repo, tmp_path):
    lab = Lab(repo, STUDY, {})
    repo.commit({"results/north.csv": households(0, 36), "results/south.csv": households(36, 48)})
    repo.git("rm", "--quiet", "results/south.csv")
    repo.git("commit", "--quiet", "--no-verify", "-m", "Drop the south")
    lab.amend("total = 48", "total = 36")
    lab.finish()
    repo.prereg("export", "--out", tmp_path / "deposit")

    methods = (tmp_path / "deposit/methods.txt").read_text()
    assert "We collected 48 rows. We removed 12 of them (arm: control 4, cash 8), which left 36." in methods
    assert "A value that H1 needs was missing in 4 rows (arm: control 1, cash 3)." in methods
    assert "H1, n = 32 rows in 9 clusters (village)" in methods
    assert (
        "cash: 24 collected, 8 removed from the data, 0 excluded, "
        "16 not excluded by the plan (rows with no value for H1: 3)"
    ) in methods
    assert "1 outcome file (2 in the history)" in methods
    assert "36 rows were collected" not in methods
    assert "Rows left out for lack of a value: 4;" in repo.read("report/final/report.md")
