"""The command `run`."""

import click

COMMANDS: list[click.Command] = []
