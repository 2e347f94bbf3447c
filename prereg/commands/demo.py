"""Plays an example's script, command by command, in a new repository with its own keys."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from prereg.checkout.shipped import shipped
from prereg.git.programs import required_program
from prereg.model.errors import PreregError, UsageError
from prereg.model.results import Step

SCRIPT = "demo.txt"  # lines begin with "#" (said), "$" (must succeed) or "!" (must be refused)
_START = (
    "$ git init --quiet && git symbolic-ref HEAD refs/heads/main",
    '$ git config user.name "prereg demo" && git config user.email demo@example.invalid',
)
# Git runs an alias in a POSIX shell. On Windows it brings one, with `sed` and the like.
_IN_GITS_SHELL = ("-c", 'alias.play=!eval "$DEMO_LINE"', "play")

Show = Callable[[Literal["say", "command", "output"], str], None]


def demo(name: str, folder: Path | None, show: Show) -> Step:
    """Play an example in a new folder, and pass each remark, command and output to `show`."""
    example = _example(name)
    if folder is None:
        folder = Path(tempfile.mkdtemp(prefix="prereg-demo-"), name)
    folder = folder.resolve()
    private = folder.with_name(folder.name + "-private")
    _require_empty(folder)
    _require_empty(private)

    not_copied = shutil.ignore_patterns(SCRIPT, "__pycache__")
    shutil.copytree(example, folder, ignore=not_copied, dirs_exist_ok=True)
    _write_launchers(private / "bin")
    env = _environment(private)
    script = (example / SCRIPT).read_text(encoding="utf-8")
    for line in (*_START, *script.splitlines()):
        if line:
            _play(line, folder, env, show)

    secrets = shlex.quote(env["PREREG_HOME"])
    note = f"its keys are in {private}; to carry on there, set PREREG_HOME={secrets}"
    return Step(name, f"the study, on synthetic data, is in {folder}", notes=(note,))


def _example(name: str) -> Path:
    """Return the folder of the example with this name."""
    scripts = shipped("examples").glob(f"*/{SCRIPT}")
    examples = {script.parent.name: script.parent for script in scripts}
    if name not in examples:
        hint = f"choose one of: {', '.join(sorted(examples))}"
        raise UsageError(f"there is no example {name!r}", hint)
    return examples[name]


def _require_empty(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir() or any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty", "choose a new folder with --dir")


def _play(line: str, folder: Path, env: Mapping[str, str], show: Show) -> None:
    """Show one line of the script, and run it if it is a command."""
    mark = line[0]
    text = line[2:]
    if mark == "#":
        show("say", text)
        return
    show("command", text)
    done = subprocess.run(
        [required_program("git"), *_IN_GITS_SHELL],
        cwd=folder,
        env={**env, "DEMO_LINE": text},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    show("output", done.stdout.decode(errors="replace"))
    expected = 1 if mark == "!" else 0
    if done.returncode != expected:
        message = f"the demo stopped: `{text}` ended with exit status {done.returncode}"
        raise PreregError(message, "see its output above")


def _write_launchers(folder: Path) -> None:
    """Write a `prereg` and a `python3` that run this very installation."""
    python = shlex.quote(Path(sys.executable).as_posix())
    commands = {"prereg": f"{python} -P -m prereg", "python3": python}
    folder.mkdir(parents=True)
    for name, command in commands.items():
        launcher = folder / name
        launcher.write_text(f'#!/bin/sh\nexec {command} "$@"\n', encoding="utf-8", newline="\n")
        launcher.chmod(0o755)


def _environment(private: Path) -> dict[str, str]:
    """Return an environment that has none of the user's keys or git settings, and stays offline."""
    inherited = {}
    for name, value in os.environ.items():
        if not name.startswith(("GIT_", "PREREG_", "SSH_")):
            inherited[name] = value
    programs = [str(private / "bin")]
    if sys.platform == "win32":  # There only the shell can start the launchers.
        programs.append(str(Path(sys.executable).parent))
    return inherited | {
        "PATH": os.pathsep.join([*programs, *os.get_exec_path()]),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "XDG_CONFIG_HOME": str(private),
        "PRIVATE": private.as_posix(),  # `sed` would take a backslash for an escape.
        "PREREG_HOME": (private / "secrets").as_posix(),
        "PREREG_OFFLINE": "1",
    }
