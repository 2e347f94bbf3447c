"""The commands that hide and reveal the conditions."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

import prereg
from prereg import api, render
from prereg.cli.call import Call
from prereg.cli.options import EXISTING_FILE, FILE, FOLDER, beacon_info_option, command
from prereg.model.errors import UsageError
from prereg.render import terminal

if TYPE_CHECKING:
    from prereg.checkout.workspace import Workspace

_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1")
_STANDARD_ERROR = 2  # its file descriptor

_operator_key = click.option(
    "--identity", type=click.Path(readable=False), help="The operator's private SSH key."
)
_operator_vault = click.option(
    "--vault",
    type=click.Path(readable=False),
    help="The operator's envelope, if `blind` ran elsewhere.",
)


@command("prereg blind", "prereg blind --envelopes ~/envelopes", "prereg blind --codes")
@click.option("--codes", is_flag=True, help="Only list the shared codes, for labels on boxes.")
@click.option("--envelopes", type=FOLDER, help="Where to write the custodians' envelopes.")
@click.option("--redraw", is_flag=True, help="Replace the codes. The earlier vault is kept.")
def blind(call: Call, codes: bool, envelopes: str | None, redraw: bool) -> int:
    """Draw opaque codes, and encrypt their meaning off the ledger."""
    if not codes:
        return call.done(call.study.blind(envelopes=envelopes, redraw=redraw))
    if envelopes or redraw:
        raise click.UsageError("--codes only lists; draw the codes first, without it")
    return _list_codes(call)


def _list_codes(call: Call) -> int:
    """Print each code, after the name of its column if several columns are blinded."""
    codes_by_column = call.study.codes()
    all_codes: set[str] = set()
    lines = []
    for column, codes in codes_by_column.items():
        all_codes.update(codes)
        prefix = f"{column}: " if len(codes_by_column) > 1 else ""
        for code in codes:
            lines.append(terminal.plain(prefix + code))
    return call.answer(lines, {"codes": sorted(all_codes), "columns": codes_by_column})


# Click checks none of the paths, since a refusal here would lose what is on the pipe.
@command("python3 collect.py | prereg mask - --out results/day1.csv", "prereg mask --resume")
@click.argument("source", metavar="IN...", nargs=-1, type=click.Path(readable=False))
@click.option("--out", default="", type=click.Path(readable=False), help="The masked table.")
@click.option("--drop", multiple=True, metavar="COLUMN", help="Leave out a column. Repeats.")
@click.option("--resume", is_flag=True, help="Take up piped input that was kept: IN, or the last.")
@click.option("--raw", is_flag=True, help="With --resume: write it as it came, to mend it.")
@click.option("--remove-rows", default=0, metavar="N", help="Let N rows of the table at --out go.")
@_operator_key
@_operator_vault
def mask(
    call: Call,
    source: tuple[str, ...],
    out: str,
    drop: tuple[str, ...],
    resume: bool,
    raw: bool,
    remove_rows: int,
    identity: str | None,
    vault: str | None,
) -> int:
    """Replace condition names by codes in a table, and leave people's details out."""

    def open_workspace(study_id: str) -> Workspace:
        if out in _STANDARD_OUTPUT and call.as_json:
            raise UsageError("--json and `--out -` would both write to standard output")
        call.study_id = study_id or None
        return call.study._workspace()

    step = api.masking.mask(
        open_workspace,
        source,
        out,
        folder=".",
        study=call.study_id or "",
        drop=drop,
        identity=identity,
        vault=vault,
        resume=resume,
        raw=raw,
        remove_rows=remove_rows,
    )
    if step.files[0] in _STANDARD_OUTPUT:
        terminal.write(terminal.note_lines(step.notes), sys.stderr)
        return 0
    return call.done(step)


@command("prereg unmask --out ../labelled")
@click.option("--out", required=True, type=FOLDER, help="The folder to write into.")
def unmask(call: Call, out: str) -> int:
    """After the unblinding, write the outcome tables with their true labels."""
    return call.done(call.study.unmask(out))


@command("prereg with-mapping -- python3 collect.py", name="with-mapping")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
@_operator_key
@_operator_vault
def with_mapping(
    call: Call, words: tuple[str, ...], identity: str | None, vault: str | None
) -> int:
    """Run a frozen collection script, with the mapping on a pipe."""
    stdout = _STANDARD_ERROR if call.as_json else None
    status = call.study.with_mapping(words, identity=identity, vault=vault, stdout=stdout)
    # A script that signal N stopped has the status -N, which a shell reports as 128 + N.
    exit_code = status if status >= 0 else 128 - status
    return call.answer([], {"exit_status": status}, exit_code)


@command("prereg leakcheck", "prereg leakcheck ../sessions --exclude docs/")
@click.argument("paths", nargs=-1, type=click.Path(exists=True))
@click.option("--exclude", multiple=True, metavar="PATTERN", help="Skip these files. Repeats.")
def leakcheck(call: Call, paths: tuple[str, ...], exclude: tuple[str, ...]) -> int:
    """Search the outcomes, or any files, for condition names."""
    return call.done(call.study.leakcheck(*paths, exclude=exclude))


