"""Finds staged or pushed tables that identify people."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from prereg.checkout import personal_files
from prereg.git.lfs import lfs_content, read_from_lfs
from prereg.git.objects import Objects
from prereg.guards.key_material import MAX_SEARCHED_BYTES
from prereg.guards.staged_studies import StagedStudy
from prereg.model.errors import StudyFileError
from prereg.model.findings import AMEND, Finding
from prereg.model.history import Change
from prereg.model.study_file import StudyFile, in_ledger, is_table
from prereg.rules.case import Case
from prereg.studyfile.parse import parse_study

_PURGE = (
    "take the columns out of every commit that has them, as docs/people.md shows, and declare "
    f"that with `{AMEND} --rewritten-history` if a tag of the study had to move"
)


class _Arrival(NamedTuple):
    """A table that is new to the commit's parent, or to the remote."""

    study: StudyFile
    path: str
    oid: str
    earlier: str  # the object that is there already at its path, or ""


def staged_details(
    objects: Objects, studies: Sequence[StagedStudy], changes: Sequence[Change]
) -> list[Finding]:
    """Return a finding for each staged table that brings in people's details."""
    in_force = [study.versions[-1] for study in studies if study.versions]
    committed = {change.old.oid for change in changes if change.old}  # A move brings in nothing.
    arrivals = []
    for path, old, new in changes:
        if not new or new.is_link or new.oid in committed or not is_table(path):
            continue
        for study in _studies_that_guard(in_force, path):
            arrivals.append(_Arrival(study, path, new.oid, old.oid if old else ""))

    findings = []
    for (study, path, _, _), columns in _with_details(objects, arrivals):
        cure = f"unstage it; {personal_files.cure_for(study, path)}"
        findings.append(personal_files.details_finding(study, path, columns, cure))
    return findings


def _studies_that_guard(studies: Sequence[StudyFile], path: str) -> list[StudyFile]:
    """Return the studies that have a say on a table.

    A study with external data also guards the tables that no study claims, since a download that
    was saved in the wrong folder is one of those.
    """
    if in_ledger(path) or any(study.roles(path) for study in studies):
        return [study for study in studies if personal_files.is_guarded(study, path)]
    return [study for study in studies if study.external][:1]


def pushed_details(
    objects: Objects, now: Case, earlier: Sequence[Case], published: Collection[str]
) -> list[Finding]:
    """Return a finding for each table that identifies people in a commit that the remote lacks.

    `earlier` is the study as the remote has it, and `published` are the tips of its branches.
    """
    if not now.evidence.versions:
        return []
    versions = now.evidence.versions
    study = _with_committed_public_columns(objects, now)
    known = {}
    for case in earlier:
        known.update({path: entry.oid for path, entry in case.evidence.current.items()})
    known_objects = set(known.values())

    arrivals = []
    brought = objects.search_blobs([now.evidence.revision], without=published).files()
    for oid, path in dict.fromkeys(brought or ()):
        is_guarded = any(personal_files.is_guarded(version, path) for version in versions)
        is_misplaced = is_table(path) and study.is_external(path)
        if (is_guarded or is_misplaced) and oid not in known_objects:
            arrivals.append(_Arrival(study, path, oid, known.get(path, "")))

    findings = []
    for arrival, columns in _with_details(objects, arrivals):
        findings.append(personal_files.details_finding(study, arrival.path, columns, _PURGE))
    return findings


def _with_committed_public_columns(objects: Objects, case: Case) -> StudyFile:
    """Return the last study file, with the `public_columns` that the pushed commit has too.

    A study that is finished or withdrawn can so be pushed without an amendment.
    """
    study = case.evidence.versions[-1]
    entry = case.evidence.current.get(study.path)
    if entry is None or not case.standing.has_ended:
        return study
    try:
        committed = parse_study(study.path, _content(objects, entry.oid))
    except StudyFileError:
        return study
    return study._replace(public_columns=study.public_columns + committed.public_columns)


def _with_details(
    objects: Objects, arrivals: Iterable[_Arrival]
) -> Iterator[tuple[_Arrival, list[str]]]:
    """Yield the first arrival at each path that brings in details, with their columns."""
    reported = set()
    for arrival in arrivals:
        study, path, oid, earlier = arrival
        if path in reported:
            continue
        data = _content(objects, oid)
        columns = personal_files.columns_in_file(study, path, data)
        if columns and earlier:
            columns = personal_files.columns_in_file(study, path, data, _content(objects, earlier))
        if columns:
            reported.add(path)
            yield arrival, columns


def _content(objects: Objects, oid: str) -> bytes:
    """Return a blob, or the file in LFS that it names. What is not here comes out empty."""
    data = objects.blobs([oid], MAX_SEARCHED_BYTES).get(oid, b"")
    in_lfs = lfs_content(data)
    return (read_from_lfs(objects.repo, in_lfs) or b"") if in_lfs else data
