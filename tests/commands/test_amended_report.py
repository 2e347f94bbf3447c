"""report.md says what was amended late, and a report that does not say so still reproduces."""

import pytest
from prereg.plan import read_report
from prereg.plan.report.remarks import without_remarks
from prereg.plan.report.same_markdown import shows_the_same
from tests.commands.test_results import STUDY, Lab, rows

pytestmark = pytest.mark.slow

# Its id is a word of the remarks.
SECOND = """
[plan.hypotheses.result]
statement = "S."
outcome = "other"
contrast.arm = { treatment = 1, control = -1 }
test = "t"
"""


def marks(repo):
    report = read_report(repo.read("report/final/report.json").encode())
    return report.amended or None, [result.amended or None for result in report.hypotheses]


def test_each_amendment_marks_what_it_changed(repo):
    lab = Lab(repo, STUDY + SECOND, {})
    lab.amend("total = 20", "total = 22")
    lab.collect(rows(22))
    lab.amend('outcome = "other"', 'outcome = "other"\nalpha = 0.1')
    lab.study.analyze()
    assert marks(repo) == ("after-outcomes", [None, "after-outcomes"])

    lab.amend('outcome = "score"', 'outcome = "score"\nalternative = "greater"')
    assert lab.finish().verdict == "deviated"
    assert marks(repo) == ("after-look", ["after-look", "after-outcomes"])
    text = repo.read("report/final/report.md")
    assert "**The study was amended after the result was known.**" in text
    assert "Confirmatory, as amended after the result was known, and not as registered; " in text

    report = read_report(repo.read("report/final/report.json").encode())
    assert "amended" not in without_remarks(text)
    assert shows_the_same(without_remarks(text).encode(), report)
    assert not shows_the_same(text.replace("was amended", "was amended 2 times").encode(), report)


def test_push_is_the_next_step_only_with_a_remote(repo):
    repo.write({"s1.prereg.toml": STUDY})
    assert repo.json("freeze")["next"] == ""
    repo.git("remote", "add", "origin", "../remote.git")
    repo.write({"s1.prereg.toml": 'title = "T"\n' + STUDY})
    assert repo.json("amend", "-m", "A title")["next"] == "prereg push"
