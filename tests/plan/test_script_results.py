"""The numbers that a script writes are read as they were meant, and judged like any others."""

import math
import subprocess
import tomllib
from fractions import Fraction

import pytest
from prereg import plan as plans
from prereg.model.errors import AnalysisFailed, StudyFileError
from prereg.plan.engine.analysis import Analysis
from prereg.plan.script_results import ScriptResult, read_results, require_ids
from tests.support.people import needs

HEAD = "id,estimate,low,high,p,n\n"
PLAN = """
[plan.hypotheses.H1]
statement = "It helps."
test = "script"
benefit = "positive"
"""
SECOND = '[plan.hypotheses.H2]\nstatement = "It lasts."\nlike = "H1"\n'
FAMILY = '[plan.families.main]\nmethod = "holm"\nmembers = ["H1", "H2"]\n'
DECISIONS = """
[plan.criteria]
works = "{}"
[plan.decisions]
adopt = "works"
drop = "not works"
"""
R_RESULTS = """
d <- data.frame(id = c("H1", "H2"), estimate = c(-1.5, 2), low = c(-Inf, NA), high = c(0.25, NA),
                p = c(1e-20, NA), n = c(100000, 12))
rownames(d) <- c("armB", "age")
"""


def load(text):
    return plans.load(tomllib.loads(text)["plan"], source=text, file="s.prereg.toml", blinding=None)


def report(text, rows):
    given = read_results({"results.csv": (HEAD + rows).encode()})
    analysis = Analysis(load(text), [])
    return analysis.run(title="", labels="open", course=plans.Course(), from_script=given).report


@pytest.mark.parametrize(
    ("keys", "row", "label"),
    [
        ("", "2,1,3,0.01,40", "benefit"),
        ("", "-2,-3,-1,0.01,40", "harm"),
        ("", "2,0,4,0.05,40", "null"),
        ("alpha = 0.1", "2,0,4,0.05,40", "benefit"),
        ("null = 1", "0.5,0.3,0.8,0.01,40", "harm"),
        ("", "2,1,3,NA,40", "estimated"),
        ("", "NA,NA,NA,0.01,40", "different"),
        ("", "NA,NA,NA,0.5,40", "null"),
        ("", "NA,NA,NA,NA,NA", "not estimable"),
        ("", "Inf,1,Inf,0.01,40", "not estimable"),
        ("", "0,0,0,0.01,40", "not estimable"),
        ('alternative = "greater"', "-2,-3,-1,0.01,40", "not estimable"),
        ('alternative = "greater"', "-2,-3,Inf,0.99,40", "null"),
    ],
)
def test_labels(keys, row, label):
    assert report(PLAN + keys, f"H1,{row}\n").hypotheses[0].label == label


def test_a_family_adjusts_the_scripts_p_and_keeps_a_member_without_one():
    first, second = report(PLAN + SECOND + FAMILY, "H2,1,0,2,,9\nH1,2,1,3,0.03,9\n").hypotheses
    assert (first.adjusted_p, first.label) == (0.06, "null")
    assert (second.adjusted_p, second.label) == (None, "estimated")


@pytest.mark.parametrize(
    ("criterion", "row", "decision"),
    [
        ("H1.low > 0", "2,1,3,NA,40", "adopt"),
        ("H1.low > 0", "2,-1,3,NA,40", "drop"),
        ("H1.low > 0", "2,1,NA,NA,40", None),
        ("H1.significant", "2,1,3,NA,40", None),
        ("H1.harm", "NA,NA,NA,0.01,40", None),
        ("H1.benefit", "2,1,3,0.01,40", "adopt"),
        ("H1.n < 30", "2,1,3,0.01,NA", None),
    ],
)
def test_what_is_missing_decides_nothing(criterion, row, decision):
    assert report(PLAN + DECISIONS.format(criterion), f"H1,{row}\n").decision == decision


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("results.csv", HEAD + "H1,2,1,3,1.5,9\n", "`p` is not between 0 and 1"),
        ("results.csv", HEAD + "H1,2,1,3,-0.1,9\n", "`p` is not between 0 and 1"),
        ("results.csv", HEAD + "H1,2,1,3,<.001,9\n", "`p` is not a number"),
        ("results.csv", HEAD + "H1,2,3,1,0.5,9\n", "`low` is above `high`"),
        ("results.csv", HEAD + "H1,2,1,3,0.5,9.5\n", "`n` is not a count"),
        ("results.csv", HEAD + "H1,2,1,3,0.5,Inf\n", "`n` is not a count"),
        ("results.csv", HEAD + "H1,2,1,3,0.5,9\n" * 2, "two results for 'H1'"),
        ("results.csv", HEAD + ",2,1,3,0.5,9\n", "no `id`"),
        ("results.csv", HEAD + "H1,2,1\n", "line 2"),
        ("results.csv", "id,estimate,p.value\nH1,2,0.5\n", "'p.value' must be called `p`"),
        ("results.csv", HEAD, "no result for H1"),
        ("results.csv", HEAD + "H1,2,1,3,0.5,9\nH9,2,1,3,0.5,9\n", "a result for 'H9'"),
        ("results.json", '[{"id": "H1", "p": 0.5, "p": 0.01}]', "'p' twice"),
        ("results.json", '[{"id": "H1", "p": true}]', "`p` is not one number"),
        ("results.json", '[{"id": "H1", "p": [0.1, 0.2]}]', "`p` is not one number"),
        ("results.json", "[1]", "not a list of objects"),
        pytest.param("results.json", "[" * 100_000, "cannot be used", id="nested"),
        ("result.json", "[]", "wrote no results.json"),
    ],
)
def test_a_wrong_file_is_refused(name, text, cause):
    with pytest.raises(AnalysisFailed, match=cause):
        require_ids(read_results({name: text.encode()}), ["H1"])


def test_what_pythons_json_writes():
    text = b'[{"id": "H1", "estimate": 2, "low": -Infinity, "high": 3, "p": NaN, "n": 9.0}]'
    assert read_results({"results.json": text}) == {"H1": ScriptResult(2, -math.inf, 3, None, 9)}


@needs("Rscript")
@pytest.mark.slow
def test_what_r_writes(tmp_path):
    writers = {
        "plain.csv": "write.csv(d, f)",
        "blank.csv": "write.csv(d, f, row.names = FALSE, na = '')",
        "semicolons.csv": "write.csv2(d, f)",
        "frame.json": "jsonlite::write_json(d, f, digits = NA, na = 'string')",
        "lists.json": "jsonlite::write_json(list(as.list(d[1, ]), as.list(d[2, ])), f, digits = NA)",
    }
    calls = [f"f <- '{name}'; {call}" for name, call in writers.items()]
    subprocess.run(["Rscript", "-e", R_RESULTS + "\n".join(calls)], cwd=tmp_path, check=True)
    expected = {
        "H1": ScriptResult(Fraction("-1.5"), -math.inf, Fraction("0.25"), Fraction("1e-20"), 10**5),
        "H2": ScriptResult(Fraction(2), n=12),
    }
    for name in writers:
        file = tmp_path / name
        assert read_results({f"results{file.suffix}": file.read_bytes()}) == expected, name


def test_a_plan_that_computes_a_result_still_needs_its_columns():
    computed = '[plan.hypotheses.H2]\nstatement = "More."\noutcome = "score"\ntest = "t"\n'
    with pytest.raises(StudyFileError, match="columns"):
        load(PLAN + computed)
