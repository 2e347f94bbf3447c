"""Keeps rows of external data from entering git through a report.

To refuse an analysis for writing them would force a change to the frozen script, after the
outcomes are in. So such a file is set aside, and a note of its digest takes its place.
"""

from __future__ import annotations

import posixpath
import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prereg.blinding.labels import with_true_labels
from prereg.blinding.mapping import Key
from prereg.checkout.outcomes import KeptElsewhere, contents
from prereg.checkout.outside_git import external
from prereg.checkout.outside_git.repeated_rows import ExternalRows, table_in
from prereg.checkout.outside_git.row_memory import smallest
from prereg.checkout.recorded_output import (
    FAILURE_FILE,
    PREPARED,
    WITHHELD,
    before_corrections_folder,
)
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.ledger.manifests import sha256, write_manifest
from prereg.model.errors import Refused, TableError
from prereg.model.evidence import Evidence
from prereg.model.study_file import StudyFile, is_table
from prereg.plan.script_results import RESULTS_FILES, without_other_fields
from prereg.rules.environment import DIGEST_SUFFIX
from prereg.rules.wording import listed

_MOST_BYTES = 2**27  # of the external tables that are compared
_MOST_NAMED = 4
_TO_PUBLISH = "docs/people.md says how to publish such a file"
_STAND_IN = b"# This file was kept out of git, since it may hold rows of external data.\n"


class Sorted(NamedTuple):
    """What an analysis wrote, sorted by whether it may enter git."""

    outputs: list[str]
    notes: list[str]


def withhold_rows(
    workspace: Workspace,
    evidence: Evidence,
    study: StudyFile,
    key: Key | None,
    root: Path,
    outputs: list[str],
) -> Sorted:
    """Set aside, beside `root`, each output under it that may repeat rows of external data."""
    own = [path for path in outputs if not _is_written_by_prereg(study, path)]
    if not own or not external.recorded(evidence, evidence.current):
        return Sorted(outputs, [])
    rows = _external_rows(workspace.repo, evidence, study, key)
    hypotheses = _hypotheses_of([study, *evidence.versions])

    kept = dict.fromkeys(outputs)
    objections = {}
    for path in own:
        data = (root / path).read_bytes()
        name = path.removeprefix(f"{study.report}/")
        results = _bare_results(path, data, hypotheses)
        objection = "" if results == data else rows.objection_to(name, data)
        if not objection:
            continue
        objections[name] = objection
        _move(root / path, _set_aside_in(root) / name)
        if results is None:
            del kept[path]
        else:
            (root / path).write_bytes(results)
        if rows.is_named_in(name):
            path = f"{_run_folder_of(study, path)}file-{len(objections)}{Path(path).suffix}"
        digest = write_manifest({posixpath.basename(path): sha256(data)})
        (root / (path + DIGEST_SUFFIX)).write_bytes(_STAND_IN + digest)
        kept[path + DIGEST_SUFFIX] = None

    notes = _reasons(objections)
    if notes:
        folder = withheld_folder(workspace)
        notes.append(f"git has only a digest, and your copy is in {folder}; {_TO_PUBLISH}")
    return Sorted(list(kept), notes)


def withheld_folder(workspace: Workspace) -> Path:
    """Return where the last run's withheld files are. No commit, push or export reads it."""
    return workspace.repo.common_dir / "prereg" / "withheld" / workspace.id


def keep_withheld(workspace: Workspace, root: Path) -> None:
    """Replace the last run's withheld files by those of the run whose output is under `root`.

    The run must be on record by now, since the files may show its result.
    """
    folder = withheld_folder(workspace)
    if folder.exists():
        shutil.rmtree(folder)  # They may hold the row of someone who has withdrawn since.
    if _set_aside_in(root).exists():
        _move(_set_aside_in(root), folder)


