"""`analyze` on the factorial example, beside the same analysis in pandas and scipy."""

import shutil
import sys

import numpy as np
import prereg
from tests.benchmarks import factorial
from tests.benchmarks.timing import PREREG, Case, process

RANK_STUDY = """protocol = ["PROTOCOL.md"]
outcomes = ["results/"]

[plan.columns]
id = "integer"
arm = ["a", "b"]
y = "number"

[plan.design]
unique = "id"
total = {rows}

[plan.hypotheses.H1]
statement = "The arms differ."
outcome = "y"
contrast.arm = {{ a = 1, b = -1 }}
test = "rank"
interval = "hodges-lehmann"
"""
RANK_SCRIPT = """
import pandas as pd
from scipy import stats
data = pd.read_csv("results/data.csv")
print(stats.mannwhitneyu(data.y[data.arm == "a"], data.y[data.arm == "b"]))
"""


def analysis(person, folder, scale):
    raw = folder / "raw.csv"
    for rows, target in ((256, 0.5), (int(1_000_000 * scale), 0.25)):
        raw.write_bytes(factorial.make_table(rows))
        yield from _open_study(person, folder, raw, rows, target)
        yield from _blinded_study(person, folder, raw, rows, target)
    yield _rank_test(person, folder, int(1_000_000 * scale))


def large_analysis(person, folder, scale):
    """The peak memory has a target too, of 2 GB. This needs 2 GB of disk."""
    rows = int(10_000_000 * scale)
    raw = folder / "raw.csv"
    raw.write_bytes(factorial.make_table(rows))
    repo = _draft(person, folder, rows, blinded=False)
    _collect_openly(repo, raw)
    yield Case(f"`analyze`, {rows:,} rows", process(repo, PREREG, "analyze"), *_peer(repo, raw), 0.5, repeats=1)


def _draft(person, folder, rows, *, blinded):
    repo = person.init(folder / f"repo{rows}{blinded}")
    repo.write(dict.fromkeys(["PROTOCOL.md", "collect.py", "adversary.py"], ""))
    repo.write({"f.prereg.toml": factorial.study_text(rows, blinded=blinded)})
    return repo


def _collect_openly(repo, raw):
    repo.prereg("freeze")
    (repo.path / "results").mkdir()
    shutil.copy(raw, repo.path / "results/cells.csv")
    repo.git("add", "results")
    repo.commit({})


def _peer(repo, raw):
    return "pandas and scipy", process(repo, sys.executable, factorial.__file__, raw)


def _open_study(person, folder, raw, rows, target):
    repo = _draft(person, folder, rows, blinded=False)
    _collect_openly(repo, raw)
    name = f"{rows:,} rows"
    yield Case(f"`analyze`, {name}", process(repo, PREREG, "analyze"), *_peer(repo, raw), target, repeats=3)
    yield Case(f"`Study.analyze()`, {name}", prereg.Study(path=repo.path).analyze, repeats=3)
    yield Case(f"`verify --reproduce`, {name}", process(repo, PREREG, "verify", "--reproduce"), repeats=3)


def _blinded_study(person, folder, raw, rows, target):
    repo = _draft(person, folder, rows, blinded=True)
    repo.prereg("blind")
    name = f"{rows:,} rows, blinded"
    yield Case(f"`freeze` with check and preflight, {name}", process(repo, PREREG, "freeze"), repeats=1)
    yield Case(f"`mask`, {name}", process(repo, PREREG, "mask", raw, "--out", "results/cells.csv"), repeats=3)
    repo.git("add", "results")
    repo.commit({})
    yield Case(f"`analyze`, {name}", process(repo, PREREG, "analyze"), *_peer(repo, raw), target, repeats=3)
    for command in (["seal"], ["unblind", "--yes"], ["verify"]):
        yield Case(f"`{command[0]}`, {name}", process(repo, PREREG, *command), repeats=1)


def _rank_test(person, folder, rows):
    """The peer gives only the p-value, in doubles. We also give the median shift and its interval, exactly."""
    repo = person.init(folder / "ranks")
    repo.write({"s.prereg.toml": RANK_STUDY.format(rows=rows), "PROTOCOL.md": "A trial.\n"})
    repo.prereg("freeze")
    values = np.random.RandomState(1).normal(size=rows).tolist()
    lines = [f"{row},{'ab'[row % 2]},{value!r}\n" for row, value in enumerate(values)]
    repo.commit({"results/data.csv": "id,arm,y\n" + "".join(lines)})
    name = f"`analyze`, a rank-sum test of {rows:,} values with 17 digits"
    peer = process(repo, sys.executable, "-c", RANK_SCRIPT)
    return Case(name, process(repo, PREREG, "analyze"), "pandas and scipy", peer, repeats=3)
