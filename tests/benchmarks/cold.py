"""A reader's first `verify` of a file that grew by one row in each commit, and counts of processes."""

import shutil

from tests.benchmarks import histories
from tests.benchmarks.timing import PREREG, Case, Count, process
from tests.support.people import SHARED
from tests.support.processes import processes_in_a_life

PROCESSES_OF_THE_FIRST_RELEASE = {"freeze": 53, "analyze": 44, "unblind": 101}


def growing_file(person, folder, scale):
    commits = int(2_500 * scale)
    for name in ("results.jsonl", "results.json"):
        repo = histories.build_growing(person, folder / "repo", name, commits)
        script = 'git fsck && { bash "$0" s1-preregistered results s1.md; true; }'  # It doubts any file that changed.
        stock = process(repo, "sh", "-c", script, SHARED / "stock-git-audit") if SHARED.is_dir() else None
        work = f"`verify`, {commits:,} commits of a growing `{name}`"
        yield Case(work, process(repo, PREREG, "verify"), "git fsck and stock git", stock, 0.5, repeats=3)
        shutil.rmtree(repo.path)


def processes(person, folder, _):
    counts = processes_in_a_life(person.init(folder / "repo"))
    for command, before in PROCESSES_OF_THE_FIRST_RELEASE.items():
        yield Count(f"`{command}`, a blinded study with a plan", counts[command], "processes", "0.1.0", before, 0.5)
