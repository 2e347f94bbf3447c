"""A command that stops after its step is on record never asks to be run again."""

import errno
import io
import sys
from unittest import mock

import pytest
from prereg.cli import root
from prereg.cli.call import Call
from prereg.git import journal
from prereg.git.process import ProgramBroke
from prereg.model.errors import SetupError
from tests.support.hooked import EDIT

pytestmark = pytest.mark.slow

AMEND = ["amend", "-m", "A reason"]
STEPS = {
    "freeze": ("draft", ["freeze"], "s1-preregistered"),
    "amend": ("frozen", AMEND, "s1-amendment-1"),
    "withdraw": ("frozen", ["withdraw", "-m", "A reason"], "s1-withdrawn"),
    "analyze": ("collected", ["analyze"], "the analyze step"),
    "seal": ("analysed", ["seal"], "s1-sealed"),
}


@pytest.fixture
def here(study_at, monkeypatch):
    """Gives a study in which commands run in this process, with nobody at a terminal."""

    def enter(stage, **options):
        repo = study_at(stage, **options)
        monkeypatch.chdir(repo.path)
        monkeypatch.setattr(sys, "stdin", io.StringIO())
        return repo

    return enter


@pytest.mark.parametrize("name", STEPS)
def test_ctrl_c_at_the_very_end(here, capsys, name):
    stage, command, what = STEPS[name]
    here(stage)
    with mock.patch.object(Call, "answer", side_effect=KeyboardInterrupt):
        assert root.run(command) == 130
    said = capsys.readouterr().err
    assert f"{what} is on record already" in said
    assert "again" not in said


@pytest.mark.parametrize(
    ("target", "error"),
    [
        ("prereg.cli.call.Call.answer", OSError(errno.ENOSPC, "No space left on device")),
        ("prereg.commands.amend._as_judged", ProgramBroke("`git cat-file` was killed by signal 9")),
    ],
)
def test_a_failure_at_the_very_end(here, capsys, target, error):
    here("frozen").write(EDIT)
    with mock.patch(target, side_effect=error):
        assert root.run(AMEND) == SetupError.exit_code
    assert "s1-amendment-1 is on record already" in capsys.readouterr().err


def test_a_step_that_is_half_done_is_completed_by_running_it_again(here, capsys):
    repo = here("frozen")
    repo.write(EDIT)
    with mock.patch.object(journal, "_update_work_tree", side_effect=KeyboardInterrupt):
        assert root.run(AMEND) == 130
    assert "run the command again" in capsys.readouterr().err
    assert root.run(AMEND) == 0
    assert repo.git("tag").split() == ["s1-amendment-1", "s1-preregistered"]


def test_the_same_amendment_is_not_signed_twice(here):
    repo = here("collected")
    repo.write(EDIT)
    assert root.run(AMEND) == 0
    before = repo.state()
    assert "nothing was signed" in repo.prereg(*AMEND).stdout
    assert repo.state() == before

    repo.write({"PROTOCOL.md": "Something else again.\n"})
    assert root.run(AMEND) == 0
    assert root.run(["amend", "-m", "Another reason"]) == 0
    assert len(repo.git("tag", "--list", "*amendment*").split()) == 3
