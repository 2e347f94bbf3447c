"""Collecting while blind: replacing names in a table, or handing the mapping to a frozen script."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from prereg.checkout.opening import Access, use_mapping
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.disk import write_durably
from prereg.model.errors import Refused, TableError, UsageError
from prereg.model.evidence import Evidence
from prereg.model.results import Step
from prereg.model.study_file import StudyFile

if TYPE_CHECKING:
    from prereg.tables import Table


def mask(workspace: Workspace, source: str, out: str, drop: Sequence[str], access: Access) -> Step:
    """Bad input is refused before the vault opens."""
    from prereg import tables
    from prereg.blinding import labels
    from prereg.blinding.leaks import without_conditions
    from prereg.checkout.leak_search import arm_warnings, refuse_shown_leaks

    case = workspace.inspect()
    evidence = case.evidence
    study = (
        case.timeline.events[-1].study if case.timeline.events else None
    ) or workspace.study_file()
    if not (blinding := study.blinding):
        raise UsageError(f"study {study.id} is not blinded", "there is nothing to mask")
    if not evidence.draw or evidence.draw.design != blinding.design():
        raise Refused(
            f"study {study.id} has no codes for these conditions",
            "run `prereg blind`",
            code="not-blinded",
        )
    data, name = (
        (sys.stdin.buffer.read(), "standard input")
        if source == "-"
        else (Path(source).read_bytes(), source)
    )
    table = tables.read(data, name, expect=labels.columns_needed(blinding)).changed({}, drop)
    labels.check_maskable(table, blinding, evidence.draw.codes)
    rest = without_conditions(table, blinding)
    refuse_shown_leaks(workspace, study, rest, out, "leave the column out with --drop COLUMN")
    _refuse_loss(workspace, evidence, study, Path(out), rest if source == "-" else None)
    in_place = "-" not in (source, out) and Path(out).exists() and Path(source).samefile(out)
    if in_place and rest.skipped:
        raise Refused(
            f"masking {source} in place would lose {' and '.join(rest.skipped)}",
            "give --out a new file",
        )
    warnings = arm_warnings(rest, blinding, coded=False) + [
        f"left out: {part}" for part in rest.skipped
    ]
    warnings += [
        f"{name} has no column {one.column!r} to mask"
        for one in blinding.columns
        if not table.has(one.column)
    ]
    key = use_mapping(workspace, evidence, blinding, "mask", access)
    masked = tables.write(labels.masked(table, blinding, key), out)
    if out == "-":
        sys.stdout.buffer.write(masked)
    else:
        write_durably(Path(out), masked)
    if source != "-" and not in_place and workspace.repo.contains(Path(source)):
        worktree.exclude(
            workspace.repo, Path(source)
        )  # beside the masked table, it would spell the mapping out
        warnings.append(
            f"{source} still names the conditions, so git now ignores it here; move it out of the repository"
        )
    return Step(
        study.id, f"masked {len(table):,} row(s) into {out}", files=(out,), notes=tuple(warnings)
    )


def _refuse_loss(
    workspace: Workspace, evidence: Evidence, study: StudyFile, out: Path, piped: Table | None
) -> None:
    """Of a frozen file, or of rows that came through a pipe earlier and exist nowhere else."""
    from prereg import tables

    assert study.blinding
    path = Path(os.path.relpath(out, workspace.repo.root)).as_posix()
    lost = out.is_file() and study.is_frozen(path)
    if piped is not None and out.is_file() and out.stat().st_size and study.is_outcome(path):
        lost = bool(
            worktree.uncommitted(workspace.repo, evidence.revision, evidence.current, [path])
        )
        with suppress(TableError):
            earlier = tables.read(out.read_bytes(), str(out))
            earlier = earlier.changed(
                {}, [one.column for one in study.blinding.columns if earlier.has(one.column)]
            )
            kept = (
                earlier.text(name) == piped.text(name)[: len(earlier)]
                for name in earlier.columns
                if piped.has(name)
            )
            lost = lost and not (any(map(piped.has, earlier.columns)) and all(kept))
    if lost:
        raise Refused(
            f"{out} exists, and masking would overwrite it",
            "give --out a new file, or remove that one",
        )
