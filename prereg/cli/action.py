"""The GitHub Action's program: it reads the inputs, runs the check and writes the summary."""

from __future__ import annotations

import os
import re
import secrets
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from prereg.api.reviewing import verify
from prereg.git.repository import Repository
from prereg.guards.action import fetch_tags_of_fork, reasons_to_fail, require_trial_merge
from prereg.model.errors import PreregError, UsageError
from prereg.model.results import Verification
from prereg.render import terminal, text

_BETWEEN_OBJECTS = re.compile(r"(?<=\})\s*(?=\{)")


class _Summary(NamedTuple):
    reasons: list[str]  # why the check fails; empty if it passes
    report: list[str]  # the lines that `prereg verify` would print


def main() -> int:
    """Run the check, write its summary, and return the exit code."""
    try:
        summary = _check()
    except PreregError as error:
        summary = _Summary(["the studies could not be checked"], list(terminal.error_lines(error)))
    _write(summary)
    return 1 if summary.reasons else 0


def _check() -> _Summary:
    repo = Repository(Path())
    strict = _is_set("strict")
    is_pull_request = os.environ.get("GITHUB_EVENT_NAME") == "pull_request"
    may_squash = _is_set("squash") and is_pull_request
    if may_squash:
        require_trial_merge(repo)
    fork = os.environ["HEAD_REPOSITORY"] if is_pull_request else ""
    notes = fetch_tags_of_fork(repo, fork) if fork else []
    verification = _verify()
    reasons = reasons_to_fail(repo, verification, strict=strict, may_squash=may_squash)
    return _Summary(reasons, [*map(terminal.plain, notes), *text.verification_lines(verification)])


def _input(name: str) -> str:
    return os.environ[f"INPUT_{name.upper()}"]


def _is_set(name: str) -> bool:
    """Return the value of an input that must be true or false."""
    value = _input(name).lower()
    if value not in ("true", "false"):
        raise UsageError(f"the input `{name}` is {value!r}", "give true or false")
    return value == "true"


def _verify() -> Verification:
    """Return the verdicts at HEAD. The inputs hold the text of the files that `verify` takes."""
    keys = _input("signers").strip()
    chains = filter(None, _BETWEEN_OBJECTS.split(_input("beacon_info").strip()))
    with tempfile.TemporaryDirectory() as folder:
        signers = _saved(Path(folder, "signers"), keys) if keys else None
        beacon_info = []
        for number, chain in enumerate(chains, 1):
            beacon_info.append(_saved(Path(folder, f"beacon-info-{number}"), chain))
        return verify(expect=_input("expect").split(), signers=signers, beacon_info=beacon_info)


def _saved(file: Path, content: str) -> Path:
    file.write_text(content, encoding="utf-8")
    return file


def _write(summary: _Summary) -> None:
    """Write the summary to the step's log and to the page of the run."""
    lines = [*map(terminal.plain, summary.reasons), "", *summary.report]

    # The runner obeys commands that it finds in a step's output, unless it is told to stop.
    resume = secrets.token_hex(16)
    terminal.write([f"::stop-commands::{resume}", *lines, f"::{resume}::"])

    result = "failed" if summary.reasons else "passed"
    # Nothing can end an indented block from inside, as no line holds a line break.
    block = [f"    {line}" for line in lines]
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as page:
        terminal.write([f"## Preregistration check {result}\n", *block], page)


if __name__ == "__main__":
    sys.exit(main())
