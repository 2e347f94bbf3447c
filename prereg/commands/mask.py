"""Replaces the names of the conditions in a table by their codes."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from prereg import tables
from prereg.blinding import labels
from prereg.blinding.leaks import without_conditions
from prereg.checkout.leak_search import arm_warnings, refuse_shown_leaks
from prereg.checkout.opening import Access, use_mapping
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.disk import write_durably
from prereg.model.blinding import Blinding
from prereg.model.errors import Refused, TableError, UsageError
from prereg.model.evidence import Evidence
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.tables import Table

_PIPE = "-"  # in place of a file: standard input, or standard output


def mask(workspace: Workspace, source: str, out: str, drop: Sequence[str], access: Access) -> Step:
    """Write the table with codes in place of conditions, and without the dropped columns."""
    # 1. Find the codes.
    case = workspace.inspect()
    evidence = case.evidence
    study = case.standing.study or workspace.study_file()
    blinding = study.blinding
    if not blinding:
        raise UsageError(f"study {study.id} is not blinded", "there is nothing to mask")
    if not evidence.draw or evidence.draw.design != blinding.design():
        message = f"study {study.id} has no codes for these conditions"
        raise Refused(message, "run `prereg blind`", code="not-blinded")

    # 2. Refuse bad input before the vault opens, since each opening is counted.
    name = "standard input" if source == _PIPE else source
    data = sys.stdin.buffer.read() if source == _PIPE else Path(source).read_bytes()
    table = tables.read(data, name, expect=labels.columns_needed(blinding)).changed({}, drop)
    labels.check_maskable(table, blinding, evidence.draw.codes)
    rest = without_conditions(table, blinding)
    refuse_shown_leaks(workspace, study, rest, out, "leave the column out with --drop COLUMN")
    piped = rest if source == _PIPE else None
    if _would_lose(workspace, evidence, study, Path(out), piped):
        message = f"{out} exists, and masking would overwrite it"
        raise Refused(message, "give --out a new file, or remove that one")
    in_place = _is_same_file(source, out)
    if in_place and rest.skipped:
        message = f"masking {source} in place would lose {' and '.join(rest.skipped)}"
        raise Refused(message, "give --out a new file")
    notes = _warnings(name, table, rest, blinding)

    # 3. Open the vault, and write the masked table.
    key = use_mapping(workspace, evidence, blinding, "mask", access)
    masked = tables.write(labels.masked(table, blinding, key), out)
    if out == _PIPE:
        sys.stdout.buffer.write(masked)
    else:
        write_durably(Path(out), masked)

    # 4. Keep the source out of git. Beside the masked table, it would spell the mapping out.
    if source != _PIPE and not in_place and workspace.repo.contains(Path(source)):
        worktree.exclude(workspace.repo, Path(source))
        notes.append(
            f"{source} still names the conditions, so git now ignores it here; "
            "move it out of the repository"
        )
    summary = f"masked {len(table):,} row(s) into {out}"
    return Step(study.id, summary, files=(out,), notes=tuple(notes))


def _is_same_file(source: str, out: str) -> bool:
    if _PIPE in (source, out):
        return False
    return Path(out).exists() and Path(source).samefile(out)


def _warnings(name: str, table: Table, rest: Table, blinding: Blinding) -> list[str]:
    """Return what the user should know of a table. `rest` is that table without its conditions."""
    warnings = arm_warnings(rest, blinding, coded=False)
    for part in rest.skipped:
        warnings.append(f"left out: {part}")
    for blinded in blinding.columns:
        if not table.has(blinded.column):
            warnings.append(f"{name} has no column {blinded.column!r} to mask")
    return warnings


def _would_lose(
    workspace: Workspace, evidence: Evidence, study: StudyFile, out: Path, piped: Table | None
) -> bool:
    """Return True if `out` is a frozen file, or holds rows that exist nowhere else.

    Such rows came through a pipe earlier, are not committed, and are not among those piped now.
    """
    if not out.is_file():
        return False
    path = Path(os.path.relpath(out, workspace.repo.root)).as_posix()
    if piped is None or not out.stat().st_size or not study.is_outcome(path):
        return study.is_frozen(path)
    if not worktree.uncommitted(workspace.repo, evidence.revision, evidence.current, [path]):
        return False
    assert study.blinding
    try:
        return not _begins_with(piped, tables.read(out.read_bytes(), str(out)), study.blinding)
    except TableError:
        return True


def _begins_with(piped: Table, earlier: Table, blinding: Blinding) -> bool:
    """Return True if the piped rows begin with the earlier ones, in all the columns they share."""
    coded = [blinded.column for blinded in blinding.columns if earlier.has(blinded.column)]
    earlier = earlier.changed({}, coded)
    shared = [column for column in earlier.columns if piped.has(column)]
    for column in shared:
        if earlier.text(column) != piped.text(column)[: len(earlier)]:
            return False
    return bool(shared)
