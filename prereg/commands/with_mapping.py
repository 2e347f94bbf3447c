"""Hands the mapping to a frozen script."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.checkout.gate import gate
from prereg.checkout.opening import Access, use_mapping
from prereg.checkout.workspace import Workspace
from prereg.model.errors import Refused, SetupError, UsageError

if TYPE_CHECKING:
    pass


def with_mapping(
    workspace: Workspace, command: Sequence[str], access: Access, folder: Path, stdout: int | None
) -> int:
    """Run a command in a folder, with the mapping on the pipe that PREREG_MAPPING_FD names. Gives its exit status."""
    case, study = gate(workspace)
    if not study.blinding:
        raise UsageError(f"study {study.id} is not blinded", "run the command by itself")
    if os.name != "posix":
        raise SetupError("this system cannot hand a pipe to a command", "use `prereg mask`")
    frozen = {
        workspace.repo.root / path: path for path in case.evidence.current if study.is_frozen(path)
    }
    script = frozen.get(_script(command, folder, workspace.repo.root))
    if not script:
        hint = "run it as `PROGRAM SCRIPT ...`, without -c, -e or -m; if it is new, list it under `protocol` and amend"
        raise Refused(
            "the mapping goes only to a frozen script, and this command runs none",
            hint,
            code="script-not-frozen",
        )
    key = use_mapping(workspace, case.evidence, study.blinding, script, access)
    reading, writing = os.pipe()
    with suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
        try:
            env = os.environ | {"PREREG_MAPPING_FD": str(reading)}
            child = subprocess.Popen(
                command, cwd=folder, env=env, stdout=stdout, pass_fds=[reading]
            )
        finally:
            os.close(reading)
        pipe.write(json.dumps({"table": key.columns}).encode() + b"\n")
    return child.wait()


def _script(command: Sequence[str], folder: Path, root: Path) -> Path:
    """The first file that the command runs, or else the folder. What follows it is only data."""
    for position, word in enumerate(command):
        if re.match(
            r"-[A-Za-z]*[cem]|--(eval|command)|-$", word
        ):  # the code comes from somewhere else
            break
        if os.path.isfile(folder / word):  # noqa: PTH113 (this one accepts any text)
            file = (folder / word).resolve()
            with file.open("rb") as stream:
                if position or (
                    "/" in word and file.is_relative_to(root) and stream.read(2) == b"#!"
                ):
                    return file
    return folder
