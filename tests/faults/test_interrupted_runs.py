"""`prereg run` is killed at each of its write steps, and each step fails with a full disk."""

import errno
import os
import signal
from pathlib import Path

import pytest
from prereg.git import quick_commits
from tests.faults.test_interruptions import interruptions, run_forked
from tests.support.runs import ALL, PATHS, found, frozen, run
from tests.support.studies import BLINDING

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
MOVE = Path.replace
STUDIES = {
    "in git": ("", PATHS),
    "external": ("", PATHS + 'external = ["results/"]\n'),
    "blinded": (BLINDING, PATHS),
}


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def die_at_the_last_step(source, target):
    return die() if Path(target).name == "scan.bin" else MOVE(source, target)


def rows_with(*scores):
    arms = ("control", "treatment")
    return [f"row:{ALL}:{score},{arms[score % 2]},{score}" for score in scores]


def scores_in(repo):
    rows = repo.read(ALL).split()[1:]
    return sorted(int(row.rpartition(",")[2]) for row in rows)


@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("kind", STUDIES)
def test_all_that_the_command_wrote_is_kept_once(repo, me, tmp_path, tmp_path_factory, monkeypatch, kind, fault):
    monkeypatch.setenv("HEADER", "id,condition,score")
    if kind == "external":
        repo.commit({".gitignore": "results/\n"})
    study = frozen(repo, *STUDIES[kind])
    run(repo, *rows_with(1, 2))
    collected = tmp_path / "collected"
    command = ["run", "--", *rows_with(3, 4), "file:log.txt:A log", f"file:{collected}:yes"]
    for step, _ in interruptions(repo, command, fault, tmp_path, tmp_path_factory):
        assert run_forked(repo, ["run", "--finish"])[0] == 0, step
        assert scores_in(repo) == ([1, 2, 3, 4] if collected.exists() else [1, 2]), step
        logs = [log.read_text() for log in me.secrets.glob("runs/kept/*/log.txt")]
        assert logs == (["A log"] if collected.exists() else []), step
        assert [file.name for file in repo.path.glob("results/*")] == ["all.csv"], step
        assert study.report().findings == (), step
        assert repo.git("status", "--porcelain", "-uall") == "", step


def test_a_start_that_was_never_committed_costs_no_attempt(repo, monkeypatch):
    study = frozen(repo, "attempts = 1\n")

    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(quick_commits, "write_journal", fill_the_disk)
        assert run_forked(repo, ["run"])[0] == 2
    run(repo, f"row:{ALL}:1,5")
    assert "never began" in repo.prereg("run", "--finish").output
    report = study.report()
    assert (report.verdict, len(report.collection.runs)) == ("verified", 1)


def test_a_new_external_file_leaves_no_part_among_the_outcomes(repo, monkeypatch):
    study = frozen(repo, *STUDIES["external"])
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", die_at_the_last_step)
        assert run_forked(repo, ["run", "--", "file:results/scan.bin:A scan"])[0] == -signal.SIGKILL
    assert list(repo.path.glob("results/*")) == []
    repo.prereg("run", "--finish")
    assert (repo.read("results/scan.bin"), study.report().verdict) == ("A scan", "verified")


def test_outcomes_reach_a_folder_that_is_mounted_from_the_same_disk(repo, monkeypatch):
    study = frozen(repo, *STUDIES["external"])
    mount = repo.path / "results"

    def move_within_a_mount(source, target):
        if Path(target).parent == mount and source.parent != mount:
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        return MOVE(source, target)

    monkeypatch.setattr(Path, "replace", move_within_a_mount)
    run(repo, f"row:{ALL}:1,5")
    run(repo, f"row:{ALL}:2,6")
    assert (repo.read(ALL), study.report().verdict) == ("id,score\n1,5\n2,6\n", "verified")
    assert list(repo.path.rglob("*.partial")) == []


def test_a_run_that_wrote_nothing_counts_even_if_a_reset_took_its_start(repo, monkeypatch):
    study = frozen(repo)
    with monkeypatch.context() as patch:
        patch.setattr("prereg.commands.run.end_run", die)
        assert run_forked(repo, ["run", "--", "say:PREREG_SEED"])[0] == -signal.SIGKILL
    repo.git("reset", "--hard", "HEAD~")
    repo.prereg("run", "--finish")
    assert [each.state for each in study.report().collection.runs] == ["killed"]


def test_git_is_never_offered_part_of_an_external_file(repo, monkeypatch):
    """Git's folder may be on another mount than the work tree, as with `git worktree`."""
    repo.commit({".gitignore": "results/\n"})
    frozen(repo, *STUDIES["external"])

    def move_unless_out_of_git(source, target):
        if ".git" in source.parts and ".git" not in Path(target).parts:
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        return die_at_the_last_step(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", move_unless_out_of_git)
        assert run_forked(repo, ["run", "--", "file:results/scan.bin:A scan"])[0] == -signal.SIGKILL
    assert repo.git("status", "--porcelain", "-uall") == ""
    assert list(repo.path.glob("results/*")) == []
    repo.prereg("run", "--finish")
    assert (repo.read("results/scan.bin"), found(repo)) == ("A scan", [])


def test_an_external_file_never_leaves_its_own_root(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PREREG_EXTERNAL", str(tmp_path / "store"))
    frozen(repo, *STUDIES["external"])
    monkeypatch.setattr(Path, "replace", die_at_the_last_step)
    assert run_forked(repo, ["run", "--", "file:results/scan.bin:A scan"])[0] == -signal.SIGKILL
    assert list(repo.path.rglob("*scan.bin*")) == []
    assert list(tmp_path.glob("store/results/*")) == []
