"""The command `allocate`."""

import click

COMMANDS: list[click.Command] = []
