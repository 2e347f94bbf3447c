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
