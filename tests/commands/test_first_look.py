"""A result as it stood at the first look, and as registered on a sample of another size."""

import json

import pytest
from scipy import stats
from tests.commands.test_results import BLINDING, DATA, STUDY, Lab, csv, rows, welch, with_score

pytestmark = pytest.mark.slow

FIRST = rows(20, effect=2)
MORE = rows(40, effect=4, start=20)
SCRIPT = """\
import glob, json, os
count = sum(len(open(path).readlines()) - 1 for path in glob.glob("results/*.csv"))
result = {"id": "H1", "estimate": 1, "p": 1.6 / count, "n": count}
json.dump([result], open(os.environ["PREREG_OUT"] + "/results.json", "w"))
"""
COMMAND = 'protocol = ["README.md", "a.py"]\noutcomes = ["results/"]\n[analysis]\ncommand = ["python3", "a.py"]\n'
SCRIPTED = COMMAND + '[plan.hypotheses.H1]\nstatement = "The treatment raises the score."\ntest = "script"\n'
GRID = """\
protocol = ["README.md"]
outcomes = ["results/"]

[plan.columns]
item = { count = 10 }
arm = ["control", "treatment"]
score = "number"

[plan.design]
cells = ["item", "arm"]
total = 20

[plan.hypotheses.H1]
statement = "The treatment raises the score."
outcome = "score"
contrast.arm = { treatment = 1, control = -1 }
within = "item"
test = "t"
"""


def extended(repo, text=STUDY, **files):
    """A study that looked at 20 rows, and then went on to 40."""
    lab = Lab(repo, text, files)
    lab.collect(FIRST)
    lab.study.analyze()
    lab.amend(*(("total = 20", "total = 40") if "total" in text else ()))
    lab.collect(MORE, "results/more.csv")
    return lab


def test_every_report_gives_the_result_before_the_sample_was_extended(repo):
    lab = extended(repo)
    pending = lab.report()
    assert pending.data.first_look.results["H1"].result.p == welch(FIRST)
    assert "At the first look (20 rows) p = " in pending.headline
    assert "first seen in analysis run 1" in lab.study.analyze().notes[0]
    lab.study.seal()
    (report,) = repo.json("verify")["studies"]
    (result,) = report["results"]
    look = result["first_look"]
    assert (look["run"], look["rows"], look["is_stated"]) == (1, 20, False)
    assert look["result"]["p"] == welch(FIRST)
    assert result["p"] == welch(FIRST + MORE)
    assert result["as_registered"]["note"] == "not the registered sample: 40 rows, where the plan has 20"
    sentence = f"At the first look (20 rows) p = {look['result']['p']:.3g}; as reported p = {result['p']:.3g}."
    assert report["headline"].endswith(sentence)

    assert "  at the first look (20 rows)  " in repo.prereg("verify", "--html", "../page.html").stdout
    assert "<th>at the first look (20 rows)</th>" in repo.read("../page.html")
    repo.prereg("export", "--out", "../deposit")
    assert sentence in repo.read("../deposit/methods.txt")


@pytest.mark.parametrize("after", [FIRST[2:], with_score(FIRST, p1=90)], ids=["dropped", "changed"])
def test_the_first_look_stands_when_its_rows_are_dropped_or_changed(repo, after):
    lab = Lab(repo, STUDY, {})
    lab.collect(FIRST)
    lab.study.analyze()
    lab.collect(after)
    lab.amend()
    (result,) = lab.finish().results
    assert (result.first_look.result.p, result.p) == (welch(FIRST), welch(after))


def test_a_blinded_study_has_its_first_look_at_the_unblinding(repo):
    lab = Lab(repo, STUDY + BLINDING, {})
    lab.collect(FIRST)
    lab.finish()
    lab.study.unblind()
    assert lab.report().results[0].first_look is None
    lab.amend("total = 20", "total = 40")
    repo.commit({"results/more.csv": repo.prereg("mask", "-", "--out", "-", stdin=csv(MORE)).stdout})
    look = lab.finish().results[0].first_look
    assert (look.result.p, look.is_first, look.is_stated) == (welch(FIRST), True, False)


def test_a_registered_interim_look_is_passed_over(repo):
    lab = Lab(repo, STUDY + '[plan.looks]\nat = [10]\nspending = "pocock"\n', {})
    lab.collect(FIRST[:10])
    lab.study.analyze()
    lab.collect(FIRST)
    lab.study.analyze()
    assert lab.report().results[0].first_look is None
    lab.amend("total = 20", "total = 40")
    lab.collect(FIRST + MORE)
    report = lab.finish()
    assert report.results[0].first_look.result.p == welch(FIRST)
    assert "At the look in analysis run 2 (20 rows)" in report.headline


