"""Searches a study's outcomes for the names of its conditions."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from prereg import tables
from prereg.blinding.leaks import Search, Unsearchable, telling_columns
from prereg.checkout.external import external_root
from prereg.checkout.gate import refuse_on
from prereg.checkout.workspace import Workspace
from prereg.model.blinding import Blinding
from prereg.model.errors import UsageError
from prereg.model.findings import Finding
from prereg.model.patterns import Patterns
from prereg.model.study_file import StudyFile

_HINT = (
    "pass tables through `prereg mask`, with --drop if need be; "
    "list a harmless file in `leak_exclude`, or a column in `leak_exclude_columns`"
)


LEAKS = "the conditions of study {} could be read from these files"


def exclusions(study: StudyFile, folder: str, further: Sequence[str] = ()) -> Patterns:
    assert study.blinding
    try:
        return Patterns([*study.blinding.leak_exclude, *further], folder, ignore_case=True)
    except ValueError as error:
        raise UsageError(f"a pattern in `leak_exclude` or --exclude {error}") from None


def opened(files: Iterable[tuple[str, Path]]) -> Iterator[tuple[str, BinaryIO]]:
    for name, file in files:
        if file.is_file():
            with file.open("rb") as stream:
                yield name, stream


def find_leaks(
    study: StudyFile, files: Iterable[tuple[str, BinaryIO]]
) -> tuple[list[Finding], list[str]]:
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
    excluded = exclusions(study, study.folder)
    return {
        path.removeprefix(study.folder + "/"): path for path in paths if not excluded.matches(path)
    }


def located(workspace: Workspace, study: StudyFile, paths: Iterable[str]) -> list[tuple[str, Path]]:
    roots = {True: external_root(workspace.repo), False: workspace.repo.root}
    return [
        (name, roots[study.is_external(path)] / path)
        for name, path in outcomes_to_search(study, paths).items()
    ]


def refuse_leaks(workspace: Workspace, study: StudyFile, outcomes: Iterable[str]) -> None:
    refuse_on(
        find_leaks(study, opened(located(workspace, study, outcomes)))[0], LEAKS.format(study.id)
    )


def refuse_shown_leaks(
    workspace: Workspace, study: StudyFile, table: tables.Table, out: str, hint: str
) -> None:
    """For a table that is about to be written."""
    assert study.blinding
    if not exclusions(study, study.folder).matches(
        Path(os.path.relpath(out, workspace.repo.root)).as_posix()
    ):
        hint += (
            "; if the word means something else there, list the column in `leak_exclude_columns`"
        )
        leaks = [
            Finding("blinding-leak", message, hint)
            for message in Search(study.blinding).in_table(table)
        ]
        refuse_on(leaks, f"{'the output' if out == '-' else out} would not hide the conditions")


def arm_warnings(table: tables.Table, blinding: Blinding, *, coded: bool = True) -> list[str]:
    return [
        f"{table.name}: column {column!r} may give the arm away; `mask --drop {shlex.quote(column)}` removes it"
        for column in dict.fromkeys(telling_columns(table, blinding, coded=coded))
    ]
