"""The commands that take a study from draft to seal."""

from __future__ import annotations

import os
import sys

import click

import prereg
from prereg import render
from prereg.cli.call import Call
from prereg.cli.options import command
from prereg.model.findings import worst
from prereg.render.terminal import plain


@command(
    "prereg init p1 --template short",
    "prereg init p2 --protocol docs/plan.md --outcomes 'runs/*.json'",
    study=False,
)
@click.argument("id")
@click.option(
    "--template",
    type=click.Choice(["general", "short", "ml-eval", "agent", "trial", "survey"]),
    help="Start with a working plan.",
)
@click.option(
    "--protocol", multiple=True, metavar="PATH", help="Adopt this protocol file or folder. Repeats."
)
@click.option(
    "--outcomes", multiple=True, metavar="PATTERN", help="Where the outcomes will be. Repeats."
)
def init(
    call: Call, id: str, template: str | None, protocol: tuple[str, ...], outcomes: tuple[str, ...]
) -> int:
    """Write a study file and a protocol, and install the hooks."""
    step = prereg.init(id, template=template or "", protocol=protocol, outcomes=outcomes)
    return call.done(step)


@command("prereg status", offline=True)
def status(call: Call) -> int:
    """Show the stage, what is owed, and the next command."""
    statuses = []
    lines: list[str] = []
    for study_id in _chosen_ids(call):
        study_status = prereg.Study(study_id, offline=call.offline)._for_one_command().status()
        statuses.append(study_status)
        lines.extend(render.text.status_lines(study_status))
    verdict = worst(study_status.study.verdict for study_status in statuses)
    return call.answer(lines, {"verdict": verdict, "studies": statuses})


def _chosen_ids(call: Call) -> list[str]:
    """Return the id that --study gave, or else the ids of all studies."""
    if call.study_id:
        return [call.study_id]
    # If there is no study, asking for `call.study` raises the error that says so.
    return prereg.Study.ids() or [call.study.id]


@command("prereg check")
def check(call: Call) -> int:
    """Find what the plan and the protocol leave open."""
    problems = call.study.check()
    has_error = any(problem.severity == "error" for problem in problems)
    exit_code = 1 if has_error else 0
    return call.answer(render.text.problem_lines(problems), {"problems": problems}, exit_code)


@command("prereg preflight --data pilot/", "prereg preflight --effect 0.5 --sd 1")
@click.option(
    "--data", multiple=True, metavar="PATH", help="Also try this pilot file or folder. Repeats."
)
@click.option(
    "--effect", type=float, help="Also simulate the power for this effect, in the outcome's unit."
)
@click.option(
    "--sd",
    type=click.FloatRange(0, min_open=True),
    help="The noise in that simulation. By default 1, or the most that the outcome allows.",
)
@click.option(
    "--rate",
    type=click.FloatRange(0, 1),
    help="For an outcome of yes or no, the share of yes in the reference group.",
)
@click.option(
    "--simulations",
    type=click.IntRange(1, 100_000),
    default=200,
    show_default=True,
    help="How many studies to simulate.",
)
def preflight(
    call: Call,
    data: tuple[str, ...],
    effect: float | None,
    sd: float | None,
    rate: float | None,
    simulations: int,
) -> int:
    """Try the plan on synthetic data, or on a pilot's files."""
    trial = call.study.preflight(
        data=data, effect=effect, sd=sd, rate=rate, simulations=simulations
    )
    lines = [plain(line) for line in render.preflight_text.preflight_lines(trial)]
    exit_code = 0 if trial.passed else 1
    return call.answer(lines, {"preflight": trial.as_dict()}, exit_code)


@command("prereg freeze", offline=True)
def freeze(call: Call) -> int:
    """Commit the protocol and sign its tag, before any outcome exists."""
    return call.done(call.study.freeze())


