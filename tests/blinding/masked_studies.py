"""Blinded studies with a plan or a script, which are driven through the Python API."""

import json
import statistics

import prereg
from tests.blinding.support import api, rows
from tests.support.studies import BLINDING, PROTOCOL, SCRIPT, STUDY_FILE

ARMS = ("control", "treatment")
WITHOUT_ANALYSIS = 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\n'
HYPOTHESIS = """
[plan.hypotheses.H1]
statement = "The treatment raises the score."
outcome = "score"
contrast.condition = { treatment = 1, control = -1 }
test = "t"
"""


def plan(columns='id = "text"', design='unique = "id"', blinding="", more=""):
    return (
        f'{WITHOUT_ANALYSIS}{BLINDING}{blinding}\n[plan.columns]\n{columns}\nscore = "number"\n'
        f"[plan.design]\n{design}\ntotal = {{ min = 20, max = 400 }}\n{HYPOTHESIS}{more}"
    )


def script(top="", blinding=""):
    return f"{top}\n{STUDY_FILE}{BLINDING}{blinding}"


def start(repo, study_file, files=None):
    """Gives the frozen study."""
    repo.commit({"s1.prereg.toml": study_file, "PROTOCOL.md": PROTOCOL, "analysis/run.py": SCRIPT} | (files or {}))
    study = api(repo)
    study.blind()
    study.freeze()
    return study


def as_csv(records):
    lines = [records[0], *(record.values() for record in records)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def mask(repo, table, out="results/data.csv", name="raw.csv", **options):
    """Masks text, bytes or a list of rows from a file beside the repository. Gives the notes as one text."""
    repo.write({f"../{name}": as_csv(table) if isinstance(table, list) else table})
    return "\n".join(api(repo).mask(repo.path.parent / name, repo.path / out, **options).notes)


def commit_results(repo):
    repo.git("add", "--all", "results")
    repo.commit({})


def stored(repo, name="results/data.csv"):
    return rows(repo.read(name))


def finish(repo):
    """Takes the study to its end, and gives its report once it is verified."""
    commit_results(repo)
    study = api(repo)
    study.analyze()
    study.seal()
    study.unblind()
    (report,) = prereg.verify(repo.path).studies
    assert report.verdict == "verified", report.findings
    return report


def estimate(repo, folder="final"):
    if (repo.path / f"report/{folder}/effect.txt").exists():
        return float(repo.read(f"report/{folder}/effect.txt"))
    return float(json.loads(repo.read(f"report/{folder}/report.json"))["hypotheses"][0]["estimate"])


def true_effect(records):
    control, treatment = (
        statistics.mean(float(record["score"]) for record in records if record["condition"] == arm) for arm in ARMS
    )
    return treatment - control