@command(
    "prereg sheet results/tasks.csv --column reason --ask kind --out ../sheet.xlsx",
    "prereg sheet results/tasks.csv --join ../sheet.xlsx --out report/coded.csv",
)
@click.argument("sources", metavar="TABLE...", nargs=-1, required=True, type=EXISTING_FILE)
@click.option(
    "--column",
    "show",
    multiple=True,
    metavar="COLUMN",
    help="A column that the coder sees. Repeats.",
)
@click.option(
    "--ask", multiple=True, metavar="COLUMN", help="A column that the coder must fill. Repeats."
)
@click.option(
    "--join",
    type=EXISTING_FILE,
    metavar="SHEET",
    help="The finished sheet, to join back to the tables.",
)
@click.option(
    "--out",
    required=True,
    type=FILE,
    help="The new sheet (.xlsx, .csv or .jsonl), or the joined table.",
)
def sheet(
    call: Call,
    sources: tuple[str, ...],
    show: tuple[str, ...],
    ask: tuple[str, ...],
    join: str | None,
    out: str,
) -> int:
    """Write shuffled rows for a blind coder, or join the finished sheet back."""
    asks_for_both = show and join
    asks_for_neither = not show and not join
    if asks_for_both or asks_for_neither:
        raise click.UsageError(
            "give either --column, to write a sheet, or --join, to read one back"
        )
    if join:
        return call.done(call.study.join_sheet(*sources, sheet=join, out=out, ask=ask))
    return call.done(call.study.sheet(*sources, out=out, show=show, ask=ask))


@command(
    "prereg release study.bundle --envelope p1.custodian-1.age "
    "--identity ~/.ssh/id_ed25519 --out p1.release"
)
@click.argument("repo")
@click.option(
    "--envelope",
    required=True,
    type=click.Path(exists=True),
    help="Your envelope, or a folder that has it.",
)
@click.option("--identity", required=True, type=EXISTING_FILE, help="Your private SSH key.")
@click.option("--out", required=True, type=FILE, help="The file to send to the researcher.")
@click.option("--rev", default="HEAD", help="The branch, tag or commit to check.")
@click.option(
    "--expect", multiple=True, metavar="FINGERPRINT", help="A fingerprint that the study must have."
)
@click.option(
    "--signers", type=EXISTING_FILE, help="Public keys that you know to be the researchers'."
)
@beacon_info_option
@click.option("--yes", is_flag=True, help="Do not ask.")
def release(
    call: Call,
    repo: str,
    envelope: str,
    identity: str,
    out: str,
    rev: str,
    expect: tuple[str, ...],
    signers: str | None,
    beacon_info: tuple[str, ...],
    yes: bool,
) -> int:
    """As a custodian, check the seal and release your share."""

    def confirm(report: prereg.StudyReport, sealed: Sequence[str]) -> bool:
        call.show(render.text.study_lines(report))
        call.show(render.text.sealed_lines(sealed))
        return call.confirmed(yes, "Release your share for this seal?")

    step = prereg.release(
        repo,
        envelope=envelope,
        identity=identity,
        out=out,
        confirm=confirm,
        study=call.study_id,
        rev=rev,
        expect=expect,
        signers=signers,
        beacon_info=beacon_info,
    )
    return call.done(step)


@command(
    "prereg unblind --yes",
    "prereg unblind --yes --release a.release --release b.release",
    'prereg unblind --unit P017 -m "suspected overdose"',
    offline=True,
)
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option(
    "--release",
    "releases",
    multiple=True,
    type=EXISTING_FILE,
    help="A custodian's release. Repeats.",
)
@click.option(
    "--identity", type=EXISTING_FILE, help="A signer's private SSH key, or the operator's."
)
@_operator_vault
@click.option("--unit", help="In an emergency, tell this one unit's condition, on record.")
@click.option("-m", "--message", "reason", help="Why that unit's code is broken.")
def unblind(
    call: Call,
    yes: bool,
    releases: tuple[str, ...],
    identity: str | None,
    vault: str | None,
    unit: str | None,
    reason: str | None,
) -> int:
    """After the seal, reveal the mapping and analyse the true labels."""
    if unit is not None:
        broken = call.study.break_code(unit, reason or "", identity=identity, vault=vault)
        lines = [terminal.plain(f"{broken.unit}: {broken.condition}")]
        return call.answer([*lines, *terminal.note_lines(broken.notes)], broken._asdict())
    if reason is not None:
        raise UsageError("-m gives the reason for a code break", "name the unit with --unit")

    def confirm() -> bool:
        return call.confirmed(yes, "Reveal the mapping? This cannot be undone")

    step = call.study.unblind(yes=confirm, releases=releases, identity=identity, vault=vault)
    return call.done(step)


COMMANDS = [blind, mask, with_mapping, leakcheck, sheet, release, unblind, unmask]
