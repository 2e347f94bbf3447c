"""Each kind of result reads rightly on the page, in the terminal and in the methods text."""

import math
import random

import prereg
import pytest
from prereg.model.results import Ratio, Reading
from prereg.render import statements, text
from tests.render.support import PLAN, STUDY, TABLE, analysed, page_of
from tests.render.test_everywhere import deposit_of, lacking
from tests.support.studies import PROTOCOL

pytestmark = pytest.mark.slow

KINDS = """
[plan]
design = { total = 80, unique = ["id"] }
exclude = { slow = "days > 95" }

[plan.columns]
id = "integer"
arm = ["control", "drug"]
site = ["a", "b", "c"]
pre = "number"
post = "number"
cured = "boolean"
days = "number"

[plan.hypotheses]
odds = { statement = "Odds.", model = "logistic", formula = "cured ~ arm + pre", term = "arm" }
hazard = { statement = "Hazard.", model = "cox", formula = "Surv(days, cured) ~ arm", term = "arm" }
ancova = { statement = "ANCOVA.", model = "linear", formula = "post ~ arm + pre", term = "arm", errors = "HC3" }
sites = { statement = "Sites.", model = "linear", formula = "post ~ site", term = "site" }
share = { statement = "Share.", outcome = "cured", test = "proportion", null = 0.45 }
shift = { statement = "Shift.", outcome = "post", contrast.arm = { drug = 1, control = -1 }, test = "rank" }
link = { statement = "Link.", outcome = "post", test = "correlation", with = "pre", method = "spearman" }
"""


def study_of_all_kinds(repo):
    draw = random.Random(1)
    rows = ["id,arm,site,pre,post,cured,days"]
    for n in range(80):
        pre = draw.gauss(10, 2)
        post = pre + n % 2 + draw.gauss(0, 2)
        cured = n // 2 % 4 < 1 + 2 * (n % 2)
        rows.append(f"{n},{['control', 'drug'][n % 2]},{'abc'[n % 3]},{pre:.2f},{post:.2f},{cured},{n + 19}")
    repo.commit({"s1.prereg.toml": STUDY + KINDS, "PROTOCOL.md": PROTOCOL})
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.commit({"results/data.csv": "\n".join(rows) + "\n"})
    study.analyze()
    study.seal()
    return study


def terminal_of(repo):
    return "\n".join(text.verification_lines(prereg.verify(repo.path)))


def test_each_estimate_is_named_for_what_it_is(repo):
    results = {result.id: result for result in study_of_all_kinds(repo).report().results}
    texts = deposit_of(repo)
    methods = [
        "log odds ratio of arm[drug] in the logistic model cured ~ arm + pre, with classical errors",
        "log hazard ratio of arm[drug] in the Cox model Surv(days, cured) ~ arm",
        "coefficient of arm[drug] in the linear model post ~ arm + pre, with HC3 errors",
        "Tested together: the coefficients of site in the linear model post ~ site",
        "share of cured; exact binomial test against 0.45 (two-sided)",
        "median shift in post, drug minus control",
        "Spearman's correlation of post with pre",
        "arm: control 1, drug 2",
    ]
    assert lacking(methods, texts) == []
    numbers = [f"SE {results['ancova'].reading.standard_error:.4g}", f"p = {results['sites'].p:.4g}", "95% interval"]
    numbers += ["tested against 0.45", "not significant"]
    for name in ("odds", "hazard"):
        ratio, low, high = map(math.exp, (results[name].estimate, results[name].low, results[name].high))
        numbers.append(f"{name} ratio {ratio:.4g} [{low:.4g}, {high:.4g}]")
    assert lacking(numbers, {**texts, "terminal": terminal_of(repo)}) == []

    assert "80 rows, by arm control 40 collected 1 excluded slow: 1 39 analysed drug 40 collected 2" in texts["page"]
    assert "by arm; drug: 40 collected, 2 excluded (slow: 2), 38 analysed." in texts["methods"]


def test_an_interim_interval_has_its_level(repo):
    plan = PLAN.partition("[plan.hypotheses.dose]")[0] + '[plan.looks]\nat = [20]\nspending = "obrien-fleming"\n'
    repo.commit({"s1.prereg.toml": STUDY + plan, "PROTOCOL.md": PROTOCOL})
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.commit({"results/data.csv": "".join(TABLE.splitlines(keepends=True)[:21])})
    study.analyze()
    assert lacking(["99.69% repeated interval"], {**deposit_of(repo), "terminal": terminal_of(repo)}) == []
    assert statements.interval_name(Reading(level=0.999987, is_repeated=True)) == "99.999% repeated interval"


def test_nothing_is_counted_by_arm_while_blind(repo):
    study = analysed(repo, blinded=True, plan=PLAN.replace("score > 500", "id > 37"))
    assert study.report().data.analysed_by_arm == ()
    assert page_of(repo).of_class("flow") == []
    assert study.report().assurance == ("proved", "stated", "stated", "no", "stated", "no")
    study.seal()
    study.unblind()
    assert "treatment 20 collected 1 excluded too_high: 1 19 analysed" in page_of(repo).text
    (fields,) = repo.json("verify")["studies"]
    assert fields["assurance"] == {
        "order": "proved", "time": "stated", "after_freeze": "stated", "all_runs": "no", "blind": "stated",
        "results": "proved",
    }  # fmt: skip
    assert lacking(fields["assurance_reasons"].values(), {**deposit_of(repo), "terminal": terminal_of(repo)}) == []


def test_a_scripts_ratio_is_plotted_against_its_own_null(repo):
    result = '[{"id": "H1", "estimate": 0.6, "low": 0.4, "high": 0.9, "p": 0.01, "n": 40}]'
    script = f"import os\nopen(os.environ['PREREG_OUT'] + '/results.json', 'w').write({result!r})\n"
    plan = "[plan.design]\ntotal = 40\n"
    plan += '[plan.hypotheses.H1]\nstatement = "Lower."\ntest = "script"\nnull = 1\n'
    head = STUDY.replace('"PROTOCOL.md"', '"PROTOCOL.md", "a.py"') + '[analysis]\ncommand = ["python3", "a.py"]\n'
    repo.commit({"s1.prereg.toml": head + plan, "PROTOCOL.md": PROTOCOL, "a.py": script})
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.commit({"results/data.csv": TABLE})
    study.analyze()
    page = page_of(repo)
    (null,), (bar,) = page.of_class("zero"), page.of_class("interval")
    assert float(null["x1"].rstrip("%")) > float(bar["x2"].rstrip("%"))
    assert "tested against 1 (two-sided)" in page.text
    assert "rows not excluded by the plan" in page.text and "rows analysed" not in page.text
    assert study.report().assurance.results == "stated"


def test_the_null_of_a_model_is_also_given_as_a_ratio():
    reading = Reading(null=math.log(1.3), ratio=Ratio("hazard ratio", 1.1, 0.9, 1.2))
    assert statements.tested_against(reading) == "tested against 0.2624 (hazard ratio 1.3)"
