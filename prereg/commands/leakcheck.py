"""Runs the leak search on outcomes, or on any files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from prereg import tables
from prereg.checkout.external import external_files
from prereg.checkout.gate import refuse_on
from prereg.checkout.leak_search import LEAKS, arm_warnings, exclusions, find_leaks, located, opened
from prereg.checkout.uncommitted import outcomes_on_disk, some
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.model.errors import TableError, UsageError
from prereg.model.results import Step
from prereg.model.study_file import StudyFile, in_ledger


def leakcheck(workspace: Workspace, paths: Sequence[Path], exclude: Sequence[str]) -> Step:
    study, repo = workspace.study_file(), workspace.repo
    if not study.blinding:
        raise UsageError(f"study {study.id} is not blinded", "there is nothing to leak")
    files = [found for path in paths for found in _files_under(workspace, study, path, exclude)]
    if not paths:
        excluded = exclusions(study, study.folder, exclude)
        outcomes = sorted({*outcomes_on_disk(repo.root, study), *external_files(repo, study)})
        files = located(workspace, study, [path for path in outcomes if not excluded.matches(path)])
    leaks, binary = find_leaks(study, opened(files))
    refuse_on(leaks, LEAKS.format(study.id))
    notes = [f"binary, so a name could be hidden in them: {some(binary)}"] if binary else []
    read = []
    for name, stream in opened(pair for pair in files if tables.is_table(pair[0])):
        with suppress(TableError):
            read.append(
                tables.read(
                    stream.read(), name, expect=[one.column for one in study.blinding.columns]
                )
            )
    for table in tables.merged(sorted(read, key=lambda table: table.columns)):
        notes += arm_warnings(table, study.blinding)
    return Step(study.id, f"found no leak in {len(files)} file(s)", notes=tuple(notes))


def _files_under(
    workspace: Workspace, study: StudyFile, path: Path, exclude: Sequence[str]
) -> Iterator[tuple[str, Path]]:
    """Exclusions apply from the study's folder and from the searched one. The protocol may name the conditions."""
    path.stat()  # a mistyped path is an error, not a clean result
    if not path.is_dir():
        yield path.name, path
        return
    from_here, from_study = exclusions(study, "", exclude), exclusions(study, study.folder, exclude)
    folder, root = path.resolve(), workspace.repo.root
    for name in worktree.on_disk(path, lambda _: True, follow_links=True):
        inside = (
            (folder / name).relative_to(root).as_posix()
            if (folder / name).is_relative_to(root)
            else ""
        )
        registered = inside and (
            study.is_frozen(inside)
            or study.is_report(inside)
            or in_ledger(inside)
            or from_study.matches(inside)
        )
        if not registered and not from_here.matches(name):
            yield (Path(path.name) / name).as_posix(), path / name
