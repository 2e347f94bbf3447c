"""`analyze` with a regression, beside the script that a user of pandas and statsmodels would write."""

import sys

import numpy as np
from tests.benchmarks.timing import PREREG, Case, process

STUDY = """protocol = ["PROTOCOL.md"]
outcomes = ["results/"]

[plan.columns]
id = "integer"
arm = ["control", "drug"]
site = ["north", "south", "west"]
pre = "number"
post = "number"
days = "integer"
died = [0, 1]

[plan.design]
unique = "id"
total = {rows}

[plan.hypotheses.H1]
statement = "The drug matters."
model = "{model}"
formula = "{response} ~ arm + site + pre"
term = "arm"
"""
SCRIPT = """
import pandas as pd
import statsmodels.formula.api as smf
data = pd.read_csv("results/data.csv")
fit = smf.{call}
print(fit.params, fit.pvalues, fit.conf_int())
"""
MODELS = [
    ("linear", "post", 'ols("post ~ arm + site + pre", data).fit()'),
    ("logistic", "died", 'logit("died ~ arm + site + pre", data).fit()'),
    ("cox", "Surv(days, died)", 'phreg("days ~ arm + site + pre", data, status=data.died, ties="efron").fit()'),
]


def table(rows):
    chance = np.random.RandomState(1)
    pre = chance.normal(50, 10, rows)
    columns = [
        range(rows),
        chance.choice(["control", "drug"], rows).tolist(),
        chance.choice(["north", "south", "west"], rows).tolist(),
        pre.round(2).tolist(),
        (pre + chance.normal(0, 5, rows)).round(2).tolist(),
        chance.randint(1, 366, rows).tolist(),
        chance.randint(0, 2, rows).tolist(),
    ]
    lines = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    return "\n".join(["id,arm,site,pre,post,days,died", *lines, ""])


def models(person, folder, scale):
    for rows in (200, int(1_000_000 * scale)):
        data = table(rows)
        for model, response, call in MODELS:
            repo = person.init(folder / f"{model}{rows}")
            study = STUDY.format(rows=rows, model=model, response=response)
            repo.write({"s.prereg.toml": study, "PROTOCOL.md": "A trial.\n"})
            repo.prereg("freeze")
            repo.commit({"results/data.csv": data})
            peer = process(repo, sys.executable, "-c", SCRIPT.format(call=call))
            name = f"`analyze`, a {model} model, {rows:,} rows"
            yield Case(name, process(repo, PREREG, "analyze"), "pandas and statsmodels", peer, 1, repeats=3)
