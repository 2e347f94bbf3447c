"""How a function becomes a command, with the options that all commands share."""

from __future__ import annotations

from collections.abc import Callable

import click

FILE = click.Path(dir_okay=False)
EXISTING_FILE = click.Path(exists=True, dir_okay=False)
FOLDER = click.Path(file_okay=False)

beacon_info_option = click.option(
    "--beacon-info",
    multiple=True,
    type=EXISTING_FILE,
    help="The information on a further beacon chain to trust.",
)


def command(
    *examples: str, name: str | None = None, study: bool = True, offline: bool = False
) -> Callable[[Callable[..., int]], click.Command]:
    """Return a decorator for a function that takes the `Call` first and returns the exit code.

    `study` says whether the command takes --study. Every command takes --offline, and `offline`
    says whether its help shows that.
    """

    def make_command(function: Callable[..., int]) -> click.Command:
        epilog = "\b\nExample:"  # The mark \b keeps click from wrapping the lines.
        for example in examples:
            epilog += f"\n  {example}"
        new_command = click.command(name, epilog=epilog)(click.pass_obj(function))
        if study:
            new_command.params.append(_study_option())
        new_command.params.append(_offline_option(shown=offline))
        new_command.params.append(_json_option())
        return new_command

    return make_command


def _study_option() -> click.Option:
    return click.Option(
        ["--study", "study_id"],
        metavar="ID",
        help="Which study, if there are several.",
        expose_value=False,
        callback=_store_in_call,
    )


def _offline_option(*, shown: bool) -> click.Option:
    return click.Option(
        ["--offline"],
        is_flag=True,
        hidden=not shown,
        help="Contact no witness or remote.",
        expose_value=False,
        callback=_store_in_call,
    )


def _json_option() -> click.Option:
    return click.Option(
        ["--json", "as_json"],
        is_flag=True,
        help="Print one JSON object.",
        expose_value=False,
        callback=_store_in_call,
    )


def _store_in_call(context: click.Context, option: click.Parameter, value: object) -> None:
    """Set the attribute of the `Call` that has the option's name, if the option was given."""
    call = context.obj  # There is none while a shell asks for completions.
    if call and value:
        setattr(call, str(option.name), value)
