"""The command `allocate`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import click

import prereg
from prereg.cli.call import Call
from prereg.cli.options import FILE, command
from prereg.model.errors import UsageError
from prereg.render import terminal


@command(
    "prereg allocate P017 --stratum site=leeds",
    'prereg allocate P017 --lost -m "withdrew consent"',
    "prereg allocate --kits 40 --stratum site=leeds --out ~/leeds.csv",
    "prereg allocate",
    offline=True,
)
@click.argument("unit", required=False)
@click.option("--stratum", "strata", multiple=True, metavar="COLUMN=VALUE", help="Repeats.")
@click.option("--lost", is_flag=True, help="Record that UNIT will have no row.")
@click.option("--lost-secret", is_flag=True, help="Record that the secret is gone for good.")
@click.option("-m", "--message", "reason", help="Why it was lost.")
@click.option("--kits", type=int, metavar="N", help="List the next N places, for a pharmacy.")
@click.option("--out", type=FILE, help="Where the kit list goes, outside the repository.")
@click.option("--identity", type=click.Path(readable=False), help="The operator's private SSH key.")
@click.option(
    "--vault",
    type=click.Path(readable=False),
    help="The operator's envelope, or a copy of the study's secret.",
)
def allocate(
    call: Call,
    unit: str | None,
    strata: tuple[str, ...],
    lost: bool,
    lost_secret: bool,
    reason: str | None,
    kits: int | None,
    out: str | None,
    identity: str | None,
    vault: str | None,
) -> int:
    """Record the next assignment and print it. Without UNIT, draw the pool and list all."""
    stratum = _parsed(strata)
    lists_kits = kits is not None or out is not None
    if reason is not None and not (lost or lost_secret):
        raise UsageError("-m gives the reason for a loss", "add --lost, or leave -m out")
    if lists_kits:
        if kits is None or out is None or unit is not None or lost or lost_secret:
            raise UsageError("a kit list needs --kits and --out, and no unit", "give just those")
        step = call.study.kit_list(kits, out, stratum=stratum, identity=identity, vault=vault)
        return call.done(step)
    if lost_secret:
        if unit is not None or lost:
            raise UsageError("--lost-secret concerns no unit", "for a unit, use --lost alone")
        return call.done(call.study.record_lost_secret(reason or ""))
    if unit is None:
        if lost or stratum:
            raise UsageError("no unit is named", "run `prereg allocate UNIT ...`")
        listing = call.study.assignments(identity=identity, vault=vault)
        lines = map(terminal.plain, listing.csv.splitlines())
        return call.answer(lines, {"assignments": listing.assignments})
    if lost:
        return call.done(call.study.record_loss(unit, reason or ""))
    return _show(call, call.study.allocate(unit, stratum, identity=identity, vault=vault))


def _parsed(strata: Sequence[str]) -> dict[str, str]:
    stratum = {}
    for text in strata:
        column, equals, value = text.partition("=")
        if not equals or column in stratum:
            hint = "give each column once, as in --stratum site=leeds"
            raise UsageError(f"--stratum {text} cannot be understood", hint)
        stratum[column] = value
    return stratum


def _show(call: Call, answer: prereg.Assignment) -> int:
    """Print the assignment alone on standard output, so that a script can take it."""
    how = "is allocated" if answer.is_new else "was allocated already"
    stratum = "".join(f", {column}={value}" for column, value in answer.stratum.items())
    about = f"{answer.unit} {how}: place {answer.place}{stratum}, kit {answer.kit}"
    if not call.as_json:
        terminal.write([terminal.plain(about), *terminal.note_lines(answer.notes)], sys.stderr)
    return call.answer([terminal.plain(answer.assignment or answer.unit)], answer._asdict())


COMMANDS = [allocate]