def notes_on_pilot(study: StudyFile, outcomes: Mapping[str, bytes], out: Path) -> list[str]:
    """Return what `analyze` would keep out of git, given what a command wrote for a pilot."""
    outside = {path: data for path, data in outcomes.items() if study.is_external(path)}
    if not outside:
        return []
    read = [table_in(path, data, study.declared_columns) for path, data in outside.items()]
    rows = ExternalRows(study, [table for table in read if table is not None])
    objections = {}
    for name in worktree.on_disk(out, may_hold=lambda folder: True):
        data = (out / name).read_bytes() if (out / name).is_file() else b""
        is_only_results = _bare_results(name, data, _hypotheses_of([study])) == data
        if not is_only_results and (objection := rows.objection_to(name, data)):
            objections[name] = objection
    notes = _reasons(objections)
    return [*notes, f"`analyze` will commit only a digest; {_TO_PUBLISH}"] if notes else []


def refuse_rows_in_report(
    repo: Repository, evidence: Evidence, study: StudyFile, paths: Iterable[str]
) -> None:
    """Refuse if a table that the user put into the report may repeat rows of external data."""
    found = [path for path in paths if is_table(path) and (repo.root / path).is_file()]
    if not found or not external.recorded(evidence, evidence.current):
        return
    rows = _external_rows(repo, evidence, study, None)
    for path in found:
        name = path.removeprefix(f"{study.report}/")
        objection = rows.objection_to(name, (repo.root / path).read_bytes())
        if objection:
            raise Refused(
                f"{path} {objection}, and git would keep that for good",
                "move it out of the repository; if it may be public, commit it yourself with git",
                code="personal-data",
            )


def _external_rows(
    repo: Repository, evidence: Evidence, study: StudyFile, key: Key | None
) -> ExternalRows:
    """Return the external tables on this machine, with the cells that a key restores."""
    pointers = external.recorded(evidence, evidence.current)
    sizes = {path: pointer.size for path, pointer in pointers.items() if is_table(path)}
    chosen = smallest(sizes, _MOST_BYTES)
    read = []
    with Objects(repo) as objects:
        for path in sorted(chosen):
            try:
                ((_, data),) = contents(objects, evidence, {path: evidence.current[path]})
            except KeptElsewhere:  # A seal needs no data.
                continue
            table = table_in(path, data, study.declared_columns)
            if table is None:
                continue
            if key and study.blinding:
                with suppress(TableError):  # It is no outcome, and has no codes.
                    table = with_true_labels(table, study.blinding, key)
            read.append(table)
    return ExternalRows(study, read, is_whole=len(chosen) == len(sizes))


def _is_written_by_prereg(study: StudyFile, path: str) -> bool:
    folder = _run_folder_of(study, path)
    name = path.removeprefix(folder)
    if folder in _further_folders(study):
        return name in (FAILURE_FILE, PREPARED + WITHHELD)
    return name == PREPARED + WITHHELD or ("/" not in name and study.is_plan_report(path))


def _further_folders(study: StudyFile) -> tuple[str, str]:
    return study.as_registered_folder, before_corrections_folder(study)


def _run_folder_of(study: StudyFile, path: str) -> str:
    """Return the folder, with a final slash, that was $PREREG_OUT for an output."""
    for folder in _further_folders(study):
        if path.startswith(folder):
            return folder
    run, _, _ = path.removeprefix(f"{study.report}/").partition("/")
    return f"{study.report}/{run}/"


def _hypotheses_of(versions: Iterable[StudyFile]) -> set[str]:
    names: set[str] = set()
    for version in versions:
        names.update((version.plan or {}).get("hypotheses", ()))
    return names


def _bare_results(path: str, data: bytes, hypotheses: Collection[str]) -> bytes | None:
    """Return what `verify` needs of a script's results file, or None for any other file."""
    name = posixpath.basename(path)
    return without_other_fields(name, data, hypotheses) if name in RESULTS_FILES else None


def _reasons(objections: Mapping[str, str]) -> list[str]:
    """Return a sentence for each reason, with the files to which it applies."""
    by_objection: dict[str, list[str]] = {}
    for name, objection in objections.items():
        by_objection.setdefault(objection, []).append(name)
    notes = []
    for objection, names in by_objection.items():
        subject = "stays out of git, since it" if len(names) == 1 else "stay out of git, since each"
        notes.append(f"{listed(names, _MOST_NAMED)} {subject} {objection}")
    return notes


def _set_aside_in(root: Path) -> Path:
    return root.with_name("withheld")


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)
