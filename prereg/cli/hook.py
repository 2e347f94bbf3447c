"""`prereg hooks run NAME`, which the hook script calls."""

from __future__ import annotations

import sys
from pathlib import Path

from prereg.api.shared import typed_errors
from prereg.git.process import decode
from prereg.git.repository import Repository
from prereg.model.errors import PreregError, UsageError
from prereg.render import terminal


def run_hook(name: str) -> int:
    try:
        with typed_errors():
            warnings = _check(Repository(Path(), in_hook=True), name)
    except PreregError as error:
        terminal.write(terminal.error_lines(error), sys.stderr)
        return error.exit_code
    terminal.write(terminal.note_lines(warnings, "prereg:"), sys.stderr)
    return 0


def _check(repo: Repository, name: str) -> list[str]:
    if name in ("pre-commit", "pre-merge-commit"):
        from prereg.lifecycle.commit_guard import check_commit

        return check_commit(repo)
    if name in ("pre-push", "pre-receive"):
        from prereg.lifecycle.push_guard import check_push, read_updates

        return check_push(repo, read_updates(decode(sys.stdin.buffer.read())), receiving=name == "pre-receive")
    raise UsageError(f"there is no hook {name!r}", "name pre-commit, pre-merge-commit, pre-push or pre-receive")
