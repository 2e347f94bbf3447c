"""Runs the leak search on outcomes, or on any files."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from prereg import tables
from prereg.blinding.leaks import Search, Unsearchable, telling_columns
from prereg.checkout.external import external_files, external_root
from prereg.checkout.gate import refuse_on
from prereg.checkout.uncommitted import outcomes_on_disk, some
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.model.blinding import Blinding
from prereg.model.errors import TableError, UsageError
from prereg.model.findings import Finding
from prereg.model.patterns import Patterns
from prereg.model.results import Step
from prereg.model.study_file import StudyFile, in_ledger

_HINT = (
    "pass tables through `prereg mask`, with --drop if need be; "
    "list a harmless file in `leak_exclude`, or a column in `leak_exclude_columns`"
)
_LEAKS = "the conditions of study {} could be read from these files"


def _exclusions(study: StudyFile, folder: str, further: Sequence[str] = ()) -> Patterns:
    assert study.blinding
    try:
        return Patterns([*study.blinding.leak_exclude, *further], folder, ignore_case=True)
    except ValueError as error:
        raise UsageError(f"a pattern in `leak_exclude` or --exclude {error}") from None


def _opened(files: Iterable[tuple[str, Path]]) -> Iterator[tuple[str, BinaryIO]]:
    for name, file in files:
        if file.is_file():
            with file.open("rb") as stream:
                yield name, stream


def find_leaks(study: StudyFile, files: Iterable[tuple[str, BinaryIO]]) -> tuple[list[Finding], list[str]]:
    """The leaks, and the files that could not be searched."""
    assert study.blinding
    search, found, binary = Search(study.blinding), [], []
    for name, stream in files:
        try:
            for message in search.in_file(name, stream):
                found.append(Finding("blinding-leak", message, _HINT, path=name))
        except Unsearchable:
            binary.append(name)
    return found, binary


def outcomes_to_search(study: StudyFile, paths: Iterable[str]) -> dict[str, str]:
    """By their names from the study's folder, whose own name is no leak."""
    excluded = _exclusions(study, study.folder)
    return {path.removeprefix(study.folder + "/"): path for path in paths if not excluded.matches(path)}


def _located(workspace: Workspace, study: StudyFile, paths: Iterable[str]) -> list[tuple[str, Path]]:
    roots = {True: external_root(workspace.repo), False: workspace.repo.root}
    return [(name, roots[study.is_external(path)] / path) for name, path in outcomes_to_search(study, paths).items()]


def refuse_leaks(workspace: Workspace, study: StudyFile, outcomes: Iterable[str]) -> None:
    refuse_on(find_leaks(study, _opened(_located(workspace, study, outcomes)))[0], _LEAKS.format(study.id))


def refuse_shown_leaks(workspace: Workspace, study: StudyFile, table: tables.Table, out: str, hint: str) -> None:
    """For a table that is about to be written."""
    assert study.blinding
    if not _exclusions(study, study.folder).matches(Path(os.path.relpath(out, workspace.repo.root)).as_posix()):
        hint += "; if the word means something else there, list the column in `leak_exclude_columns`"
        leaks = [Finding("blinding-leak", message, hint) for message in Search(study.blinding).in_table(table)]
        refuse_on(leaks, f"{'the output' if out == '-' else out} would not hide the conditions")


def arm_warnings(table: tables.Table, blinding: Blinding, *, coded: bool = True) -> list[str]:
    return [
        f"{table.name}: column {column!r} may give the arm away; `mask --drop {shlex.quote(column)}` removes it"
        for column in dict.fromkeys(telling_columns(table, blinding, coded=coded))
    ]


def leakcheck(workspace: Workspace, paths: Sequence[Path], exclude: Sequence[str]) -> Step:
    study, repo = workspace.study_file(), workspace.repo
    if not study.blinding:
        raise UsageError(f"study {study.id} is not blinded", "there is nothing to leak")
    files = [found for path in paths for found in _files_under(workspace, study, path, exclude)]
    if not paths:
        excluded = _exclusions(study, study.folder, exclude)
        outcomes = sorted({*outcomes_on_disk(repo.root, study), *external_files(repo, study)})
        files = _located(workspace, study, [path for path in outcomes if not excluded.matches(path)])
    leaks, binary = find_leaks(study, _opened(files))
    refuse_on(leaks, _LEAKS.format(study.id))
    notes = [f"binary, so a name could be hidden in them: {some(binary)}"] if binary else []
    read = []
    for name, stream in _opened(pair for pair in files if tables.is_table(pair[0])):
        with suppress(TableError):
            read.append(tables.read(stream.read(), name, expect=[one.column for one in study.blinding.columns]))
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
    from_here, from_study = _exclusions(study, "", exclude), _exclusions(study, study.folder, exclude)
    folder, root = path.resolve(), workspace.repo.root
    for name in worktree.on_disk(path, lambda _: True, follow_links=True):
        inside = (folder / name).relative_to(root).as_posix() if (folder / name).is_relative_to(root) else ""
        registered = inside and (
            study.is_frozen(inside) or study.is_report(inside) or in_ledger(inside) or from_study.matches(inside)
        )
        if not registered and not from_here.matches(name):
            yield (Path(path.name) / name).as_posix(), path / name
