"""A model's event and its `null` mean what a reader takes them to mean, or the plan is refused."""

import json
import math
import re

import pytest
from prereg.model.errors import StudyFileError
from tests.plan.models.support import fitted, plan_text
from tests.plan.support import csv, load, problems, results, run


def text(died, formula="died ~ arm", **keys):
    columns = {"arm": '["placebo", "drug"]', "died": json.dumps(died), "died_after": '"number"'}
    model = "cox" if "Surv" in formula else "logistic"
    return plan_text(columns, 200, model=model, formula=formula, term="arm", benefit="negative", **keys)


def deadly(event, other):
    """Returns a trial in which 40% die on placebo and 75% on the drug."""
    rows = []
    for row in range(200):
        dies = row // 2 * 37 % 100 < (75 if row % 2 else 40)
        rows.append([["placebo", "drug"][row % 2], event if dies else other, 1 + row * 53 % 199])
    return csv("arm,died,died_after", rows)


@pytest.mark.parametrize(
    ("died", "formula"),
    [
        (["yes", "no"], "died ~ arm"),
        (["Dead", "Alive"], "Surv(died_after, died) ~ arm"),
        (["relapse", "censored"], "Surv(time = died_after, event = died) ~ arm"),
        (["stroke", "No_stroke"], "`died` ~ arm"),
        (["died", "discharged"], "died ~ arm"),
        (["1", "0"], "died ~ arm"),
        ([1, 0], "factor(died) ~ arm"),
        (["no", "yes"], "relevel(died, ref = 'yes') ~ arm"),
    ],
)
def test_a_reversed_event_is_refused_and_the_hint_gives_the_right_label(died, formula):
    (problem,) = problems(text(died, formula), "error")
    mended = text(died, json.loads(problem.hint.partition("formula = ")[2]))
    assert problems(mended, "error") == []
    event, other = reversed(died) if "relevel" in formula else died
    assert results(mended, deadly(event, other))["H1"]["label"] == "harm"


@pytest.mark.parametrize(
    ("died", "formula", "cells", "event"),
    [
        (["no", "yes"], "died ~ arm", ("yes", "no"), "died = yes"),
        (["home", "ward"], "died ~ arm", ("ward", "home"), "died = ward"),
        ([1, 0], "died ~ arm", (1, 0), "died = 1"),
        ([2, 1], "Surv(died_after, died) ~ arm", (2, 1), "died = 2"),
        ("integer", "Surv(died_after, died) ~ arm", (2, 1), "died = 2"),
        ("boolean", "died ~ arm", ("yes", "no"), "died = true"),
        (["yes", "no"], "died == 'no' ~ arm", ("no", "yes"), "died == 'no'"),
    ],
)
def test_the_report_names_the_event(died, formula, cells, event):
    assert problems(text(died, formula), "error") == []
    files = run(text(died, formula), deadly(*cells))
    assert f"- Event: {event}\n- Events: 115\n" in str(files["report.md"]).replace("\\n", "\n").replace("\\'", "'")


@pytest.mark.parametrize("null", [0.8, 1, 1.3, 2])
def test_a_ratio_as_null_is_refused_and_both_hints_pass(null):
    (problem,) = problems(text("boolean", null=null), "error")
    as_ratio, as_logarithm = re.findall(r'null = "(.*?)"', problem.hint)
    for written, meant in ((as_ratio, math.log(null)), (as_logarithm, null)):
        mended = text("boolean", null=written)
        assert float(load(mended).hypotheses["H1"].test.null) == pytest.approx(meant, abs=1e-3)
        assert "test-unsuited" not in [problem.code for problem in problems(mended)]


@pytest.mark.parametrize("null", ["1.3", "log(0)", "log(-1)", "exp(1)"])
def test_other_text_as_null_is_refused(null):
    with pytest.raises(StudyFileError, match="logarithm of a ratio"):
        load(text("boolean", null=null))


def test_the_report_gives_the_tested_ratio_once_and_names_the_scale():
    report = str(run(text("boolean", null="log(1.3)", alternative="less"), deadly(1, 0))["report.md"])
    assert re.search(r"less, z = [\d.]+, against 0.2624 \(odds ratio 1.3\); alpha", report)
    assert "(95%) on the log scale" in report


@pytest.mark.parametrize(
    ("model", "y", "note"),
    [
        ("logistic", 0, "no row has an event (y = 1)"),
        ("logistic", 1, "every row has the event (y = 1)"),
        ("poisson", 0, "no row has an event (a count above 0)"),
    ],
)
def test_an_outcome_that_never_varies_is_not_called_separation(model, y, note):
    result = fitted({"arm": ["a", "b"] * 10, "y": [y] * 20}, model=model, formula="y ~ arm", term="arm")
    assert result["note"] == f"not estimable: {note}"
