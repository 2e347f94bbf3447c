"""Searches a study's outcomes for the names of its conditions."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from prereg import tables
from prereg.blinding.leaks import Search, Unsearchable, columns_that_follow_a_code, exclusions
from prereg.checkout.gate import refuse_on
from prereg.checkout.outside_git.external import external_root
from prereg.checkout.workspace import Workspace
from prereg.git.spelling import file_at
from prereg.model.blinding import Blinding
from prereg.model.findings import Finding
from prereg.model.study_file import StudyFile

_REFUSAL = "the conditions of study {study} could be read from these files"
_HINT = (
    "pass tables through `prereg mask`, with --drop if need be; "
    "list a harmless file in `leak_exclude`, or a column in `leak_exclude_columns`"
)
_BINARY_HINT = (
    "save it as a table, and pass that through `prereg mask`; if it cannot tell a condition, list "
    "it in `leak_exclude` under [blinding], and amend if the study is frozen"
)


class NamedFile(NamedTuple):
    """A file on disk, with the name under which it is searched and reported."""

    name: str
    file: Path


class Searched(NamedTuple):
    """What a search of some files found."""

    leaks: list[Finding]
    binary: list[str]  # the names of the files that could not be searched


def outcomes_to_search(study: StudyFile, paths: Iterable[str]) -> dict[str, str]:
    """Return the paths that are not excluded, by their names from the study's folder.

    Names are searched too, and that of the study's own folder is no leak.
    """
    excluded = exclusions(study, study.folder)
    path_of_name = {}
    for path in paths:
        if not excluded.matches(path):
            path_of_name[path.removeprefix(study.folder + "/")] = path
    return path_of_name


def located(workspace: Workspace, study: StudyFile, paths: Iterable[str]) -> list[NamedFile]:
    """Return where on this machine each outcome is, leaving out those that are excluded."""
    outside_git = external_root(workspace.repo)
    files = []
    for name, path in outcomes_to_search(study, paths).items():
        root = outside_git if study.is_external(path) else workspace.repo.root
        files.append(NamedFile(name, file_at(root, path)))
    return files


def opened(files: Iterable[NamedFile]) -> Iterator[tuple[str, BinaryIO]]:
    """Yield the name and the open stream of each file that exists, one at a time."""
    for name, file in files:
        if file.is_file():
            with file.open("rb") as stream:
                yield name, stream


def find_leaks(study: StudyFile, files: Iterable[tuple[str, BinaryIO]]) -> Searched:
    """Search these named streams for anything that gives a condition away."""
    assert study.blinding
    search = Search(study.blinding)
    leaks = []
    binary = []
    for name, stream in files:
        try:
            for message in search.in_file(name, stream):
                leaks.append(Finding("blinding-leak", message, _HINT, path=name))
        except Unsearchable:
            binary.append(name)
    return Searched(leaks, binary)


def leaks_in_outcomes(study: StudyFile, files: Iterable[tuple[str, BinaryIO]]) -> list[Finding]:
    """Return a finding for each leak, and for each file that cannot be shown to have none."""
    searched = find_leaks(study, files)
    findings = list(searched.leaks)
    for name in searched.binary:
        message = f"{name} is in a format that cannot be searched for conditions and relabelled"
        findings.append(Finding("blinding-leak", message, _BINARY_HINT, path=name))
    return findings


def refuse_leaking_outcomes(study: StudyFile, files: Iterable[NamedFile]) -> None:
    """Refuse if one of these outcomes gives a condition away, or could."""
    refuse_on(leaks_in_outcomes(study, opened(files)), _REFUSAL.format(study=study.id))


def refuse_leaking_files(study: StudyFile, files: Iterable[NamedFile]) -> list[str]:
    """Refuse if a file gives a condition away. Return those that could not be searched."""
    searched = find_leaks(study, opened(files))
    refuse_on(searched.leaks, _REFUSAL.format(study=study.id))
    return searched.binary


def refuse_leaks(
    workspace: Workspace, study: StudyFile, outcomes: Iterable[str], clean: Collection[str] = ()
) -> None:
    """Refuse if one of these outcomes, as it is on disk, gives a condition away.

    The content of those that are `clean` was searched already, so only their names can.
    """
    assert study.blinding
    search = Search(study.blinding)
    doubtful = []
    for name, path in outcomes_to_search(study, outcomes).items():
        if path not in clean or search.in_text(name):
            doubtful.append(path)
    refuse_leaking_outcomes(study, located(workspace, study, doubtful))


def arm_warnings(table: tables.Table, blinding: Blinding) -> list[str]:
    """Return a warning for each column whose values may tell the arms apart."""
    warnings = []
    for column in columns_that_follow_a_code(table, blinding):
        cure = f"`mask --drop {shlex.quote(column)}` removes it"
        warnings.append(f"{table.name}: column {column!r} may give the arm away; {cure}")
    return warnings
