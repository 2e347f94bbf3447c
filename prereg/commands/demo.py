"""Plays an example's script, command by command, in a new repository with its own identity and keys."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from prereg.checkout.shipped import shipped
from prereg.model.errors import PreregError, SetupError, UsageError
from prereg.model.results import Step

SCRIPT = "demo.txt"  # lines begin with "#" (said), "$" (must succeed) or "!" (must be refused)
_START = (
    "$ git init --quiet && git symbolic-ref HEAD refs/heads/main",
    '$ git config user.name "prereg demo" && git config user.email demo@example.invalid',
)


def demo(name: str, folder: Path | None, show: Callable[[str, str], None]) -> Step:
    """`show` gets a kind ("say", "command" or "output") and the text."""
    examples = {
        script.parent.name: script.parent for script in shipped("examples").glob(f"*/{SCRIPT}")
    }
    if name not in examples:
        raise UsageError(
            f"there is no example {name!r}", f"choose one of: {', '.join(sorted(examples))}"
        )
    folder = (folder or Path(tempfile.mkdtemp(prefix="prereg-demo-"), name)).resolve()
    private = folder.with_name(folder.name + "-private")
    for place in (folder, private):
        if place.exists() and (not place.is_dir() or any(place.iterdir())):
            raise UsageError(f"{place} is not empty", "choose a new folder with --dir")
    if not shutil.which("sh"):
        raise SetupError("the demo needs `sh`", "on Windows, run it in Git Bash")
    shutil.copytree(
        examples[name],
        folder,
        ignore=shutil.ignore_patterns(SCRIPT, "__pycache__"),
        dirs_exist_ok=True,
    )
    env = _environment(private)
    for line in (*_START, *(examples[name] / SCRIPT).read_text(encoding="utf-8").splitlines()):
        mark, text = line[:1], line[2:]
        if mark == "#":
            show("say", text)
        elif mark:
            show("command", text)
            done = subprocess.run(
                ["sh", "-c", text],
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            show("output", done.stdout.decode(errors="replace"))
            if done.returncode != (1 if mark == "!" else 0):
                raise PreregError(
                    f"the demo stopped: `{text}` ended with exit status {done.returncode}",
                    "see its output above",
                )
    notes = (
        f"its keys are in {private}; to carry on there, set PREREG_HOME={shlex.quote(env['PREREG_HOME'])}",
    )
    return Step(name, f"the study, on synthetic data, is in {folder}", notes=notes)


def _environment(private: Path) -> dict[str, str]:
    programs, python = private / "bin", shlex.quote(sys.executable)
    programs.mkdir(parents=True)
    for program, command in (("prereg", f"{python} -P -m prereg"), ("python3", python)):
        (programs / program).write_text(f'#!/bin/sh\nexec {command} "$@"\n', newline="\n")
        (programs / program).chmod(0o755)
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("GIT_", "PREREG_", "SSH_"))
    }
    return inherited | {
        "PATH": os.pathsep.join([str(programs), os.environ.get("PATH", os.defpath)]),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "XDG_CONFIG_HOME": str(private),
        "PRIVATE": str(private),
        "PREREG_HOME": str(private / "secrets"),
        "PREREG_OFFLINE": "1",
    }
