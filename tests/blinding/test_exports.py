"""An export that is downloaded and masked again each week changes no old row."""

import random

import pytest
from tests.blinding.masked_studies import (
    ARMS,
    commit_results,
    estimate,
    finish,
    mask,
    script,
    start,
    stored,
    true_effect,
)

pytestmark = pytest.mark.slow


def people(count, chance):
    records = []
    for row in range(count):
        arm = chance.getrandbits(1)
        score = round(chance.gauss(arm, 1), 3)
        records.append({"id": f"p{row}", "condition": ARMS[arm], "score": score, "later": chance.randrange(9)})
    return records


@pytest.mark.parametrize("name", ["the same name", "a new name", "a new name, the old one gone"])
@pytest.mark.parametrize("key", ['key = ["id"]', ""], ids=["key", "no key"])
def test_it_grows_is_sorted_anew_and_has_its_blanks_filled(repo, key, name):
    chance = random.Random(1)
    everyone = people(90, chance)
    everyone[3]["later"] = "I was a control"
    start(repo, script(key))
    codes = set()
    for week, count in enumerate((30, 60, 90)):
        filled = count - 10 if week < 2 else count
        export = everyone[:filled] + [record | {"later": ""} for record in everyone[filled:count]]
        if week == 1:
            export.sort(key=lambda record: record["condition"])
        out = "results/data.csv" if name == "the same name" else f"results/week{week}.csv"
        old = repo.path / f"results/week{week - 1}.csv"
        if name.endswith("gone"):
            old.unlink(missing_ok=True)
        mask(repo, export, out)
        old.unlink(missing_ok=True)
        commit_results(repo)
        earlier_codes = codes
        codes = {record["condition"] for record in stored(repo, out)}
        assert earlier_codes < codes and len(codes) == count

    report = finish(repo)
    assert (report.data.cells_changed, report.data.rows_removed) == (0, 0)
    assert estimate(repo) == pytest.approx(true_effect(everyone), abs=1e-4)


@pytest.mark.parametrize("key", ['key = ["id"]', ""], ids=["key", "no key"])
def test_a_column_that_follows_the_arm_only_in_week_two_is_hidden_from_then_on(repo, key):
    everyone = [record | {"dose": 10 * ARMS.index(record["condition"])} for record in people(40, random.Random(2))]
    start(repo, script(key))
    assert mask(repo, everyone[:4]).startswith("there are too few rows yet")
    commit_results(repo)
    first_week = stored(repo)
    assert "hid column 'dose'" in mask(repo, everyone)
    assert stored(repo)[:4] == first_week
    assert {record["dose"][0] for record in stored(repo)[4:]} == {"N"}
    assert finish(repo).data.cells_changed == 0
    assert estimate(repo) == pytest.approx(true_effect(everyone), abs=1e-4)
