"""What a reviewer reads before the changes: the hypotheses, and the results in each version."""

import prereg
import pytest
from prereg.model.changes import Version
from prereg.model.review import Analysis
from prereg.render import filters, passages, report_files
from tests.render.support import PLAN, STUDY, TABLE, analysed, page_of
from tests.support.documents import paragraph, word

SCRIPT = """import os
os.chdir(os.environ["PREREG_OUT"])
open("test.txt", "w").write("p = 0.08")
open("means.txt", "w").write("mean 20.2")
"""


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("p.docx", "Aim\nWhy.\nH1: Naps help.\nWe recruit sixty.\nH2: Not age.", "H1: Naps help.\nH2: Not age."),
        ("p.docx", "2. Hypotheses\nNaps help.\n- A lot\n3. Design\nTwo arms.", "Naps help.\n- A lot"),
        ("p.docx", "# Hypotheses\nNaps help.\nAge does not\n# Design\nTwo arms.", "Naps help.\nAge does not"),
        ("p.docx", "# Aims\nH1: Naps help\n# Design\nTwo arms.", "H1: Naps help"),
        ("p.docx", "Hypothesis\nNaps help\nDesign\nTwo arms.", "Naps help"),
        ("p.pdf", "H1: Recall rises in\nGroup A.\nWe recruit sixty.", "H1: Recall rises in\nGroup A."),
        ("p.pdf", "2) Which hypothesis is tested?\nNaps help.\n3) What is measured?\nRecall.", "Naps help."),
        ("p.rst", "Hypotheses\n==========\n\nNaps help.\n\nDesign\n======\n\nTwo arms.", "Naps help."),
        ("p.docx", "We state no hypothesis.\nTwo arms.", ""),
        ("p.qmd", "H1: Naps\nhelp.\nH2: Not age.\n\nTwo arms.", "H1: Naps\nhelp.\n\nH2: Not age."),
        ("p.R", "# Hypotheses\nx <- 1", ""),
    ],
)
def test_the_passage_on_hypotheses(path, text, expected):
    assert passages.on_hypotheses(path, text) == expected


def test_a_key_is_set_as_code_and_markup_stays_text():
    assert filters.keys_as_code("`design` `<b>`") == "<code>design</code> `&lt;b&gt;`"


def test_unchanged_and_own_files_do_not_stand_in_for_a_long_one_that_differs():
    same = Version("same", "n = 60")
    analysis = Analysis(
        outputs={"r/final/a.txt": same, "r/final/b.txt": Version("new", "x\n" * 99)},
        as_registered={"r/final/as-registered/a.txt": same, "r/final/as-registered/b.txt": Version("old", "y")},
        by_hand={"r/mine.txt": Version("mine", "p = 0.01")},
    )
    top, rest = report_files.top_and_rest(analysis)
    assert top.total == 0
    assert [[(copy.path, copy.labels) for copy in copies] for copies in rest.written] == [
        [("r/final/as-registered/b.txt", ("As registered",)), ("r/final/b.txt", ("As reported",))],
        [("r/final/a.txt", ("As registered", "As reported"))],
    ]


@pytest.mark.slow
def test_a_word_protocol_and_a_script_that_were_both_amended(repo):
    def protocol(claim):
        return word("".join(map(paragraph, ["# Hypotheses", claim, "# Design", *["Two arms."] * 30])))

    study_file = 'registry = "https://osf.io/abcde"\n' + STUDY.replace('"PROTOCOL.md"', '"P.docx", "a.py"')
    study_file += '[analysis]\ncommand = ["python3", "a.py"]\n'
    repo.commit({"s1.prereg.toml": study_file, "P.docx": protocol("Recall differs in 2*3*4 cells."), "a.py": SCRIPT})
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.commit({"results/a.csv": "x\n1\n"})
    repo.write({"P.docx": protocol("Recall rises."), "a.py": SCRIPT.replace("0.08", "0.04")})
    study.amend("One side")
    study.analyze()

    page = page_of(repo)
    top, _, rest = page.text.partition("Changes after the freeze")
    assert "https://osf.io/abcde" in top and "osf.io" not in page_of(repo, anonymous=True).text.partition("Timeline")[0]
    assert "As registered an extract from P.docx Recall differs in 2*3*4 cells. As amended after" in top
    assert "Recall rises." in top and "Two arms" not in top
    assert "as-registered/test.txt 1 line p = 0.08 As reported report/final/test.txt 1 line p = 0.04" in top
    assert rest.count("mean 20.2") == page.text.count("mean 20.2") and "the same in each report/final/means" in rest
    assert page.inside("h5") == ["Hypotheses", "Design"]
    assert page.inside("p").count("Two arms.") == 30 and "without its pictures and layout" in rest


@pytest.mark.slow
def test_the_registered_analysis_of_data_that_changed_late_says_so(repo):
    plan = PLAN.partition("[plan.hypotheses.dose]")[0]
    study = analysed(repo, plan=plan)
    repo.write({"s1.prereg.toml": STUDY + plan.replace("total = 40", "total = 20") + 'alternative = "greater"\n'})
    repo.commit({"results/data.csv": "".join(TABLE.splitlines(keepends=True)[:21])})
    study.amend("Fewer rows")
    study.analyze()
    page = page_of(repo)
    assert "Only the analysis is as registered" in page.text.partition("As reported")[0]
    assert "rows planned at the freeze, amended to 20 40" in page.text
    registered, reported = page.of_class("point")
    assert registered["cx"] == reported["cx"]


@pytest.mark.slow
def test_an_amendment_before_the_outcomes_is_no_later_change(study_at):
    repo = study_at("frozen")
    repo.commit({"PROTOCOL.md": "# Another plan\n"})
    prereg.Study(path=repo.path).amend("Rethink")
    repo.commit({"results/data.csv": TABLE})
    assert "Every outcome in the history was committed after the freeze." in page_of(repo).text


@pytest.mark.slow
def test_the_flow_counts_only_the_attempt_that_counts(repo):
    plan = PLAN.replace('unique = ["id"]', 'unique = ["id", "attempt"]').replace(
        "dose = [", 'attempt = "integer"\ndose = ['
    )
    plan += '[plan.rerun]\nwhen = "score < 0"\nper = ["id"]\nattempt = "attempt"\nattempts = 3\n'
    repo.commit({"s1.prereg.toml": STUDY + plan, "PROTOCOL.md": "# Plan\n"})
    study = prereg.Study(path=repo.path)
    study.freeze()
    header, *rows = TABLE.splitlines()
    lines = [f"{header},attempt", *(f"{row},{attempt}" for attempt in (1, 2) for row in rows)]
    repo.commit({"results/data.csv": "\n".join(lines) + "\n"})
    study.analyze()
    assert "40 rows, by condition control 20 collected 0 excluded 20 analysed" in page_of(repo).text
