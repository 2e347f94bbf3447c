"""The commands that only read."""

from __future__ import annotations

from typing import Any

import click

import prereg
from prereg.cli.shared import EXISTING_FILE, Call, command


@command("prereg verify", "prereg verify https://example.org/study.git --expect FINGERPRINT")
@click.argument("repo", default=".")
@click.option("--rev", default="HEAD", show_default=True, help="The branch, tag or commit to check.")
@click.option("--expect", multiple=True, metavar="FINGERPRINT", help="A fingerprint that the study must have. Repeats.")
@click.option("--signers", type=EXISTING_FILE, help="Public keys that you know to be the authors'.")
@click.option("--tsa-root", "tsa_roots", multiple=True, type=EXISTING_FILE, help="A further timestamp root to trust.")
@click.option("--strict", is_flag=True, help="Fail a study that changed after outcomes existed.")
@click.option("--reproduce", is_flag=True, help="Compute the plan's reports again, and compare.")
def verify(call: Call, repo: str, **options: Any) -> int:
    """Check a study from a folder, a bundle or a URL."""
    from prereg.render import machine, terminal, text

    result = prereg.verify(repo, study=call.study_id, progress=terminal.progress_bar, **options)
    return call.answer(text.verification_lines(result), machine.verification_fields(result), result.exit_code)


COMMANDS = [verify]
