import copy
import random
import re
import subprocess
import sys
import tomllib
from typing import get_args

import pytest
import tomli_w
from prereg import plan
from prereg.model.errors import StudyFileError, TableError
from prereg.model.problems import ProblemCode
from tests.plan.support import EXAMPLES, ROOT, TWO_ARMS, collected, csv, edited, load, problems, run, study


@pytest.mark.parametrize(
    ("old", "new", "line", "why"),
    [
        ("benefit", "benfit", 16, "`plan.hypotheses.H1.benfit` is not a known key"),
        ("outcome =", "outcom =", 13, "`plan.hypotheses.H1.outcom` is not a known key"),
        (
            'test = "t"',
            "",
            11,
            "`plan.hypotheses.H1.test` is missing; it takes t, tost, permutation, proportion, rank, none",
        ),
        ('test = "t"', 'test = "sign-flip"', 15, "here it takes t, tost"),
        ('"score"', '"scor"', 13, "names 'scor', which is not declared"),
        ('"score"', '"arm"', 13, "is text"),
        ('benefit = "positive"', "draws = 10", 16, "draws` has no effect"),
        ('benefit = "positive"', 'cluster = "participant"', 16, "name the cluster in `unit`"),
        ('benefit = "positive"', "alpha = 5", 16, "between 0 and 1"),
        ('benefit = "positive"', 'subgroups = "participant"\nreversal = 0', 17, "reversal` must be a positive number"),
        ('test = "t"', 'curve = "score"', 13, "must be a condition"),
        ("treatment = 1", "0.5 = 1", 14, "in quotes"),
        ("max = 100", "max = nan", 5, "not a number"),
        ("max = 100", "max = -1", 5, "above `max`"),
        ("total = 60", "total = 6000000000", 9, "must lie between"),
        ("total = 60", 'total = 60\ncells = ["participant"]', 10, "needs `levels`, a `count`"),
        ("[plan.design]", "[plan.desing]", 7, "`plan.desing` is not a known key"),
        ("hypotheses.H1", "hypotheses.H-1", 11, "a name that an expression can use"),
    ],
)
def test_errors_name_the_key_and_line(old, new, line, why):
    with pytest.raises(StudyFileError) as caught:
        load(edited(TWO_ARMS, old, new))
    assert caught.value.message.startswith(f"study.prereg.toml, line {line}: ")
    assert why in caught.value.message


def test_lines_inside_long_strings_are_not_keys():
    text = edited(TWO_ARMS, '"The treatment raises the score."', '"""\ntest = 1\n[plan.x]\n"""', '"t"', '"u"')
    with pytest.raises(StudyFileError, match="line 18"):
        load(text.replace("\n", "\r\n"))


def test_a_criterion_must_say_which_of_several_results_it_means():
    with pytest.raises(StudyFileError, match="several results"):
        load(edited(study("phase-boundary"), "all(parity.significant)", "parity.significant"))
    one = edited(study("phase-boundary"), "all(parity.significant)", "`parity/0.03 vs 0.5.p` < 0.05")
    assert b"Decision: Pass" in run(one, *collected("phase-boundary"))["report.md"]


def test_the_record_holds_every_default():
    found = tomllib.loads(tomli_w.dumps(plan.resolved(load(edited(TWO_ARMS, '"t"', '"permutation"')))))
    assert (found["algorithm"], found["seed"]) == ("2.1", 0)
    defaults = {"role": "confirmatory", "alternative": "two-sided", "alpha": "0.05", "level": "0.95"}
    defaults |= {"interval": "inverted", "exact_up_to": 200_000, "draws": 20_000}
    assert defaults.items() <= found["hypotheses"]["H1"].items()
    ordered = plan.resolved(load(study("phase-boundary")))
    assert [rule["id"] for rule in ordered["exclude"]][:2] == ["crash", "not_finite"]
    assert plan.resolved(load(study("names-hidden")))["hypotheses"]["H1"]["exact_up_to"] == 0


def test_the_manual_has_a_working_plan_and_every_code():
    manual = (ROOT / "docs/plan.md").read_text()
    first, *others = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    assert problems(first) == [] and all(map(tomllib.loads, others))
    manual = (ROOT / "docs/plan-checks.md").read_text()
    codes = get_args(ProblemCode)
    assert len(codes) > 15 and [code for code in codes if f"`{code}`" not in manual] == []


def test_columns_and_files():
    loaded = load(study("names-hidden"))
    assert loaded.files == ("results/", "earlier-run.csv")
    assert "crew" in loaded.columns and "provider" not in loaded.columns


def test_prose_is_checked_without_numpy():
    code = "import sys; from prereg import plan; assert plan.check(None, {'a': 'TODO'}) and 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def fuzz(name, seed, rounds):
    """Changes a plan at random. Each result is refused at load, or can be checked, tried, recorded and run."""
    draw, ran = random.Random(seed), 0
    text = study(name).replace("100000", "500") if name else TWO_ARMS
    rows = [(n, ("control", "treatment")[n % 2], n * 7 % 23) for n in range(12)]
    files = collected(name) if name else [csv("participant,arm,score", rows)]
    original = tomllib.loads(text)
    pool = [(key, parent[key]) for each in EXAMPLES for parent, key in places(tomllib.loads(study(each))["plan"])]
    own = [(key, parent[key]) for parent, key in places(original["plan"])]
    odd = [0, 1, 2, -1, 0.5, 1e300, 2**63 - 1, float("inf"), True, "", "1/3", "none", "t", "bootstrap", [], {}, [[]]]
    for _ in range(rounds):
        raw = copy.deepcopy(original)
        for _ in range(draw.randint(1, 2)):
            (parent, key), move = draw.choice(list(places(raw["plan"]))), draw.random()
            if move < 0.3:
                del parent[key]
            elif move < 0.55 and isinstance(parent, dict):
                new, value = draw.choice(pool)
                parent[str(new)] = copy.deepcopy(draw.choice([value, draw.choice(own)[0]]))
            else:
                parent[key] = copy.deepcopy(draw.choice([draw.choice(odd), *draw.choice(own)]))
        changed = tomli_w.dumps(raw)
        try:
            loaded = load(changed)
            tomli_w.dumps(plan.resolved(loaded))
            if all(problem.severity == "warning" for problem in plan.check(loaded, {})):
                tomli_w.dumps(plan.run_preflight(loaded).as_dict())
            ran += bool(run(changed, *files))
        except (StudyFileError, TableError) as error:
            assert error.message
    return ran


@pytest.mark.parametrize("name", [*EXAMPLES, None])
def test_fuzzed_plans(name):
    assert fuzz(name, 1, 100 if name else 600) > 0
