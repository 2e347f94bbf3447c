"""The templates for studies of people, from an empty folder to a verified clone."""

import re
import statistics

import numpy as np
import pytest
from tests.people.exports import DETAILS, patient, qualtrics, redcap, response

pytestmark = pytest.mark.slow


def finished(repo, template, downloads, reader, blind=False):
    """Gives the study as its author sees it, once a clone without the data has verified."""
    repo.prereg("init", "s1", "--template", template)
    if blind:
        lines = [line for line in repo.read("s1.prereg.toml").splitlines() if "remove this line" not in line]
        commented = ("# [blinding]", "# column =", "# conditions =")
        lines = [line.removeprefix("# ") if line.startswith(commented) else line for line in lines]
        repo.write({"s1.prereg.toml": "\n".join(lines) + "\n"})
        repo.prereg("blind")
    else:
        assert {problem["code"] for problem in repo.json("check")["problems"]} == {"template-text"}
    for name in ("PROTOCOL.md", "s1.prereg.toml"):
        repo.write({name: repo.read(name).replace("TODO: ", "")})
    repo.prereg("freeze")
    for download in downloads:
        repo.write({"../download.csv" if blind else "results/data.csv": download})
        if blind:
            withdrawn = ["--remove-rows", "1"] if download is downloads[-1] else []
            repo.prereg("mask", "../download.csv", "--out", "results/data.csv", *withdrawn)
        assert repo.json("status")["studies"][0]["next"] == "prereg record"
        repo.prereg("record")
    assert repo.git("status", "--short") == ""
    for command in (["analyze"], ["seal"], *[["unblind", "--yes"]] * blind):
        repo.prereg(*command)

    history = repo.git("log", "--all", "-p")
    assert not any(detail in history for detail in DETAILS)
    assert reader.clone(repo, repo.path.parent / "clone").json("verify")["verdict"] == "verified"
    (study,) = repo.json("verify", "--reproduce")["studies"]
    assert (study["verdict"], study["finished"], study["amendments"]) == ("verified", True, [])
    return study


@pytest.mark.parametrize("blind", [False, True])
def test_survey(repo, other, blind):
    stayed = [person for person in range(230) if person != 7]
    downloads = [qualtrics(range(80)), qualtrics(range(170)), qualtrics(stayed)]
    study = finished(repo, "survey", downloads, other("reader"), blind)

    ratings = {"control": [], "treatment": []}
    for *_, attention, rating, condition in map(response, stayed[2:]):
        if attention == 3:
            ratings[condition].append(rating)
    difference = statistics.mean(ratings["treatment"]) - statistics.mean(ratings["control"])
    assert study["results"][0]["estimate"] == pytest.approx(difference)
    assert (study["data"]["rows"], study["data"]["rows_removed"], study["data"]["cells_changed"]) == (229, 1, 0)


@pytest.mark.parametrize("blind", [False, True])
def test_trial(repo, other, blind):
    mistyped = redcap(range(90), followed_up=40).replace("control,30,2,", "control,3,2,", 1)
    downloads = [mistyped, redcap(range(120), followed_up=90), redcap(range(120), followed_up=120)]
    study = finished(repo, "trial", downloads, other("reader"), blind)

    seen = [row for row in (patient(person, is_due=True) for person in range(120)) if row[10] != ""]
    predictors = np.array([[1, row[7] == "treatment", row[8]] for row in seen], float)
    coefficients = np.linalg.lstsq(predictors, np.array([row[10] for row in seen], float), rcond=None)[0]
    assert study["results"][0]["estimate"] == pytest.approx(coefficients[1])
    assert study["results"][0]["label"] == "benefit"
    # Besides the typing error, REDCap's status of the form changed for each later visit.
    assert study["data"]["cells_changed"] == 1 + sum(row[0] > 40 for row in seen)


@pytest.mark.parametrize("template", ["survey", "trial"])
def test_the_comment_on_r_gives_a_sound_study(repo, template):
    repo.prereg("init", "s1", "--template", template)
    text = repo.read("s1.prereg.toml").replace("TODO: ", "").replace('"PROTOCOL.md"', '"PROTOCOL.md", "analysis.R"')
    text = text.replace("# [analysis]\n# ", "[analysis]\n")
    text = re.sub(r"^(outcome|contrast\.\w+|test|model|formula|term) = .*\n", "", text, flags=re.MULTILINE)
    text = text.replace("\nbenefit =", '\ntest = "script"\nbenefit =')
    repo.write({"s1.prereg.toml": text, "PROTOCOL.md": "Scores.\n", "analysis.R": ""})
    assert repo.json("check")["problems"] == []
    repo.prereg("freeze")
