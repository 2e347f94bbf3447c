"""The commands that concern this machine rather than one study."""

from __future__ import annotations

import click

import prereg
from prereg import api, render
from prereg.cli.call import Call
from prereg.cli.options import EXISTING_FILE, FILE, command


@command("prereg demo", "prereg demo factorial --dir /tmp/factorial", study=False)
@click.argument("name", default="quickstart")
@click.option(
    "--dir",
    "folder",
    type=click.Path(),
    help="Where to make it. By default, a temporary folder.",
)
def demo(call: Call, name: str, folder: str | None) -> int:
    """Run a whole example study, offline, with its own keys.

    NAME is quickstart, trial, evaluation, factorial, phase-boundary or names-hidden.
    """

    def show_part(kind: str, text: str) -> None:
        call.show(render.text.demo_lines(kind, text))

    return call.done(api.setup.demo(name, folder, show_part))


@command("prereg hooks install", study=False)
def install(call: Call) -> int:
    """Install them, keeping any that are there. A bare repository gets pre-receive."""
    return call.done(prereg.install_hooks())


@command("prereg hooks uninstall", study=False)
def uninstall(call: Call) -> int:
    """Remove them, and put back those that were there."""
    return call.done(prereg.uninstall_hooks())


@command("prereg key show", study=False)
def show(call: Call) -> int:
    """Print your public key, for a study's `signers`. Makes one if you have none."""
    key = prereg.public_key()
    return call.answer([key], {"key": key})


@command("prereg key export --out /media/stick/prereg-keys.age", name="export", study=False)
@click.argument("file", type=FILE, required=False)
@click.option("--out", type=FILE, help="The backup to write; the same as FILE.")
@click.option(
    "--recipient",
    default="",
    metavar="KEY",
    help="Encrypt to this public SSH key, not to a passphrase.",
)
def export_keys(call: Call, file: str | None, out: str | None, recipient: str) -> int:
    """Back up your key and vaults, encrypted.

    Without a terminal, the passphrase comes from PREREG_PASSPHRASE.
    """
    target = out or file
    if not target:
        raise click.UsageError("name the backup with --out FILE")
    return call.done(prereg.export_keys(target, recipient=recipient))


@command("prereg key import /media/stick/prereg-keys.age", name="import", study=False)
@click.argument("file", type=EXISTING_FILE)
@click.option(
    "--identity",
    type=EXISTING_FILE,
    help="The private SSH key, if it was exported with --recipient.",
)
def import_keys(call: Call, file: str, identity: str | None) -> int:
    """Restore a backup. Nothing that is here is lost."""
    return call.done(prereg.import_keys(file, identity=identity))


@command('eval "$(prereg completion bash)"', study=False)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(call: Call, shell: str) -> int:
    """Print the script that lets a shell complete commands, options and tags."""
    from click.shell_completion import get_completion_class  # Click too loads it only on demand.

    completion_class = get_completion_class(shell)
    assert completion_class, "click knows each shell that the argument allows"
    root = click.get_current_context().find_root().command
    script = completion_class(root, {}, "prereg", "_PREREG_COMPLETE").source()
    return call.answer([script], {"script": script})


hooks = click.Group(
    name="hooks",
    commands=[install, uninstall],
    help="Install or remove the git hooks.",
    epilog="Example: prereg hooks install",
)
key = click.Group(
    name="key",
    commands=[show, export_keys, import_keys],
    help="Show, back up or restore your keys.",
    epilog="Example: prereg key show",
)

COMMANDS = [demo, hooks, key, completion]
