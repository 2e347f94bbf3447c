import json

import click
import pytest
from prereg.cli.root import prereg as root
from tests.support.people import ROOT, Checkout


def leaves(group, words=()):
    for name, command in group.commands.items():
        yield from leaves(command, (*words, name)) if isinstance(command, click.Group) else [((*words, name), command)]


@pytest.mark.parametrize(
    ("words", "command"), list(leaves(root)), ids=lambda value: "-".join(value) if isinstance(value, tuple) else ""
)
def test_each_command_has_an_example_and_is_in_the_manual(words, command):
    name = " ".join(words)
    assert f"prereg {name}" in command.epilog
    manual = (ROOT / "docs/commands.md").read_text()
    (row,) = [line for line in manual.splitlines() if line.startswith((f"| `{name}`", f"| `{name} "))]
    options = {one.opts[-1] for one in command.params if isinstance(one, click.Option)} - {
        "--json",
        "--study",
        "--offline",
    }
    assert {option for option in options if option not in row} <= {"--message"}


@pytest.mark.parametrize("args", [["nonsense"], ["verify", "--nonsense"], ["mask"], ["verify", "--expect", "abc"]])
def test_wrong_usage_is_one_json_object_too(me, args):
    done = Checkout(me.home, me).prereg(*args, "--json", code=2)
    answer = json.loads(done.stdout)
    assert (answer["format"], answer["ok"], answer["studies"], answer["error"]["code"]) == (1, False, [], "usage")


def test_help_loads_nothing_heavy(me):
    loaded = Checkout(me.home, me).prereg("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert not any(
        name in loaded for name in ("numpy", "prereg.commands", "prereg.checkout", "prereg.git", "cryptography")
    )
