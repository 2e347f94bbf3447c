"""How many processes each command starts. One costs some tens of milliseconds on Windows."""

import pytest
from tests.support.processes import processes_in_a_life

MOST = {"freeze": 26, "analyze": 29, "seal": 31, "unblind": 50, "verify": 13}


@pytest.mark.slow
def test_no_command_starts_more_processes_than_it_did(repo):
    spare = 2 if (repo.path / ".git/reftable").exists() else 1  # There, git is asked for HEAD each time.
    counts = processes_in_a_life(repo)
    assert {command: count for command, count in counts.items() if count > spare * MOST[command]} == {}
