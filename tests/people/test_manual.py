"""The commands of docs/people.md do what the page says."""

import pytest
from tests.people.exports import DETAILS, qualtrics
from tests.support.docs import blocks, commands

pytestmark = pytest.mark.slow

PAGE = "docs/people.md"
STUDY = 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\n'


def follow(repo, heading):
    env = {"FILTER_BRANCH_SQUELCH_WARNING": "1", "EDITOR": "sed -i s/TODO:.//"}
    outputs = []
    for command in commands(PAGE, heading):
        outputs.append(repo.run("sh", "-c", command, env=env).output)
    return outputs


def every_object(repo):
    return repo.run("git", "cat-file", "--batch-all-objects", "--batch").stdout


def test_a_withdrawal_from_external_data(repo):
    repo.write({"../download.csv": qualtrics(range(20))})
    follow(repo, "Studies of people")
    before = {file for file in (repo.person.secrets / "rows").rglob("*") if file.is_file()}
    assert "1 row removed" in follow(repo, "When the data are external")[-1]
    after = {file for file in (repo.person.secrets / "rows").rglob("*") if file.is_file()}
    assert [file.name for file in before & after] == ["key"]
    assert "R_7," not in repo.read("results/data.csv") + every_object(repo)
    assert repo.json("verify")["verdict"] == "verified"


def test_a_withdrawal_from_data_in_git(repo, me, other, tmp_path):
    me.run("git", "init", "--quiet", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.write({"s1.prereg.toml": STUDY + blocks(PAGE, "toml")[0], "PROTOCOL.md": "# Protocol\n"})
    repo.write({"../download.csv": qualtrics(range(20))})
    repo.prereg("hooks", "install")
    repo.prereg("freeze")
    follow(repo, "Data in git")
    assert not any(detail in every_object(repo) for detail in DETAILS)
    repo.write({"report/paper.md": "Our findings.\n"})
    repo.prereg("seal")
    repo.prereg("push")
    assert "R_7," in every_object(repo)

    follow(repo, "When the data are in git")
    assert "R_7," not in every_object(repo)
    repo.prereg("seal")
    repo.prereg("push")
    clone = other("reader").clone(tmp_path / "remote", tmp_path / "clone", "--no-local")
    assert "R_8," in every_object(clone) and "R_7," not in every_object(clone)
    assert clone.json("verify", code=None)["verdict"] == "deviated"


def test_a_withdrawal_from_what_mask_kept(repo):
    repo.write({"s1.prereg.toml": STUDY, "PROTOCOL.md": "# Protocol\n"})
    repo.prereg("freeze")
    repo.prereg("mask", "-", "--out", "results/data.csv", stdin=qualtrics(range(20)))
    kept = repo.person.secrets / "kept"
    (copy,) = kept.glob("*.settled")
    for command in commands(PAGE, "What `mask` kept"):
        repo.run("sh", "-c", command, env={"copy": str(copy)})
    assert repo.read("../remaining.csv") == qualtrics(person for person in range(20) if person != 7)
    assert [file.name for file in kept.iterdir()] == ["key"]
