"""Long work says what it is doing, on a terminal only."""

import re
import shlex
import shutil
import sys

import pytest
from tests.blinding.support import at_terminal


@pytest.mark.slow
@pytest.mark.parametrize("command", ["verify", "gate"])
def test_a_slow_reading_shows_on_a_terminal_and_is_wiped(study_at, me, command):
    repo = study_at("collected")
    slow = me.home / "bin/git"
    slow.parent.mkdir()
    slow.write_text(f'#!/bin/sh\ncase "$*" in *diff-tree*) sleep 1 ;; esac\nexec {shutil.which("git")} "$@"\n')
    slow.chmod(0o755)
    line = f"PATH={slow.parent}:$PATH {shlex.quote(sys.executable)} -P -m prereg {command}"

    status, screen = at_terminal(me, line, [], cwd=repo.path)
    assert status == 0
    assert re.search(r"\rchecking the outcomes \(\d+\.\d s\)\r +\r", screen)

    shutil.rmtree(repo.path / ".git/prereg/checkpoint", ignore_errors=True)
    assert repo.run("sh", "-c", line).stderr == ""
