"""What `check` and `preflight` make of a model."""

import pytest
from prereg import plan
from tests.plan.models.support import plan_text
from tests.plan.support import edited, load, problems

COLUMNS = {
    "id": '"text"',
    "arm": '["control", "drug"]',
    "dose": "[1, 2, 4]",
    "age": "{ min = 18, max = 90 }",
    "y": '"number"',
    "visits": '{ type = "integer", min = 0 }',
    "died": '"boolean"',
}
FORMULAS = {
    "linear": "y ~ arm + log(age) + dose",
    "logistic": "died ~ arm + age",
    "poisson": "visits ~ arm + offset(log(y))",
    "cox": "Surv(y, died) ~ arm + age + strata(dose)",
}


def text(total=120, columns=COLUMNS, design='unique = "id"', **keys):
    model = keys.setdefault("model", "linear")
    return plan_text(columns, total, design, **{"formula": FORMULAS[model], "term": "arm", **keys})


def found(plan_text):
    return [(problem.code, problem.severity) for problem in problems(plan_text)]


@pytest.mark.parametrize("model", FORMULAS)
@pytest.mark.parametrize("total", [40, 400])
def test_a_sound_model_passes_and_reaches_every_label(model, total):
    written = text(total, model=model, benefit="negative", **({"errors": "HC3"} if model == "poisson" else {}))
    assert found(written) == []
    preflight = plan.run_preflight(load(written))
    assert preflight.labels == {"H1": {"benefit": True, "harm": True, "null": True}}
    assert preflight.passed


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        ({"formula": "y ~ arm * factor(dose)", "term": "arm:dose"}, ["different", "null"]),
        ({"model": "logistic", "formula": "died ~ factor(dose)", "term": "dose"}, ["different", "null"]),
        ({"model": "cox", "null": 0.3, "alternative": "less"}, ["negative", "null"]),
        ({"formula": "y ~ I(y > 500) + id0", "term": "I(y > 500)"}, ["positive", "negative", "null"]),
        ({"model": "logistic", "formula": "died ~ 1", "term": "(Intercept)"}, ["positive", "negative", "null"]),
    ],
)
def test_other_terms_reach_their_labels(keys, labels):
    preflight = plan.run_preflight(load(text(columns={**COLUMNS, "id0": '"text"'}, **keys)))
    assert preflight.labels == {"H1": dict.fromkeys(labels, True)}


SCHOOLS = {**COLUMNS, "school": '{ type = "text", count = 30 }', "arm": '{ levels = ["a", "b"], per = "school" }'}
REPEATED = {**COLUMNS, "id": '{ type = "text", count = 60 }'}
UNEQUAL = """cells = ["arm", "dose"]
rows_per_cell = 30
parts.few = { levels = { arm = ["drug"], dose = [1] } }
parts.many = { levels = { arm = ["control"] } }"""
NO_ID = {name: value for name, value in COLUMNS.items() if name != "id"}
LOOKS = 'unique = "id"\n[plan.looks]\nat = [60]\nspending = "pocock"'


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"columns": SCHOOLS}, [("rows-not-independent", "error")]),
        ({"columns": SCHOOLS, "cluster": "school"}, []),
        ({"columns": SCHOOLS, "cluster": "school", "model": "cox"}, []),
        ({"columns": SCHOOLS, "cluster": "school", "model": "logistic"}, []),
        ({"columns": SCHOOLS, "cluster": "school", "formula": "y ~ arm + school"}, [("never-estimable", "error")]),
        ({"columns": REPEATED, "design": 'unique = ["id", "arm"]'}, [("rows-not-independent", "error")]),
        ({"columns": REPEATED, "design": 'unique = ["id", "arm"]', "formula": "y ~ arm + id"}, []),
        (
            {
                "columns": REPEATED,
                "design": 'unique = ["id", "arm"]',
                "model": "logistic",
                "formula": "died ~ arm + id",
            },
            [("test-unsuited", "error")],
        ),
        (
            {"columns": {**COLUMNS, "site": '{ type = "text", count = 6 }'}, "cluster": "site"},
            [("too-few-clusters", "warning")],
        ),
        ({"model": "logistic", "total": 36}, [("test-unsuited", "warning")]),
        ({"model": "poisson"}, [("test-unsuited", "warning")]),
        ({"model": "poisson", "errors": "classical"}, []),
        ({"columns": NO_ID, "design": UNEQUAL}, [("test-unsuited", "error")]),
        ({"columns": NO_ID, "design": UNEQUAL, "errors": "HC3"}, []),
        ({"formula": "y ~ arm * age"}, [("test-unsuited", "warning")]),
        ({"formula": "y ~ arm * scale(age)"}, []),
        ({"formula": "y ~ arm + log(visits)"}, [("never-estimable", "warning")]),
        ({"formula": "y ~ arm + log(visits + 1)"}, []),
        ({"formula": "y ~ arm + I(arm == 'drug')"}, [("never-estimable", "error")]),
        ({"formula": "y ~ dose + I(arm == 'durg')", "term": "dose"}, [("level-not-in-design", "error")]),
        ({"design": LOOKS}, []),
        ({"design": LOOKS, "formula": "y ~ factor(dose)", "term": "dose"}, [("looks-unsuited", "error")]),
        ({"design": LOOKS, "model": "cox"}, [("looks-unsuited", "warning")]),
    ],
)
def test_the_problems_of_a_model(keys, expected):
    assert found(text(**keys)) == expected


def test_errors_that_come_from_like_count_as_written():
    second = '[plan.hypotheses.H2]\nstatement = "So too."\nlike = "H1"\nrole = "exploratory"\n'
    assert found(text(model="poisson", errors="classical") + second) == []
    assert len(found(edited(text(model="poisson") + second, "It matters.", "It does."))) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "total", "effect", "rate", "expected"),
    [
        ("linear", 128, 0.5, None, 0.80),  # R's power.t.test(64, 0.5)
        ("logistic", 186, 0.8473, 0.3, 0.80),  # R's power.prop.test(93, 0.3, 0.5)
        ("poisson", 100, 0.4055, 1, 0.60),  # log(1.5) / sqrt(1 / 50 + 1 / 75) = 2.22
        ("cox", 60, 1.0986, 0.5, 0.85),  # Schoenfeld's formula for 30 events and a hazard ratio of 3
    ],
)
def test_power_is_what_the_textbook_formula_gives(model, total, effect, rate, expected):
    formula = FORMULAS[model].split("~")[0] + "~ arm"
    loaded = load(text(total, model=model, formula=formula))
    power = plan.run_preflight(loaded, effect=effect, rate=rate, simulations=150).power
    assert power["significant"]["H1"] == pytest.approx(expected, abs=0.08)
