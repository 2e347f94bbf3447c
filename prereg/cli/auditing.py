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


@command("prereg audit", "prereg audit --protocol PREREGISTRATION.md --outcomes results/ --diff", study=False)
@click.argument("repo", default=".")
@click.option("--protocol", multiple=True, metavar="PATH", help="A file, folder or pattern of the protocol. Repeats.")
@click.option("--outcomes", multiple=True, metavar="PATH", help="The same for outcomes; '!PATH' excludes. Repeats.")
@click.option("--tag", help="The tag that marks the registration, if there is one.")
@click.option("--rev", default="HEAD", show_default=True, help="The branch, tag or commit to check.")
@click.option("--signers", type=EXISTING_FILE, help="Public keys that you know to be the authors'.")
@click.option("--diff", is_flag=True, help="Show the text of each edit.")
def audit(call: Call, repo: str, diff: bool, **options: Any) -> int:
    """Check the order of protocol and outcomes in any repository."""
    from prereg.render import auditing

    if not diff and not any(value for name, value in options.items() if name != "rev"):
        found = prereg.audit_candidates(repo, rev=options["rev"])
        return call.answer(auditing.candidate_lines(found), {"verdict": "incomplete", "candidates": found}, 3)
    result = prereg.audit(repo, **options)
    lines, fields = auditing.audit_lines(result, diff=diff), auditing.audit_fields(result, diff=diff)
    return call.answer(lines, fields, result.exit_code)


COMMANDS = [verify, audit]
