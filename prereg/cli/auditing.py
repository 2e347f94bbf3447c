"""The commands for those who check a study, and for showing one to them."""

from __future__ import annotations

from typing import Any

import click

import prereg
from prereg.cli.shared import EXISTING_FILE, FILE, Call, command

_repo = click.argument("repo", default=".", type=click.Path(readable=False))
_rev = click.option(
    "--rev", default="HEAD", show_default=True, help="The branch, tag or commit to check."
)
_signers = click.option(
    "--signers", type=EXISTING_FILE, help="Public keys that you know to be the authors'."
)
_roots = click.option(
    "--tsa-root",
    "tsa_roots",
    multiple=True,
    type=EXISTING_FILE,
    help="A further timestamp root to trust.",
)
_html = click.option("--html", type=FILE, help="Also write a page for a reviewer to this file.")
_anonymous = click.option(
    "--anonymous", is_flag=True, help="Leave authors, keys, remotes and paths out of the page."
)


@command(
    "prereg verify --html review.html",
    "prereg verify https://example.org/study.git --expect FINGERPRINT",
)
@_repo
@_rev
@click.option(
    "--expect",
    multiple=True,
    metavar="FINGERPRINT",
    help="A fingerprint that the study must have. Repeats.",
)
@_signers
@_roots
@click.option("--strict", is_flag=True, help="Fail a study that changed after outcomes existed.")
@click.option("--reproduce", is_flag=True, help="Compute the plan's reports again, and compare.")
@_html
@_anonymous
def verify(call: Call, repo: str, **options: Any) -> int:
    """Check a study from a folder, a bundle or a URL."""
    from prereg.render import json_output, terminal, text

    result = prereg.verify(repo, study=call.study_id, progress=terminal.progress_bar, **options)
    lines = [*text.verification_lines(result), *text.page_lines(options["html"])]
    return call.answer(lines, json_output.verification_fields(result), result.exit_code)


@command(
    "prereg audit",
    "prereg audit --protocol PREREGISTRATION.md --outcomes results/ --diff",
    study=False,
)
@_repo
@click.option(
    "--protocol",
    multiple=True,
    type=click.Path(),
    help="A file, folder or pattern of the protocol. Repeats.",
)
@click.option(
    "--outcomes",
    multiple=True,
    type=click.Path(),
    help="The same for outcomes; '!PATH' excludes. Repeats.",
)
@click.option("--tag", help="The tag that marks the registration, if there is one.")
@_rev
@_signers
@click.option("--diff", is_flag=True, help="Show the text of each edit.")
@_html
@_anonymous
def audit(call: Call, repo: str, diff: bool, **options: Any) -> int:
    """Check the order of protocol and outcomes in any repository."""
    from prereg.render import auditing, text

    if not diff and not any(value for name, value in options.items() if name != "rev"):
        found = prereg.audit_candidates(repo, rev=options["rev"])
        return call.answer(
            auditing.candidate_lines(found), {"verdict": "incomplete", "candidates": found}, 3
        )
    result = prereg.audit(repo, **options)
    lines = [*auditing.audit_lines(result, diff=diff), *text.page_lines(options["html"])]
    return call.answer(lines, auditing.audit_fields(result, diff=diff), result.exit_code)


@command("prereg log")
@_repo
@_rev
@_roots
def log(call: Call, repo: str, **options: Any) -> int:
    """Show what happened in each study, in order."""
    from prereg.render import auditing, json_output

    result = prereg.log(repo, study=call.study_id, **options)
    fields = json_output.verification_fields(result.verification) | {"timelines": result.timelines}
    return call.answer(auditing.log_lines(result), fields)


def _events(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    from pathlib import Path

    from prereg.evidence.ledgers import study_of_tag
    from prereg.git.repository import Repository

    try:
        tags = [
            ref.removeprefix("refs/tags/") for ref in Repository(Path()).refs() if study_of_tag(ref)
        ]
    except prereg.PreregError:
        return []
    return [tag for tag in tags if tag.startswith(typed)]


@command("prereg diff", "prereg diff freeze amendment-1")
@click.argument("old", required=False, shell_complete=_events)
@click.argument("new", required=False, shell_complete=_events)
def diff(call: Call, old: str | None, new: str | None) -> int:
    """Compare the protocol on disk with the registered one, or two events.

    An event is a tag, with or without the study's id, or `freeze`, or the start of a fingerprint. NEW is the work
    tree unless given. Between two seals, outcomes and reports are compared too.
    """
    from prereg.render.auditing import diff_lines

    result = prereg.diff(old, new, study=call.study_id)
    return call.answer(diff_lines(result), result._asdict())


@command("prereg export --out ../deposit")
@click.option(
    "--out", required=True, type=click.Path(file_okay=False), help="A new or empty folder."
)
@_roots
def export(call: Call, out: str, **options: Any) -> int:
    """Write a bundle, the reviewer's page, a deviations table and a methods paragraph, to deposit."""
    from prereg.render.terminal import progress_bar

    return call.done(prereg.export(out, study=call.study_id, progress=progress_bar, **options))


COMMANDS = [verify, audit, log, diff, export]
