"""`prereg hooks run NAME`, which the hook script calls."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

from prereg import guards
from prereg.api.shared import typed_errors
from prereg.git.process import decode
from prereg.git.repository import Repository
from prereg.model.errors import PreregError, Refused, UsageError
from prereg.model.findings import Finding
from prereg.render import terminal


def run_hook(name: str, arguments: Sequence[str]) -> int:
    """Make the hook's check, tell the user of any trouble, and return the exit code."""
    try:
        warnings = _check(name, arguments)
    except PreregError as error:
        terminal.write(terminal.error_lines(error), sys.stderr)
        return error.exit_code
    terminal.write(terminal.note_lines(warnings, "prereg:"), sys.stderr)
    return 0


@typed_errors()
def _check(name: str, arguments: Sequence[str]) -> list[str]:
    """Return the hook's warnings, or raise `Refused` if it blocks what git is doing."""
    repo = Repository(Path(), in_hook=True)
    if name in ("pre-commit", "pre-merge-commit"):
        return _check_commit(repo)
    if name == "commit-msg":
        message = Path(_argument(arguments, 0)).read_text(encoding="utf-8", errors="replace")
        _refuse_if_any(guards.message_guard.check_message(repo, message), "commit")
        return []
    if name == "pre-push":
        return _check_push(repo, remote=_argument(arguments, 0))
    if name == "pre-receive":
        return _check_push(repo, remote=None)
    if name == "pre-rebase":
        upstream = _argument(arguments, 0)
        branch = _argument(arguments, 1)
        _refuse_if_any(guards.rebase_guard.check_rebase(repo, upstream, branch), "rebase")
        return []
    raise UsageError(
        f"there is no hook {name!r}", "`prereg hooks install` installs those that there are"
    )


def _check_commit(repo: Repository) -> list[str]:
    findings, warnings = guards.commit_guard.check_commit(repo)
    _refuse_if_any(findings, "commit")
    return warnings


def _check_push(repo: Repository, remote: str | None) -> list[str]:
    updates = guards.push_guard.read_updates(decode(sys.stdin.buffer.read()))
    findings, warnings = guards.push_guard.check_push(repo, updates, remote)
    _refuse_if_any(findings, "push")
    return warnings


def _argument(arguments: Sequence[str], position: int) -> str:
    """Return one of git's arguments to the hook, or "" if git gave none at that position."""
    return arguments[position] if position < len(arguments) else ""


def _refuse_if_any(findings: Sequence[Finding], operation: str) -> None:
    if findings:
        raise Refused(f"this {operation} is blocked", findings=findings)
