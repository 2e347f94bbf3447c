"""What a formula and a term may say, and what the errors advise."""

import subprocess
import sys

import pytest
from prereg import plan
from prereg.model.errors import StudyFileError
from prereg.plan.spec.choices import agrees_with_record
from tests.plan.models.support import plan_text
from tests.plan.support import ROOT, TWO_ARMS, load

COLUMNS = {
    "arm": '["placebo", "low dose", "high"]',
    "sex": '["m", "f"]',
    "site": '"text"',
    "stage": '{ type = "integer", min = 1, max = 3 }',
    "odd.name": '"number"',
    "two words": '"number"',
    "x": '"number"',
    "y": '"number"',
    "ok": '"boolean"',
}


def loaded(**keys):
    return load(plan_text(COLUMNS, **{"model": "linear", "formula": "y ~ arm * sex + x", "term": "x", **keys}))


def model(**keys):
    return loaded(**keys).hypotheses["H1"].model


@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("x * (sex + ok)", "(Intercept) x sex ok x:sex x:ok"),
        ("sex:x + x + x:sex", "(Intercept) x sex:x"),
        ("-1 + x", "x"),
        ("x + sex / ok - 1", "x sex sex:ok"),
        ("(x + sex + ok)^2 - sex:ok + 0", "x sex ok x:sex x:ok"),
        ("x + `x` + log(x+1) + log( x + 1 )", "(Intercept) x log(x+1)"),
        ("x + odd.name + offset(`two words`)", "(Intercept) x odd.name"),
    ],
)
def test_a_formula_expands_as_in_r(right, terms):
    assert [term.name for term in model(formula=f"y ~ {right}").formula.terms] == terms.split()


@pytest.mark.parametrize(
    ("keys", "name", "count"),
    [
        ({"term": "arm"}, "arm", 2),
        ({"term": "sex"}, "sex[f]", 1),
        ({"term": "arm[low dose]"}, "arm[low dose]", 1),
        ({"term": "armhigh"}, "arm[high]", 1),
        ({"term": "arm[T.high]"}, "arm[high]", 1),
        ({"term": "sex:arm"}, "arm:sex", 2),
        ({"term": "sex:arm[high]"}, "arm[high]:sex[f]", 1),
        ({"term": "arm", "where": "arm != 'placebo' and x > 0"}, "arm[high]", 1),
        ({"term": "arm", "where": "arm in ['placebo', 'low dose']"}, "arm[low dose]", 1),
        ({"term": "arm", "where": "arm != 'placebo' or x > 0"}, "arm", 2),
        ({"formula": "y ~ factor(stage)", "term": "stage[3]"}, "factor(stage)[3]", 1),
        (
            {"formula": "y ~ factor(site, levels = c('b', 'a'))", "term": "site"},
            "factor(site, levels = c('b', 'a'))[a]",
            1,
        ),
        ({"formula": "y ~ ok", "term": "okTRUE"}, "ok[true]", 1),
    ],
)
def test_a_term_names_its_coefficients(keys, name, count):
    found = model(**keys)
    assert (found.tested_name, len(found.tested)) == (name, count)
    assert model(**{**keys, "term": name}).tested == found.tested


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"formula": "y ~ x + weight"}, "weight"),
        ({"formula": "y ~ x + open('marker', 'w')"}, "uses open()"),
        ({"formula": "y ~ x + I(__import__('os').getcwd())"}, "cannot be read"),
        ({"formula": "y ~ x + np.log(x)"}, "uses np.log()"),
        ({"formula": "y ~ x + {x}"}, "'{' where a column"),
        ({"formula": "y ~ x + (1 | site)"}, 'test = "script"'),
        ({"formula": "y ~ ."}, "name each column"),
        ({"formula": "y ~ x^2"}, "I(x^2)"),
        ({"formula": "y ~ poly(x, 2)"}, "I(x^2)"),
        ({"formula": "y ~ x +"}, "its end"),
        ({"formula": "y ~ log(x"}, "bracket open"),
        ({"formula": "y ~ log()"}, "ends too early"),
        ({"formula": "y ~ " + "(" * 400 + "x" + ")" * 400}, "nested"),
        ({"formula": "y + x"}, "two sides"),
        ({"formula": "arm ~ x"}, "as a number"),
        ({"formula": "y ~ x + strata(sex)"}, "only model"),
        ({"formula": "y ~ site", "term": "site"}, "no fixed reference"),
        ({"formula": "y ~ relevel(arm, ref = 'none')"}, "no level of arm"),
        ({"model": "logistic", "formula": "stage ~ x"}, "stage == 1"),
        ({"model": "cox"}, "Surv(time, event)"),
        ({"model": "cox", "formula": "Surv(y, ok) ~ x", "errors": "HC3"}, "name the id in `cluster`"),
        ({"cluster": "site", "errors": "HC3"}, "cannot go with `cluster`"),
        ({"term": "arm[placebo]"}, "arm[low dose], arm[high]"),
        ({"term": "arm", "benefit": "positive"}, 'term = "arm[low dose]"'),
        ({"term": "sex", "separate": "sex"}, "cannot vary"),
        ({"outcome": "y"}, "has no effect"),
    ],
)
def test_what_cannot_be_meant_is_refused(keys, words):
    with pytest.raises(StudyFileError) as caught:
        loaded(**keys)
    assert words in caught.value.message


@pytest.mark.parametrize("keys", [{}, {"term": "arm"}, {"cluster": "site", "null": 0, "term": "sexf"}])
def test_a_record_holds_the_model_with_its_defaults(keys):
    recorded = plan.resolved(loaded(**keys))
    assert recorded["hypotheses"]["H1"]["errors"] == ("clustered" if "cluster" in keys else "classical")
    assert agrees_with_record(loaded(**keys), recorded)
    assert not agrees_with_record(loaded(**keys, formula="y ~ arm + sex + x"), recorded)


@pytest.mark.slow
def test_a_study_without_a_model_never_loads_statsmodels():
    program = (
        "import sys; from tests.plan.support import *\n"
        f"assert not problems({TWO_ARMS!r})\n"
        "rows = [(n, ['control', 'treatment'][n % 2], n) for n in range(60)]\n"
        f"run({TWO_ARMS!r}, csv('participant,arm,score', rows))\n"
        "print(sorted({'statsmodels', 'scipy', 'pandas'} & sys.modules.keys()))"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr
