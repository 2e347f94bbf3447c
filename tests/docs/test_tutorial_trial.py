import pytest
from tests.support.people import ROOT, needs
from tests.support.tutorial import follow, prereg_commands

PAGE = "docs/tutorial-trial.md"


def test_it_takes_at_most_15_commands():
    assert 0 < len(prereg_commands(PAGE)) <= 15


@pytest.mark.slow
@needs("Rscript")
def test_the_reviewer_gets_both_results_and_no_participant(me, other, tmp_path):
    reviewer = follow(PAGE, {"you": me, "reviewer": other("reviewer")}, tmp_path / "desk")["reviewer"]

    page = reviewer.read("review.html")
    for promised in ("lowers the insomnia score", "0.1139", "0.02946", "sessions &gt;= 2", "fewer than two sessions"):
        assert promised in page
    assert "person1@example.org" in reviewer.read("trial/results/export.csv")
    everything = reviewer.git("-C", "review", "cat-file", "--batch-all-objects", "--batch")
    assert "person1@" not in everything + page


@pytest.mark.slow
@needs("Rscript")
def test_the_other_way_out_without_a_remote(me, other, tmp_path):
    before, rest = (ROOT / PAGE).read_text().split("Take the second way here")
    sealing = rest[rest.index("## 8.") : rest.index("## 9.")]
    text = f"{before}```console\n$ git restore analysis.R\n```\n{sealing}"
    lines = [line for line in text.splitlines() if not line.startswith(("$ prereg push", "$ git remote"))]
    page = tmp_path / "page.md"
    page.write_text("\n".join(lines))
    follow(page, {"you": me}, tmp_path / "desk")

    verified = other("reviewer").run("prereg", "verify", "study.bundle", cwd=tmp_path / "desk/practice/deposit")
    assert verified.stdout.startswith("sleep: verified (sealed)")
