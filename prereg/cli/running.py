"""The command `run`."""

import signal
import sys

import click

from prereg.cli.call import Call
from prereg.cli.options import command
from prereg.render import terminal

_STANDARD_ERROR = 2


@command("prereg run", "prereg run -- --task 7", "prereg run --finish", offline=True)
@click.argument("words", nargs=-1, metavar="[-- ARGS]")
@click.option(
    "--finish",
    is_flag=True,
    help="End the runs that were cut short or refused here, or those whose ids follow.",
)
def run(call: Call, words: tuple[str, ...], finish: bool) -> int:
    """Run the frozen collection command on record, and commit its outcomes."""
    from prereg.api import running  # Other commands need not load it.

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if call.as_json:
        _ = call.study  # The answer then has the study's report.
    if finish:
        return call.done(running.finish_runs(words, call.study_id, offline=call.offline))

    stdout = _STANDARD_ERROR if call.as_json else None
    ran = running.run_command(words, call.study_id, stdout=stdout, offline=call.offline)
    # A command that signal N stopped has the status -N, which a shell reports as 128 + N.
    exit_code = ran.exit_status if ran.exit_status >= 0 else 128 - ran.exit_status
    # Standard output is the command's own.
    terminal.write([terminal.plain(ran.summary), *terminal.note_lines(ran.notes)], sys.stderr)
    return call.answer([], ran._asdict(), exit_code)


COMMANDS = [run]
