"""`freeze` and `amend` look for outcomes in the same places."""

import pytest

OUTCOME = "results/a.csv"


def _on_an_unusual_ref(repo):
    repo.git("switch", "--quiet", "--detach")
    repo.commit({OUTCOME: "1"})
    repo.git("update-ref", "refs/original/main", "HEAD")
    repo.git("switch", "--quiet", "main")


def _on_another_detached_head(repo):
    _on_an_unusual_ref(repo)
    repo.git("worktree", "add", "--quiet", "--detach", "--no-checkout", "../linked", "refs/original/main")
    repo.git("update-ref", "-d", "refs/original/main")


def _in_a_stash(repo):
    repo.write({OUTCOME: "1"})
    repo.git("stash", "--include-untracked", "--", OUTCOME)


PLACES = [_on_an_unusual_ref, _on_another_detached_head, _in_a_stash]


@pytest.mark.parametrize("place", PLACES)
def test_freeze_refuses_an_outcome_that_no_auditor_sees(study_at, place):
    repo = study_at("draft")
    place(repo)
    repo.refuses("freeze", finding="outcome-before-freeze")


@pytest.mark.parametrize("place", PLACES)
def test_an_amendment_comes_after_an_outcome_that_no_auditor_sees(study_at, place):
    repo = study_at("frozen")
    assert "before outcomes" in repo.json("amend", "--dry-run")["summary"]
    place(repo)
    assert repo.json("amend", "-m", "A second thought.")["summary"].endswith("after outcomes; substantive")
