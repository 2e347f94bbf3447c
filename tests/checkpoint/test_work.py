"""After an ordinary commit, the everyday commands do no work on the earlier ones."""

import contextlib
import os
import shutil
from pathlib import Path
from unittest import mock

import prereg
import pytest
from prereg.checkout.workspace import Workspace
from prereg.git.objects import Objects
from prereg.model.errors import Refused
from tests.checkpoint.lives import Life
from tests.support import runs

pytestmark = pytest.mark.slow


def without_the_rules():
    return mock.patch.object(Workspace, "inspect", side_effect=AssertionError("the history was read"))


@contextlib.contextmanager
def objects_read():
    read, original = set(), Objects.read

    def counting(self, oids, *more):
        read.update(oids)
        return original(self, oids, *more)

    with mock.patch.object(Objects, "read", counting):
        yield read


@pytest.mark.parametrize("kind", ["plain", "blinded", "external"])
def test_the_gate_follows_ordinary_work_without_the_rules(repo, kind):
    life = Life(repo, kind, 1)
    life.study.gate()
    for step in Life.ORDINARY:
        step(life)
        with without_the_rules():
            report = life.study.gate()
    assert report.revision == repo.git("rev-parse", "HEAD")
    assert report.commits == int(repo.git("rev-list", "--count", "HEAD"))
    assert report.outcomes == life.study.report().outcomes > 3


@pytest.mark.parametrize("kind", ["runs", "allocated"])
def test_runs_and_assignments_follow_your_own_commits_without_the_rules(repo, kind):
    life = Life(repo, kind, 1)
    life.collect()
    with without_the_rules():
        for step in (life.edit_code, life.push, life.collect):
            step()
            life.collect()
    report = life.study.report()
    assert (len(report.collection.runs) if report.collection else report.allocation.allocated) == 6


def test_blinded_and_published_runs_need_no_history(repo, me, tmp_path):
    me.run("git", "init", "--quiet", "--bare", tmp_path / "shared.git")
    repo.git("remote", "add", "origin", tmp_path / "shared.git")
    study = runs.frozen(repo, 'publish = true\n[blinding]\ncolumn = "arm"\nconditions = ["placebo", "aspirin"]\n')
    repo.git("push", "--quiet", "--tags", "-u", "origin", "main")
    del os.environ["PREREG_OFFLINE"]  # The remote is a folder, and the study names no witness.

    def run(number):
        runs.run(repo, f"file:results/{number}.csv:id,arm,score|u{number},placebo,1|v{number},aspirin,2|")

    run(1)
    run(2)
    with without_the_rules():
        run(3)
    assert len(study.report().collection.runs) == 3


def test_a_run_that_repeats_an_earlier_file_shuts_the_gate_for_the_next(repo):
    text = "id,score|" + "|".join(f"p{row},{row}" for row in range(20))
    repo.commit({"pilot.log": text.replace("|", "\n")})
    runs.frozen(repo)
    runs.run(repo, "file:results/a.log:one")
    runs.run(repo, f"file:results/b.log:{text}")
    with pytest.raises(Refused) as refusal:
        runs.run(repo, "file:results/c.log:three")
    assert refusal.value.code == "outcome-existed-earlier"


def test_status_reads_no_earlier_commit_again_also_after_a_merge(repo):
    life = Life(repo, "blinded", 1)
    for step in (life.append, life.append, life.edit_code):
        step()
    earlier = repo.git("rev-list", "HEAD~1", "^s1-preregistered").split()
    life.study.status()
    life.merge()
    with objects_read() as read:
        life.study.status()
    assert earlier
    assert read.isdisjoint(earlier)


def test_another_installation_ignores_the_checkpoint(study_at, tmp_path):
    repo = study_at("collected")
    copy = shutil.copytree(Path(prereg.__file__).parent, tmp_path / "new/prereg")
    note = repo.path / ".git/prereg/checkpoint/s1/history"

    def stored():
        repo.prereg("status", env={"PYTHONPATH": str(copy.parent)})
        return note.read_bytes()

    first = stored()
    assert stored() == first
    (copy / "rules/order.py").write_text((copy / "rules/order.py").read_text() + "\n")
    assert stored() != first


def test_a_checkpoint_that_cannot_be_written_costs_only_time(study_at):
    repo = study_at("collected")
    shutil.rmtree(repo.path / ".git/prereg/checkpoint", ignore_errors=True)
    repo.write({".git/prereg/checkpoint": "in the way"})
    assert prereg.require(path=repo.path).outcomes == 1


def test_a_name_that_is_not_utf8_costs_only_time(study_at):
    repo = study_at("collected")
    repo.commit({"results/caf\udce9.csv": "id,condition,score\n"})
    assert prereg.require(path=repo.path) == prereg.require(path=repo.path)
    assert prereg.Study(path=repo.path).status().study.outcomes == 2


def test_a_fetched_branch_can_shut_the_gate_although_head_stays(study_at):
    repo = study_at("collected")
    prereg.require(path=repo.path)
    repo.git("switch", "--detach", "s1-preregistered^")
    repo.git("update-ref", "refs/remotes/origin/early", repo.commit({"results/early.csv": "id\n1\n"}))
    repo.git("switch", "main")
    with pytest.raises(Refused) as refusal:
        prereg.require(path=repo.path)
    assert refusal.value.code == "outcome-on-other-branch"
