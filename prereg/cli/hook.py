"""`prereg hooks run NAME`, which the hook script calls."""

from __future__ import annotations

import gc
import sys
from pathlib import Path

from prereg.api.shared import typed_errors
from prereg.git.process import decode
from prereg.git.repository import Repository
from prereg.model.errors import PreregError, Refused, UsageError
from prereg.render import terminal


def run_hook(name: str) -> int:
    try:
        with typed_errors():
            warnings = _check(Repository(Path(), in_hook=True), name)
    except PreregError as error:
        terminal.write(terminal.error_lines(error), sys.stderr)
        return error.exit_code
    terminal.write(terminal.note_lines(warnings, "prereg:"), sys.stderr)
    gc.freeze()
    return 0


def _check(repo: Repository, name: str) -> list[str]:
    if name in ("pre-commit", "pre-merge-commit"):
        from prereg.guards.commit_guard import check_commit

        what, (blocked, warnings) = "commit", check_commit(repo)
    elif name in ("pre-push", "pre-receive"):
        from prereg.guards.push_guard import check_push, read_updates

        updates = read_updates(decode(sys.stdin.buffer.read()))
        remote = None if name == "pre-receive" else "".join(sys.argv[4:5])
        what, (blocked, warnings) = "push", check_push(repo, updates, remote)
    elif name == "pre-rebase":
        from prereg.guards.rebase_guard import check_rebase

        what, blocked, warnings = (
            "rebase",
            check_rebase(repo, "".join(sys.argv[4:5]), "".join(sys.argv[5:6])),
            [],
        )
    else:
        raise UsageError(
            f"there is no hook {name!r}", "`prereg hooks install` installs those that there are"
        )
    if blocked:
        raise Refused(f"this {what} is blocked", findings=blocked)
    return warnings
