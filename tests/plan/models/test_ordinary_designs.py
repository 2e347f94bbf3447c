"""A design is refused as not estimable only if it forces that."""

import pytest
from prereg import plan
from tests.plan.models.support import plan_text
from tests.plan.support import load, problems

COLUMNS = {
    "site": '["north", "south"]',
    "id": '"text"',
    "arm": '["control", "drug"]',
    "sex": '["f", "m"]',
    "visit": "[1, 2]",
    "school": '"integer"',
    "x": '"integer"',
    "y": '"number"',
    "died": '"boolean"',
}
INSIDE = {"id": '{ type = "text", inside = "site" }'}
COUNTED = {"id": '{ count = 80, inside = "site" }'}
BY_SITE = 'unique = ["site", "id"]'
BY_VISIT = 'unique = ["id", "visit"]'
BY_ID = 'unique = "id"'
PER_SCHOOL = {"school": "{ count = 40 }", "arm": '{ levels = ["a", "b"], per = "school" }'}
CLUSTERED = """
[plan.hypotheses.H2]
statement = "It matters."
role = "exploratory"
model = "linear"
formula = "y ~ arm"
term = "arm"
cluster = "school"
"""


def text(columns, design, formula, more="", **keys):
    model = "cox" if "Surv" in formula else "logistic" if "died" in formula else "linear"
    keys = {"model": model, "formula": formula, "term": "arm", **keys}
    return plan_text(COLUMNS | columns, 160, design, **keys) + more


DESIGNS = {
    "ids inside sites": text(INSIDE, BY_SITE, "y ~ arm + site"),
    "counted ids inside sites": text(COUNTED, BY_SITE, "y ~ arm + site"),
    "plain ids and sites": text({}, BY_SITE, "died ~ arm + site"),
    "four sites": text(INSIDE | {"site": '["a", "b", "c", "d"]'}, BY_SITE, "y ~ arm + site"),
    "arm by site": text(INSIDE, BY_SITE, "y ~ arm * site", term="arm:site"),
    "arm by sex in sites": text(INSIDE, BY_SITE, "y ~ arm * sex + site", term="arm:sex"),
    "strata": text(INSIDE, BY_SITE, "Surv(y, died) ~ arm + strata(site)"),
    "each site alone": text(INSIDE, BY_SITE, "y ~ arm", separate="site"),
    "one site": text(INSIDE, BY_SITE, "y ~ arm", where="site == 'north'"),
    "crossover": text({}, BY_VISIT, "y ~ arm + factor(visit) + id"),
    "counted crossover": text({"id": "{ count = 80 }"}, BY_VISIT, "y ~ arm + factor(visit) + id"),
    "two visits": text(
        {"arm": '{ levels = ["a", "b"], per = "id" }'}, BY_VISIT, "y ~ arm * visit", term="arm:visit", cluster="id"
    ),
    "uncounted trials": text({}, 'unique = ["id", "x"]', "y ~ arm + id"),
    "one row in a cell": text({"id": "{ count = 80 }"}, 'cells = ["id", "site"]', "y ~ arm + site + id"),
    "schools in sites": text(PER_SCHOOL | INSIDE, BY_SITE, "y ~ arm + site", cluster="school"),
    "matched": text({}, BY_ID, "y ~ x + factor(school)", CLUSTERED, term="x"),
    "matched arms": text({}, BY_ID, "y ~ arm + factor(school)", CLUSTERED),
    "matched deaths": text({}, BY_ID, "Surv(y, died) ~ arm + strata(school)", CLUSTERED),
    "means at each site": plan_text(
        COLUMNS | INSIDE,
        160,
        BY_SITE,
        outcome="y",
        test="t",
        separate="site",
        **{"contrast.arm.drug": 1, "contrast.arm.control": -1},
    ),
}
FORCED = {
    "a term for each row": text({}, BY_ID, "y ~ arm + id"),
    "a term for each row of a site": text(INSIDE, BY_SITE, "y ~ arm + id"),
    "arms by site": text({"arm": '{ levels = ["a", "b"], per = "site" }'}, BY_ID, "y ~ arm + site"),
    "arms by school": text(PER_SCHOOL, BY_ID, "y ~ arm + factor(school)"),
    "arms by uncounted school": text(PER_SCHOOL | {"school": '"text"'}, BY_ID, "y ~ arm + school"),
    "a multiple": text({}, BY_ID, "y ~ x + I(2 * x)", term="x"),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_an_ordinary_design_is_estimable(name):
    assert "never-estimable" not in [problem.code for problem in problems(DESIGNS[name])]
    assert plan.run_preflight(load(DESIGNS[name])).failures == ()


@pytest.mark.parametrize("name", FORCED)
def test_a_design_that_forces_aliasing_is_refused(name):
    assert "never-estimable" in [problem.code for problem in problems(FORCED[name], "error")]
