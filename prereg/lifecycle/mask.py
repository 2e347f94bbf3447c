"""Collecting while blind: replacing names in a table, or handing the mapping to a frozen script."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from prereg.git.disk import write_durably
from prereg.lifecycle.gate import gate
from prereg.lifecycle.opening import Access, use_mapping
from prereg.lifecycle.workspace import Workspace
from prereg.model.errors import Refused, SetupError, UsageError
from prereg.model.results import Step


def mask(workspace: Workspace, source: str, out: str, drop: Sequence[str], access: Access) -> Step:
    """Bad input is refused before the vault opens."""
    from prereg import tables
    from prereg.blinding import labels
    from prereg.lifecycle.leakcheck import vet_masking

    timeline = workspace.inspect()
    evidence = timeline.evidence
    study = (timeline.events[-1].study if timeline.events else None) or workspace.study_file()
    if not study.blinding:
        raise UsageError(f"study {study.id} is not blinded", "there is nothing to mask")
    if not evidence.draw or evidence.draw.design != study.blinding.design():
        raise Refused(f"study {study.id} has no codes for these conditions", "run `prereg blind`", code="not-blinded")
    data, name = (sys.stdin.buffer.read(), "standard input") if source == "-" else (Path(source).read_bytes(), source)
    table = tables.read(data, name, expect=labels.columns_needed(study.blinding)).changed({}, drop)
    labels.check_maskable(table, study.blinding)
    warnings = vet_masking(study, table, Path(os.path.relpath(out, workspace.repo.root)).as_posix()) + [
        f"left out: {part}" for part in table.skipped
    ]
    key = use_mapping(workspace, evidence, study.blinding, "mask", access)
    masked = tables.write(labels.masked(table, study.blinding, key), out)
    if out == "-":
        sys.stdout.buffer.write(masked)
    else:
        write_durably(Path(out), masked)
    if "-" not in (source, out) and workspace.repo.contains(Path(source)) and not Path(source).samefile(out):
        warnings.append(f"{source} still names the conditions; move it out of the repository")
    return Step(study.id, f"masked {len(table):,} row(s) into {out}", files=(out,), notes=tuple(warnings))


def with_mapping(workspace: Workspace, command: Sequence[str], access: Access, folder: Path) -> int:
    """Run a command in a folder, with the mapping on the pipe that PREREG_MAPPING_FD names. Gives its exit status."""
    timeline, study = gate(workspace)
    if not study.blinding:
        raise UsageError(f"study {study.id} is not blinded", "run the command by itself")
    if os.name != "posix":
        raise SetupError("this system cannot hand a pipe to a command", "use `prereg mask`")
    frozen = {workspace.repo.root / path: path for path in timeline.evidence.current if study.is_frozen(path)}
    script = next(
        (frozen[file] for word in _program_words(command, folder) if (file := (folder / word).resolve()) in frozen), ""
    )
    if not script:
        hint = "list the script under `protocol`, amend, and run it as `PROGRAM SCRIPT ...`"
        raise Refused(
            "the mapping goes only to a frozen script, and this command runs none", hint, code="script-not-frozen"
        )
    key = use_mapping(workspace, timeline.evidence, study.blinding, script, access)
    reading, writing = os.pipe()
    with suppress(BrokenPipeError), os.fdopen(writing, "wb", buffering=0) as pipe:
        try:
            env = os.environ | {"PREREG_MAPPING_FD": str(reading)}
            child = subprocess.Popen(command, cwd=folder, env=env, pass_fds=[reading])
        finally:
            os.close(reading)
        pipe.write(json.dumps({"table": key.columns}).encode() + b"\n")
    return child.wait()


def _program_words(command: Sequence[str], folder: Path) -> list[str]:
    """Up to the first argument that is a file, or that brings code of its own. What follows is only data."""
    words = list(command[:1])
    for word in command[1:]:
        if word in ("-c", "-e", "-m", "-"):
            break
        words.append(word)
        if os.path.isfile(folder / word):  # noqa: PTH113 (this one accepts any text)
            break
    return words
