"""A forged checkpoint can fool its own author, and nothing that signs, reveals or speaks to others."""

import json

import pytest
from prereg.checkout.checkpoint import Checkpoint
from prereg.checkout.workspace import Workspace
from prereg.git.repository import Repository
from tests.blinding.support import Custody, custody, frozen, seal, with_codes

pytestmark = pytest.mark.slow


def edit_unseen(repo):
    """Changes the protocol and changes it back, and takes both commits' changes out of the checkpoint."""
    protocol = repo.read("PROTOCOL.md")
    repo.commit({"PROTOCOL.md": "Another hypothesis.\n"})
    repo.commit({"PROTOCOL.md": protocol})
    trees = repo.git("rev-parse", "HEAD^{tree}", "HEAD^^{tree}").split()

    workspace = Workspace(Repository(repo.path))
    with Checkpoint(workspace.repo, "s1") as checkpoint:
        workspace.inspect(memory=checkpoint)
        changes = checkpoint._recalled["history"].facts.changes
        del changes[trees[0], trees[1]], changes[trees[1], trees[0]]
    assert repo.json("gate")["verdict"] == "verified"  # The forgery works.


@pytest.mark.parametrize(
    ("stage", "command"),
    [
        ("collected", ["verify"]),
        ("collected", ["analyze"]),
        ("analysed", ["seal"]),
        ("sealed", ["unblind", "--yes"]),
    ],
)
def test_these_commands_see_through_it(study_at, stage, command):
    repo = study_at(stage, blinded=True)
    edit_unseen(repo)
    before = repo.state()
    answer = repo.json(*command, code=1)
    assert answer["verdict"] == "failed"
    assert "protocol-changed" in {found["code"] for found in answer["studies"][0]["findings"]}
    assert repo.state() == before


def test_an_amendment_declares_what_it_hides(study_at):
    repo = study_at("collected")
    edit_unseen(repo)
    (study,) = repo.json("amend", "-m", "A slip.")["studies"]
    assert [declared["code"] for declared in study["events"][-1]["declares"]] == ["protocol-changed"]


def test_a_server_that_has_it_sees_through_it(study_at, me, tmp_path):
    repo = study_at("collected")
    server = me.clone(repo, tmp_path / "server.git", "--bare")
    server.prereg("hooks", "install")
    edit_unseen(repo)
    me.run("cp", "-r", repo.path / ".git/prereg", server.path)
    assert "protocol-changed" in repo.run("git", "push", "--no-verify", server.path, "main", code=1).output


def test_a_custodian_sees_through_it(repo, tmp_path):
    study = Custody(tmp_path)
    frozen(repo, custody(study.keys(), 2), envelopes=study.envelopes)
    repo.commit({"results/data.csv": with_codes(repo)})
    seal(repo)
    edit_unseen(repo)
    answer = json.loads(study.release(0, "--json", code=1).stdout)
    assert "protocol-changed" in {found["code"] for found in answer["findings"]}
    assert not (tmp_path / "0.release").exists()