@command(
    'prereg amend -m "The scorer crashed on empty answers"', "prereg amend --dry-run", offline=True
)
@click.option(
    "-m", "--message", "reason", default="", metavar="REASON", help="Why. Every auditor reads it."
)
@click.option("--dry-run", is_flag=True, help="List what would be declared, and write nothing.")
@click.option(
    "--new-signer", is_flag=True, help="Replace a lost key with yours. Auditors must confirm it."
)
@click.option(
    "--not-data",
    multiple=True,
    metavar="PATH",
    help="Declare that this early file among the outcomes holds no data. Repeats.",
)
@click.option(
    "--rewritten-history", is_flag=True, help="Carry the study on after a purge of its history."
)
@click.option("--redraw", is_flag=True, help="Name a new round of the beacon, before any data.")
@click.option("--yes", is_flag=True, help="On a terminal, sign without asking.")
def amend(
    call: Call,
    reason: str,
    dry_run: bool,
    new_signer: bool,
    not_data: tuple[str, ...],
    rewritten_history: bool,
    redraw: bool,
    yes: bool,
) -> int:
    """Commit, sign and declare a change. After a seal, reopen the study."""

    def confirm(preview: prereg.Step) -> bool:
        if yes or call.as_json or not sys.stdin.isatty() or not sys.stdout.isatty():
            return True
        call.show(render.text.step_lines(preview))
        return click.confirm("Sign this amendment?", default=True)

    step = call.study.amend(
        reason,
        dry_run=dry_run,
        new_signer=new_signer,
        not_data=not_data,
        rewritten_history=rewritten_history,
        redraw=redraw,
        confirm=confirm,
    )
    return call.done(step)


@command('prereg withdraw -m "The model was retired before collection began"', offline=True)
@click.option(
    "-m", "--message", "reason", default="", metavar="REASON", help="Why. Every auditor reads it."
)
def withdraw(call: Call, reason: str) -> int:
    """Give the study up, on record. Nothing can follow this."""
    return call.done(call.study.withdraw(reason))


@command("prereg gate && ./collect.sh")
@click.option(
    "--expect",
    metavar="FINGERPRINT",
    help="That of the last record. With it, a copy without history can pass.",
)
def gate(call: Call, expect: str | None) -> int:
    """Succeed only if the study is frozen, sound and unchanged."""
    report: prereg.StudyReport | prereg.CopyCheck
    if expect is not None:
        report = prereg.require(call.study_id, ".", expect=expect)
    elif "PREREG_REPO" in os.environ:  # A script that prereg runs in a copy is asking.
        report = prereg.require(call.study_id)
    else:
        report = call.study.gate()
    if isinstance(report, prereg.CopyCheck):
        return call.answer(render.text.copy_lines(report), {"copy": report})
    lines = render.text.gate_lines(report)
    return call.answer(lines, {"verdict": report.verdict, "studies": [report]})


@command("prereg record")
@click.option(
    "--forget-absent",
    is_flag=True,
    help="Also drop recorded files that are not here. That must be declared.",
)
def record(call: Call, forget_absent: bool) -> int:
    """Commit the digests of external outcomes."""
    return call.done(call.study.record(forget_absent=forget_absent))


@command("prereg analyze")
def analyze(call: Call) -> int:
    """Run the registered analysis, and commit its output with a receipt."""
    return call.done(call.study.analyze())


@command("prereg seal", offline=True)
def seal(call: Call) -> int:
    """Bind the outcomes, the code and the report, and sign."""
    return call.done(call.study.seal())


@command("prereg witness")
def witness(call: Call) -> int:
    """Get the timestamps that are owed."""
    return call.done(call.study.witness())


@command("prereg push")
@click.argument("remote", required=False)
def push(call: Call, remote: str | None) -> int:
    """Push the branch and the study's tags together."""
    first, *others = _chosen_ids(call)
    study = prereg.Study(first, offline=call.offline) if others else call.study
    return call.done(study.push(remote, all_studies=bool(others)))


@command("prereg take-back && git pull --no-rebase", name="take-back", offline=True)
def take_back(call: Call) -> int:
    """Undo an unpushed amendment or seal that was overtaken."""
    return call.done(call.study.take_back())


COMMANDS = [
    init,
    status,
    check,
    preflight,
    freeze,
    amend,
    gate,
    record,
    analyze,
    seal,
    withdraw,
    witness,
    push,
    take_back,
]