def test_later_rows_that_were_squashed_into_the_look_are_not_taken_for_its_own(repo):
    lab = Lab(repo, STUDY, {})
    lab.collect(FIRST)
    lab.study.analyze()
    lab.collect(FIRST + MORE)
    repo.git("reset", "--soft", "HEAD~3")
    repo.git("commit", "--quiet", "--no-verify", "-m", "All in one")
    lab.amend("total = 20", "total = 40")
    look = lab.finish().results[0].first_look
    assert (look.result.p, look.rows, look.is_stated) == (welch(FIRST), 20, True)


def test_a_forged_report_of_the_first_look_is_not_believed(repo):
    lab = Lab(repo, STUDY, {})
    lab.collect(FIRST)
    lab.study.analyze()
    p = json.loads(repo.read("report/final/report.json"))["hypotheses"][0]["p"]
    text = repo.read("report/final/report.json")
    assert repr(p) in text
    lab.forge("report.json", repr(p), "0.001")
    lab.amend("total = 20", "total = 40")
    lab.collect(FIRST + MORE)
    assert lab.finish().results[0].first_look.result.p == welch(FIRST)


def test_without_the_external_data_the_first_look_is_the_authors_word(repo):
    lab = Lab(repo, 'external = ["results/"]\n' + STUDY, {".gitignore": "results/\n"})
    repo.write({DATA: csv(FIRST)})
    repo.prereg("record")
    lab.study.analyze()
    lab.amend("total = 20", "total = 40")
    repo.write({DATA: csv(FIRST + MORE)})
    repo.prereg("record")
    look = lab.finish().results[0].first_look
    assert (look.result.p, look.is_stated) == (welch(FIRST), False)
    repo.write({DATA: None})
    report = lab.report()
    assert report.results[0].first_look.result.p == welch(FIRST)
    assert "At the first look (20 rows, the authors' word) p = " in report.headline


def test_a_scripts_numbers_at_the_first_look_are_the_authors_word(repo):
    report = extended(repo, SCRIPTED, **{"a.py": SCRIPT}).finish()
    assert report.headline.endswith("At the first look (the authors' word) p = 0.08; as reported p = 0.04.")


def test_the_page_shows_what_a_script_without_a_plan_wrote_at_the_first_look(repo):
    report = extended(repo, COMMAND, **{"a.py": SCRIPT}).finish()
    commit = report.data.first_look.commit
    assert '"p": 0.08' in repo.git("show", f"{commit}:report/final/results.json")
    assert f"is in report/final/ at commit {commit[:7]}" in report.headline
    repo.prereg("verify", "--html", "../page.html")
    page = repo.read("../page.html")
    assert "At the first look" in page
    assert "0.08" in page
    repo.prereg("export", "--anonymous", "--out", "../blind")
    assert "at that run's commit" in repo.read("../blind/methods.txt")


def scores(items, shift):
    return [item * 7 % 11 + shift * (item % 3) for item in range(1, items + 1)]


@pytest.mark.parametrize(
    ("column", "items", "analysed", "note"),
    [
        ("{ count = %d }", 15, 15, "not the registered sample: 30 rows, where the plan has 20"),
        ("{ count = %d }", 6, 6, "not the registered sample: 12 rows, where the plan has 20"),
        ('{ type = "integer", min = 1, max = %d }', 6, 6, "not the registered sample: 12 rows, where the plan has 20"),
        ('{ type = "integer", min = 1, max = %d }', 15, 10, "without 10 rows of levels that were added later"),
    ],
)
def test_the_registered_plan_gives_a_number_on_a_grid_of_another_size(repo, column, items, analysed, note):
    lab = Lab(repo, GRID.replace("{ count = 10 }", column % 10), {})
    lines = ["item,arm,score"]
    for arm, shift in (("control", 0), ("treatment", 1)):
        lines += [f"{item},{arm},{score}" for item, score in enumerate(scores(items, shift), 1)]
    repo.commit({DATA: "\n".join(lines) + "\n"})
    lab.amend(column % 10, column % items, "total = 20", f"total = {2 * items}")
    report = lab.finish()
    (result,) = report.results
    assert result.as_registered.p == pytest.approx(stats.ttest_rel(scores(analysed, 1), scores(analysed, 0)).pvalue)
    assert (result.as_registered.note, result.first_look) == (note, None)
    assert "not estimable" not in report.headline
