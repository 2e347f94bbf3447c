"""Hands the mapping to a frozen script."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from prereg.checkout.gate import gate
from prereg.checkout.opening import Access, use_mapping
from prereg.checkout.seed import study_seed
from prereg.checkout.workspace import Workspace
from prereg.collection.seeds import SEED_VARIABLE
from prereg.git.descriptors import handed_down
from prereg.git.programs import command_program
from prereg.git.spelling import respelled
from prereg.model.errors import Refused, UsageError

# After an option such as -c, -e or -m, or a lone "-", the code comes from somewhere else.
_OTHER_SOURCE_OF_CODE = re.compile(r"-[A-Za-z]*[cem]|--(eval|command)|-$")


def with_mapping(
    workspace: Workspace, command: Sequence[str], access: Access, folder: Path, stdout: int | None
) -> int:
    """Run a command in a folder with the mapping on a pipe, and return its exit status."""
    case, study = gate(workspace, collecting=True)
    if not study.blinding:
        raise UsageError(f"study {study.id} is not blinded", "run the command by itself")

    root = workspace.repo.root
    frozen = {path for path in case.evidence.current if study.is_frozen(path)}
    file = _script_of(command, folder, root)
    script = ""
    if file and file.is_relative_to(root):
        (script,) = respelled(root, [file.relative_to(root).as_posix()], frozen)
    if script not in frozen:
        raise Refused(
            "the mapping goes only to a frozen script, and this command runs none",
            "run it as `PROGRAM SCRIPT ...`, without -c, -e or -m; "
            "if it is new, list it under `protocol` and amend",
            code="script-not-frozen",
        )
    seed = study_seed(workspace, case)
    key = use_mapping(workspace, case.evidence, study.blinding, script, access)
    mapping = key.as_json() + b"\n"
    return _run_with_pipe(command, folder, stdout, mapping, seed)


def _script_of(command: Sequence[str], folder: Path, root: Path) -> Path | None:
    """Return the script that a command runs, if any. The files that follow it are only data."""
    for position, word in enumerate(command):
        if _OTHER_SOURCE_OF_CODE.match(word):
            return None
        if not os.path.isfile(folder / word):  # noqa: PTH113 (this one accepts any text)
            continue
        file = (folder / word).resolve()
        if position > 0:
            return file
        # The program itself is the script only if it is named by its path in the repository.
        if "/" in word and file.is_relative_to(root) and _names_an_interpreter(file):
            return file
    return None


def _names_an_interpreter(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(2) == b"#!"


def _run_with_pipe(
    command: Sequence[str], folder: Path, stdout: int | None, data: bytes, seed: str
) -> int:
    """Run a command with data on the pipe that PREREG_MAPPING_FD names, and return its status."""
    words = [command_program(command[0], folder, os.environ), *command[1:]]
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb", buffering=0) as pipe:
        try:
            env = os.environ | {"PREREG_MAPPING_FD": str(handed_down(reading)), SEED_VARIABLE: seed}
            child = subprocess.Popen(words, cwd=folder, env=env, stdout=stdout, close_fds=False)
        finally:
            os.close(reading)
        with suppress(OSError):  # The command may end without reading.
            while data:
                data = data[pipe.write(data) :]
    return child.wait()
