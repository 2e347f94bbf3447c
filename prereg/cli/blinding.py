"""The commands that hide and reveal the conditions."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

import prereg
from prereg.cli.shared import EXISTING_FILE, FILE, Call, command

if TYPE_CHECKING:
    from prereg.model.results import StudyReport

_operator_key = click.option(
    "--identity", type=EXISTING_FILE, help="The operator's private SSH key."
)
_operator_vault = click.option(
    "--vault", type=EXISTING_FILE, help="The operator's envelope, if `blind` ran elsewhere."
)


@command("prereg blind", "prereg blind --envelopes ~/envelopes", "prereg blind --codes")
@click.option("--codes", is_flag=True, help="Only list the codes that were drawn.")
@click.option(
    "--envelopes",
    type=click.Path(file_okay=False),
    help="Where to write the custodians' envelopes.",
)
@click.option("--redraw", is_flag=True, help="Replace the codes. The earlier vault is kept.")
def blind(call: Call, codes: bool, envelopes: str | None, redraw: bool) -> int:
    """Draw opaque codes, and encrypt their meaning off the ledger."""
    from prereg.render.terminal import plain

    if not codes:
        return call.done(call.study.blind(envelopes=envelopes, redraw=redraw))
    if envelopes or redraw:
        raise click.UsageError("--codes only lists; draw the codes first, without it")
    columns = call.study.codes()
    lines = [
        plain(code if len(columns) == 1 else f"{column}: {code}")
        for column in columns
        for code in columns[column]
    ]
    return call.answer(
        lines,
        {
            "codes": sorted({code for drawn in columns.values() for code in drawn}),
            "columns": columns,
        },
    )


@command("python3 collect.py | prereg mask - --out results/day1.csv")
@click.argument(
    "source", metavar="IN", type=click.Path(exists=True, dir_okay=False, allow_dash=True)
)
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, allow_dash=True),
    help="The masked table.",
)
@click.option(
    "--drop",
    multiple=True,
    metavar="COLUMN",
    help="Leave out a column that gives the arm away. Repeats.",
)
@_operator_key
@_operator_vault
def mask(
    call: Call,
    source: str,
    out: str,
    drop: tuple[str, ...],
    identity: str | None,
    vault: str | None,
) -> int:
    """Replace condition names by codes in a table."""
    from prereg.render import terminal

    if out == "-" and call.as_json:
        raise click.UsageError("--json and `--out -` would both write to standard output")
    step = call.study.mask(source, out, drop=drop, identity=identity, vault=vault)
    if out == "-":
        terminal.write(terminal.note_lines(step.notes), sys.stderr)
        return 0
    return call.done(step)


@command("prereg with-mapping -- python3 collect.py", name="with-mapping")
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
@_operator_key
@_operator_vault
def with_mapping(
    call: Call, words: tuple[str, ...], identity: str | None, vault: str | None
) -> int:
    """Run a frozen collection script, with the mapping on a pipe."""
    status = call.study.with_mapping(
        words, identity=identity, vault=vault, stdout=2 if call.as_json else None
    )
    return call.answer([], {"exit_status": status}, status if status >= 0 else 128 - status)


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
    "--out", required=True, type=FILE, help="The new sheet (.xlsx or .csv), or the joined table."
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
    if bool(show) == bool(join):
        raise click.UsageError(
            "give either --column, to write a sheet, or --join, to read one back"
        )
    if join:
        return call.done(call.study.join_sheet(*sources, sheet=join, out=out, ask=ask))
    return call.done(call.study.sheet(*sources, out=out, show=show, ask=ask))


@command(
    "prereg release study.bundle --envelope p1.custodian-1.age --identity ~/.ssh/id_ed25519 --out p1.release"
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
    yes: bool,
) -> int:
    """As a custodian, check the seal and release your share."""
    from prereg.render import terminal, text

    def confirm(report: StudyReport, sealed: Sequence[str]) -> bool:
        terminal.write(
            [*text.study_lines(report), *text.sealed_lines(sealed)],
            sys.stderr if call.as_json else None,
        )
        return call.confirmed(yes, "Release your share for this seal?")

    return call.done(
        prereg.release(
            repo, envelope=envelope, identity=identity, out=out, confirm=confirm,
            study=call.study_id, rev=rev, expect=expect, signers=signers,
        )
    )  # fmt: skip


@command(
    "prereg unblind --yes",
    "prereg unblind --yes --release a.release --release b.release",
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
    "--identity", type=EXISTING_FILE, help="A signer's private SSH key, to open the releases."
)
@_operator_vault
def unblind(
    call: Call, yes: bool, releases: tuple[str, ...], identity: str | None, vault: str | None
) -> int:
    """After the seal, reveal the mapping and analyse the true labels."""
    question = "Reveal the mapping? This cannot be undone"
    return call.done(
        call.study.unblind(
            yes=lambda: call.confirmed(yes, question),
            releases=releases,
            identity=identity,
            vault=vault,
        )
    )


COMMANDS = [blind, mask, with_mapping, leakcheck, sheet, release, unblind]
