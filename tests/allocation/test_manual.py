"""The commands of docs/allocation.md do what the page says."""

import pytest
from tests.support.docs import blocks, commands

pytestmark = pytest.mark.slow

PAGE = "docs/allocation.md"


def follow(repo, heading):
    repo.write({"trial.prereg.toml": blocks(PAGE, "toml", heading)[0], "PROTOCOL.md": "# Protocol\n"})
    repo.prereg("hooks", "install")
    for command in commands(PAGE, heading):
        repo.run("sh", "-c", command)
    (study,) = repo.json("verify")["studies"]
    assert (study["verdict"], study["finished"]) == ("verified", True)
    assert study["allocation"]["is_recomputed"] and study["allocation"]["rows_were_checked"]
    return study


def test_a_trial(repo):
    headline = follow(repo, "A trial")["headline"]
    assert "1 of 3 allocated units was lost; the code was broken for 1 unit" in headline


def test_drawn_items(repo):
    repo.write({"items.csv": "item\n" + "".join(f"q{number}\n" for number in range(100))})
    assert follow(repo, "Items drawn from a pool")["allocation"]["allocated"] == 20
