"""Published and independently derived answers, each reached through a plan."""

import json

import pytest
from pytest import approx
from tests.plan.support import ROOT, collected, csv, edited, report, results, study

FOLDER = ROOT.parent / "shared" / "known-answers"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="needs ../shared")


def case(name):
    found = next(case for case in json.loads((FOLDER / "expected.json").read_text())["cases"] if case["id"] == name)
    return found, found["expected"], (FOLDER / found["file"]).read_text()


def planned(columns, design, **hypotheses):
    tables = "".join(f'[plan.hypotheses.{name}]\nstatement = ""\n{keys}\n' for name, keys in hypotheses.items())
    return f"[plan.columns]\n{columns}\n[plan.design]\n{design}\n{tables}"


def test_darwin():
    _, expected, data = case("darwin_signflip")
    both = 'outcome = "cross - self"\ntest = "sign-flip"'
    text = planned('cross = "number"\nself = "number"', "total = 15", two=both, one=both + '\nalternative = "greater"')
    found = results(text, data)
    assert (found["two"]["estimate"], found["two"]["p"]) == (expected["mean"], expected["p_two_sided"])
    assert (found["two"]["test"]["count"], found["two"]["test"]["total"]) == (expected["count_two_sided"], 32768)
    assert found["one"]["test"]["count"] == expected["count_greater"]


SLEEP = ('extra = "number"\ngroup = [1, 2]\nID = { count = 10 }', 'cells = ["ID", "group"]\ntotal = 20')


def test_sleep_sign_flip():
    _, expected, data = case("sleep_signflip")
    keys = 'outcome = "extra"\nwithin = "ID"\ncontrast.group = { 2 = 1, 1 = -1 }\ntest = "sign-flip"'
    found = results(planned(*SLEEP, H=keys), data)["H"]
    assert [found["estimate"], found["test"]["count"], found["test"]["total"]] == list(expected.values())


@pytest.mark.parametrize("method", ["welch", "pooled", "paired"])
def test_sleep_tost(method):
    _, expected, data = case("sleep_tost")
    keys = 'outcome = "extra"\npairs.group = [1, 2]\ntest = "tost"\nmargin = 0.5\n'
    keys += 'within = "ID"' if method == "paired" else f'variance = "{method}"'
    found = results(planned(*SLEEP, H=keys), data)["H/1 vs 2"]
    assert {key: {**found["test"], "p": found["p"]}[key] for key in expected[method]} == approx(expected[method], 1e-9)
    assert found["label"] == "not shown equivalent"


@pytest.mark.parametrize(("name", "fit"), [("bliss_mle", "mle"), ("bliss_ls", "least-squares")])
def test_bliss(name, fit):
    known, expected, data = case(name)
    keys = f'outcome = "killed"\ntrials = "n"\ncurve = "dose"\nfit = "{fit}"'
    found = results(planned('dose = "number"\nn = "integer"\nkilled = "integer"', "total = 8", H=keys), data)["H"]
    curve = {**found["curve"], "k": found["curve"]["slope"], "aic_bernoulli": found["curve"]["aic"]}
    assert {key: curve[key] for key in expected} == approx(expected, known["rtol"])
    assert found["interval"]["low"] < found["estimate"] < found["interval"]["high"]
    assert curve["points"][0] == {"x": 1.6907, "successes": 6, "trials": 59}


NPK = (
    "block = { count = 6 }\nN = [0, 1]\nP = [0, 1]\nyield = { min = 0, max = 100 }",
    'cells = ["block", "N", "P"]\ntotal = 24',
)
MAIN = 'outcome = "yield"\ntest = "sign-flip"\ncontrast.{} = {{ 1 = 1, 0 = -1 }}\nwithin = ["block", "{}"]'


def test_npk():
    _, expected, data = case("npk_factorial")
    both = 'like = "N"\nwithin = "block"\ncontrast = { N = { 1 = 1, 0 = -1 }, P = { 1 = 1, 0 = -1 } }'
    found = results(planned(*NPK, N=MAIN.format("N", "P"), P=MAIN.format("P", "N"), NxP=both), data)
    for name, want in expected.items():
        assert [found[name]["estimate"], found[name]["test"]["count"], 64] == approx(list(want.values()), 1e-12)


