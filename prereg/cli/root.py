"""The list of commands, and the one place where errors become exit codes."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

import click

from prereg import git
from prereg.cli import allocating, blinding, checking, life, machine, running, seeding
from prereg.cli.call import Call
from prereg.model.errors import PreregError, SetupError, UsageError

SECTIONS = {
    "The life of a study": life.COMMANDS,
    "Collecting": [*running.COMMANDS, *allocating.COMMANDS, *seeding.COMMANDS],
    "Blinding": blinding.COMMANDS,
    "Checking": checking.COMMANDS,
    "Set-up": machine.COMMANDS,
}
_INTERRUPTED = 130  # A shell gives this status to a program that Ctrl-C stopped.
# A command takes these steps on its way, and running it again does not repeat them.
_STEPS_ON_THE_WAY = ("allocate", "keep", "seed", "use")


class SectionedGroup(click.Group):
    """A group whose help lists the commands under the headings of `SECTIONS`."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            rows = []
            for command in commands:
                rows.append((f"{command.name:12}", command.get_short_help_str(limit=200)))
            with formatter.section(title):
                formatter.write_dl(rows)


@click.group(
    cls=SectionedGroup,
    commands=list(chain.from_iterable(SECTIONS.values())),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=(
        "Exit codes: 0 done or verified; 1 refused or failed; "
        "2 wrong usage, study file or environment; 3 cannot tell. "
        "To see it work, run `prereg demo`."
    ),
)
@click.version_option(package_name="git-prereg", message="prereg %(version)s")
def prereg() -> None:
    """Preregister, blind and seal a study in git, so that anyone can check it from a clone."""
    git.journal.steps_taken.clear()


def run(args: Sequence[str]) -> int:
    """Run the command that the arguments name, and return its exit code."""
    call = Call(as_json=_asks_for_json(args))
    try:
        return _run(call, args)
    except OSError as error:
        # The interface raises typed errors, so this one came from writing the answer.
        call.as_json = False
        message = f"the output could not be written: {error.strerror}"
        return call.failed(SetupError(message, _already_done() or "send it elsewhere"))


def _run(call: Call, args: Sequence[str]) -> int:
    try:
        exit_code = prereg.main(list(args), "prereg", standalone_mode=False, obj=call)
    except PreregError as error:
        if error.hint == git.process.TRY_AGAIN:
            error.hint = _already_done() or error.hint
        return call.failed(error)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return UsageError.exit_code
    except click.ClickException as error:
        return call.failed(_usage_error(error))
    except click.Abort as abort:
        # A command that cannot simply be run again says so in a note on the interrupt.
        notes = getattr(abort.__cause__, "__notes__", [])
        hint = "; ".join(notes) or _already_done() or "run the command again to complete it"
        call.failed(PreregError("interrupted", hint))
        return _INTERRUPTED
    return int(exit_code or 0)


def _already_done() -> str:
    """Return the hint for a command that stopped after it had put its step on record, or ""."""
    for step in git.journal.completed_steps():
        if step.verb not in _STEPS_ON_THE_WAY:
            what = step.tag or f"the {step.verb} step"
            return f"{what} is on record already; `prereg status` shows what is left to do"
    return ""


def _asks_for_json(args: Sequence[str]) -> bool:
    """Return True if --json comes before any `--`. This holds even if click rejects the rest."""
    for word in args:
        if word == "--":
            return False
        if word == "--json":
            return True
    return False


def _usage_error(error: click.ClickException) -> UsageError:
    """Return click's complaint as our own error, with a hint that points to the right help."""
    command = "prereg"
    if isinstance(error, click.UsageError) and error.ctx:
        command = error.ctx.command_path
    return UsageError(error.format_message(), f"see `{command} --help`")
