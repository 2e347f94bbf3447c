"""Two clones that allocate in one stratum. The remote is a folder."""

import os
from unittest import mock

import prereg
import pytest
from prereg.git import side_branch
from tests.allocation.test_trial import refusal
from tests.allocation.trials import Trial, messages, study_file

pytestmark = pytest.mark.slow


@pytest.fixture
def sites(repo, me, tmp_path):
    me.run("git", "init", "--quiet", "--bare", tmp_path / "remote.git")
    repo.git("remote", "add", "origin", tmp_path / "remote.git")
    first = Trial.frozen(repo, study_file(more="witnesses = []\n"))
    first.study.push()
    return first, Trial(me.clone(tmp_path / "remote.git", tmp_path / "second"))


@pytest.fixture
def online(sites):
    with mock.patch.dict(os.environ, {"PREREG_OFFLINE": "0"}):
        yield sites


def test_offline_a_place_taken_twice_merges_and_is_reported(sites):
    first, second = sites
    first.enrol(1)
    second.enrol(1, start=2)
    first.checkout.git("pull", "--no-edit", second.checkout.path, "main")
    assert "place 1 of leeds was taken twice" in messages(first.audit().findings)
    assert first.study.allocate("P3", {"site": "leeds"}).place == 2
    first.study.amend("both sites were offline")
    assert first.study.report().verdict == "deviated"


def test_online_no_place_is_taken_twice_even_in_a_race(online, tmp_path):
    first, second = online
    first.enrol(1)
    assert second.study.allocate("P1").assignment == first.arms["P1"]
    extend = side_branch.extend

    def beaten_to_it(*args):
        with mock.patch.object(side_branch, "extend", extend):
            first.enrol(1, start=2)
        extend(*args)

    with mock.patch.object(side_branch, "extend", beaten_to_it):
        assert second.study.allocate("P3", {"site": "leeds"}).place == 3
    (report,) = prereg.verify(tmp_path / "remote.git").studies
    assert (report.verdict, report.allocation.allocated) == ("verified", 3)
    assert second.study.report().findings == ()

    first.collect()
    assert "lost: P3" in messages(refusal(first.seal).findings)
    first.checkout.git("pull", "--no-edit", second.checkout.path, "main")
    first.study.record_loss("P3", "moved away")
    first.seal()
    first.checkout.prereg("hooks", "install")
    first.study.push()
    assert prereg.verify(tmp_path / "remote.git").verdict == "verified"
    assert refusal(second.enrol, 1, start=4).code == "revision-behind"


def test_a_remote_that_is_gone_is_not_passed_over_in_silence(online, tmp_path):
    first, _ = online
    (tmp_path / "remote.git").rename(tmp_path / "moved.git")
    assert "--offline" in refusal(first.enrol, 1).hint
    assert not first.ledger("assignments")
    assert first.checkout.json("allocate", "P1", "--stratum", "site=leeds", "--offline")["place"] == 1
