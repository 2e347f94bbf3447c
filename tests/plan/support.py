"""Small plans and tables, written as a user would write them."""

import json
import os
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

from prereg import plan, tables
from prereg.studyfile.blinding_table import parse_blinding
from prereg.studyfile.fields import Fields

ROOT = Path(__file__).parents[2]
EXAMPLES = {"factorial": "factorial", "phase-boundary": "p02.5", "names-hidden": "names-hidden"}
FIXED_SEED = {"SYNTHETIC_SEED": "1"}  # without it, a blinded example collects other data each time

TWO_ARMS = """
[plan.columns]
participant = "text"
arm = ["control", "treatment"]
score = { min = 0, max = 100 }

[plan.design]
unique = "participant"
total = 60

[plan.hypotheses.H1]
statement = "The treatment raises the score."
outcome = "score"
contrast.arm = { treatment = 1, control = -1 }
test = "t"
benefit = "positive"
"""


def load(text):
    raw = tomllib.loads(text)
    blinding = parse_blinding(Fields(raw["blinding"])) if "blinding" in raw else None
    return plan.load(raw["plan"], source=text, file="study.prereg.toml", blinding=blinding)


def edited(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def csv(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def run(text, *files, labels="open"):
    """Runs a plan on CSV texts, with the attributes of blinded conditions joined as they are after unblinding."""
    loaded, found = load(text), []
    for number, data in enumerate(files):
        table = tables.read(data.encode(), f"results/{number}.csv", expect=loaded.columns)
        for blinded in loaded.blinding.columns if loaded.blinding else ():
            if table.has(blinded.column):
                names = table.text(blinded.column)
                table = table.changed({key: [of[name] for name in names] for key, of in blinded.attributes.items()})
        found.append(table)
    return plan.run(loaded, found, title="Title", labels=labels)


def report(text, *files):
    return json.loads(run(text, *files)["report.json"])


def results(text, *files):
    return {result["id"]: result for result in report(text, *files)["hypotheses"]}


def problems(text, severity=None):
    return [problem for problem in plan.check(load(text), {}) if severity in (None, problem.severity)]


def study(name):
    return (ROOT / "examples" / name / f"{EXAMPLES[name]}.prereg.toml").read_text()


@cache
def collected(name):
    folder = ROOT / "examples" / name
    printed = subprocess.check_output([sys.executable, folder / "collect.py"], text=True, env=os.environ | FIXED_SEED)
    return (printed, *(path.read_text() for path in folder.glob("*.csv")))
