"""The manual's pages on runs, with their own words."""

import os
import subprocess
import sys

import pytest
from tests.support.docs import blocks, commands
from tests.support.runs import audited

pytestmark = pytest.mark.slow

PAGE = "docs/collection.md"
COLLECT = """\
import os, sys
with open("results/all.csv", "a") as file:
    file.write(f"{sys.argv[-1]},1\\n" if file.tell() else f"id,score\\n{sys.argv[-1]},1\\n")
"""
ANALYSIS = "import os; open(os.environ['PREREG_OUT'] + '/n.txt', 'w').write(open('results/all.csv').read()[:2])"


def test_the_page_with_an_array_of_jobs(repo):
    repo.write({"s1.prereg.toml": blocks(PAGE, "toml")[0], "PROTOCOL.md": "Scores.\n", "collect.py": COLLECT})
    for command in commands(PAGE):
        repo.run("sh", "-c", command)
    repo.run(sys.executable, "-c", blocks(PAGE, "python")[0])
    (script,) = blocks(PAGE, "sh", "Slurm")
    jobs = [
        subprocess.Popen(["sh", "-c", script], cwd=repo.path, env=os.environ | {"SLURM_ARRAY_TASK_ID": str(task)})
        for task in range(4)
    ]
    assert [job.wait() for job in jobs] == [0] * 4
    assert sorted(repo.read("results/all.csv").split()) == ["0,1", "1,1", "2,1", "3,1", "7,1", "id,score"]
    report = audited(repo)
    assert (report.verdict, len(report.collection.runs)) == ("verified", 6)


def test_an_agent_under_a_supervisor(repo, me, other, tmp_path):
    heading = "An agent under a supervisor"
    (study,) = blocks("docs/recipes.md", "toml", heading)
    freezing, working, sealing = blocks("docs/recipes.md", "sh", heading)
    me.run("git", "init", "--bare", tmp_path / "hub")
    repo.git("remote", "add", "origin", tmp_path / "hub")
    repo.write({"s1.prereg.toml": study, "PROTOCOL.md": "Scores.\n", "collect.py": COLLECT, "analysis.py": ANALYSIS})
    repo.run("sh", "-ec", freezing)

    agent = other("agent").clone(tmp_path / "hub", tmp_path / "work")
    agent.run("sh", "-ec", working)
    assert "no signing key" in agent.prereg("seal", code=2).output
    agent.write({"s1.prereg.toml": study.replace("attempts = 2", "attempts = 9")})
    assert "no signing key" in agent.prereg("amend", "-m", "More", code=2).output

    repo.run("sh", "-ec", sealing)
    report = audited(repo)
    assert (report.verdict, report.stage, report.collection.is_published) == ("verified", "sealed", True)