def test_npk_with_failures():
    _, expected, data = case("npk_itt_bounds")
    status = 'column = "status"\noutcome = "yield"\nmeasured = ["ok"]\nimputed.failed_action = 0\n'
    text = (
        planned(*NPK, N=MAIN.format("N", "P") + '\nleave_out = "unit"')
        + f'[plan.status]\n{status}missing = ["provider_failure"]'
    )
    found = results(text, data)["N"]
    assert (found["n"], found["incomplete"]) == (expected["itt_blocks"], 2)
    assert [found["estimate"], found["success_only"]] == approx([expected["itt"], expected["success_only"]], 1e-12)
    assert found["bounds"] == approx(expected["bounds"], 1e-12)


def test_ties_are_exact():
    _, expected, data = case("float_ties")
    keys = 'outcome = "effect"\ncluster = "cluster"\ntest = "sign-flip"'
    found = results(planned('cluster = "text"\neffect = "number"', "total = 8", H=keys), data)["H"]
    assert (found["p"], found["label"]) == (expected["p"], "null")


def test_sub_seeds():
    _, expected, _ = case("subseed")
    text = edited(study("factorial"), "exact_up_to = 16", "exact_up_to = 7")
    found = results(text, *collected("factorial"))["board_main_effect/synthetic/model-a"]
    assert [found["interval"]["seed"], found["test"]["seed"]] == expected["seeds"]


def test_criteria_from_given_parameters():
    _, expected, data = case("seed2_criteria")
    columns = "\n".join(f'{name} = "number"' for name in data.split()[0].split(","))
    heights = {f"at{i}": f"1 / (1 + exp(-k * ({x} - lambda_crit)))" for i, x in enumerate((0, 0.01, 0.5))}
    outcomes = {**heights, "b": "baseline_escaped / baseline_n"}
    text = planned(columns, "total = 1", **{name: f'outcome = "{o}"\ntest = "none"' for name, o in outcomes.items()})
    text += """[plan.criteria]
        jump = "at2.estimate - at1.estimate >= 0.5"
        p_star_010 = "(at1.estimate - b.estimate) / (1 - b.estimate) < 0.5"
        p_star_0 = "(at0.estimate - b.estimate) / (1 - b.estimate) < 0.05"
    """
    found = report(text, data)["criteria"]
    assert [row["value"] for row in found] == approx([expected[row["id"]] for row in found], 1e-9)
    assert [row["met"] for row in found] == [True, True, expected["p_star_0_below_005"]]


@pytest.mark.parametrize("exact", [True, False])
def test_names_hidden_from_its_real_counts(exact):
    known, expected, data = case("names_hidden")
    own = {"opus-5-5": "anthropic", "opus-5": "anthropic", "astra": "openai", "sol": "openai"}
    own |= {"grok": "xai", "gemini-flash": "google"}
    header, *lines = (line.split(",") for line in data.split())
    tasks = [(*line[:3], header[i]) for line in lines for i in range(3, 7) for _ in range(int(line[i]))]
    test = f'test = "permutation"\nalternative = "greater"\ndraws = 100000\nexact_up_to = {10**15 * exact}\n'
    hypotheses = {}
    for name, provider in own.items():
        others = "|".join(other for other in own if own[other] != provider)
        alike = "".join(f", {other} = 0" for other in own if other != name and own[other] == provider)
        hypotheses[name.replace("-", "_")] = (
            f'{test}interval = "none"\noutcome = "provider == \'{provider}\'"\nunit = "session"\nwithin = "feature"\n'
            f'contrast.orchestrator = {{ {name} = 1, "{others}" = -1{alike} }}'
        )
    members = json.dumps(list(hypotheses))
    columns = "\n".join(f'{name} = "text"' for name in (*header[:3], "provider"))
    text = planned(columns, "total = 600", **hypotheses, D=f"{test}mean_of = {members}")
    text += f'[plan.families]\nsix = {{ method = "holm", members = {members} }}'
    found = results(text, csv("session,orchestrator,feature,provider", tasks))
    for name, want in expected.items():
        result = found[name.replace("-", "_")]
        assert (round(result["estimate"], 3), result["test"]["exact"]) == (want["d"], exact)
        assert result["p"] == approx(want["exact_p"], abs=5e-7 if exact else 0.005)
        assert result["p"] == approx(known["published"]["p"][name], abs=0.008)
    for name, published in known["published"]["holm"].items():
        assert found[name]["adjusted_p"] == approx(published, abs=0.02)
