"""The command that gives a study's seed."""

from __future__ import annotations

import os

import click

from prereg import api, collection
from prereg.cli.call import Call
from prereg.cli.options import command


@command("prereg seed", "prereg seed items", offline=True)
@click.argument("name", required=False)
def seed(call: Call, name: str | None) -> int:
    """Print the study's seed, once the beacon's round has come.

    With NAME, print the number that `prereg.seed(NAME)` returns in Python.
    """
    is_in_a_copy = "PREREG_REPO" in os.environ
    handed = api.collecting.handed_seed(call.study_id) if is_in_a_copy else None
    value = handed or api.collecting.seed_in_checkout(call.study.id, ".", offline=call.offline)
    if name is None:
        return call.answer([value], {"seed": value})
    number = collection.seeds.named_seed(value, name)
    return call.answer([str(number)], {"seed": value, "number": number})


COMMANDS = [seed]
