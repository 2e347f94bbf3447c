"""The commands for those who check a study, and for showing one to them."""

from __future__ import annotations

import functools
import sys
import tempfile
from pathlib import Path

import click

import prereg
from prereg import api, render
from prereg.cli.call import Call
from prereg.cli.options import EXISTING_FILE, FILE, FOLDER, beacon_info_option, command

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
@beacon_info_option
@click.option("--strict", is_flag=True, help="Fail a study that changed after outcomes existed.")
@click.option("--reproduce", is_flag=True, help="Compute the plan's reports again, and compare.")
@_html
@_anonymous
def verify(
    call: Call,
    repo: str,
    rev: str,
    expect: tuple[str, ...],
    signers: str | None,
    tsa_roots: tuple[str, ...],
    beacon_info: tuple[str, ...],
    strict: bool,
    reproduce: bool,
    html: str | None,
    anonymous: bool,
) -> int:
    """Check a study from a folder, a bundle or a URL."""
    verification = prereg.verify(
        repo,
        study=call.study_id,
        rev=rev,
        expect=expect,
        signers=signers,
        tsa_roots=tsa_roots,
        beacon_info=beacon_info,
        strict=strict,
        reproduce=reproduce,
        html=html,
        anonymous=anonymous,
        progress=call.progress,
    )
    lines = list(render.text.verification_lines(verification))
    lines.extend(render.text.page_lines(html))
    fields = render.json_output.verification_fields(verification)
    return call.answer(lines, fields, verification.exit_code)


@command(
    "prereg audit https://example.org/study.git",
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
def audit(
    call: Call,
    repo: str,
    protocol: tuple[str, ...],
    outcomes: tuple[str, ...],
    tag: str | None,
    rev: str,
    signers: str | None,
    diff: bool,
    html: str | None,
    anonymous: bool,
) -> int:
    """Check the order of protocol and outcomes in any repository.

    Without --protocol and --outcomes, it finds the studies by itself.
    """
    if not any([protocol, outcomes, tag, signers]):
        discovery = prereg.audit(repo, rev=rev, html=html, anonymous=anonymous)
        lines = list(render.discovery_text.discovery_lines(discovery, diff=diff))
        lines.extend(render.text.page_lines(html))
        fields = render.discovery_text.discovery_fields(discovery, diff=diff)
        return call.answer(lines, fields, discovery.exit_code)
    result = prereg.audit(
        repo,
        protocol=protocol,
        outcomes=outcomes,
        tag=tag,
        rev=rev,
        signers=signers,
        html=html,
        anonymous=anonymous,
    )
    lines = list(render.audit_text.audit_lines(result, diff=diff))
    lines.extend(render.text.page_lines(html))
    fields = render.audit_text.audit_fields(result, diff=diff)
    return call.answer(lines, fields, result.exit_code)


@command("prereg log")
@_repo
@_rev
@_roots
@beacon_info_option
def log(
    call: Call, repo: str, rev: str, tsa_roots: tuple[str, ...], beacon_info: tuple[str, ...]
) -> int:
    """Show what happened in each study, in order."""
    result = prereg.log(
        repo, study=call.study_id, rev=rev, tsa_roots=tsa_roots, beacon_info=beacon_info
    )
    fields = render.json_output.verification_fields(result.verification)
    fields["timelines"] = result.timelines
    return call.answer(render.change_text.log_lines(result), fields)


def _complete_event(context: click.Context, argument: click.Parameter, typed: str) -> list[str]:
    """Return the tags of events that start with what the user has typed at a shell."""
    try:
        tags = api.reviewing.event_tags()
    except prereg.PreregError:
        return []
    return [tag for tag in tags if tag.startswith(typed)]


@command("prereg diff", "prereg diff freeze amendment-1")
@click.argument("old", required=False, shell_complete=_complete_event)
@click.argument("new", required=False, shell_complete=_complete_event)
def diff(call: Call, old: str | None, new: str | None) -> int:
    """Compare the protocol on disk with the registered one, or two events.

    An event is a tag, with or without the study's id, or `freeze`, or the start of a fingerprint.
    NEW is the work tree unless given. Between two seals, outcomes and reports are compared too.
    """
    result = prereg.diff(old, new, study=call.study_id)
    return call.answer(render.change_text.diff_lines(result), result._asdict())


@command(
    "prereg export --out ../deposit",
    "prereg export --anonymous --out ../blind-review",
    "prereg export --registration",
)
@click.option("--out", type=FOLDER, help="A new or empty folder.")
@click.option("--anonymous", is_flag=True, help="Make it a deposit for blind review.")
@click.option(
    "--withhold",
    multiple=True,
    metavar="TEXT",
    help="A further name to keep out of such a deposit.",
)
@click.option(
    "--registration",
    is_flag=True,
    help="Write only the text for a public registry. Without --out, print it.",
)
@click.option(
    "--rev", default="HEAD", show_default=True, help="The branch, tag or commit to deposit."
)
@_roots
@beacon_info_option
def export(
    call: Call,
    out: str | None,
    anonymous: bool,
    withhold: tuple[str, ...],
    registration: bool,
    rev: str,
    tsa_roots: tuple[str, ...],
    beacon_info: tuple[str, ...],
) -> int:
    """Write a deposit: a bundle, the reviewer's page, the methods, the protocol and the report."""
    if out is None and not registration:
        raise click.UsageError("Missing option '--out'.")
    export_to = functools.partial(
        prereg.export,
        study=call.study_id,
        rev=rev,
        anonymous=anonymous,
        withhold=withhold,
        registration=registration,
        tsa_roots=tsa_roots,
        beacon_info=beacon_info,
        progress=call.progress,
    )
    if out is not None:
        return call.done(export_to(out))
    with tempfile.TemporaryDirectory(prefix="prereg-") as folder:
        step = export_to(folder)
        text = Path(folder, api.reviewing.REGISTRATION).read_text(encoding="utf-8")
    exit_code = call.answer(text.splitlines(), {"study": step.study, "text": text})
    render.terminal.write(render.terminal.note_lines(step.notes), sys.stderr)
    return exit_code


COMMANDS = [verify, audit, log, diff, export]
