"""The list of commands, and the one place where errors become exit codes."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from itertools import takewhile

import click

from prereg.cli import auditing, blinding, life, setup
from prereg.cli.shared import Call

SECTIONS = {
    "The life of a study": life.COMMANDS,
    "Blinding": blinding.COMMANDS,
    "Checking": auditing.COMMANDS,
    "Set-up": setup.COMMANDS,
}


class Sections(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{one.name:12}", one.get_short_help_str(200)) for one in commands]
                )


@click.group(
    cls=Sections,
    commands=[one for commands in SECTIONS.values() for one in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog="Exit codes: 0 done or verified; 1 refused or failed; 2 wrong usage, study file or environment; "
    "3 cannot tell. To see it work, run `prereg demo`.",
)
@click.version_option(package_name="git-prereg", message="prereg %(version)s")
def prereg() -> None:
    """Preregister, blind and seal a study in git, so that anyone can check it from a clone."""


def run(args: Sequence[str]) -> int:
    from prereg.model.errors import PreregError, SetupError, UsageError

    call = Call(as_json="--json" in takewhile(lambda word: word != "--", args))
    try:
        return int(prereg.main(list(args), "prereg", standalone_mode=False, obj=call) or 0)
    except PreregError as error:
        return call.failed(error)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return UsageError.exit_code
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        return call.failed(
            UsageError(
                error.format_message(),
                f"see `{context.command_path if context else 'prereg'} --help`",
            )
        )
    except OSError as error:  # only writing the answer itself is left to raise one
        call.as_json, sys.stdout = False, None
        return call.failed(
            SetupError(f"the output could not be written: {error.strerror}", "send it elsewhere")
        )
    except click.Abort:
        call.failed(PreregError("interrupted", "run the command again to complete it"))
        return 130
