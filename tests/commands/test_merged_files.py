"""Files that are merged, repeated or brought back, in studies whose rows have no key."""

import pytest
from tests.commands.test_removed_rows import EXPECTED, FIRST, KEYLESS, SECOND, Survey
from tests.commands.test_results import rows, with_score
from tests.commands.test_row_coverage import SCRIPT

pytestmark = pytest.mark.slow

NO_KEY = SCRIPT.replace('key = ["id"]\n', "")
A, B, ALL = "results/a.csv", "results/b.csv", "results/all.csv"
BATCHES = {A: rows(10), B: rows(start=10)}
GONE = {A: None, B: None}
HISTORIES = {
    "merged": ([BATCHES, {ALL: rows()}, GONE], 0),
    "one by one": ([BATCHES, {ALL: rows()}, {A: None}, {B: None}], 0),
    "two left out": ([BATCHES, {ALL: rows(start=2)}, GONE], 2),
    "two dropped later": ([BATCHES, {ALL: rows()}, {**GONE, ALL: rows(start=2)}], 2),
    "cumulative": ([{A: rows(10)}, {B: rows(15)}, {ALL: rows()}, GONE], 0),
    "equal rows made one": ([{A: rows(11), B: rows(start=10)}, {ALL: rows()}, GONE], 1),
}


@pytest.mark.parametrize("text", [NO_KEY, KEYLESS], ids=["script", "plan"])
@pytest.mark.parametrize("name", HISTORIES)
def test_only_rows_that_survive_nowhere_are_removed(repo, text, name):
    steps, removed = HISTORIES[name]
    lab = Survey(repo, text, is_external=False)
    for step in steps:
        lab.save(step)
    assert lab.counts() == (0, removed)


@pytest.mark.parametrize(
    "table",
    ["hit\n" + "0\n1\n" * 10, "item,hit\n" + "".join(f"{item},1\n" for item in range(20))],
    ids=["one column", "a file for each person"],
)
def test_rows_that_agree_by_chance_hide_no_batch(repo, table):
    lab = Survey(repo, NO_KEY, is_external=False)
    repo.commit({A: table, B: table, ALL: table})
    assert lab.report().data.rows_identical == 0
    repo.commit({B: None})
    assert lab.counts() == (0, 20)


@pytest.mark.parametrize(("again", "count"), [(rows(24), 20), (rows(12, start=9), 3)])
def test_the_headline_counts_identical_rows(repo, again, count):
    lab = Survey(repo, NO_KEY, is_external=False)
    lab.save(BATCHES)
    lab.save({ALL: again})
    assert f"{count} of {20 + len(again)} rows are identical to an earlier row" in lab.report().headline


@pytest.mark.parametrize("in_two_steps", [False, True])
def test_an_external_download_that_is_back_has_lost_no_row(repo, in_two_steps):
    lab = Survey(repo, EXPECTED, is_external=True)
    lab.save({A: rows(10)})
    lab.save({A: None, FIRST: rows()})
    lab.save({FIRST: None, B: rows(10)}, forget_absent=not in_two_steps)
    lab.save({}, forget_absent=True)
    assert lab.counts() == (0, 10)
    lab.save({B: None, SECOND: rows()})
    assert lab.counts() == (0, 0)
    assert lab.finish().verdict == "verified"


@pytest.mark.parametrize("text", [NO_KEY, EXPECTED], ids=["script", "plan"])
@pytest.mark.parametrize(
    ("raw", "count"),
    [(rows(22), 2), (with_score(rows(), p1=1, p2=2), 2), (rows(), 0), (rows(40, start=20), 0), (rows(effect=3), 0)],
    ids=["left out", "edited", "the same", "a pilot", "derived"],
)
def test_a_raw_export_that_differs_is_counted(repo, text, raw, count):
    lab = Survey(repo, text, is_external=False)
    lab.save({"raw/export.csv": raw})
    lab.save({A: rows()})
    report = lab.report()
    assert (report.data.rows_outside, report.findings) == (count, ())
    assert ("2 rows that the outcomes lack" in report.headline) == bool(count)
