"""The demos that collect on record. What their pages count must be what their data hold."""

import csv
import re
import xml.etree.ElementTree as ElementTree
from collections import Counter

import numpy as np
import pytest
from tests.support.people import Checkout

pytestmark = pytest.mark.slow


def play(me, tmp_path, name):
    """Return what the demo said, and a fresh clone of its study."""
    folder = tmp_path / "a folder"
    said = Checkout(me.home, me).prereg("demo", name, "--dir", folder).stdout
    assert f"{name}: verified (sealed)" in said
    assert f"reproduced the plan's report of {name}-sealed" in said
    assert re.search(r"order +proved .*\n +time +stated .*\n +after freeze +stated", said)
    clone = Checkout(tmp_path / "clone", me)
    me.run("git", "clone", "--quiet", folder, clone.path)
    return said, clone


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def page_of(clone):
    path = clone.path.with_name("page.html")
    clone.prereg("verify", "--html", path)
    return path.read_text()


def texts(parent, path):
    return [" ".join("".join(element.itertext()).split()) for element in parent.findall(path)]


def flow_of(page):
    """Return the boxes of each branch of the flow diagram."""
    branches = re.findall(r'<ol>\s*<li class="box.*?</ol>', page, re.DOTALL)
    return [texts(ElementTree.fromstring(branch), "li") for branch in branches]


def runs_of(page):
    """Return the cells of each row in the list of runs."""
    (table,) = re.findall(r'<table class="runs">.*?</table>', page, re.DOTALL)
    _, *rows = ElementTree.fromstring(table.replace(" class=differs", ""))
    return [texts(row, "td") for row in rows]


def test_trial(me, tmp_path):
    said, clone = play(me, tmp_path, "trial")
    assert said.count("refused:") == 1
    assert "allocation-differs: in another arm than was allocated: P04" in said
    assert "interim look 1" in said
    assert "may be sealed now" not in said
    assert re.search(r"1 of 155 cells \(in \w+\) was corrected", said)
    assert "1 registered interim look was taken" in said
    assert "Not as planned" not in said

    rows = rows_of(clone.path / "results/visits.csv")
    design = [[row["arm"] == "exercise", int(row["baseline"]), row["site"] == "south", 1] for row in rows]
    coefficients, *_ = np.linalg.lstsq(design, [int(row["week12"]) for row in rows], rcond=None)
    (study,) = clone.json("verify")["studies"]
    (result,) = study["results"]
    assert result["label"] == "benefit"
    assert result["estimate"] == pytest.approx(coefficients[0])

    analysed = Counter(row["arm"] for row in rows)
    assert analysed.total() == 31
    listing = Checkout(tmp_path / "a folder", me).prereg("allocate").stdout
    arms = {row["participant"]: row["arm"] for row in csv.DictReader(listing.splitlines())}
    expected = []
    for arm in ("usual_care", "exercise"):
        is_arm_of_loss = arms["P17"] == arm
        allocated = f"{arm} {analysed[arm] + is_arm_of_loss} allocated"
        lost = "1 lost moved abroad before week 12: 1" if is_arm_of_loss else "0 lost"
        expected.append([allocated, lost, "0 excluded", f"{analysed[arm]} analysed"])
    assert flow_of(page_of(clone)) == expected


def test_evaluation(me, tmp_path):
    said, clone = play(me, tmp_path, "evaluation")
    assert said.count("refused:") == 2
    assert "failed and has no rerun (and 29 more rows)" in said
    assert "results/by-hand.csv holds 80 rows from no run on record" in said

    tables = {path.stem: rows_of(path) for path in clone.path.glob("results/*.csv")}
    failed, retry = sorted(tables, key=lambda run: tables[run][0]["started"])
    correct = Counter()
    for first, second in zip(tables[failed], tables[retry], strict=True):
        correct[first["model"]] += int(first["correct"] or second["correct"])
    (study,) = clone.json("verify")["studies"]
    (result,) = study["results"]
    assert result["label"] == "benefit"
    assert result["estimate"] == pytest.approx((correct["synthetic/large"] - correct["synthetic/small"]) / 40)

    page = page_of(clone)
    assert len({row["item"] for row in tables[retry]}) == 40
    assert flow_of(page) == [["40 allocated", "0 lost", "0 excluded", "40 analysed"]]
    listed = [(run, ending, files) for run, _, ending, files in runs_of(page)]
    assert listed == [(f"{failed} --stage-outage", "failed (exit status 1)", "1"), (retry, "succeeded", "1")]
