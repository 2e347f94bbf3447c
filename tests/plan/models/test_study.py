"""A blinded study with a model, from the freeze to a reader who has another statsmodels."""

import json
import tomllib
from importlib.metadata import version

import prereg
import pytest
from prereg.plan.models import reporting
from tests.support.docs import blocks
from tests.support.studies import PROTOCOL

pytestmark = pytest.mark.slow

HEAD = """protocol = ["PROTOCOL.md"]
outcomes = ["results/"]

[blinding]
column = "arm"
conditions = ["control", "treatment"]

"""
RAW = "participant,arm,pre,post\n" + "".join(
    f"p{n},{['control', 'treatment'][n % 2]},{n // 2 % 9},{n // 2 % 9 + n // 2 % 7 + 3 * (n % 2)}\n" for n in range(120)
)


def test_the_manuals_model_runs_blind_and_verifies_on_another_machine(repo, monkeypatch):
    repo.commit({"s1.prereg.toml": HEAD + blocks("docs/models.md", "toml")[0], "PROTOCOL.md": PROTOCOL})
    repo.prereg("blind")
    repo.prereg("freeze")
    repo.commit({"results/data.csv": repo.prereg("mask", "-", "--out", "-", stdin=RAW).stdout})
    for command in (["analyze"], ["seal"], ["unblind", "--yes"]):
        repo.prereg(*command)

    (blind,) = json.loads(repo.read("report/blinded/report.json"))["hypotheses"]
    (final,) = json.loads(repo.read("report/final/report.json"))["hypotheses"]
    assert (blind["n"], final["estimate"], final["label"]) == (120, 3, "benefit")
    assert blind["estimate"] != 3
    record = tomllib.loads(repo.read(".prereg/s1/001-freeze.toml"))
    assert record["plan"]["library"] == final["test"]["library"] == f"statsmodels {version('statsmodels')}"

    settled = reporting._settled
    monkeypatch.setattr(reporting, "fitting_library", lambda: "statsmodels 99.0")
    monkeypatch.setattr(reporting, "_settled", lambda value, error=0: settled(value * (1 + 1e-10), error))
    assert prereg.verify(repo.path).verdict == "verified"
    monkeypatch.setattr(reporting, "_settled", lambda value, error=0: settled(value * (1 + 1e-6), error))
    assert prereg.verify(repo.path).verdict == "failed"
